"""Anything that chooses actions in a batch, the two baselines, and the loop that plays episodes out."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sattl_envs.batch import Batch, Transition
from sattl_envs.planning.planner import best_plan, shortest_plan


class ActionRng:
    """The randomness of a player's actions, with a stream for each episode of a batch.

    What an episode draws depends only on its own seed and on the step, so it is the same in any batch and can be
    replayed from a level. A player draws once per step.
    """

    def __init__(self, seeds: Sequence[int] | NDArray[np.uint64]) -> None:
        self._keys = _scramble(np.array(seeds, np.uint64))
        self._step = 0
        self.seed = int(seeds[0]) % 2**63  # for a player that has a generator of its own

    def uniform(self, playing: NDArray[np.intp], count: int) -> NDArray[np.float64]:
        """For each episode that is `playing`, `count` numbers strictly between 0 and 1."""
        counters = np.arange(self._step * count, (self._step + 1) * count, dtype=np.uint64)
        self._step += 1
        bits = _scramble(self._keys[playing, None] + counters * np.uint64(0xD1342543DE82EF95))
        return ((bits >> 12) + 0.5) / 2**52


class Player(Protocol):
    """Chooses actions for a batch of episodes.

    One that follows routes also has `describe_route()`, which gives the tasks of the first episode's as text.

    Attributes:
        is_batched: whether it can play more than one at a time.
    """

    is_batched: bool

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        """Get ready for the episodes that have just begun."""

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        """Actions for the environments listed in `playing`, after this step."""


class RandomWalker:
    """A `Player` that takes uniformly random actions, of those that are allowed."""

    is_batched = True

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        self._space = copy.deepcopy(batch.action_space)
        self._is_plain = all(map(_numbers_in, _parts(self._space)))
        self._rng = rng

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        space = self._space
        if step.action_mask is None and self._is_plain:
            return _spread_over(space, self._rng.uniform(playing, sum(map(_numbers_in, _parts(space)))))
        actions = blank_actions(space, len(playing))
        for index, share in enumerate(self._rng.uniform(playing, 1)[:, 0]):
            allowed = None if step.action_mask is None else step.action_mask[playing[index]].astype(np.int8)
            space.seed(int(share * 2**52))
            actions[index] = _sample(space, allowed)
        return actions


class Planner:
    """A `Player` that sees the whole map, and plays for the best return or, if `shortest`, for the fewest steps."""

    is_batched = True

    def __init__(self, shortest: bool = False) -> None:
        self._plan = shortest_plan if shortest else best_plan

    def begin(self, batch: Batch, rng: ActionRng) -> None:
        self._plans = [iter(self._plan(batch.snapshot(env).product()).actions) for env in range(batch.count)]

    def act(self, step: Transition, playing: NDArray[np.intp]) -> NDArray:
        return np.array([next(self._plans[env]) for env in playing.tolist()])


BASELINES: dict[str, Callable[[], Player]] = {"planner": Planner, "random": RandomWalker}


class Turn(NamedTuple):
    """One step of a batch that is being played out."""

    actions: NDArray  # the next turn overwrites them
    step: Transition
    playing: NDArray[np.intp]  # the environments that took it


def play_out(player: Player, batch: Batch, rng: ActionRng) -> Iterator[Turn]:
    """Play the episodes that have just begun, until each has ended or the caller has stopped it.

    No accepting step ends one by chance, since that is only for the sake of a learner's reward.
    """
    batch.never_stop_by_chance()
    player.begin(batch, rng)
    step = batch.start()
    actions = blank_actions(batch.action_space, batch.count)
    while len(playing := np.flatnonzero(~batch.ended)):
        actions[playing] = player.act(step, playing)
        step = batch.step(actions)
        yield Turn(actions, step, playing)


def blank_actions(space: spaces.Space, count: int) -> NDArray:
    """An array with room for `count` actions. Those of a space with no shape, such as a `Tuple`, are objects."""
    return np.empty(count, object) if space.shape is None else np.zeros((count, *space.shape), space.dtype)


def _parts(space: spaces.Space) -> Sequence[spaces.Space]:
    return space.spaces if isinstance(space, spaces.Tuple) else [space]


def _numbers_in(space: spaces.Space) -> int:
    """How many uniform numbers make a member of a `Discrete` or of a bounded `Box` of floats. For any other, 0."""
    if isinstance(space, spaces.Box) and space.is_bounded() and space.dtype.kind == "f":
        return math.prod(space.shape)
    return int(isinstance(space, spaces.Discrete))


def _spread_over(space: Any, shares: NDArray[np.float64]) -> NDArray:
    """For each row of numbers from 0 to 1, a member of such a space, or of a `Tuple` of them."""
    if isinstance(space, spaces.Discrete):
        return space.start + (shares[:, 0] * space.n).astype(int)
    if isinstance(space, spaces.Box):
        shares = shares.reshape(-1, *space.shape)
        return ((1 - shares) * space.low + shares * space.high).astype(space.dtype)
    columns = np.split(shares, np.cumsum([_numbers_in(part) for part in space])[:-1], 1)
    return np.fromiter(zip(*map(_spread_over, space, columns), strict=True), object, len(shares))


def _sample(space: spaces.Space, allowed: NDArray[np.int8] | None) -> Any:
    """An action from the space's own generator. `allowed` is one environment's row of `Batch.action_mask`."""
    if allowed is None:
        return space.sample()
    if isinstance(space, spaces.Tuple):
        return (space[0].sample(allowed), *(part.sample() for part in space.spaces[1:]))
    return space.sample(allowed)


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
