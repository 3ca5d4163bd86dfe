"""Used from Cython only, through triples.pxd."""
