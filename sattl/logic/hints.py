"""What to tell someone whose text is no formula."""

import re

from sattl.logic.reading import Mistake
from sattl.logic.syntax import RESERVED

USE_CHOICE = "To choose between tasks, write '||' or '∪'."
USE_SEQUENCE = "To do one task after another, join them with ';'."
USE_LTLF = "If this is LTLf, pass --ltlf spot or --ltlf ltlf2dfa."
NO_CONJUNCTION = "SATTL has no 'and' of tasks. For both, in any order, use LTLf: pass --ltlf spot."

_USE_PAST = "Past operators are in LTLf2DFA's dialect: pass --ltlf ltlf2dfa."
_USE_QUOTES = "Put an atom that has such characters in double quotes."
_EACH_LINE = "If each line is a formula of its own, pass --each-line."
_OPERAND_DUE = "An atom or a bracket belongs here."
_WORDS = {"and": "&", "or": "|", "not": "!", "until": "U", "u": "U", "implies": "->", "always": "G", "eventually": "F"}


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
