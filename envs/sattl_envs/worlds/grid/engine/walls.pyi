"""Used from Cython only, through walls.pxd."""
