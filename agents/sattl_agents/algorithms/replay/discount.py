"""How the learner from replay chooses its discount."""

import numpy as np
from numpy.typing import NDArray

from sattl_envs.batch import Transition

_RATE = 0.01  # per completed task
_LEAST_HORIZON = 10
_MOST_HORIZON = 100
_SCALE = 10
_STEPS_PER_HORIZON = 500  # of the run, for each step that the horizon may rise


class DiscountFit:
    """Moves the horizon, 1 / (1 - discount), towards d^2 / 10, where d is how many steps a typical step's task needs.

    A short horizon keeps good actions well apart from bad ones. Where tasks are long, chance has more occasions to
    end them, and only a horizon of several tasks prefers the slow and sure way. Hence the square.

    A task needs no more steps than it took, and no more than the rise of its value accounts for. Without the latter, an
    agent that is slow because it has learned little would be given a horizon at which it learns still less.

    Attributes:
        tasks: per environment, the steps of its present task, its value at their start, and the tasks done before it.
    """

    def __init__(self, envs: int) -> None:
        self.tasks = np.zeros((3, envs))

    def __call__(self, discount: float, history: Transition, values: NDArray, envs: slice, steps: int) -> float:
        """The discount after a rollout of some environments, `steps` into the run.

        A task that lasts until time is up does not count.
        """
        horizon = 1 / max(1 - discount, 1 / _MOST_HORIZON)
        usual = (_SCALE * horizon) ** 0.5
        waited, first, before = self.tasks[:, envs]
        for time, (completed, ended) in enumerate(zip(history.completed, history.ended, strict=True)):
            np.copyto(first, values[time], where=waited == 0)
            waited += 1
            is_done = completed > before
            counts = is_done & ~history.truncated[time] & (first > 0) & (values[time] > 0)
            accounted = 1 + horizon * np.log(values[time, counts] / first[counts])
            for needed in accounted.clip(1, waited[counts]).tolist():
                usual += min(_RATE * needed / usual, 0.1) * (needed - usual)
            waited[is_done | ended] = 0
            before[:] = completed * ~ended
        longest = min(max(horizon, _LEAST_HORIZON + steps / _STEPS_PER_HORIZON), _MOST_HORIZON)
        return 1 - 1 / min(max(usual**2 / _SCALE, _LEAST_HORIZON), longest)
