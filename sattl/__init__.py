"""Temporal-logic instructions for reinforcement-learning agents."""

from typing import TYPE_CHECKING

from sattl import lazy
from sattl.errors import LimitError, ParseError, SattlError, TraceError

if TYPE_CHECKING:
    from sattl.automata.batch import BatchMonitor
    from sattl.automata.monitor import Monitor
    from sattl.automata.outcomes import Rewards
    from sattl.logic.ltlf import Ltlf
    from sattl.logic.parser import parse
    from sattl.logic.positions import count_sequences, sequences
    from sattl.logic.semantics import satisfies
    from sattl.logic.syntax import Formula
    from sattl.logic.translation import to_ltlf

__getattr__ = lazy.exports(
    __name__,
    {
        "automata.batch": ["BatchMonitor"],
        "automata.monitor": ["Monitor"],
        "automata.outcomes": ["Rewards"],
        "logic.ltlf": ["Ltlf"],
        "logic.parser": ["parse"],
        "logic.positions": ["count_sequences", "sequences"],
        "logic.semantics": ["satisfies"],
        "logic.syntax": ["Formula"],
        "logic.translation": ["to_ltlf"],
    },
)
