"""The checks of LTL: on an infinite trace that is given by its cycle, and on a finite log that could go on."""

import copy
from collections.abc import Callable, Sequence
from itertools import islice

from sattl.logic.labels import Label
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Ltlf, operands
from sattl.logic.negation import normal_forms
from sattl.logic.steps import GrowingTrace, holds_on_lasso
from sattl.omega.ldba import Ldba
from sattl.traces.checking import Result, printable


class LassoCheck:
    """The verdict on a trace that a cycle follows for ever. It needs no automaton."""

    def __init__(self, formula: Ltl, cycle: Sequence[Label], max_events: int) -> None:
        self.formula = formula
        self.cycle = cycle
        self.max_events = max_events
        self.prefix = GrowingTrace()

    @property
    def steps(self) -> int:
        return self.prefix.length

    def step(self, label: Label, end: bool) -> None:
        self.prefix.append(label)

    def fork(self) -> "LassoCheck":
        twin = copy.copy(self)
        twin.prefix = copy.deepcopy(self.prefix)
        return twin

    def result(self) -> Result:
        def fails(part: Ltlf) -> bool:
            return not holds_on_lasso(part, self.prefix, self.cycle)

        broken = _conjuncts(self.formula, fails, self.max_events)
        verdict = _verdict(not fails(self.formula.body))
        return {"steps": self.steps, "cycle": len(self.cycle), **verdict, "decided_at": None, "broken": broken}


class PrefixCheck:
    """The three verdicts of Bauer, Leucker and Schallhart (2011) on a finite log.

    It is satisfied if every way on would satisfy the formula, violated if none would, and otherwise open.
    """

    def __init__(self, formula: Ltl, automaton: Ldba, max_events: int) -> None:
        self.formula = formula
        self.automaton = automaton
        self.max_events = max_events
        self.steps = 0
        self.state = 0
        self.verdict = automaton.verdict(0)
        self.undecided = GrowingTrace()  # the steps up to the verdict

    def step(self, label: Label, end: bool) -> None:
        self.steps += 1
        if self.verdict is None:
            self.undecided.append(label)
            self.state = self.automaton.edges.targets[self.automaton.edge(self.state, label)]
            self.verdict = self.automaton.verdict(self.state)

    def fork(self) -> "PrefixCheck":
        twin = copy.copy(self)
        twin.undecided = copy.deepcopy(self.undecided)
        return twin

    def result(self) -> Result:
        decided_at = 0 if self.verdict is None else self.undecided.length
        shown = self.undecided.steps().start(decided_at)
        broken = _conjuncts(self.formula, lambda part: shown.holds(normal_forms(part)[1], 0), self.max_events)
        return {
            "steps": self.steps,
            **_verdict(self.verdict),
            "decided_at": decided_at or None,
            "decided_by": sorted(shown.label(decided_at - 1)) if decided_at else None,
            "broken": broken,
        }


def _verdict(satisfied: bool | None) -> Result:
    """A result's three verdicts, of which one is true. `satisfied` is None rather than false where it is open."""
    return {"satisfied": satisfied, "violated": satisfied is False, "open": satisfied is None}


def _conjuncts(formula: Ltl, is_broken: Callable[[Ltlf], bool], most: int) -> list[str]:
    """The text of the first few conjuncts that are broken."""
    return [printable(part, "spot") for part in islice(filter(is_broken, operands(formula.body)), most)]
