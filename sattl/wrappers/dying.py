"""Notices rewards under which an agent does best to end its episodes by failing."""

import warnings
from typing import Any

from sattl.errors import SattlWarning
from sattl.machines.machine import Machine

_UNKNOWN_HORIZON = 1000


class DeathWatch:
    """Compares a failure with an episode in which nothing happens, and warns once. Shaping changes neither."""

    def __init__(self, env: Any) -> None:
        self._horizon = getattr(env.spec, "max_episode_steps", None) or _UNKNOWN_HORIZON
        self._base_total, self._steps, self._warned = 0.0, 0, False

    def lived(self, base_reward: float, steps: int = 1) -> None:
        """Steps that ended nothing have added this much of the environment's own reward."""
        self._base_total += base_reward
        self._steps += steps

    def failed(self, machine: Machine, before: int, reward: float) -> None:
        """A run has failed in a step from the state `before`, and was paid `reward` in all."""
        if self._warned:
            return
        idle = machine.preview(before, ())[1]
        living = (0 if idle.violation or idle.completed else idle.reward) + self._base_total / max(self._steps, 1)
        shaping = machine.rules.shaping
        dying = reward - (shaping.scale * machine.distance(before) if shaping else 0)
        if living < 0 and dying > living * self._horizon:
            self._warned = True
            warnings.warn(
                f"these rewards pay for dying: failing paid {dying:g}, and {self._horizon} steps of living pay "
                f"{living * self._horizon:g}. Take away the cost of a step, as rewards=sattl.Rewards.sparse() does, "
                "or make failing cost more than that, as with Rewards(failure=...).",
                SattlWarning,
                stacklevel=3,
            )
