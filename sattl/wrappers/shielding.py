"""A shield's part in the steps of a wrapper."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.tasks import CompiledTask
from sattl.logic.labels import Label
from sattl.machines.machine import Machine

if TYPE_CHECKING:
    from sattl.guarantees.shield import Shield, ShieldedEpisode


class Shielding:
    """The shielded episodes of some environments.

    Args:
        shields: each environment's. Environments that are alike share one.
        count: how many actions the wrapper has, with its guesses.

    Attributes:
        masks: [environment, action]: which are allowed now. All are, where no episode is under way.
    """

    def __init__(self, shields: Sequence["Shield"], count: int) -> None:
        self.shields = shields
        self.masks = np.ones((len(shields), count), bool)
        self._replaced = np.zeros(len(shields), bool)
        self._taken = np.full(len(shields), -1)
        self._episodes: list[ShieldedEpisode | None] = [None] * len(shields)

    def expect(self, task: CompiledTask) -> None:
        """Get ready for a task, or refuse one that cannot be kept safe."""
        for shield in set(self.shields):
            shield.risks(task.machine)

    def begin(self, run: int, machine: Machine, observation: Any) -> None:
        """An environment has been reset."""
        self._episodes[run] = self.shields[run].begin(machine, observation, self.masks.shape[1])
        self._replaced[run] = False
        self._taken[run] = -1
        self._update_mask(run)

    def choose(self, run: int, action: Any) -> Any:
        """The action that an environment is to take in place of this one, which may be the same."""
        episode = self._episodes[run]
        self._taken[run] = chosen = episode.choose(action) if episode else action
        self._replaced[run] = chosen != action
        return chosen

    def observe(self, run: int, observation: Any, label: Label, terminated: bool, truncated: bool, ended: bool) -> None:
        """An environment has stepped. `terminated` and `truncated` are its own, and `ended` counts the task's too."""
        if episode := self._episodes[run]:
            episode.observe(observation, label, terminated, truncated)
            if ended:
                self._episodes[run] = None
            self._update_mask(run)

    def infos(self) -> dict[str, NDArray]:
        """What `info` says of the shield, with a row for each environment. At a reset, `action` is -1."""
        return {
            "shielded": self._replaced.copy(),
            "action": self._taken.copy(),
            "action_mask": self.masks.astype(np.int8),
        }

    def _update_mask(self, run: int) -> None:
        episode = self._episodes[run]
        self.masks[run] = episode.allowed() if episode else True
