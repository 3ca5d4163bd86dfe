"""The algorithms on diagrams recurse once per variable, on the C stack, and a thread's may be as small as 512 KB."""

from collections.abc import Callable


def on_a_fresh_stack(function: Callable[..., int], *arguments: int) -> int:
    """A recursion goes on here each time that it is `MOST_DEPTH` calls deep."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()
