"""Observations of a flat `Dict` space as NumPy records, so that a batch of them is one array."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError

_KINDS = (spaces.Discrete, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)


class RecordLayout:
    """A record has a field for each key of `space`. Packing checks every value, since it comes from a user's code."""

    def __init__(self, space: spaces.Dict) -> None:
        self.parts: dict[str, Any] = dict(space.items())
        for key, part in self.parts.items():
            if not isinstance(part, _KINDS):
                raise SattlError(
                    f"the observation {key!r} is a {type(part).__name__}, which no network here reads. "
                    "Wrap the environment to give Discrete, Box, MultiDiscrete or MultiBinary, or a Dict of them."
                )
        self.dtype = np.dtype([(key, part.dtype, part.shape) for key, part in self.parts.items()], align=True)

    def pack(self, observation: Mapping[str, Any]) -> tuple[NDArray, bool]:
        """Records for one flat observation or for a batch, and whether it was one."""
        values = {key: np.asarray(observation[key]) for key in self.parts}
        key, space = next(iter(self.parts.items()))
        batch = values[key].shape[: max(values[key].ndim - len(space.shape), 0)][:1]
        if batch == (0,):
            raise SattlError("the batch of observations is empty")
        records = np.empty(batch or 1, self.dtype)
        for key, space in self.parts.items():
            if values[key].shape != (*batch, *space.shape):
                given = values[key].shape[len(batch) :] if values[key].shape[:1] == batch else values[key].shape
                raise SattlError(f"the observation {key!r} has shape {given}, but its space is {space}")
            if values[key].dtype.kind not in "biuf" or not _is_within(values[key], space):
                raise SattlError(f"the observation {key!r} has NaN, infinity, or a value outside its space, {space}")
            records[key] = values[key]
        return records, not batch

    def stack(self, observations: Sequence[Any]) -> NDArray:
        """Records for some observations as their environment gave them. Parts with no field are left out."""
        if not observations:
            return np.zeros(0, self.dtype)
        if self.parts.keys() == {"observation"} and not isinstance(observations[0], Mapping | tuple):
            return self.pack({"observation": observations})[0]
        found = [dict(self._find(observation, ())) for observation in observations]
        if any(len(parts) < len(self.parts) for parts in found):
            raise SattlError(f"this is no observation of the space {self.parts.get('observation', self.parts)}")
        return self.pack({key: [parts[key] for parts in found] for key in self.parts})[0]

    def unpack(self, records: NDArray) -> dict[str, NDArray]:
        """The flat observation, or the batch of them, that records hold."""
        return {key: records[key].copy() for key in self.parts}

    def _find(self, value: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
        """The parts by their keys, as `Flattening` names them. A stored run does not know how they were nested."""
        key = "/".join(path) or "observation"
        if key in self.parts and not isinstance(value, Mapping):
            yield key, value
        elif isinstance(value, Mapping | tuple):
            for name, part in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from self._find(part, (*path, str(name)))


def _is_within(values: NDArray, space: Any) -> bool:
    """Whether values belong to a space. A `Box` asks only that they be finite, since its bounds are often loose."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return bool(((values >= space.start) & (values < space.start + counts)).all())
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())
