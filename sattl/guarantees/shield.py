"""Shields (Alshiekh et al. 2018): they forbid each action after which a task might be lost, and nothing else."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError, require_whole
from sattl.guarantees.environment import LabelledModel
from sattl.guarantees.product import LOST, WON, Process, TaskProduct
from sattl.guarantees.reachability import Floats, Subset, maximise
from sattl.guarantees.solving import require_horizon
from sattl.logic.labels import Label, format_trace
from sattl.machines.machine import Machine

_MOST_TASKS = 256  # whose risks are kept
_MOST_ROWS = 100_000  # of excess risks that are kept for each
_ROUNDING = 1e-12  # of a risk


class Shield:
    """Keeps an environment's episodes from violating their tasks and from failing them.

    Args:
        model: the environment's.
        time_limit: the steps after which it truncates an episode, if it does.
        risk: the greatest chance of losing an episode that is allowed, whatever the agent does.
    """

    def __init__(self, model: LabelledModel, time_limit: int | None, risk: float) -> None:
        if not isinstance(risk, float | Real) or not 0 <= risk < 1:
            raise SattlError(f"risk must be a chance, at least 0 and below 1, not {risk!r}")
        self.model = model
        self.time_limit = time_limit
        self.risk = float(risk)
        self._known: dict[Machine, Risks] = {}

    def risks(self, machine: Machine) -> "Risks":
        """Those of a task. One in which every policy runs more than the allowed risk is refused."""
        if machine not in self._known:
            if len(self._known) == _MOST_TASKS:
                self._known.clear()
            product = TaskProduct(self.model, machine)
            risks = Risks(product, self.time_limit, is_qualitative=not self.risk)
            if risks.at_start > self.risk + (_ROUNDING if self.risk else 0):
                least = Risks(product, self.time_limit, is_qualitative=False).at_start
                enough = np.ceil(least * 1e4 + 1e-3) / 1e4
                advice = f"To allow for that, pass risk={enough:g} or more." if enough < 1 else "Change the task."
                raise SattlError(
                    f"no policy is safe enough for '{machine.source}': the best chance of an episode with no violation "
                    f"and no failure is {1 - least:.6g}, a risk of {least:.3g}. {advice}"
                )
            self._known[machine] = risks
        return self._known[machine]

    def begin(self, machine: Machine, observation: Any, count: int) -> "ShieldedEpisode":
        """An episode that has just been reset to this observation. Its agent has `count` actions, with guesses."""
        return ShieldedEpisode(self, self.risks(machine), observation, count)


class Risks:
    """The least chance of losing a task, from each state of its product.

    Args:
        is_qualitative: tell only whether it is above 0, which is exact and quicker. Each such risk is given as 1.

    Attributes:
        at_start: that of an episode.
        is_timed: whether they depend on the steps that are left.
    """

    def __init__(self, product: TaskProduct, time_limit: int | None, is_qualitative: bool) -> None:
        self.product = product
        process = product.process
        lasting = process.graph.avoiding(np.ones(len(process.accepting), bool), process.only(LOST))
        is_safe = np.append(lasting.reshape(process.size, -1).any(1), [True, False])
        is_enough = is_qualitative and is_safe[process.start > 0].all() and not process.lost_at_time_out[lasting].any()
        self.is_timed = time_limit is not None and not is_enough
        if time_limit is not None and self.is_timed:
            self._stages = _risks_in_time(process, time_limit, is_qualitative)
        elif is_qualitative:
            self._stages = [1.0 - is_safe]
        else:  # an episode that is never lost is won, or comes to states that are safe for ever
            self._stages = [1 - maximise(process.graph, np.ones_like(is_safe), is_safe).lower]
        self.at_start = float(process.start @ self._stages[-1])
        self._lasting = lasting if is_qualitative else None
        self._rows: dict[tuple[int, int], Floats] = {}

    def excess(self, state: int, left: int) -> Floats:
        """Per choice in a state of the product, how much riskier than the safest it is, with `left` steps to go."""
        key = state, min(left, len(self._stages) + 1) if self.is_timed else len(self._stages) + 1
        if key not in self._rows:
            if len(self._rows) == _MOST_ROWS:
                self._rows.clear()
            self._rows[key] = self._excess(*key)
        return self._rows[key]

    def allowed(self) -> Subset:
        """[state of the product, choice]: which are. A shield that keeps a memory is refused."""
        if self.is_timed or self._lasting is None:
            raise SattlError(
                "this shield counts the steps or the risk that is left, so no policy under it is without memory"
            )
        return self._lasting.reshape(self.product.process.size, -1)

    def _excess(self, state: int, left: int) -> Floats:
        process = self.product.process
        choices = slice(state * process.width, (state + 1) * process.width)
        risks = process.lost_at_time_out[choices] if left == 1 else process.matrix[choices] @ self._stages[left - 2]
        if self._lasting is None:
            excess = risks - risks.min()
            return np.where(excess < _ROUNDING, 0, excess)
        # A time-out is no escape: of the safe choices, those that need none are kept, if there are any.
        is_safe = risks == 0
        is_lasting = is_safe & self._lasting[choices]
        return 1.0 - (is_lasting if is_lasting.any() else is_safe)


class ShieldedEpisode:
    """Follows one episode in the product, and says which actions are allowed.

    The allowed risk, less the least that the episode must run, is its budget. Each action spends its excess over the
    safest one. The chance of losing is the least risk plus what is spent on average, so it stays within the bound.
    """

    def __init__(self, shield: Shield, risks: Risks, observation: Any, count: int) -> None:
        self._model = shield.model
        self._risks = risks
        self._meant = risks.product.choices_of(count)
        self._machine = risks.product.machine
        self._state = int(observation)
        if not (0 <= self._state < self._model.mdp.states and self._model.mdp.start[self._state]):
            raise _contradiction(f"began in state {observation}")
        self._is_certain = not shield.risk
        self._budget = max(shield.risk - risks.at_start, 0)
        self._left = shield.time_limit or 0
        self._task_state = self._machine.start
        self._choice = 0

    def allowed(self) -> Subset:
        """Which of the agent's actions are."""
        return self._excess()[self._meant] <= self._budget

    def choose(self, action: Any) -> int:
        """The action to take: this one if it is allowed, and otherwise the first of the safest."""
        action = require_whole("an action", np.asarray(action)[()], 0, len(self._meant) - 1)
        excess = self._excess()
        if excess[self._meant[action]] > self._budget:
            action = int(excess.argmin())
        self._choice = self._meant.item(action)
        self._budget -= excess[self._choice]
        return action

    def observe(self, observation: Any, label: Label, terminated: bool, truncated: bool) -> None:
        """Take note of what the environment did on the action last chosen. What its model rules out is an error."""
        guess, action = divmod(self._choice, self._model.mdp.actions)
        state = int(observation)
        if not self._model.mdp.can(self._state, action, state, bool(terminated)):
            ending = "and ended the episode" if terminated else "and went on"
            raise _contradiction(f"went from state {self._state} to state {state} on action {action}, {ending}")
        if not (label ^ self._model.label_of(state)).isdisjoint(self._machine.atoms):
            raise _contradiction(f"had the label {format_trace([label])} in state {state}")
        self._state = state
        self._left -= 1
        self._task_state, outcome = self._machine.kernel.follow(self._task_state, label, terminated, truncated, guess)
        if self._risks.is_timed and not (self._left or terminated or truncated):
            raise _contradiction("went on past its time limit")
        step = self._machine.kernel.steps[outcome]
        if self._is_certain and (step.violation or step.failed):
            raise SattlError(
                "the task was lost at a time-out that the shield knew nothing of. Let gymnasium.wrappers.TimeLimit, "
                "below the task, truncate the episodes."
            )

    def _excess(self) -> Floats:
        return self._risks.excess(self._risks.product.state_of(self._state, self._task_state), self._left)


def _risks_in_time(process: Process, time_limit: int, is_qualitative: bool) -> list[Floats]:
    """Each state's least risk with 1 step left, with 2, and so on. The last holds for any more."""
    kind = np.dtype(bool if is_qualitative else float)
    stages: list[NDArray] = []
    for _ in range(require_horizon(time_limit, process, kind.itemsize)):
        by_choice = process.matrix @ stages[-1] if stages else process.lost_at_time_out
        risks = process.only(LOST).astype(kind)
        risks[:WON] = by_choice.reshape(process.size, -1).min(1)
        if stages and np.array_equal(risks, stages[-1]):
            break
        stages.append(risks)
    return stages


def _contradiction(event: str) -> SattlError:
    return SattlError(
        f"the environment {event}, which its model says it cannot. The shield rests on the model, so correct that."
    )
