"""A batch as every agent is trained in it, follower or not."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.seeds import Mask, Streams
from sattl_agents.networks.encoder import Rows
from sattl_agents.sources.bonuses import Bonus
from sattl_agents.sources.relabelling import Relabeller
from sattl_agents.spaces.interface import UNTOLD, Spaces
from sattl_envs.batch import Batch, Transition

_BLIND = 4  # one environment in this many is never told the label that began its task, as `Agent.act` is not


class TrainingBatch:
    """Its observations are the rows that `spaces` shows, and an episode that ends is followed by the next at once.

    Args:
        bonuses: what training pays on top of the task's rewards.
        curriculum: changes the batch, given the share of the budget that is spent.
        relabeller: says what its steps would have done under its other tasks, in a world that does not depend on them.
    """

    def __init__(
        self,
        batch: Batch,
        spaces: Spaces,
        bonuses: Sequence[Bonus],
        curriculum: Callable[[float], None] | None = None,
        relabeller: Relabeller | None = None,
    ) -> None:
        self.relabeller = relabeller
        self.batch = batch
        self.count = batch.count
        self._spaces = spaces
        self._bonuses = bonuses
        self._curriculum = curriculum
        self._everyone = np.arange(self.count)
        self._is_told = self._everyone % _BLIND != _BLIND - 1
        self._begun = np.zeros(self.count, bool)  # the last step began a task

    def reset(self, seeds: Streams) -> None:
        """Begin an episode in each environment, which depends on that one's seed alone."""
        self.batch.reset(seeds)
        self._begun[:] = False
        for bonus in self._bonuses:
            bonus.begin()

    def observe(self) -> Rows:
        """The rows to act on."""
        return self._spaces.show(self.batch, self.batch.observe(), self._everyone, self._told(self.batch.last_labels()))

    def action_mask(self) -> Mask | None:
        """[environment, action]: which actions are allowed now, in a world that forbids some."""
        return self.batch.action_mask()

    def step(self, actions: NDArray) -> tuple[Transition, NDArray[np.float64]]:
        """The step, in which `progressed` marks where the agent's memory restarts; and the bonuses."""
        for bonus in self._bonuses:
            bonus.before_step()
        step = self.batch.step(actions)
        self._begun[:] = step.progressed
        labels = self._told(step.labels)
        rows = step.final_observations = self._spaces.show(self.batch, step.observations, self._everyone, labels)
        if (ended := step.ended).any():
            envs = np.flatnonzero(ended)
            self.batch.reset(None, ended)
            rows = rows.copy()
            rows[envs] = self._spaces.show(self.batch, self.batch.observe(envs), envs, labels[envs])
            step.action_mask = self.batch.action_mask()
        step.observations = rows
        paid = sum((bonus.pay(step) for bonus in self._bonuses), np.zeros(self.count))
        step.progressed &= self._spaces.restarts_memory
        return step, paid

    def schedule(self, progress: float) -> None:
        """Follow the curriculum. `progress` is the share of the budget that is spent."""
        for bonus in self._bonuses:
            bonus.progress = progress
        if self._curriculum:
            self._curriculum(progress)

    def save(self) -> dict[str, NDArray] | None:
        """The episodes under way as arrays, or None if arrays cannot hold them."""
        arrays = self.batch.save()
        return arrays and arrays | self._own_arrays()

    def restore(self, arrays: Mapping[str, NDArray]) -> None:
        """Go on from what `save` gave."""
        self.batch.restore(arrays)
        for name, array in self._own_arrays().items():
            array[...] = arrays[name]

    def close(self) -> None:
        """Free what it holds."""
        self.batch.close()

    def _own_arrays(self) -> dict[str, NDArray]:
        return {"begun": self._begun} | {
            name: array for bonus in self._bonuses for name, array in bonus.arrays().items()
        }

    def _told(self, labels: NDArray) -> NDArray:
        """An agent whose memory restarts cannot see what it stands on. Told at every step, it learns to stand still."""
        return np.where(self._is_told & self._begun, labels, UNTOLD)
