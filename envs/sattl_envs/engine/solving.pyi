"""Used from Cython only, through solving.pxd."""
