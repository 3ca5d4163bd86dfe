"""A formula's atomic tasks, numbered from the left, and which may follow which.

These are the positions of Glushkov's automaton (1961), with tasks where a regular expression has letters. The task
automaton runs on them, so it need not list the formula's sequences, which can be exponentially many.

Sets of tasks are integers: bit i stands for task i. A task's followers all have higher numbers.
"""

from collections.abc import Iterator

from sattl.logic.ltlf import Ltlf, Or, any_of
from sattl.logic.parser import as_formula
from sattl.logic.syntax import Choice, Formula, Sequence, Task
from sattl.logic.translation import translate_task
from sattl.logic.tree import Node, Recursion, unwind


def members(tasks: int) -> Iterator[int]:
    """The numbers in a set of tasks, in ascending order."""
    while tasks:
        lowest = tasks & -tasks
        yield lowest.bit_length() - 1
        tasks ^= lowest


class Positions:
    """The numbered tasks of a formula.

    Attributes:
        tasks: by number. A task that is written twice has two numbers.
        first: the set of tasks with which the formula can begin.
        follow: for each task, the set of those that can come straight after it. It is empty for a last task.
    """

    def __init__(self, formula: Formula) -> None:
        self.tasks: list[Task] = []
        self.follow: list[int] = []
        self.first, _ = unwind(self._number(formula))

    def _number(self, part: Node) -> Recursion[tuple[int, list[int]]]:
        """Numbers the tasks of `part`. Returns the set of its first tasks, and the list of its last ones."""
        if isinstance(part, Task):
            self.tasks.append(part)
            self.follow.append(0)
            return 1 << (len(self.tasks) - 1), [len(self.tasks) - 1]
        first, last = yield self._number(part.children[0])
        for child in part.children[1:]:
            child_first, child_last = yield self._number(child)
            if isinstance(part, Choice):
                first |= child_first
                last += child_last
            else:
                for position in last:
                    self.follow[position] = child_first
                last = child_last
        return first, last

    def shown(self, safe: int) -> Task | None:
        """The task to show an agent: the first in `safe`, merged with the others that have its safety condition."""
        tasks = [self.tasks[position] for position in members(safe)]
        if not tasks:
            return None
        goals = [task.goal for task in tasks if task.safety is tasks[0].safety]
        parts = (part for goal in goals for part in (goal.children if isinstance(goal, Or) else [goal]))
        return Task(tasks[0].safety, any_of(parts)) if len(goals) > 1 else tasks[0]

    def owed(self, safe: int) -> Ltlf:
        """What the coming steps must satisfy to carry on from one of the tasks in `safe`."""
        owed: dict[int, Ltlf] = {}  # by task
        rests: dict[int, Ltlf | None] = {0: None}  # by set of followers
        for position in reversed(range(len(self.tasks))):
            follow = self.follow[position]
            if follow not in rests:
                rests[follow] = any_of(owed[later] for later in members(follow))
            owed[position] = translate_task(self.tasks[position], rests[follow], "next-step")
        return any_of(owed[position] for position in members(safe))


def sequences(formula: Formula | str) -> Iterator[tuple[Task, ...]]:
    """The paper's extractor: each sequence of atomic tasks that fulfils `formula`, lazily."""
    positions = Positions(as_formula(formula))
    path: list[Task] = []
    options = [members(positions.first)]  # for each place on the path, and for the next, the tasks not yet tried
    while options:
        position = next(options[-1], None)
        if position is None:
            options.pop()
            del path[-1:]
        elif positions.follow[position]:
            path.append(positions.tasks[position])
            options.append(members(positions.follow[position]))
        else:
            yield (*path, positions.tasks[position])


def count_sequences(formula: Formula | str) -> int:
    """How many sequences `sequences` yields for `formula`, without listing them."""

    def count(part: Node) -> Recursion[int]:
        if isinstance(part, Task):
            return 1
        total = 1 if isinstance(part, Sequence) else 0
        for child in part.children:
            ways = yield count(child)
            total = total * ways if isinstance(part, Sequence) else total + ways
        return total

    return unwind(count(as_formula(formula)))
