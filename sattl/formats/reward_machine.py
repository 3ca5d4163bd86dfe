"""Reward machines as text. docs/rewards.md describes the format. Nothing in a file is evaluated."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from sattl.errors import ParseError, SattlError
from sattl.files import read_text
from sattl.logic.ltlf import FALSE, TRUE, And, Atom, Ltlf, Not, Or
from sattl.logic.tree import Pieces, joined, render
from sattl.machines.graphs.reward_machine import Call, Edge, MissingEdge, RewardMachine

Functions = Mapping[str, Callable[..., float]]

_CONSTANT = "ConstantRewardFunction"
_FAILING = re.compile(r"#.*\bfailing: *(\[[-0-9, ]*\])")
_FORMS = {
    "initial": "the initial state, such as 0",
    "terminal": "the list of terminal states, such as [2] or []",
    "edge": f"an edge, such as (0,1,'key&!lava|door',{_CONSTANT}(1))",
}


def load_reward_machine(
    path: Path | str, functions: Functions | None = None, *, missing_edge: MissingEdge | None = None
) -> RewardMachine:
    """Read a reward machine in the text format of Toro Icarte et al.

    Args:
        path: the file.
        functions: for each reward class other than `ConstantRewardFunction`, by its name, a function
            of the step's `info` and of the numbers that the file passes to the class.
    """
    if not isinstance(functions, Mapping | None) or not all(map(callable, (functions or {}).values())):
        raise SattlError(f"functions must map names to functions of a step's info, not {functions!r}")
    return parse_reward_machine(read_text(path), str(path), functions or {}, missing_edge)


def parse_reward_machine(
    text: str, name: str, functions: Functions | None, missing_edge: MissingEdge | None = "fail"
) -> RewardMachine:
    """With no `functions` at all, the result can be drawn and written, but not run."""
    lines = [line for line in re.finditer(".+", text) if line[0].partition("#")[0].strip()]

    def refuse(cause: str, line: re.Match[str], column: int = 0) -> ParseError:
        return ParseError(cause, text, line.start() + column, name)

    def read(line: re.Match[str], form: str) -> Any:
        try:
            return _parser().parse(line[0], start=form)
        except UnexpectedInput as error:
            stops = getattr(error, "token", None) == ""
            column = len(line[0].partition("#")[0].rstrip()) if stops else error.pos_in_stream or 0
            found = "the line stops early" if stops else f"unexpected {line[0][column]!r}"
            raise refuse(f"{found}. This line must be {_FORMS[form]}.", line, column) from None

    def read_edge(line: re.Match[str]) -> Edge:
        source, target, guard, (kind, *numbers) = read(line, "edge")
        arguments = tuple(map(float, numbers))
        if not all(map(math.isfinite, arguments)) or (kind == _CONSTANT and len(arguments) != 1):
            raise refuse(f"a reward is one finite number, as in {_CONSTANT}(1).", line, kind.start_pos)
        if kind == _CONSTANT:
            return Edge(source, target, guard, arguments[0])
        if functions is not None and kind not in functions:
            fix = f"Use {_CONSTANT}, or in Python pass functions={{{kind.value!r}: a function of the step's info}}."
            raise refuse(f"the reward {kind} reads the environment. {fix}", line, kind.start_pos)
        return Edge(source, target, guard, Call(kind.value, arguments, (functions or {}).get(kind)))

    head = [read(line, form) for line, form in zip(lines, ("initial", "terminal"), strict=False)]
    if len(lines) < 3:
        raise ParseError(f"the file stops before {list(_FORMS.values())[len(lines)]}.", text, len(text.rstrip()), name)
    initial, terminal = head
    marked = _FAILING.search(lines[1][0])
    failing = frozenset(map(int, re.findall(r"-?[0-9]{1,18}", marked[1] if marked else "")))
    edges = tuple(map(read_edge, lines[2:]))
    if initial in terminal:
        raise refuse(f"the initial state, {initial}, cannot be terminal.", lines[1])
    if not failing <= terminal:
        raise refuse(f"the failing state {min(failing - terminal)} must be terminal too.", lines[1])
    if all(edge.source != initial for edge in edges):
        raise refuse(f"no edge leaves the initial state, {initial}.", lines[0])
    machine = RewardMachine(initial, terminal, failing, edges)
    if missing_edge == "stay":
        loops = (Edge(state, state, TRUE, 0.0) for state in machine.states if state not in terminal)
        return RewardMachine(initial, terminal, failing, (*edges, *loops))
    return machine


def format_reward_machine(machine: RewardMachine) -> str:
    for atom in machine.atoms:
        if atom in ("True", "False") or not re.fullmatch(_parser().get_terminal("ATOM").pattern.to_regexp(), atom):
            raise SattlError(f"a reward machine's guard cannot hold the atom {atom!r}. Rename it with letters and _.")
    failing = f"; failing: {sorted(machine.failing)}" if machine.failing else ""
    lines = [f"{machine.initial} # the initial state", f"{sorted(machine.terminal)} # the terminal states{failing}"]
    for source, target, guard, reward in machine.edges:
        paid = reward if isinstance(reward, Call) else f"{_CONSTANT}({repr(reward).removesuffix('.0')})"
        lines.append(f"({source},{target},'{format_guard(guard)}',{paid})")
    return "\n".join(lines)


def format_guard(guard: Ltlf) -> str:
    def spell(node: Ltlf) -> Pieces:
        if not node.children:
            return [node.name if isinstance(node, Atom) else str(node is TRUE)]
        if isinstance(node, Not):
            return ["!", *node.children]
        return joined("&" if isinstance(node, And) else "|", node.children, lambda child: False)

    return render(guard, spell)


@v_args(inline=True)
class _Builder(Transformer):
    """One method per rule of reward_machine.lark."""

    def initial(self, state: Token) -> int:
        return int(state)

    def terminal(self, *states: Token) -> frozenset[int]:
        return frozenset(map(int, states))

    def edge(self, source: Token, target: Token, guard: Ltlf, reward: tuple[Token, ...]) -> tuple[Any, ...]:
        return int(source), int(target), guard, reward

    def guard(self, *options: Ltlf) -> Ltlf:
        return Or(*options) if len(options) > 1 else options[0]

    def conjunction(self, *literals: Ltlf) -> Ltlf:
        return And(*literals) if len(literals) > 1 else literals[0]

    def negation(self, operand: Ltlf) -> Ltlf:
        return Not(operand)

    def atom(self, name: Token) -> Ltlf:
        return {"True": TRUE, "False": FALSE}.get(name) or Atom(name.value)

    def reward(self, kind: Token, *numbers: Token) -> tuple[Token, ...]:
        return kind, *numbers


@cache
def _parser() -> Lark:
    return Lark.open("reward_machine.lark", __file__, parser="lalr", start=list(_FORMS), transformer=_Builder())
