"""Other people's players, in the form that evaluation drives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl_agents.sources.source import Batch, Flags
from sattl_agents.spaces import Rows, Spaces
from sattl_envs.dice import Dice


class Guest:
    """An object with `reset()` and `act(observation)`. It plays one episode at a time, unless it is `batched`."""

    def __init__(self, player: Any, seen: Spaces, deterministic: bool) -> None:
        self.player, self.spaces, self.batched = player, seen, getattr(player, "batched", False)
        self.options = {"deterministic": True} if deterministic else {}

    def begin(self, batch: Batch, dice: Dice) -> None:
        torch.manual_seed(dice.seed)
        self.player.reset()

    def play(self, observations: Rows, playing: NDArray[np.intp], progressed: Flags) -> NDArray:
        seen = self.spaces.from_rows(observations)
        if not self.batched:
            seen = {key: value[0] for key, value in seen.items()} if isinstance(seen, Mapping) else seen[0]
        return self._checked(self._act(seen), len(observations))[playing]

    def _act(self, seen: Any) -> Any:
        return self.player.act(seen, **self.options)

    def _checked(self, actions: Any, count: int) -> NDArray:
        space, given = self.spaces.action, np.asarray(actions)
        if given.dtype.kind in "iuf" and given.size == count * np.prod(space.shape):
            given = given.reshape(count, *space.shape)
            if isinstance(space, spaces.Box) and np.isfinite(given).all():
                return given.clip(space.low, space.high).astype(space.dtype)
            if isinstance(space, spaces.Discrete) and np.isin(given, space.start + np.arange(space.n)).all():
                return given.astype(np.int64)
        wanted = f"an action for each of {count} observations" if self.batched else "one action"
        raise SattlError(f"the player must give {wanted} from {space}, not {actions!r}")


class Sb3Guest(Guest):
    """A model of Stable-Baselines3, recurrent or not."""

    def __init__(self, player: Any, seen: Spaces, deterministic: bool) -> None:
        super().__init__(player, seen, deterministic)
        self.batched, self.options = True, {"deterministic": deterministic}

    def begin(self, batch: Batch, dice: Dice) -> None:
        torch.manual_seed(dice.seed)
        self._state, self._starting = None, np.ones(batch.count, bool)

    def _act(self, seen: Any) -> Any:
        actions, self._state = self.player.predict(seen, self._state, self._starting, **self.options)
        self._starting = np.zeros_like(self._starting)
        return actions


def as_guest(player: Any, ours: Spaces, deterministic: bool) -> Guest:
    """A player that has an `observation_space` is shown its observations in that form."""
    space = getattr(player, "observation_space", None)
    seen = ours if space is None else ours.as_seen_in(space)
    if seen is None:
        raise SattlError(f"the player observes {space}, but these episodes show {ours.observation}")
    if all(callable(getattr(player, name, None)) for name in ("act", "reset")):
        return Guest(player, seen, deterministic)
    if callable(getattr(player, "predict", None)):
        return Sb3Guest(player, seen, deterministic)
    raise SattlError(
        "a player is an Agent, a run's folder, 'planner', 'random', an object with act(observation) and reset(), "
        f"or a Stable-Baselines3 model; not {type(player).__name__}"
    )
