"""Copies of a user's environment as a batch, in this process or shared out among several."""

import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl_agents.sources.gym.copies import Copy, running
from sattl_agents.sources.gym.novelty import Novelty
from sattl_agents.sources.gym.settings import GymSettings
from sattl_agents.sources.source import Batch, Transition
from sattl_agents.spaces import Rows, Spaces


class Group:
    """The copies `share` of a batch, in one `SyncVectorEnv`. Its methods take the whole batch's arguments."""

    def __init__(self, make: Callable[[], Copy], spaces: Spaces, share: slice) -> None:
        self._make, self._spaces, self._share = make, spaces, share
        self._envs: Any = None

    def begin(self, seeds: list[int]) -> Rows:
        with running("the environment"):
            if self._envs is None:
                makers = [self._make] * len(seeds[self._share])
                self._envs = SyncVectorEnv(makers, copy=False, autoreset_mode=AutoresetMode.SAME_STEP)
            return self._spaces.to_rows(self._envs.reset(seed=seeds[self._share])[0])[0]

    def advance(self, actions: NDArray) -> Transition:
        with running("the environment"):
            observations, rewards, terminated, truncated, infos = self._envs.step(actions[self._share])
        rows, count, last = self._spaces.to_rows(observations)[0], len(rewards), infos.get("final_info", {})
        final = rows.copy() if (timed_out := truncated & ~terminated).any() else rows
        for env in np.flatnonzero(timed_out):
            final[env] = self._spaces.to_rows(infos["final_obs"][env])[0][0]
        return Transition(
            observations=rows,
            final_observations=final,
            rewards=rewards,
            bonuses=infos.get("nearer", np.zeros(count)),
            terminated=terminated,
            truncated=truncated,
            finished=last.get("finished", np.zeros(count, bool)),
            progressed=np.zeros(count, bool),
            violations=last.get("violations", np.zeros(count, np.int64)),
            labels=np.zeros((count, 0), bool),
        )

    def close(self) -> None:
        if self._envs is not None:
            self._envs.close()


class _Host(gymnasium.Env):
    """Holds a group in a process of an `AsyncVectorEnv`. A process per copy would spend its time on messages."""

    observation_space = action_space = gymnasium.spaces.Discrete(1)

    def __init__(self, group: Group) -> None:
        self._group = group

    def serve(self, method: str, argument: Any) -> Any:
        """An error comes back as a value, since the vector environment would print a traceback for it."""
        for number in (signal.SIGINT, signal.SIGTERM):  # the trainer ends its update and saves, then ends this process
            signal.signal(number, signal.SIG_IGN)
        try:
            return getattr(self._group, method)(argument)
        except SattlError as error:
            return SattlError(str(error))

    def close(self) -> None:
        self._group.close()


class GymBatch(Batch):
    """Its results do not depend on the number of processes. Its bonuses are the copies' `nearer`."""

    def __init__(self, make: Callable[[], Copy], spaces: Spaces, count: int, processes: int) -> None:
        self.count = count
        bounds = pairwise(count * index // processes for index in range(processes + 1))
        self._groups = [Group(make, spaces, slice(*bound)) for bound in bounds]
        self._hosts, self._unanswered = None, False
        if processes > 1:
            self._hosts = AsyncVectorEnv([partial(_Host, group) for group in self._groups], context="fork")

    def reset(self, seeds: NDArray[np.uint64]) -> None:
        self._rows = np.concatenate(self._ask("begin", (seeds >> 32).tolist()))  # some simulators take only 32 bits

    def observe(self) -> Rows:
        return self._rows

    def step(self, actions: NDArray) -> Transition:
        step = Transition(*map(np.concatenate, zip(*self._ask("advance", actions), strict=True)))
        self._rows = step.observations
        return step

    def close(self) -> None:
        if self._hosts is None:
            self._groups[0].close()
            return
        if not self._unanswered:
            with suppress(EOFError, OSError):
                self._hosts.close()
        for process in self._hosts.processes:
            process.kill()
            process.join()
        self._hosts.closed = True

    def _ask(self, method: str, argument: Any) -> list[Any]:
        if self._hosts is None:
            return [getattr(self._groups[0], method)(argument)]
        self._unanswered = True
        try:
            answers = self._hosts.call("serve", method, argument)
        except (EOFError, OSError):
            raise SattlError("a process that steps the environment has died. With --threads 1, none is used") from None
        self._unanswered = False
        for answer in answers:
            if isinstance(answer, SattlError):
                raise answer
        return list(answers)


class TrainingBatch(GymBatch):
    """Pays two bonuses, which fall to 0 over the run: for coming nearer to finishing, and for seeing something rare."""

    def __init__(self, settings: GymSettings, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._settings, self._novelty, self._share = settings, Novelty(), 1.0

    def step(self, actions: NDArray) -> Transition:
        step, settings = super().step(actions), self._settings
        bonuses = settings.progress_bonus * step.bonuses
        if settings.novelty_bonus:
            bonuses += settings.novelty_bonus * self._novelty(step.observations) * ~step.ended
        return step._replace(bonuses=self._share * bonuses)

    def schedule(self, progress: float) -> None:
        self._share = 1 - progress
