"""Notices rewards under which an agent does best to end its episodes by failing."""

import warnings

from sattl.errors import SattlWarning
from sattl.machines.monitor import Monitor

_UNKNOWN_HORIZON = 1000


class DeathWatch:
    """Compares what a failure paid with an episode in which nothing happens, and warns once if failing is the better.

    The default rewards never are. Shaping changes neither side, so it is left out.

    Args:
        horizon: the environment's time limit, if it has one.
    """

    def __init__(self, horizon: int | None) -> None:
        self._horizon = horizon or _UNKNOWN_HORIZON
        self._base_total = 0.0
        self._steps = 0
        self._warned = False

    def lived(self, base_reward: float, steps: int = 1) -> None:
        """Steps that ended nothing have added this much of the environment's own reward."""
        self._base_total += base_reward
        self._steps += steps

    def failed(self, monitor: Monitor, reward: float) -> None:
        """A run has just failed, and was paid `reward` in all."""
        if self._warned:
            return
        machine = monitor.machine
        before = monitor.previous_state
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
                stacklevel=4,
            )
