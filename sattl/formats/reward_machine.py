"""Reads reward machines in the text format of Toro Icarte et al. (2022), and in the variants that others write.

A file has the initial state, a list of terminal states and an edge a line. It is parsed, and never evaluated.
docs/reward-machines.md describes the format.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from sattl.errors import ParseError, SattlError, require_known
from sattl.files import read_text
from sattl.logic.ltlf import FALSE, TRUE, And, Atom, Ltlf, Not, Or
from sattl.logic.steps import TraceBits
from sattl.machines.graphs.reward_machine import Call, Edge, MissingEdge, RewardMachine

Functions = Mapping[str, Callable[..., float]]  # by the name of the reward class that each stands for
_Line = re.Match[str]  # a line's text, and its place in the file

CONSTANT_REWARD = "ConstantRewardFunction"
_CONSTANTS = {"true": TRUE, "false": FALSE}  # in any case
_EXPECTED = {
    "initial": "the initial state, such as 0",
    "terminal": "the list of terminal states, such as [2] or []",
    "edge": f"an edge, such as (0,1,'key&!lava|door',{CONSTANT_REWARD}(1))",
}

# A comment that names states, such as `failing: [2, 3]`, `Failing = 2` or `failure states: {2}`.
_MARK = re.compile(
    r"""\b(?P<kind>fail|finish)
        (?: [a-z]*(?:[ _]states?)? \s*(?:[:=]\s*)? (?=[\[{])            # any form of the word, before a list
          | (?:ing|[a-z]*[ _]states?) \s*[:=]\s* (?=\(?-?[0-9]) )        # prose such as `failure: -1` is no mark
        (?P<states> [\[{] [^\]}]* [\]}]? | [^;]* )""",
    re.IGNORECASE | re.VERBOSE,
)


def load_reward_machine(
    path: Path | str, functions: Functions | None = None, *, missing_edge: MissingEdge | None = None
) -> RewardMachine:
    """Read a reward machine in the text format of Toro Icarte et al.

    Args:
        path: the file.
        functions: for each reward class other than `ConstantRewardFunction`, by its name, a function
            of the step's `info` and of the numbers that the file passes to the class.
        missing_edge: at a label that no edge matches, the machine pays 0, and is to `fail` or to `stay` in its state.
            By default it fails, but a file that has no edge for an uneventful step is refused.
    """
    if not isinstance(functions, Mapping | None) or not all(map(callable, (functions or {}).values())):
        raise SattlError(f"functions must map names to functions of a step's info, not {functions!r}")
    if missing_edge is not None:
        require_known("missing_edge", missing_edge, get_args(MissingEdge))
    return parse_reward_machine(read_text(path), str(path), functions or {}, missing_edge)


def parse_reward_machine(
    text: str, name: str, functions: Functions | None, missing_edge: MissingEdge | None = "fail"
) -> RewardMachine:
    """As `load_reward_machine`, from the text of the file `name`.

    With `functions` None, any reward class is taken, and the result can be drawn and written, but not run.
    """
    machine = _Reader(text, name, functions).read()
    if missing_edge == "stay":
        complete = machine.terminal | {edge.source for edge in machine.edges if edge.guard is TRUE}
        loops = (Edge(state, state, TRUE, 0.0) for state in machine.states if state not in complete)
        return replace(machine, edges=(*machine.edges, *loops))
    if missing_edge is None and _omits_its_loops(machine):
        raise SattlError(
            f"in {name}, no state has an edge for a step at which nothing holds. If the machine is to wait where no "
            "edge matches, pass --missing-edge stay, and if that fails the run, --missing-edge fail "
            "(missing_edge= in Python)."
        )
    return machine


def is_atom(name: str) -> bool:
    """Whether a guard that has this name in it is read as the atom of that name."""
    pattern = _parser().get_terminal("ATOM").pattern.to_regexp()
    return name.lower() not in _CONSTANTS and re.fullmatch(pattern, name) is not None


class _Reader:
    """Reads one file's text, and names the line and the column of whatever it refuses."""

    def __init__(self, text: str, name: str, functions: Functions | None) -> None:
        self._text = text
        self._name = name
        self._functions = functions

    def read(self) -> RewardMachine:
        """The machine as written, with no edge added."""
        lines = [line for line in re.finditer(".+", self._text) if _without_comment(line)]
        if not lines:
            raise self._stops_before("initial")
        first = lines.pop(0)
        initial = self._parse(first, "initial")
        has_list = bool(lines) and "'" not in _without_comment(lines[0]) and '"' not in _without_comment(lines[0])
        list_line = lines.pop(0) if has_list else first
        listed = self._parse(list_line, "terminal") if has_list else None
        if not lines:
            raise self._stops_before("edge")
        edges = tuple(map(self._edge, lines))

        if all(edge.source != initial for edge in edges):
            raise self._error(f"no edge leaves the initial state, {initial}.", first.start())
        terminal = _idle_states(edges) - {initial} if listed is None else listed
        marks = self._marks(edges, terminal)
        terminal = terminal.union(*marks.values())
        if initial in terminal:
            raise self._error(f"the initial state, {initial}, cannot be terminal.", list_line.start())

        if "fail" in marks:
            return RewardMachine(initial, terminal, marks["fail"], edges)
        # Nothing says which states fail, so the rewards tell.
        rewarded = {edge.target for edge in edges if edge.source not in terminal and _may_be_positive(edge.reward)}
        goals = terminal & (rewarded | marks.get("finish", set()))
        failing = terminal - goals if goals or listed is None else frozenset()
        return RewardMachine(initial, terminal, failing, edges)

    def _edge(self, line: _Line) -> Edge:
        source, target, guard, (kind, *numbers) = self._parse(line, "edge")
        if negated := re.search(r"!\s*(true|false|TRUE|FALSE)(?![\w.-])", _without_comment(line)):
            cause = f"{negated[1]!r} is a constant. If it is meant as an atom, rename it."
            raise self._error(cause, line.start() + negated.start(1))
        place = line.start() + kind.start_pos
        arguments = tuple(map(float, numbers))
        if not all(map(math.isfinite, arguments)) or (kind == CONSTANT_REWARD and len(arguments) != 1):
            raise self._error(f"a reward is one finite number, as in {CONSTANT_REWARD}(1).", place)
        if kind == CONSTANT_REWARD:
            return Edge(source, target, guard, arguments[0])
        if self._functions is not None and kind not in self._functions:
            raise self._error(
                f"the reward {kind} reads the environment. Use {CONSTANT_REWARD}, "
                f"or in Python pass functions={{{kind.value!r}: a function of the step's info}}.",
                place,
            )
        return Edge(source, target, guard, Call(kind.value, arguments, (self._functions or {}).get(kind)))

    def _marks(self, edges: tuple[Edge, ...], terminal: frozenset[int]) -> dict[str, frozenset[int]]:
        """The states that the comments name, under `fail` and under `finish`.

        One that is not terminal must have nothing left to pay, since the run is to end there.
        """
        paying = {edge.source for edge in edges if edge.reward != 0 or edge.target not in (edge.source, *terminal)}
        endings = terminal | ({edge.target for edge in edges} - paying)
        marks: dict[str, frozenset[int]] = {}
        for comment in re.finditer("#.*", self._text):
            for mark in _MARK.finditer(self._text, *comment.span()):
                kind = mark["kind"].lower()
                if not re.fullmatch(r"[\[{(]?([\s,]*-?[0-9]{1,18}\b)*[\s,]*[\]})]?[\s.]*", mark["states"]):
                    raise self._error(f"name the states by their numbers, as in `{kind}ing: [2, 3]`.", mark.start())
                states = frozenset(map(int, re.findall("-?[0-9]+", mark["states"])))
                if not states <= endings:
                    raise self._error(
                        f"the {kind}ing state {min(states - endings)} must be terminal too.", mark.start()
                    )
                marks[kind] = states | marks.get(kind, states)
        return marks

    def _parse(self, line: _Line, rule: str) -> Any:
        """What `_Builder` makes of a line, by that rule of the grammar."""
        try:
            return _parser().parse(line[0], start=rule)
        except UnexpectedInput as error:
            if getattr(error, "token", None) == "":
                column = len(_without_comment(line))
                found = "the line stops early"
            else:
                column = error.pos_in_stream or 0
                found = f"unexpected {line[0][column]!r}"
            raise self._error(f"{found}. This line must be {_EXPECTED[rule]}.", line.start() + column) from None

    def _stops_before(self, rule: str) -> ParseError:
        return self._error(f"the file stops before {_EXPECTED[rule]}.", len(self._text.rstrip()))

    def _error(self, cause: str, offset: int) -> ParseError:
        return ParseError(cause, self._text, offset, self._name)


def _without_comment(line: _Line) -> str:
    return line[0].partition("#")[0].rstrip()


def _may_be_positive(reward: float | Call) -> bool:
    return isinstance(reward, Call) or reward > 0


def _is_true_loop(edge: Edge) -> bool:
    return edge.guard is TRUE and edge.target == edge.source


def _idle_states(edges: tuple[Edge, ...]) -> frozenset[int]:
    """The states in which nothing more can happen: they have no edge, or only a `True` loop that pays 0."""
    busy = {edge.source for edge in edges if not _is_true_loop(edge) or edge.reward != 0}
    return frozenset(edge.target for edge in edges) - busy


def _omits_its_loops(machine: RewardMachine) -> bool:
    """Whether a step at which no atom holds would fail in every state that waits for something."""
    waiting = {edge.source for edge in machine.edges if not _is_true_loop(edge)} - machine.terminal
    uneventful = TraceBits(1, {})
    return bool(waiting) and not any(
        edge.source in waiting and uneventful.holds(edge.guard, 0) for edge in machine.edges
    )


@v_args(inline=True)
class _Builder(Transformer):
    """Builds a line's value as it is parsed, with one method for each rule of reward_machine.lark."""

    def initial(self, state: Token) -> int:
        return int(state)

    def terminal(self, *states: Token) -> frozenset[int]:
        return frozenset(map(int, states))

    def edge(
        self, source: Token, target: Token, guard: Ltlf, reward: tuple[Token, ...]
    ) -> tuple[int, int, Ltlf, tuple[Token, ...]]:
        return int(source), int(target), guard, reward

    def guard(self, *options: Ltlf) -> Ltlf:
        return Or(*options) if len(options) > 1 else options[0]

    def conjunction(self, *literals: Ltlf) -> Ltlf:
        return And(*literals) if len(literals) > 1 else literals[0]

    def negation(self, operand: Ltlf) -> Ltlf:
        return Not(operand)

    def atom(self, name: Token) -> Ltlf:
        return _CONSTANTS.get(name.lower()) or Atom(name.value)

    def reward(self, kind: Token, *numbers: Token) -> tuple[Token, ...]:
        return kind, *numbers

    def bare_reward(self, number: Token) -> tuple[Token, ...]:
        return number.update("CLASS", CONSTANT_REWARD), number


@cache
def _parser() -> Lark:
    return Lark.open("reward_machine.lark", __file__, parser="lalr", start=list(_EXPECTED), transformer=_Builder())
