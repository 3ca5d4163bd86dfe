"""One copy of a user's environment under its task, as a vector environment steps it."""

import math
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, SupportsFloat

import gymnasium
import numpy as np

from sattl.errors import SattlError
from sattl.wrappers.single import TaskWrapper

Chooser = Callable[[np.random.Generator], Any]


@contextmanager
def running(what: str) -> Iterator[None]:
    """Turns an exception in a user's code into an error that says where it arose."""
    try:
        yield
    except SattlError:
        raise
    except (Exception, SystemExit) as error:
        raise blame(what, error) from error


def blame(what: str, error: BaseException) -> SattlError:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return SattlError(f"{what} raised {type(error).__name__}: {error} ({place})")


class FiniteRewards(gymnasium.RewardWrapper):
    def reward(self, reward: SupportsFloat) -> SupportsFloat:
        if not math.isfinite(reward):
            raise SattlError(f"the environment gave a reward of {reward}")
        return reward


class GuardedLabeller:
    """Shows a labeller the environment as its user made it, without the trainer's wrappers."""

    def __init__(self, labeller: Callable[..., Any], env: gymnasium.Env) -> None:
        self._labeller, self._env = labeller, env
        if hasattr(labeller, "vocabulary"):
            self.vocabulary = labeller.vocabulary

    def __call__(self, env: Any, observation: Any, info: Any) -> Any:
        try:
            return self._labeller(self._env, observation, info)
        except Exception as error:
            raise blame("the labeller", error) from error


class Copy(gymnasium.Wrapper):
    """Its `info` is empty at most steps, since batching one costs as much as a small environment's step.

    It has `nearer` when a run comes nearer to finishing than it ever was, as a share of the whole way;
    and `finished` and `violations` when an episode ends. In evaluation it has the `label`.

    Args:
        once: stand still after the first episode, until a reset with a seed.
        choose: gives each episode's task, in place of the wrapper's own.
    """

    env: TaskWrapper

    def __init__(self, env: TaskWrapper, once: bool, choose: Chooser | None) -> None:
        super().__init__(env)
        self._once, self._choose, self._idle = once, choose, False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._idle = self._once and seed is None
        if not self._idle:
            options = {"formula": self._choose(np.random.default_rng(seed))} if self._choose else None
            self._observation, _ = self.env.reset(seed=seed, options=options)
            self._state = self.env.machine.start
            self._whole_way = self._nearest = self.env.machine.distance(self._state)
        return self._observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._idle:
            return self._observation, 0.0, False, False, {}
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        report: dict[str, Any] = {}
        if terminated or truncated:
            report = {"finished": info["finished"], "violations": info["violations"]}
        elif self.env.monitor and (state := self.env.monitor.state) != self._state:
            self._state, distance = state, self.env.machine.distance(state)
            if distance < self._nearest:
                report, self._nearest = {"nearer": (self._nearest - distance) / self._whole_way}, distance
        if self._once:
            report["label"] = frozenset(self.env.label)
        return self._observation, reward, terminated, truncated, report
