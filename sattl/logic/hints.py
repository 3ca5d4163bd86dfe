"""What to tell someone whose text is no formula, or may not mean what they think."""

import re
from collections.abc import Iterator

from sattl.logic.ltlf import Ltlf
from sattl.logic.past import START, is_purely_past, looks_before_the_start
from sattl.logic.reading import Mistake
from sattl.logic.syntax import RESERVED
from sattl.logic.tree import postorder

USE_CHOICE = "To choose between tasks, write '||' or '∪'."
USE_SEQUENCE = "To do one task after another, join them with ';'."
USE_LTLF = "If this is LTLf, pass --ltlf spot or --ltlf ltlf2dfa."
NO_CONJUNCTION = "SATTL has no 'and' of tasks. For both, in any order, use LTLf: pass --ltlf spot."

_USE_PAST = "Past operators are in LTLf2DFA's dialect: pass --ltlf ltlf2dfa."
_USE_QUOTES = "Put an atom that has such characters in double quotes."
_EACH_LINE = "If each line is a formula of its own, pass --each-line."
_OPERAND_DUE = "An atom or a bracket belongs here."
_WORDS = {"and": "&", "or": "|", "not": "!", "until": "U", "u": "U", "implies": "->", "always": "G", "eventually": "F"}
_SPOT_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|/\*[\s\S]*?\*/|([\w.]+)')
_VARIABLE = re.compile(r"[a-np-z]|[a-z]_?\d+")  # as in Fa and Gp1, which are written so on purpose


def for_sattl(mistake: Mistake) -> str:
    previous, found = mistake.previous, mistake.found
    if "\n" in mistake.gap and mistake.is_token and not mistake.operand_due:
        return f"{USE_SEQUENCE} {_EACH_LINE}"
    if found in ("F", "G", "<>", "[]", "◇", "□"):
        if previous in ("&", "∧"):
            return NO_CONJUNCTION
        return USE_CHOICE if previous in ("|", "∨", "or") else USE_LTLF if mistake.operand_due else USE_SEQUENCE
    if previous in ("Y", "WY", "O", "H") or found in ("S", "P"):
        return _USE_PAST
    if re.match(r"<?[-=]>|\[|&", mistake.rest) or previous in ("X", "WX") or found in ("R", "W"):
        return USE_LTLF
    if mistake.operand_due:
        return _OPERAND_DUE + f' As an atom, write "{found}".' * (found in RESERVED)
    if not mistake.is_token:
        return _USE_QUOTES
    if found.lower() in ("u", "and"):
        return "Write 'U' for until, and '&' for and."
    return "An operator is missing: 'U', ';', '||', '|' or '&'. An atom with spaces or dashes needs double quotes."


def for_spot(mistake: Mistake) -> str:
    if re.fullmatch(r"[FGX]*(?:W?Y|O|H)+", mistake.previous) or mistake.found in ("S", "P"):
        return _USE_PAST
    if mistake.previous in ("WX", "N"):
        return "In Spot's dialect, weak next is X, and strong next is X[!]."
    if mistake.found == "[":
        return "Only X, F and G take brackets, with no space before them: X[!], X[2], F[1:3], F[2:], G[1:3!]."
    if mistake.found == "{":
        return "Spot's PSL operators are not read."
    return _for_ltlf(mistake)


def for_ltlf2dfa(mistake: Mistake) -> str:
    word = re.match(r"\w*", mistake.rest)[0]  # type: ignore[index]
    if mistake.found == "[" or word in ("W", "M", "V", "xor", "0", "1"):
        return "That is in Spot's dialect: pass --ltlf spot."
    if not mistake.is_token and word:
        word = word if mistake.gap or not mistake.previous.isidentifier() else mistake.previous + word
        spaced = re.fullmatch(r"((?:W?[XY]|[FGOH])+)([a-z]\w*)", word)
        either = f"For the operator, write {spaced[1]} {spaced[2]}. " if spaced else ""
        return f'{either}An atom begins with a small letter and has no capitals, or else is quoted: "{word}".'
    return _for_ltlf(mistake)


def _for_ltlf(mistake: Mistake) -> str:
    if mistake.found == ";":
        return "';' is SATTL's. To read that, leave out --ltlf."
    if mistake.found in ("<", ">", "=") or mistake.rest.startswith("!="):
        return 'A comparison is one atom, in double quotes: "speed > 3".'
    if not mistake.is_token:
        return _USE_QUOTES
    if mistake.operand_due:
        return _OPERAND_DUE
    for word in (mistake.found, mistake.previous):
        if word.lower() in _WORDS:
            return f"Write {_WORDS[word.lower()]} for {word!r}."
    if "\n" in mistake.gap:
        return f"An operator is missing. {_EACH_LINE}"
    return "An operator is missing. An atom with spaces needs double quotes."


def doubts_in_spot(text: str) -> Iterator[str]:
    """Names that Spot reads as operators, and other tools' operators that it reads as names."""
    words = dict.fromkeys(_SPOT_WORD.findall(text))
    for word in words:
        if re.fullmatch(r"[FGX][a-z][\w.]*", word) and word != "False":
            operator, name = word[0], word[1:]
            if name not in words and not _VARIABLE.fullmatch(name):
                yield f'{word} is read as {operator} {name}. For an atom, write "{word}"; otherwise add a space.'
        elif word == "last":
            yield 'last is an atom here. Write "last" if it is one, or X(0) for the last step.'
        elif re.fullmatch(r"[FGX]*(?:W[XY]|[YOH])[a-z]\d*", word):
            name = word.lstrip("FGX")
            yield f'{name} is an atom here. Write "{name}" if it is one; for the operator, pass --ltlf ltlf2dfa.'


def doubts_about_the_past(formula: Ltlf) -> Iterator[str]:
    """For a formula that is not yet `anchored`."""
    if is_purely_past(formula):
        if START in postorder(formula):
            yield 'in a purely past formula, start is the first step. Write "start" for an atom, or else WY false.'
    elif looks_before_the_start(formula):
        yield (
            "a formula with future operators is read at the first step, so a past operator outside them has no past. "
            "To read it at the last step, write F(last & ...)."
        )
