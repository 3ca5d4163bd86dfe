"""The labels that a world can give, and the formulas that make sense in it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError, require_known
from sattl.logic.endings import require_playable
from sattl.logic.labels import Label, format_trace
from sattl.logic.parser import parse
from sattl.logic.syntax import Formula
from sattl.machines.catalogue import Specification, build_machine
from sattl.machines.machine import Machine
from sattl.machines.rules import Rules
from sattl.routes.guide import Guide

_DEFAULT_RULES = Rules()
_MOST_SHOWN = 24  # labels, in a message


class Unsatisfiable(SattlError):
    """No trace of a world's labels finishes a formula."""


@dataclass(frozen=True)
class Alphabet:
    """Every label that a world can give. A label's number is its place in `labels`, and label 0 is the empty one.

    Attributes:
        owner: names the world in messages.
    """

    owner: str
    labels: tuple[Label, ...]

    @classmethod
    def one_at_a_time(cls, owner: str, atoms: Iterable[str]) -> Self:
        """The alphabet of a world in which at most one of `atoms` holds at a step."""
        return cls(owner, (frozenset(), *(frozenset([atom]) for atom in dict.fromkeys(atoms))))

    @cached_property
    def atoms(self) -> tuple[str, ...]:
        """Every name in any label, in order of first appearance."""
        return tuple(dict.fromkeys(atom for label in self.labels for atom in sorted(label)))

    @cached_property
    def holds(self) -> NDArray[np.bool_]:
        """[label, atom]: whether the label has the atom."""
        return np.array([[atom in label for atom in self.atoms] for label in self.labels])

    def number(self, label: Label) -> int:
        """A label's place in `labels`. Names that are none of the atoms are left out of it."""
        known = label.intersection(self.atoms)
        if known not in self._numbers:
            raise SattlError(
                f"the label {format_trace([known])} is not one that {self.owner} was said to give: {self._rule}. "
                "On your own environment, train with labels=[...], listing every set of atoms that can hold."
            )
        return self._numbers[known]

    def guide(self, formula: Specification, rules: Rules = _DEFAULT_RULES) -> Guide:
        """The guide to a formula in this world. One with an unknown atom, or that cannot be finished, is refused."""
        source = parse(formula) if isinstance(formula, str) else formula
        for atom in getattr(source, "atoms", ()):
            require_known(f"{self.owner} atom", atom, self.atoms)
        if isinstance(source, Formula):
            require_playable(source)
        return _guide(self, build_machine(source, replace(rules, labels=self.labels)))

    def cannot_satisfy(self) -> Unsatisfiable:
        """The error for a formula that no trace of these labels finishes."""
        return Unsatisfiable(f"no episode of {self.owner} can satisfy this formula: {self._rule}.")

    @cached_property
    def _numbers(self) -> dict[Label, int]:
        return {label: number for number, label in enumerate(self.labels)}

    @property
    def _rule(self) -> str:
        """Which labels there are, as a clause for a message."""
        several = [label for label in self.labels if len(label) > 1]
        if len(self.labels) == 1 + len(self.atoms) and not several:
            return "at most one atom holds at a step"
        more = " ..." if len(self.labels) > _MOST_SHOWN else ""
        return f"the labels are {format_trace(self.labels[:_MOST_SHOWN])}{more}"


@lru_cache(maxsize=256)
def _guide(alphabet: Alphabet, machine: Machine) -> Guide:
    guide = Guide(machine, alphabet.labels)
    if not guide.can_finish:
        raise alphabet.cannot_satisfy()
    return guide
