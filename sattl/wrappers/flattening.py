"""Merges a base observation with the task's state into one flat dictionary without strings."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any

from gymnasium import spaces

from sattl.errors import SattlError


class Flattening:
    """Flattens observations of the space `base`. Nested keys are joined by "/", and a plain one is `observation`.

    Attributes:
        space: the flat `Dict`, with the `added` spaces, whose values the caller fills in.
    """

    def __init__(self, base: spaces.Space, added: dict[str, spaces.Space]) -> None:
        leaves = dict(_leaves(base, ()))
        self._paths = {"/".join(map(str, path)) or "observation": path for path in leaves}
        self._is_whole = list(leaves) == [()]
        if taken := self._paths.keys() & added.keys():
            raise SattlError(
                f"the environment's observation has a key {min(taken)!r}, which the task needs. Rename it."
            )
        self.space = spaces.Dict({key: leaves[path] for key, path in self._paths.items()} | added)

    def __call__(self, observation: Any) -> dict[str, Any]:
        if self._is_whole:
            return {"observation": observation}
        return {key: reduce(getitem, path, observation) for key, path in self._paths.items()}


def _leaves(space: spaces.Space, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], spaces.Space]]:
    """Each part of a space that is no container and no text, with the keys that lead to it."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _leaves(part, (*path, key))
    elif space.dtype is None or space.dtype.kind not in "US":
        yield path, space
