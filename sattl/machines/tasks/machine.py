"""A SATTL formula as a machine."""

from collections.abc import Iterable
from typing import NamedTuple

from sattl.logic.ltlf import FALSE, TRUE, Ltlf
from sattl.logic.positions import members
from sattl.logic.syntax import Formula, Task
from sattl.machines.machine import Machine
from sattl.machines.rewards import PAPER_REWARDS, Rewards
from sattl.machines.rules import Rules
from sattl.machines.steps import Step
from sattl.machines.tasks.kernel import TaskKernel
from sattl.machines.tasks.program import compile_program


class TaskSets(NamedTuple):
    """A state of the task automaton, as its two sets. Bit i stands for the formula's atomic task i."""

    offered: int  # since the last goal
    safe: int  # those of them whose safety condition has held since


class TaskMachine(Machine):
    """The task automaton, which pays for each atomic task that is completed and charges for each violation.

    A state's distance to finishing is the fewest atomic tasks still to complete.

    Attributes:
        positions: the formula's numbered tasks.
    """

    kernel: TaskKernel
    rewards: Rewards

    def __init__(self, formula: Formula, rules: Rules) -> None:
        rules.require_no_finish("SATTL")
        program = compile_program(formula)
        self.positions = program.positions
        self.rewards = rules.rewards or PAPER_REWARDS
        kernel = TaskKernel(program, _steps(self.rewards), rules.shaping, rules.stop_at_violation)
        super().__init__(formula, rules, kernel)

    @property
    def fingerprint(self) -> bytes:
        return str(self.source).encode()

    def sets(self, state: int) -> TaskSets:
        """The tasks that are offered in a state, and those that are safe. None is safe once the run is over."""
        safe, offered = divmod(state, 1 << 32 * self.kernel.words)
        return TaskSets(offered, safe)

    def task(self, state: int) -> Task | None:
        return self.positions.shown(self.sets(state).safe)

    def owed(self, state: int) -> Ltlf:
        offered, safe = self.sets(state)
        if safe:
            return self.positions.owed(safe)
        return FALSE if offered else TRUE

    def describe(self, state: int) -> str:
        return str(self.task(state) or "")

    def describe_step(self, state: int, label: Iterable[str], end: bool) -> str:
        offered, safe = self.sets(state)
        reached = [task for task in members(safe) if self.kernel.goal_holds(task, label, end)]
        if not reached:
            return str(self.positions.shown(offered))
        return str(self.positions.tasks[min(reached, key=lambda task: bool(self.positions.follow[task]))])


def _steps(rewards: Rewards) -> list[Step]:
    """In the order of the outcomes in kernel.pxd."""
    unfinished = [
        Step(rewards.step),
        Step(rewards.violation, violation=True),
        Step(rewards.goal if rewards.subgoal is None else rewards.subgoal, completed=True),
    ]
    finish = Step(rewards.goal, finished=True, completed=True)
    failing = [
        step._replace(reward=step.reward if rewards.failure is None else rewards.failure, failed=True)
        for step in unfinished
    ]
    return [*unfinished, finish, Step(0, finished=True), *failing, finish, Step(0, failed=True)]
