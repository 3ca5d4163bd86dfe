"""What it means for a trace to satisfy a formula, under each of the three readings. docs/semantics.md defines them.

Sets of steps are integers: bit i stands for step i.
"""

from typing import Literal, get_args

from sattl.errors import SattlError, require_known
from sattl.logic.endings import strict_goal
from sattl.logic.labels import Trace, as_labels
from sattl.logic.ltl import Lasso, Ltl
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import as_formula
from sattl.logic.steps import GrowingTrace, holds_on_lasso, spread
from sattl.logic.syntax import Choice, Formula, Task
from sattl.logic.tree import Recursion, unwind

Semantics = Literal["chop", "next-step", "same-step"]
READINGS: tuple[Semantics, ...] = get_args(Semantics)
DEFAULT_SEMANTICS: Semantics = "next-step"


def goal_under(task: Task, semantics: Semantics) -> Ltlf:
    """The condition that completes a task. The paper's two definitions take the goal as it is written."""
    return strict_goal(task) if semantics == "next-step" else task.goal


def satisfies(
    formula: Formula | Ltlf | Ltl | str,
    trace: Trace,
    semantics: Semantics = DEFAULT_SEMANTICS,
    *,
    cycle: Trace | None = None,
) -> bool:
    """Whether a trace satisfies a formula. It builds no automaton.

    Args:
        formula: SATTL, or what `parse_ltlf` or `parse_ltl` returns.
        trace: a list of sets of atoms. The empty one satisfies nothing, unless a cycle follows it.
        semantics: the reading of SATTL's `;` and `end`.
        cycle: for LTL, the steps that follow `trace` again and again, for ever.
    """
    require_known("semantics", semantics, READINGS)
    if isinstance(formula, Ltl):
        lasso = Lasso.of(trace, cycle)
        return holds_on_lasso(formula.body, GrowingTrace(lasso.prefix), lasso.cycle)
    if cycle is not None:
        raise SattlError("a cycle makes the trace infinite, which only LTL is read over. Use parse_ltl.")
    steps = GrowingTrace(as_labels(trace)).steps()
    if isinstance(formula, Ltlf):
        return steps.holds(formula, 0)

    def completions(part: Formula, starts: int) -> Recursion[int]:
        """The steps at which `part` can reach its last goal, if it begins at one of `starts`."""
        if isinstance(part, Task):
            reached_safely = spread(starts, through=steps.where(part.safety))
            return reached_safely & steps.where(goal_under(part, semantics))
        done = 0
        for child in part.children:
            assert isinstance(child, Formula)
            if isinstance(part, Choice):
                done |= yield completions(child, starts)
            else:
                done = yield completions(child, starts)
                starts = starts_after(done)
        return done

    def starts_after(done: int) -> int:
        """The steps at which a task can begin, if the one before it is completed at one of `done`."""
        if semantics == "same-step":
            return done
        if semantics == "next-step":
            return done << 1
        return spread(done << 1, through=steps.all)  # a piece may go on for any time past its goal

    return bool(unwind(completions(as_formula(formula), starts=1)))
