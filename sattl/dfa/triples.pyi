"""All else is used from Cython only, through triples.pxd."""

from collections.abc import Callable

def on_a_fresh_stack(function: Callable[..., int], *arguments: int) -> int: ...
