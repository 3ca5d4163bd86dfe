"""The three languages of formulas, by the names under which commands and files say which one a text is in."""

from sattl.logic.dialects import DIALECTS, dialect_for
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Ltlf
from sattl.logic.ltlf_parser import parse_ltl, parse_ltlf
from sattl.logic.parser import parse
from sattl.logic.syntax import Formula

AnyFormula = Formula | Ltlf | Ltl  # what `parse`, `parse_ltlf` or `parse_ltl` returns

LTL = "ltl"
LANGUAGES = (None, *DIALECTS, LTL)  # SATTL, the dialects of LTLf, and LTL


def parse_in(text: str, language: str | None) -> AnyFormula:
    """Read a text in one of `LANGUAGES`."""
    if language == LTL:
        return parse_ltl(text)
    return parse_ltlf(text, language) if language else parse(text)


def language_of(formula: object) -> str | None:
    """The one of `LANGUAGES` in which `str` writes a formula."""
    if isinstance(formula, Ltl):
        return LTL
    return dialect_for(formula) if isinstance(formula, Ltlf) else None
