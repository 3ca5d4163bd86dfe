"""What an agent sees and does. A network is built from this, and a run stores it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.following.alphabet import Alphabet
from sattl.following.guide import Guide
from sattl.following.routes import Tasks
from sattl_agents.networks.encoder import Encoder
from sattl_agents.networks.general import GeneralEncoder
from sattl_agents.settings import NetworkSettings

Rows = NDArray  # a batch of observations as one array, so that it can be stacked and indexed

_KINDS = (spaces.Discrete, spaces.Box, spaces.MultiDiscrete, spaces.MultiBinary)


class Spaces:
    """Observations are a flat `Dict`, and a row is a NumPy record with a field per key."""

    def __init__(self, observation: Any, action: Any) -> None:
        self.observation, self.action = observation, action
        for key, part in observation.items():
            if not isinstance(part, _KINDS):
                raise SattlError(
                    f"the observation {key!r} is a {type(part).__name__}, which no network here reads. "
                    "Wrap the environment to give Discrete, Box, MultiDiscrete or MultiBinary, or a Dict of them."
                )
        if not isinstance(action, spaces.Discrete) and not (
            isinstance(action, spaces.Box) and action.dtype.kind == "f"
        ):
            raise SattlError(
                f"actions must be Discrete or a Box of floats, not {action}. "
                "Wrap the environment in gymnasium.wrappers.TransformAction."
            )

    @cached_property
    def dtype(self) -> np.dtype:
        return np.dtype([(key, part.dtype, part.shape) for key, part in self.observation.items()], align=True)

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        """The encoder for a network whose central module has this name."""
        if module == "match":
            raise SattlError("match compares our worlds' tiles with their instructions. Use mlp, or mlp-lg.")
        return GeneralEncoder(self.observation, settings)

    def to_rows(self, observation: Any) -> tuple[Rows, bool]:
        """Rows for one observation or a batch, and whether it was one."""
        if not isinstance(observation, Mapping) or observation.keys() != self.observation.keys():
            raise SattlError(f"this agent acts on a TaskWrapper's observations, with the keys {list(self.observation)}")
        parts = {key: np.asarray(value) for key, value in observation.items()}
        key, space = next(iter(self.observation.items()))
        batch = parts[key].shape[: max(parts[key].ndim - len(space.shape), 0)][:1]
        if batch == (0,):
            raise SattlError("the batch of observations is empty")
        rows = np.empty(batch or 1, self.dtype)
        for key, space in self.observation.items():
            if parts[key].shape != (*batch, *space.shape):
                raise SattlError(f"the observation {key!r} has shape {parts[key].shape}, but its space is {space}")
            if parts[key].dtype.kind not in "biuf" or not _is_within(parts[key], space):
                raise SattlError(f"the observation {key!r} has NaN, infinity, or a value outside its space, {space}")
            rows[key] = parts[key]
        return rows, not batch

    def from_rows(self, rows: Rows) -> Any:
        """The batch of observations that these rows hold."""
        return {key: rows[key].copy() for key in self.observation}

    def as_seen_in(self, observation: Any) -> "Spaces | None":
        """These spaces for a player whose observation space is `observation`, or None if that is another."""
        return self if isinstance(observation, spaces.Dict) and observation.keys() == self.observation.keys() else None

    def require_same(self, stored: "Spaces | None", owner: str) -> None:
        if stored is not None and stored.record() != self.record():
            raise SattlError(
                f"{owner} was made for observations in {stored.observation} and actions in {stored.action}, "
                f"but this environment and task give {self.observation} and {self.action}"
            )

    def record(self) -> dict[str, Any]:
        """As JSON."""
        return {
            "observation": {k: _record(part) for k, part in self.observation.items()},
            "action": _record(self.action),
        }

    @staticmethod
    def from_record(record: Any) -> "Spaces":
        parts = {key: _space(part) for key, part in record["observation"].items()}
        return Spaces(spaces.Dict(parts), _space(record["action"]))


class GuidedSpaces(Spaces, ABC):
    """Spaces in which an agent can be shown the routes of any formula.

    Attributes:
        window: how many tasks of a route it is shown.
        step_reward: what a step that does nothing paid in training. Finishing paid 1.
        pays_each_task: whether every task before the last paid 1 too.
    """

    alphabet: Alphabet
    window: int
    step_reward: float
    pays_each_task = False

    @abstractmethod
    def to_own_rows(self, observation: Any) -> Rows:
        """The row for one of the world's own observations, with whatever task."""

    @abstractmethod
    def with_tasks(self, rows: Rows, tasks: Tasks, labels: NDArray[np.integer]) -> Rows:
        """Rows that show these tasks. `labels` has the number of one that has just begun a task, and otherwise -1."""

    def require_showable(self, guide: Guide) -> None:
        """Refuse a formula whose tasks `with_tasks` cannot show."""


def _is_within(values: NDArray, space: Any) -> bool:
    """Boxes' bounds are often loose, and nothing here depends on them."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return bool(((values >= space.start) & (values < space.start + counts)).all())
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())


def _record(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "shape": list(space.shape)}
    low, high = (  # as text, since JSON has no infinity
        [str(value) for value in (bound.ravel()[:1] if (bound == bound.flat[0]).all() else bound.ravel()).tolist()]
        for bound in (space.low + 0, space.high + 0)
    )
    return {"kind": "Box", "shape": list(space.shape), "dtype": space.dtype.name, "low": low, "high": high}


def _space(record: dict[str, Any]) -> spaces.Space:
    if record["kind"] == "Discrete":
        return spaces.Discrete(record["n"], start=record["start"])
    if record["kind"] == "MultiDiscrete":
        return spaces.MultiDiscrete(record["nvec"], start=record["start"])
    if record["kind"] == "MultiBinary":
        return spaces.MultiBinary(record["shape"][0] if len(record["shape"]) == 1 else record["shape"])
    dtype: Any = np.dtype(record["dtype"])
    number = float if dtype.kind == "f" else int
    low, high = (np.resize(np.array(list(map(number, record[key])), dtype), record["shape"]) for key in ("low", "high"))
    return spaces.Box(low, high, dtype=dtype)
