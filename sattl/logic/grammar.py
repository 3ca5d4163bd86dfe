"""A Lark grammar, with a short loop that runs its LALR tables on correct text.

Lark's own loop tracks lines and calls back at every level of precedence, which would be most of the
time that a small formula takes to reach its DFA. Text that this loop rejects goes to Lark for the error.
"""

import re
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer

_END = Token("$END", "")


class Grammar:
    def __init__(self, name: str, builder: Transformer) -> None:
        source = Path(__file__).with_name(name).read_text(encoding="utf-8")
        self.lark = lark = Lark(source, parser="lalr", lexer="basic", transformer=builder)
        terminals = sorted(lark.terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value)))
        options = [f"(?P<{terminal.name}>{terminal.pattern.to_regexp()})" for terminal in terminals]
        self._scan = re.compile(r"\s*(?:" + "|".join([*options, r"(?P<error>.)"]) + ")").finditer
        self._keywords = {t.pattern.value: t.name for t in terminals if t.pattern.type == "str"}
        self._ignored = frozenset(lark.ignore_tokens)

        tables: Any = lark.parse_interactive().parser_state.parse_conf
        self._start, self._end = tables.start_state, tables.end_state
        reductions = {}
        for rule, callback in tables.callbacks.items():
            passes_on = len(rule.expansion) == 1 and rule.options.expand1 and not rule.alias
            reductions[rule] = (len(rule.expansion), str(rule.origin.name), None if passes_on else callback)
        self._actions = {  # a state to shift to, or a reduction
            state: {str(symbol): reductions.get(target, target) for symbol, (_, target) in row.items()}
            for state, row in tables.states.items()
        }

    def parse(self, text: str) -> Any:
        actions, states = self._actions, [self._start]
        values: list[Any] = []
        for token in self._tokens(text):
            kind = token.type
            while type(action := actions[states[-1]].get(kind)) is tuple:
                size, symbol, build = action
                if build:
                    values[-size:] = [build(values[-size:])]
                    del states[len(states) - size + 1 :]
                states[-1] = actions[states[-2]][symbol]
                if kind == "$END" and states[-1] == self._end:
                    return values[0]
            if action is None:
                break
            states.append(action)
            values.append(token)
        return self.lark.parse(text)

    def _tokens(self, text: str) -> list[Token]:
        tokens = []
        for match in self._scan(text):
            kind: Any = match.lastgroup
            if kind not in self._ignored:
                token = str.__new__(Token, value := match[kind])  # far quicker than Token's own constructor
                token.type, token.value, token.start_pos = self._keywords.get(value, kind), value, match.start(kind)
                tokens.append(token)
        return [*tokens, _END]
