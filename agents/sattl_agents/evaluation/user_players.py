"""Other people's players, in the form that evaluation drives."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.wrappers.flattening import Flattening
from sattl_agents.devices import seed_torch
from sattl_agents.sources.source import Source
from sattl_agents.spaces.interface import UNTOLD, Spaces
from sattl_envs.actions import as_actions
from sattl_envs.batch import Batch, Observations, Transition, rows_of
from sattl_envs.players import ActionRng
from sattl_envs.worlds.gymnasium import GymnasiumWorld
from sattl_envs.worlds.world import World


class UserPlayer:
    """A function of an observation, which plays one episode at a time unless it is `batched`.

    Args:
        seen: the spaces in which it is shown its observations. With None, it is shown the environment's own.
        deterministic: pass it that keyword.
    """

    def __init__(self, player: Any, seen: Spaces | None, deterministic: bool) -> None:
        self.player = player
        self.spaces = seen
        self.is_batched = getattr(player, "batched", False)
        self.options = {"deterministic": True} if deterministic else {}

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        seed_torch(rng.seed)
        self._batch = batch
        self._reset()

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        seen = self._shown(step.observations)
        try:
            actions = self._act(seen)
        except Exception as error:
            if isinstance(seen, dict) and self.spaces:
                error.add_note(f"The player is shown observations with the keys {list(seen)}.")
            raise
        space = self._batch.action_space
        count = self._batch.count
        try:
            return as_actions(space, actions if self.is_batched else [actions], count)[playing]
        except ValueError:
            wanted = f"an action for each of {count} observations" if self.is_batched else "one action"
            raise SattlError(f"the player must give {wanted} from {space}, not {actions!r}") from None

    def _shown(self, observations: Observations) -> Any:
        batch = self._batch
        if self.spaces:
            rows = self.spaces.show(batch, observations, np.arange(batch.count), np.full(batch.count, UNTOLD))
            seen = self.spaces.from_rows(rows)
        else:
            seen = batch.for_gymnasium(observations)
        seen = seen if self.is_batched else rows_of(seen, 0)
        return seen if self.spaces else _nested(self.player.observation_space, seen, ())

    def _reset(self) -> None:
        pass

    def _act(self, seen: Any) -> Any:
        return self.player(seen, **self.options)


class ObjectPlayer(UserPlayer):
    """An object with `reset()` and `act(observation)`."""

    def _reset(self) -> None:
        self.player.reset()

    def _act(self, seen: Any) -> Any:
        return self.player.act(seen, **self.options)


class Sb3Player(UserPlayer):
    """A model of Stable-Baselines3, recurrent or not."""

    def __init__(self, player: Any, seen: Spaces | None, deterministic: bool) -> None:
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


def as_player(player: object, source: Source, deterministic: bool) -> UserPlayer:
    """A user's player as a `Player`. One that has an `observation_space` is shown its observations in that form.

    On a user's environment, that may be the environment's own, for a player that was made with no task in mind.
    """
    space = getattr(player, "observation_space", None)
    seen = source.spaces if space is None else source.spaces.as_seen_in(space)
    if seen is None and not _is_environments_own(space, source.world):
        raise SattlError(f"the player observes {space}, but these episodes show {source.spaces.observation}")
    if _has_act_and_reset(player):
        return ObjectPlayer(player, seen, deterministic)
    if is_sb3_model(player):
        return Sb3Player(player, seen, deterministic)
    if callable(player) and not isinstance(player, type):
        return UserPlayer(player, seen, deterministic)
    raise SattlError(
        "a player is an Agent, a run's folder, 'planner', 'random', a function from an observation to an action, "
        f"an object with act(observation) and reset(), or a Stable-Baselines3 model; not {type(player).__name__}"
    )


def is_sb3_model(player: object) -> bool:
    """Whether a user's player is to be driven through Stable-Baselines3's `predict`."""
    return callable(getattr(player, "predict", None)) and not _has_act_and_reset(player)


def _has_act_and_reset(player: object) -> bool:
    return all(callable(getattr(player, name, None)) for name in ("act", "reset"))


def _is_environments_own(space: object, world: World) -> bool:
    """Whether a space is that of a user's environment. Stable-Baselines3 may have moved a picture's channels."""
    if not isinstance(space, spaces.Space) or not isinstance(world, GymnasiumWorld):
        return False
    theirs, ours = (
        {key: sorted(part.shape or ()) or getattr(part, "n", None) for key, part in flat.items()}
        for flat in (Flattening(space, {}).space, world.observation_space())
    )
    return theirs == ours


def _nested(space: spaces.Space, parts: Mapping[str, Any], path: tuple[str, ...]) -> Any:
    """An observation of `space`, from the parts that `Flattening` made of it. Its text, which that drops, is empty."""
    if isinstance(space, spaces.Dict):
        return {key: _nested(part, parts, (*path, str(key))) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_nested(part, parts, (*path, str(index))) for index, part in enumerate(space))
    return parts.get("/".join(path) or "observation", "")
