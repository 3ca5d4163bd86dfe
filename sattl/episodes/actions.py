"""Actions that also take a machine's guesses."""

from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.tasks import CompiledTask, Tasks
from sattl.errors import SattlError


class GuessingActions:
    """An action space, widened so that each action also takes one of a machine's guesses, or none.

    `Discrete`, `Box` and `MultiDiscrete` keep their kind, so whatever could learn in an environment still can.

    - `Discrete(n)` has n more actions for each guess. The first n take none, the next n take guess 1, and so on.
    - A `Box` of floats is flattened, and gains an entry from -1 to 1 for each guess. The guess whose entry is the
      greatest is taken, if that is above 0.
    - A flat `MultiDiscrete` gains a last entry, and a `Tuple` a last part, which is the guess or 0.
    - Any other space becomes a `Tuple` of itself and that.

    Args:
        base: the environment's own space.
        guesses: the most that any of its tasks' machines has. With 0, nothing is widened.

    Attributes:
        space: the widened space.
    """

    def __init__(self, base: spaces.Space, guesses: int) -> None:
        self.base = base
        self.guesses = guesses
        self.space = _widened(base, guesses) if guesses else base

    def split(self, actions: Any) -> tuple[Any, Any]:
        """The environment's own action and the guess. Given a vector environment's actions, it gives a batch of each.

        Where tasks differ, pass a machine only the guesses that it has: `usable_guesses` drops the others.
        """
        base = self.base
        if not self.guesses:
            return actions, 0
        if isinstance(self.space, spaces.Tuple):
            *own, guess = actions
            return tuple(own) if isinstance(base, spaces.Tuple) else own[0], guess
        given = np.asarray(actions)
        if isinstance(base, spaces.Discrete):
            guess, own = np.divmod(given - base.start, base.n)
            if given.dtype.kind in "iu" and np.all((guess >= 0) & (guess <= self.guesses)):
                return (own + base.start).astype(base.dtype), guess
        elif given.shape[-1:] == self.space.shape:
            if isinstance(base, spaces.MultiDiscrete):
                return given[..., :-1], given[..., -1]
            own = given[..., : -self.guesses].reshape(given.shape[:-1] + (base.shape or ()))
            wishes = given[..., -self.guesses :]
            return own, np.where(wishes.max(-1) > 0, wishes.argmax(-1) + 1, 0)[()]
        raise SattlError(f"this task adds its guesses to the actions, which must be in {self.space}, not {actions!r}")

    def split_rows(self, actions: ArrayLike) -> tuple[ArrayLike, list[int] | None]:
        """`split` for an array with a row per environment, in which an action with no shape is one object."""
        if not self.guesses:
            return actions, None
        if not isinstance(self.space, spaces.Tuple):
            own, guesses = self.split(actions)
            return own, np.ravel(guesses).tolist()
        own, guesses = zip(*map(self.split, np.asarray(actions)), strict=True)
        return np.fromiter(own, object) if self.base.shape is None else np.array(own), list(guesses)

    def join_rows(self, own: NDArray, guesses: NDArray[np.integer]) -> NDArray:
        """The rows that `split_rows` takes apart into these."""
        base = self.base
        if not self.guesses:
            return own
        if isinstance(self.space, spaces.Tuple):
            parts = own if isinstance(base, spaces.Tuple) else ((action,) for action in own)
            return np.fromiter(((*part, guess) for part, guess in zip(parts, guesses.tolist(), strict=True)), object)
        if isinstance(base, spaces.Discrete):
            return own + base.n * guesses
        if isinstance(base, spaces.MultiDiscrete):
            return np.column_stack([own, guesses])
        wishes = np.where(guesses[:, None] == np.arange(1, 1 + self.guesses), 1, -1)
        return np.hstack([own.reshape(len(own), -1), wishes.astype(own.dtype)])

    def require_room(self, task: CompiledTask) -> None:
        """Refuse a task that has more guesses than these actions hold."""
        if task.machine.guesses > self.guesses:
            raise SattlError(
                "a task takes guesses that the actions have no room for. Those are sized by the formulas that the "
                "environment is made with, so give it as one of a list."
            )

    def widen_mask(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A mask over the environment's own choices, in its last axis, as one over those of `space`."""
        return np.tile(mask, 1 + self.guesses) if isinstance(self.base, spaces.Discrete) else mask


def actions_under(tasks: Tasks[CompiledTask] | None, base: spaces.Space) -> GuessingActions:
    """A world's actions, with room for the guesses of the listed tasks. From now on, one that has more is refused."""
    actions = GuessingActions(base, max((task.machine.guesses for task in tasks.listed), default=0) if tasks else 0)
    if tasks:
        tasks.require(actions.require_room)
    return actions


def usable_guesses(guesses: Any, available: Any) -> Any:
    """One guess or an array of them, with 0 for any that is past the `available` ones of its episode's machine."""
    return guesses * (guesses <= available)


def _widened(base: spaces.Space, guesses: int) -> spaces.Space:
    if isinstance(base, spaces.Discrete):
        return spaces.Discrete(base.n * (1 + guesses), start=base.start)
    if isinstance(base, spaces.Box) and base.dtype.kind == "f":
        ones = np.ones(guesses, base.dtype)
        return spaces.Box(np.append(base.low, -ones), np.append(base.high, ones), dtype=base.dtype.type)
    if isinstance(base, spaces.MultiDiscrete) and base.nvec.ndim == 1:
        return spaces.MultiDiscrete(np.append(base.nvec, 1 + guesses), start=np.append(base.start, 0))
    parts = base.spaces if isinstance(base, spaces.Tuple) else (base,)
    return spaces.Tuple((*parts, spaces.Discrete(1 + guesses)))
