"""Used from Cython only, through layouts.pxd."""
