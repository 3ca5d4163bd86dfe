"""Spaces whose observations are a flat `Dict`, and how a run stores them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError, require_known
from sattl.wrappers.encodings import StateEncoding, encoded
from sattl_agents.encoders.general import GeneralEncoder
from sattl_agents.encoders.kinds import require_readable
from sattl_agents.encoders.separate import StateEncoder
from sattl_agents.networks.encoder import Encoder, Rows
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.settings.worlds import SimulatedSettings
from sattl_agents.spaces.interface import Spaces
from sattl_envs.batch import Batch
from sattl_envs.records import RecordLayout
from sattl_envs.worlds.simulated import SimulatedBatch


class RecordSpaces(Spaces):
    """A row is a NumPy record, with a field for each key of the observation.

    Attributes:
        kinds: by key, what the settings say that it is.
    """

    def __init__(self, observation: spaces.Dict, action: spaces.Space, settings: SimulatedSettings) -> None:
        self.observation = observation
        self.action = action
        self.layout = RecordLayout(observation)
        self.kinds: dict[str, Any] = settings.kinds
        self.action_range = settings.action_range
        for key, kind in self.kinds.items():
            require_known("key of the observation", key, observation.keys())
            require_readable(key, observation[key], kind)

    def to_rows(self, observation: Any) -> tuple[Rows, bool]:
        if not isinstance(observation, Mapping) or observation.keys() != self.observation.keys():
            raise SattlError(f"this agent acts on a TaskWrapper's observations, with the keys {list(self.observation)}")
        return self.layout.pack(observation)

    def from_rows(self, rows: Rows) -> Any:
        return self.layout.unpack(rows)

    def as_seen_in(self, observation: Any) -> Spaces | None:
        return self if isinstance(observation, spaces.Dict) and observation.keys() == self.observation.keys() else None

    def record(self) -> dict[str, Any]:
        parts = {key: _record(part) for key, part in self.observation.items()}
        return {"observation": parts, "action": _record(self.action)}

    def outline(self) -> Any:
        return _without_types(self.record())


class TaskSpaces(RecordSpaces):
    """The observations of a `TaskWrapper`: the environment's own, and the state of its task.

    Args:
        encoding: how that state is shown. An agent that is handed the wrapper's observations needs none.
    """

    def __init__(
        self,
        observation: spaces.Dict,
        action: spaces.Space,
        settings: SimulatedSettings,
        encoding: StateEncoding | None = None,
    ) -> None:
        super().__init__(observation, action, settings)
        self.encoding = encoding

    def build_encoder(self, settings: NetworkSettings, module: str) -> Encoder:
        if module == "match":
            raise SattlError("match compares our worlds' tiles with their instructions. Use mlp, or mlp-lg.")
        return GeneralEncoder(self.observation, self.kinds, settings)

    def build_separate_encoder(self, settings: NetworkSettings) -> Encoder:
        return StateEncoder(self.observation, self.kinds, settings)

    def show(self, batch: Batch, observations: NDArray, envs: NDArray[np.intp], labels: NDArray) -> Rows:
        assert self.encoding and isinstance(batch, SimulatedBatch)
        rows = np.zeros(len(envs), self.layout.dtype)
        for key in observations.dtype.names or ():
            rows[key] = observations[key]
        monitors = map(batch.runner.monitors.__getitem__, envs.tolist())
        states = [encoded(self.encoding, monitor.machine, monitor.state) for monitor in monitors]
        for key in states[0]:
            rows[key] = [state[key] for state in states]
        return rows


def spaces_in(record: Mapping[str, Any]) -> tuple[spaces.Dict, spaces.Space]:
    """The spaces of observations and of actions that `RecordSpaces.record` stored."""
    return spaces.Dict({key: _space(part) for key, part in record["observation"].items()}), _space(record["action"])


def _record(space: Any) -> dict[str, Any]:
    if isinstance(space, spaces.Tuple):
        return {"kind": "Tuple", "parts": list(map(_record, space))}
    if isinstance(space, spaces.Dict):
        return {"kind": "Dict", "parts": [[key, _record(part)] for key, part in space.items()]}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)} | _integers(space)
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()} | _integers(space)
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "shape": list(space.shape)}
    low, high = (  # as text, since JSON has no infinity
        [str(value) for value in (bound.ravel()[:1] if (bound == bound.flat[0]).all() else bound.ravel()).tolist()]
        for bound in (space.low + 0, space.high + 0)
    )
    return {"kind": "Box", "shape": list(space.shape), "dtype": space.dtype.name, "low": low, "high": high}


def _integers(space: Any) -> dict[str, str]:
    """The type of a discrete space's integers, unless it is the usual one."""
    return {} if space.dtype == np.int64 else {"integers": space.dtype.name}


def _without_types(record: Any) -> Any:
    if isinstance(record, dict):
        return {
            key: _without_types(value) for key, value in record.items() if key != "integers" or "kind" not in record
        }
    return list(map(_without_types, record)) if isinstance(record, list) else record


def _space(record: dict[str, Any]) -> spaces.Space:
    integers = {"dtype": np.dtype(record["integers"])} if "integers" in record else {}
    if record["kind"] == "Tuple":
        return spaces.Tuple(map(_space, record["parts"]))
    if record["kind"] == "Dict":
        return spaces.Dict([(key, _space(part)) for key, part in record["parts"]])
    if record["kind"] == "Discrete":
        return spaces.Discrete(record["n"], start=record["start"], **integers)
    if record["kind"] == "MultiDiscrete":
        return spaces.MultiDiscrete(record["nvec"], start=record["start"], **integers)
    if record["kind"] == "MultiBinary":
        return spaces.MultiBinary(record["shape"][0] if len(record["shape"]) == 1 else record["shape"])
    dtype: Any = np.dtype(record["dtype"])
    number = float if dtype.kind == "f" else int
    low, high = (np.resize(np.array(list(map(number, record[key])), dtype), record["shape"]) for key in ("low", "high"))
    return spaces.Box(low, high, dtype=dtype)
