"""Proves, for one formula, that the translation and the task automaton agree with the semantics."""

from typing import NamedTuple

from sattl.errors import require_known
from sattl.limits import MAX_STATES
from sattl.logic.labels import Label
from sattl.logic.parser import as_formula
from sattl.logic.semantics import DEFAULT_SEMANTICS, READINGS, Semantics
from sattl.logic.syntax import Formula
from sattl.proofs.direct import clean_runs, satisfying_traces
from sattl.proofs.languages import Languages


class Verification(NamedTuple):
    """Each field is a shortest counterexample, or None where the claim is proved."""

    translation: list[Label] | None  # the semantics and the translation give it different verdicts
    task_automaton: list[Label] | None  # it finishes without a violation, yet does not satisfy the formula

    @property
    def holds(self) -> bool:
        return self.translation is None and self.task_automaton is None


def verify(
    formula: Formula | str,
    semantics: Semantics = DEFAULT_SEMANTICS,
    *,
    translation: Semantics | None = None,
    max_states: int = MAX_STATES,
) -> Verification:
    """Prove, for traces of every length, that the translation and the task automaton agree with the semantics.

    Args:
        formula: SATTL.
        semantics: the reading of SATTL's `;` and `end`.
        translation: the reading to translate by, if not `semantics`.
        max_states: raise a `LimitError` rather than build a larger automaton.
    """
    require_known("semantics", semantics, READINGS)
    formula = as_formula(formula)
    languages = Languages(formula, exclusive=False, max_states=max_states)
    alphabet = languages.atoms, languages.budget
    meant = promised = satisfying_traces(formula, semantics, *alphabet)
    if run_reading(semantics) != semantics:
        promised = satisfying_traces(formula, run_reading(semantics), *alphabet)
    return Verification(
        languages.compare(meant, languages.of(formula, translation or semantics)).shortest,
        languages.only_in(clean_runs(formula, *alphabet), promised),
    )


def run_reading(semantics: Semantics) -> Semantics:
    """The reading under which clean runs are proved right. They need not satisfy `same-step`."""
    return "next-step" if semantics == "same-step" else semantics
