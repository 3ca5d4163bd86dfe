"""Used from Cython only, through fair.pxd."""
