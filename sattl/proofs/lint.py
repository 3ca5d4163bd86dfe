"""Finds likely mistakes in a formula, each proved on its automaton or by its form.

It looks for formulas that cannot or must hold, for what finite traces make vacuous or merge, and for parts that change
no verdict. The last is vacuity detection (Kupferman and Vardi 2003): take a part out, and compare the languages.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from sattl.dfa.compiler import suggesting_chop
from sattl.dfa.graph import Graph
from sattl.logic.dialects import dialect_for, write_ltlf
from sattl.logic.labels import format_trace
from sattl.logic.languages import AnyFormula
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import FALSE, TRUE, And, Atom, Eventually, Ltlf, Or, Since, Until
from sattl.logic.negation import normal_forms
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Choice, Formula, Task, quote, to_text
from sattl.logic.tree import Node, postorder
from sattl.proofs.finite_traces import merged_recurrences, weakly_owed_goals
from sattl.proofs.languages import InfiniteLanguages, Languages, Witness

# By the type of its parent, what a part is replaced by to take it out.
_NEUTRAL: dict[type[Node], Node] = {
    Choice: Task(FALSE, FALSE),
    Or: FALSE,
    And: TRUE,
    Task: TRUE,
    Until: TRUE,
    Since: TRUE,
}


class Finding(NamedTuple):
    kind: str  # one of those that docs/commands.md lists
    message: str


class Report(NamedTuple):
    findings: list[Finding]
    witness: Witness | None  # a short trace that satisfies the formula
    complete: bool  # whether every part was tried


class _Occurrence(NamedTuple):
    """A place in a formula. Equal subtrees are one node, so a node alone does not say where it stands."""

    node: Node
    parent: "_Occurrence | None"
    slot: int  # among the parent's children


def lint(formula: AnyFormula, semantics: Semantics, exclusive: bool, max_states: int, max_parts: int) -> Report:
    """Look for mistakes in a formula.

    Args:
        formula: SATTL, LTLf or LTL.
        semantics: the reading of SATTL's `;` and `end`.
        exclusive: count only traces with at most one atom at each step.
        max_states: raise a `LimitError` rather than build a larger automaton.
        max_parts: how many parts to try taking out, and how many goals to try leaving out. Each costs a compilation.
    """
    languages: Any  # the two kinds have the same methods, each over its own form of a language
    if isinstance(formula, Ltl):
        languages = InfiniteLanguages(formula, exclusive=exclusive, max_states=max_states)
    else:
        languages = Languages(formula, semantics=semantics, exclusive=exclusive, max_states=max_states)
    with suggesting_chop(semantics, formula):
        language = languages.of(formula)
        witness = languages.shortest(language)
        if witness is None:
            return Report([Finding("unsatisfiable", "no trace satisfies the formula")], None, True)
        if languages.only_in(languages.of(TRUE), language) is None:
            return Report([Finding("trivially-true", "every trace satisfies the formula")], witness, True)
        findings, complete = _idle_parts(formula, language, languages, max_parts)
        if isinstance(formula, Ltlf):
            normal_form, _ = normal_forms(formula)
            goals, strong = weakly_owed_goals(normal_form)
            findings += _vacuous_goals(goals[:max_parts], strong, language, languages)
            findings += map(_describe_merged, merged_recurrences(normal_form))
            complete = complete and len(goals) <= max_parts
    return Report(findings, witness, complete)


def _vacuous_goals(goals: list[Ltlf], strong: Ltlf, language: Graph, languages: Languages) -> Iterator[Finding]:
    """A finding for each goal that never comes on some trace that is accepted only because a next is weak."""
    if not goals:
        return
    cut_short = languages.difference(language, languages.of(strong))
    for goal in goals:
        if trace := languages.only_in(cut_short, languages.of(Eventually(goal))):
            yield Finding(
                "vacuous-goal",
                f"'{goal}' need never come, since a weak next holds at the last step: {format_trace(trace)} "
                "satisfies the formula. The strong forms are X[!] and F[i:j!] for Spot, and X for LTLf2DFA.",
            )


def _describe_merged(goals: list[Ltlf]) -> Finding:
    *others, last = (f"'{goal}'" for goal in goals)
    return Finding(
        "merged-goals",
        f"{', '.join(others)} and {last} must hold together at the last step, since on a finite trace that is all "
        "that G F asks. To have each at some step, write F for G F.",
    )


def _idle_parts(formula: AnyFormula, language: Any, languages: Any, max_parts: int) -> tuple[list[Finding], bool]:
    """Findings for the parts and atoms that change no verdict, and whether every part was tried.

    Parts are tried from the right, so that of two equal ones the later is reported. One that is idle stays out.
    """
    is_sattl = isinstance(formula, Formula)
    show = to_text if isinstance(formula, Formula) else partial(write_ltlf, dialect=dialect_for(formula))
    findings: list[Finding] = []
    simplest = formula
    pending = [_Occurrence(formula, None, 0)]
    tried = 0
    while pending and tried < max_parts:
        part = pending.pop()
        if (simpler := _without(simplest, part)) is not None:
            tried += 1
            if languages.are_equal(language, languages.of(simpler)):
                simplest = simpler
                findings.insert(0, _describe_idle(part, is_sattl, show))
                continue
        pending += [_Occurrence(child, part, slot) for slot, child in enumerate(part.node.children)]
    if pending:
        return findings, False
    tested = languages.tested(language)
    for node in postorder(simplest):
        if isinstance(node, Atom) and node.name not in tested:
            findings.append(Finding("irrelevant-atom", f"the atom {quote(node.name)} changes no verdict"))
    return findings, True


def _without(root: AnyFormula, part: _Occurrence) -> AnyFormula | None:
    """`root` with a part taken out, or None if that is not a part that can be."""
    if part.parent is None or (node := _NEUTRAL.get(type(part.parent.node))) in (None, part.node):
        return None
    if isinstance(part.parent.node, Task | Until | Since) and part.slot == 1:  # a goal
        return None
    slots = []  # from the part up to the root
    while part.parent:
        slots.append(part.slot)
        part = part.parent
    ancestors: list[Node] = [root]
    for slot in slots[:0:-1]:
        ancestors.append(ancestors[-1].children[slot])
    for parent, slot in zip(reversed(ancestors), slots, strict=True):
        node = parent.with_children([*parent.children[:slot], node, *parent.children[slot + 1 :]])
    assert isinstance(node, AnyFormula)
    return node


def _describe_idle(part: _Occurrence, is_sattl: bool, show: Callable[..., str]) -> Finding:
    assert part.parent is not None
    parent = part.parent.node
    if isinstance(parent, Choice) or (isinstance(parent, Or) and not is_sattl):
        return Finding("dead-branch", f"option {part.slot + 1}, '{show(part.node)}', adds no trace to the others")
    message = f"'{show(part.node)}' in '{show(parent)}' changes no verdict."
    if isinstance(parent, Task):
        message += " It can still change rewards."
    return Finding("irrelevant-condition", message)
