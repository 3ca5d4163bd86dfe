"""Temporal-logic instructions for reinforcement-learning agents."""

from typing import TYPE_CHECKING

from sattl import lazy
from sattl.errors import LimitError, ParseError, SattlError, SattlWarning, TraceError

if TYPE_CHECKING:
    from sattl.dfa.compiler import compile_dfa
    from sattl.dfa.dfa import Dfa
    from sattl.formats.reward_machine import load_reward_machine
    from sattl.formats.storage import load_automaton
    from sattl.logic.dialects import format_ltlf
    from sattl.logic.ltlf import Ltlf
    from sattl.logic.ltlf_parser import parse_ltlf
    from sattl.logic.parser import parse
    from sattl.logic.positions import count_sequences, sequences
    from sattl.logic.semantics import satisfies
    from sattl.logic.syntax import Formula
    from sattl.logic.translation import to_ltlf
    from sattl.machines.batch import BatchMonitor
    from sattl.machines.graphs.reward_machine import RewardMachine
    from sattl.machines.machine import Machine
    from sattl.machines.monitor import Monitor
    from sattl.machines.rewards import Rewards, Shaping
    from sattl.proofs.languages import compare
    from sattl.proofs.verification import verify
    from sattl.wrappers.minigrid import minigrid_labeller
    from sattl.wrappers.single import TaskWrapper
    from sattl.wrappers.vector import VectorTaskWrapper

__all__ = [
    "BatchMonitor",
    "Dfa",
    "Formula",
    "LimitError",
    "Ltlf",
    "Machine",
    "Monitor",
    "ParseError",
    "RewardMachine",
    "Rewards",
    "SattlError",
    "SattlWarning",
    "Shaping",
    "TaskWrapper",
    "TraceError",
    "VectorTaskWrapper",
    "compare",
    "compile_dfa",
    "count_sequences",
    "format_ltlf",
    "load_automaton",
    "load_reward_machine",
    "minigrid_labeller",
    "parse",
    "parse_ltlf",
    "satisfies",
    "sequences",
    "to_ltlf",
    "verify",
]

__getattr__ = lazy.exports(
    __name__,
    {
        "machines.batch": ["BatchMonitor"],
        "machines.monitor": ["Monitor"],
        "machines.rewards": ["Rewards", "Shaping"],
        "machines.machine": ["Machine"],
        "machines.graphs.reward_machine": ["RewardMachine"],
        "formats.reward_machine": ["load_reward_machine"],
        "dfa.compiler": ["compile_dfa"],
        "dfa.dfa": ["Dfa"],
        "formats.storage": ["load_automaton"],
        "logic.dialects": ["format_ltlf"],
        "logic.ltlf": ["Ltlf"],
        "logic.ltlf_parser": ["parse_ltlf"],
        "logic.parser": ["parse"],
        "logic.positions": ["count_sequences", "sequences"],
        "logic.semantics": ["satisfies"],
        "logic.syntax": ["Formula"],
        "logic.translation": ["to_ltlf"],
        "proofs.languages": ["compare"],
        "proofs.verification": ["verify"],
        "wrappers.minigrid": ["minigrid_labeller"],
        "wrappers.single": ["TaskWrapper"],
        "wrappers.vector": ["VectorTaskWrapper"],
    },
)
