"""Reads an automaton over infinite traces in the Hanoi Omega-Automata format, HOA (Babiak et al. 2015)."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from sattl.dfa.system import System
from sattl.errors import LimitError, ParseError, SattlError
from sattl.limits import MAX_SETS
from sattl.logic import ltlf
from sattl.logic.ltlf import FALSE, TRUE, Atom, Ltlf, Not
from sattl.logic.syntax_errors import Misplaced
from sattl.logic.tree import fold
from sattl.omega.budget import WorkBudget
from sattl.omega.determinisation import Arrow, Foreign, make_safe
from sattl.omega.ldba import Ldba, union


def is_hoa(text: str) -> bool:
    """Whether a text begins as HOA does."""
    return bool(re.match(r"(\s|/\*[\s\S]*?\*/)*+HOA:", text))


def parse_hoa(text: str, path: str, budget: WorkBudget) -> Ldba:
    """An automaton with the language of the one in `text`, which is good for MDPs whether or not that was."""
    try:
        parts: Any = _parser().parse(text)
        return make_safe(_Reading(budget).automaton(*parts), budget)
    except Misplaced as error:
        raise ParseError(error.cause, text, error.offset, path) from None
    except UnexpectedInput as error:
        offset = error.pos_in_stream or 0
        if getattr(error, "token", None) == "":
            raise ParseError("the automaton stops before its --END--.", text, len(text.rstrip()), path) from None
        cause = "a file holds one automaton. Split it." if "--END--" in text[:offset] else "HOA has no such thing here."
        raise ParseError(cause, text, offset, path) from None
    except SattlError as error:
        kind = LimitError if isinstance(error, LimitError) else SattlError
        raise kind(f"the automaton in {path} cannot be used: {error}") from None


class _Edge(NamedTuple):
    label: Ltlf | None
    target: Token
    sets: Sequence[Token]


class _State(NamedTuple):
    label: Ltlf | None
    number: Token
    sets: Sequence[Token]
    edges: Sequence[_Edge]


class _Reading:
    """Turns a parsed file into an automaton, and refuses what does not fit together."""

    def __init__(self, budget: WorkBudget) -> None:
        self.budget = budget
        self.system = System((), budget)
        self.guards: dict[str, int] = {}  # by an atom's number, or by an alias
        self.numbers: dict[int, int] = {}  # of the states that occur, from 0

    def automaton(self, version: Token, items: list[tuple[str, Any]], states: list[_State]) -> Foreign:
        header = dict(items)
        if version != "v1" and not version.startswith("v1."):
            raise Misplaced("this version of HOA is not read. Write version v1.", version)
        if "Acceptance" not in header:
            raise Misplaced("the header has no line 'Acceptance:'.", version)
        atoms = header.get("AP", [])
        self.guards = {str(number): self.system.diagrams.variable(number) for number in range(len(atoms))}
        for name, guard in (value for key, value in items if key == "Alias"):
            self.guards[name] = self._diagram(guard, self.guards, name)
        count, condition = header["Acceptance"]
        if int(count) > MAX_SETS:
            raise Misplaced(f"there can be at most {MAX_SETS:,} acceptance sets.", count)

        # Mark 1 + i is for the edges in set i, and mark 1 + n + i, if the condition asks, for those outside it.
        sets = int(count)
        variable = self.system.diagrams.variable
        recurs = {f"{sign}{bit}": variable(1 + bit + sets * len(sign)) for sign in ("", "!") for bit in range(sets)}
        outside = union(1 << int(name[1:]) for name in condition.atoms if name in recurs and name[0] == "!")
        bound = header.get("States")
        starts = [self._state(start, bound) for key, start in items if key == "Start"]
        arrows: dict[int, list[Arrow]] = {}
        for state in states:
            if (number := self._state(state.number, bound)) in arrows:
                raise Misplaced("this state is listed twice.", state.number)
            arrows[number] = []
            for guard, edge in zip(self._labels(state, len(atoms)), state.edges, strict=True):
                marks = union(1 << _below(token, sets, "acceptance sets") for token in (*state.sets, *edge.sets))
                arrow = Arrow(guard, self._state(edge.target, bound), (marks | (outside & ~marks) << sets) << 1)
                arrows[number] += [arrow] if guard else []
        listed = [arrows.get(state, []) for state in range(len(self.numbers))]
        accepts = self._diagram(condition, recurs, count)
        names = list(self.numbers)
        return Foreign(atoms, list(dict.fromkeys(starts)), listed, accepts, self.system.diagrams, names)

    def _state(self, token: Token, bound: int | None) -> int:
        number = int(token) if bound is None else _below(token, bound, "states")
        if len(self.numbers) > self.budget.states:
            raise self.budget.exceeded()
        return self.numbers.setdefault(number, len(self.numbers))

    def _labels(self, state: _State, atoms: int) -> list[int]:
        """The guard of each of a state's edges: its own, the state's, or else that which its place implies."""
        labelled = [edge.label is not None for edge in state.edges]
        if state.label is not None and not any(labelled):
            return [self._diagram(state.label, self.guards, state.number)] * len(labelled)
        if state.label is None and all(labelled):
            return [self._diagram(edge.label or TRUE, self.guards, edge.target) for edge in state.edges]
        if state.label is not None or any(labelled) or len(labelled) != 1 << atoms:
            raise Misplaced(
                "this state's edges need a label each, or else there must be one for each set of atoms. "
                "HOA has no ε-edges, so ask for an automaton without them.",
                state.number,
            )
        diagrams = self.system.diagrams
        literals = [(diagrams.negate(atom), atom) for atom in map(diagrams.variable, range(atoms))]
        return [
            diagrams.all_of(pair[place >> bit & 1] for bit, pair in enumerate(literals)) for place in range(1 << atoms)
        ]

    def _diagram(self, tree: Ltlf, known: dict[str, int], near: Token) -> int:
        """The diagram of a guard or a condition, given those of its names. An error points `near` it."""

        def combine(node: Ltlf, operands: list[int]) -> int:
            if isinstance(node, Atom) and node.name not in known:
                raise Misplaced(f"the header declares no {node.name.lstrip('!')}, which is used here.", near)
            return known[node.name] if isinstance(node, Atom) else self.system.connect(node, operands)

        return fold(tree, combine)


def _below(token: Token, bound: int, what: str) -> int:
    if int(token) >= bound:
        raise Misplaced(f"the header declares {bound:,} {what}, which are numbered from 0.", token)
    return int(token)


@v_args(inline=True)
class _Builder(Transformer):
    """One method per rule of hoa.lark. A header's item is its name and its value."""

    def start(self, version: Token, *parts: Any) -> tuple[Token, list, list]:
        states = [part for part in parts if isinstance(part, _State)]
        return version, list(parts[: len(parts) - len(states)]), states

    def states(self, count: Token) -> tuple[str, int]:
        return "States", int(count)

    def starts(self, state: Token) -> tuple[str, Token]:
        return "Start", state

    def atoms(self, count: Token, *quoted: Token) -> tuple[str, list[str]]:
        names = [re.sub(r"\\([\s\S])", r"\1", name[1:-1]) for name in quoted]
        if not int(count) == len(names) == len(set(names) - {""}):
            raise Misplaced(f"{count} distinct names must follow, none of them empty.", count)
        return "AP", names

    def alias(self, name: Token, guard: Ltlf) -> tuple[str, tuple[Token, Ltlf]]:
        return "Alias", (name, guard)

    def acceptance(self, count: Token, condition: Ltlf) -> tuple[str, tuple[Token, Ltlf]]:
        return "Acceptance", (count, condition)

    def other(self, name: Token, *_: Token) -> tuple[str, None]:
        if name[0].isupper():
            raise Misplaced("a header with a capital bears on the meaning, and this one is not known.", name)
        return name, None

    def state(self, label: Ltlf | None, number: Token, _: Token | None, sets: Sequence | None, *edges: _Edge) -> _State:
        return _State(label, number, sets or (), edges)

    def edge(self, label: Ltlf | None, target: Token, sets: Sequence[Token] | None) -> _Edge:
        return _Edge(label, target, sets or ())

    def conjunction(self, first: Token, *others: Token) -> Token:
        if others:
            raise Misplaced("this automaton is alternating. Ask for a deterministic one.", first)
        return first

    def sets(self, *numbers: Token) -> Sequence[Token]:
        return numbers

    def any_of(self, *parts: Ltlf) -> Ltlf:
        return ltlf.any_of(parts)

    def all_of(self, *parts: Ltlf) -> Ltlf:
        return ltlf.all_of(parts)

    def negation(self, _: Token, operand: Ltlf) -> Ltlf:
        return Not(operand)

    def name(self, token: Token) -> Ltlf:
        return Atom(token.value)

    def constant(self, word: Token) -> Ltlf:
        if word not in ("t", "f"):
            raise Misplaced("t or f belongs here. An atom is written as its number.", word)
        return TRUE if word == "t" else FALSE

    def recurrence(self, word: Token, negated: Token | None, number: Token) -> Ltlf:
        if word not in ("Inf", "Fin"):
            raise Misplaced("Inf or Fin belongs here.", word)
        recurs = Atom(f"{negated or ''}{number}")
        return recurs if word == "Inf" else Not(recurs)


@cache
def _parser() -> Lark:
    return Lark.open("hoa.lark", __file__, parser="lalr", lexer="basic", transformer=_Builder())
