"""Other people's players, in the form that evaluation drives."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl_agents.spaces.interface import UNTOLD, Spaces
from sattl_envs.batch import Batch, Transition, rows_of
from sattl_envs.players import ActionRng, blank_actions


class UserPlayer:
    """An object with `reset()` and `act(observation)`. It plays one episode at a time, unless it is `batched`.

    Args:
        seen: the spaces in which it is shown its observations.
        deterministic: pass that keyword to its `act`.
    """

    def __init__(self, player: Any, seen: Spaces, deterministic: bool) -> None:
        self.player = player
        self.spaces = seen
        self.is_batched = getattr(player, "batched", False)
        self.options = {"deterministic": True} if deterministic else {}

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        torch.manual_seed(rng.seed)
        self._batch = batch
        self._reset()

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        count = self._batch.count
        rows = self.spaces.show(self._batch, step.observations, np.arange(count), np.full(count, UNTOLD))
        seen = self.spaces.from_rows(rows)
        return self._checked(self._act(seen if self.is_batched else rows_of(seen, 0)), count)[playing]

    def _reset(self) -> None:
        self.player.reset()

    def _act(self, seen: Any) -> Any:
        return self.player.act(seen, **self.options)

    def _checked(self, actions: Any, count: int) -> NDArray:
        space = self.spaces.action
        shape = space.shape
        if isinstance(space, spaces.Box | spaces.Discrete):
            given = np.asarray(actions)
            if given.dtype.kind in "iuf" and given.size == count * np.prod(shape):
                given = given.reshape(count, *shape)
                if isinstance(space, spaces.Box) and np.isfinite(given).all():
                    return given.clip(space.low, space.high).astype(space.dtype)
                if isinstance(space, spaces.Discrete) and np.isin(given, space.start + np.arange(space.n)).all():
                    return given.astype(np.int64)
        else:
            listed = list(actions) if self.is_batched else [actions]
            if len(listed) == count and all(map(space.contains, listed)):
                checked = blank_actions(space, count)
                for env, action in enumerate(listed):
                    checked[env] = action
                return checked
        wanted = f"an action for each of {count} observations" if self.is_batched else "one action"
        raise SattlError(f"the player must give {wanted} from {space}, not {actions!r}")


class Sb3Player(UserPlayer):
    """A model of Stable-Baselines3, recurrent or not."""

    def __init__(self, player: Any, seen: Spaces, deterministic: bool) -> None:
        super().__init__(player, seen, deterministic)
        self.is_batched = True
        self.options = {"deterministic": deterministic}

    def _reset(self) -> None:
        self._state = None
        self._starting = np.ones(self._batch.count, bool)

    def _act(self, seen: Any) -> Any:
        actions, self._state = self.player.predict(seen, self._state, self._starting, **self.options)
        self._starting = np.zeros_like(self._starting)
        return actions


def as_player(player: object, ours: Spaces, deterministic: bool) -> UserPlayer:
    """A user's player as a `Player`. One that has an `observation_space` is shown its observations in that form."""
    space = getattr(player, "observation_space", None)
    seen = ours if space is None else ours.as_seen_in(space)
    if seen is None:
        raise SattlError(f"the player observes {space}, but these episodes show {ours.observation}")
    if _has_act_and_reset(player):
        return UserPlayer(player, seen, deterministic)
    if is_sb3_model(player):
        return Sb3Player(player, seen, deterministic)
    raise SattlError(
        "a player is an Agent, a run's folder, 'planner', 'random', an object with act(observation) and reset(), "
        f"or a Stable-Baselines3 model; not {type(player).__name__}"
    )


def is_sb3_model(player: object) -> bool:
    """Whether a user's player is to be driven through Stable-Baselines3's `predict`."""
    return callable(getattr(player, "predict", None)) and not _has_act_and_reset(player)


def _has_act_and_reset(player: object) -> bool:
    return all(callable(getattr(player, name, None)) for name in ("act", "reset"))
