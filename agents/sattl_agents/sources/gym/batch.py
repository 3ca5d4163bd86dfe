"""Copies of a user's environment as a batch, in this process or shared out among several."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from numpy.typing import NDArray

from sattl_agents.settings import Settings
from sattl_agents.sources.gym.copies import Copy, running
from sattl_agents.sources.gym.novelty import Novelty
from sattl_agents.sources.gym.processes import Processes
from sattl_agents.sources.source import Batch, Transition
from sattl_agents.spaces import Rows, Spaces


class _Copies:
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
            labels=np.where(terminated | truncated, last.get("label"), infos.get("label")),
        )

    def close(self) -> None:
        if self._envs is not None:
            self._envs.close()


class GymBatch(Batch):
    """Its results do not depend on the number of processes. Its bonuses are the copies' `nearer`."""

    def __init__(self, make: Callable[[], Copy], spaces: Spaces, count: int, processes: int) -> None:
        self.count, self._processes = count, Processes(partial(_Copies, make, spaces), count, processes)

    def reset(self, seeds: NDArray[np.uint64]) -> None:
        narrow = (seeds >> 32).tolist()  # some simulators take only 32 bits
        self._rows = np.concatenate(self._processes.ask("begin", narrow))

    def observe(self) -> Rows:
        return self._rows

    def step(self, actions: NDArray) -> Transition:
        step = Transition(*map(np.concatenate, zip(*self._processes.ask("advance", actions), strict=True)))
        self._rows = step.observations
        return step

    def names(self, labels: NDArray) -> list[list[str]]:
        return list(map(sorted, labels))

    def close(self) -> None:
        self._processes.close()


class GymTrainingBatch(GymBatch):
    """Pays two bonuses, which fall to 0 over the run: for coming nearer to finishing, and for seeing something rare."""

    def __init__(self, settings: Settings, *arguments: Any) -> None:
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
