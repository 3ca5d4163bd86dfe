"""Reads what a labeller returns, and warns of atoms that it seems never to give."""

import difflib
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from sattl.errors import SattlError, SattlWarning, TraceError, suggestion
from sattl.logic.labels import Label, as_label, format_trace

Labeller = Callable[[Any, Any, dict[str, Any]], Any]

_MOST_NAMES = 10_000  # that are remembered and compared with the atoms


class Labelling:
    """A labeller's vocabulary is known from `labels`, from its own `vocabulary()`, or from a mapping's keys.

    Where none is, a name that looks like a misspelling of an atom is the only sign.
    """

    def __init__(self, labeller: Labeller | None, labels: Iterable[Label] | None) -> None:
        if labeller is not None and not callable(labeller):
            raise SattlError(f"labeller must be a function (env, observation, info) -> atoms, not {labeller!r}")
        self.labeller, self._labels = labeller, labels
        self._vocabulary: Collection[str] | None = None
        if labels is not None:
            self._vocabulary = sorted(frozenset().union(*labels))
        elif labeller and hasattr(labeller, "vocabulary"):
            self._vocabulary = labeller.vocabulary()
        self._atoms: set[str] = set()  # of every task so far
        self._unseen: set[str] = set()  # those that were neither given nor warned of
        self._given: set[str] = set()
        self._allowed: set[Label] = set()

    def expect(self, atoms: Iterable[str]) -> None:
        """A task with these atoms begins."""
        if new := set(atoms) - self._atoms:
            self._atoms |= new
            self._unseen |= new - self._given
            self._allowed.clear()
            if self._vocabulary is not None:
                self._compare_with_vocabulary(self._vocabulary)
            self._look_for_near_misses(self._given)

    def read(self, result: Any) -> Label:
        try:
            label = as_label(result)
        except TraceError as error:
            source = "the labeller's result" if self.labeller else 'info["propositions"], read for want of a labeller,'
            raise SattlError(f"{source} is wrong: {error}") from None
        if self._unseen:
            self._overhear(result.keys() if isinstance(result, Mapping) else label)
            if isinstance(result, Mapping) and len(label) < len(result):  # it lists false atoms, so it lists all
                self._compare_with_vocabulary(list(result))
        if self._labels is not None and label not in self._allowed:
            if all(label & self._atoms != known & self._atoms for known in self._labels):
                raise SattlError(f"the label {format_trace([label])} occurred, but is not in labels=. Add it.")
            self._allowed.add(label)
        return label

    def _overhear(self, names: Collection[str]) -> None:
        self._unseen.difference_update(names)
        if not self._given.issuperset(names) and len(self._given) < _MOST_NAMES:
            self._look_for_near_misses(set(names) - self._given)
            self._given.update(names)

    def _compare_with_vocabulary(self, vocabulary: Collection[str]) -> None:
        for atom in sorted(self._unseen.difference(vocabulary)):
            longer = [name for name in vocabulary if name.partition("_")[2] == atom]
            advice = f"Did you mean {' or '.join(map(repr, longer))}?" if longer else suggestion(atom, vocabulary)
            _warn(f"the labeller never gives the atom {atom!r}. {advice}")
        self._unseen.clear()

    def _look_for_near_misses(self, names: Iterable[str]) -> None:
        for name in sorted(set(names) - self._atoms):
            for atom in sorted(atom for atom in self._unseen if _is_slip(atom, name)):
                self._unseen.remove(atom)
                _warn(f"the labeller gives {name!r}, and has not given the atom {atom!r}. Did you mean {name!r}?")


def propositions_in(info: Mapping[str, Any]) -> Any:
    """The label that the field's environments report."""
    if "propositions" not in info:
        raise SattlError('there is no labeller, and the environment gives no info["propositions"]. Pass labeller=.')
    return info["propositions"]


def _is_slip(atom: str, name: str) -> bool:
    """Whether they differ by case, by separators or by one slip of the keys, and not as goal1 and goal2 do."""
    one, other = (re.sub(r"[\W_]", "", text.casefold()) for text in (atom, name))
    if one == other:
        return bool(one)
    stems = [re.sub(r"\d+|(?<![^\W_])[^\W_](?![^\W_])", "", text) for text in (atom, name)]
    if stems[0] == stems[1] or max(len(one), len(other)) < 4:
        return False
    shared = sum(block.size for block in difflib.SequenceMatcher(None, one, other).get_matching_blocks())
    return max(len(one), len(other)) - shared <= 1


def _warn(message: str) -> None:
    warnings.warn(message, SattlWarning, stacklevel=2)
