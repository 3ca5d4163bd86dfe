"""Reads what a labeller returns, and refuses a task with an atom that it cannot give."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from sattl.errors import SattlError, TraceError, suggestion
from sattl.logic.labels import Label, as_label, format_trace
from sattl.logic.names import slip_keys

Labeller = Callable[[Any, Any, dict[str, Any]], Any]  # from an environment, its observation and its info

_MOST_NAMES = 10_000  # that are remembered and compared with the atoms
_MOST_LABELS = 1024  # dictionaries that are remembered, since checking one costs a tenth of a simple step
_BOOLS = (bool, np.bool_)


class Labelling:
    """Turns a labeller's results into labels. An atom that never holds would let every episode pass as safe.

    So an atom is refused if it is outside the labeller's vocabulary, which is known from `labels`, from the labeller's
    own `vocabulary()`, or from a mapping that has a false value. It is also refused if it has never been given, and a
    name that is one slip away from it has.

    Args:
        labeller: the user's function. With None, labels are `info["propositions"]`.
        labels: every label that can occur, if the user has listed them.
        names: names that are known to be meant, however like an atom they look.
    """

    def __init__(
        self, labeller: Labeller | None, labels: Iterable[Label] | None = None, names: Iterable[str] = ()
    ) -> None:
        if labeller is not None and not callable(labeller):
            raise SattlError(f"labeller must be a function (env, observation, info) -> atoms, not {labeller!r}")
        self.labeller = labeller
        self._labels = labels
        self._vocabulary: Collection[str] | None = None
        if labels is not None:
            self._vocabulary = sorted(frozenset().union(*labels))
        elif labeller and hasattr(labeller, "vocabulary"):
            self._vocabulary = labeller.vocabulary()
        self._meant = {*names, *(self._vocabulary or ())}
        self._atoms: set[str] = set()  # of every task so far
        self._unseen: set[str] = set()  # those of them that the labeller has not yet named
        self._given: set[str] = set()
        self._allowed: set[Label] = set()
        self._known: dict[tuple, Label] = {}  # by the items of a dictionary that was read before

    @property
    def has_unseen_atoms(self) -> bool:
        """Whether some task has an atom that the labeller has not yet named."""
        return bool(self._unseen)

    def expect(self, atoms: Iterable[str]) -> None:
        """Take note of a task's atoms, before any of its labels is read."""
        if new := set(atoms) - self._atoms:
            if self._vocabulary is not None:
                _require_in_vocabulary(new, self._vocabulary)
            _refuse_slips(new - self._given, self._given - self._meant - self._atoms - new)
            self._atoms |= new
            self._unseen |= new - self._given
            self._allowed.clear()
            self._known.clear()

    def label(self, env: Any, observation: Any, info: dict[str, Any]) -> Label:
        """The label of the step that gave this observation and info."""
        return self.read(self.labeller(env, observation, info) if self.labeller else propositions_in(info))

    def result(self, env: Any, observation: Any, info: dict[str, Any]) -> Any:
        """What the labeller gives for that step, unread."""
        return self.labeller(env, observation, info) if self.labeller else propositions_in(info)

    def read(self, result: Any) -> Label:
        """The label that a collection of names, or a mapping from name to truth value, stands for."""
        if type(result) is not dict:
            return self._checked(result)
        items = tuple(result.items())
        try:
            return self._known[items]
        except (KeyError, TypeError):
            label = self._checked(result)
        if len(self._known) < _MOST_LABELS and all(type(value) in _BOOLS for _, value in items):
            self._known[items] = label
        return label

    def _checked(self, result: Any) -> Label:
        try:
            label = as_label(result)
        except TraceError as error:
            source = "the labeller's result" if self.labeller else 'the label, or info["propositions"],'
            raise SattlError(f"{source} is wrong: {error}") from None
        if self._unseen:
            is_mapping = isinstance(result, Mapping)
            self.note_names(result.keys() if is_mapping else label, are_all=is_mapping and len(label) < len(result))
        if self._labels is not None and label not in self._allowed:
            if all(label & self._atoms != known & self._atoms for known in self._labels):
                raise SattlError(f"the label {format_trace([label])} occurred, but is not in labels=. Add it.")
            self._allowed.add(label)
        return label

    def note_names(self, names: Collection[str], are_all: bool) -> None:
        """Remember the names that the labeller has given, and compare each new one with the atoms not yet seen.

        Args:
            are_all: they are its whole vocabulary, as the keys of a mapping that has a false value are.
        """
        self._unseen.difference_update(names)
        if not self._given.issuperset(names) and len(self._given) < _MOST_NAMES:
            _refuse_slips(self._unseen, set(names) - self._given - self._meant - self._atoms)
            self._given.update(names)
        if are_all:
            _require_in_vocabulary(self._unseen, list(names))


def propositions_in(info: Mapping[str, Any]) -> Any:
    """The label that the field's environments report."""
    if "propositions" not in info:
        raise SattlError('there is no labeller, and the environment gives no info["propositions"]. Pass labeller=.')
    return info["propositions"]


def _require_in_vocabulary(atoms: set[str], vocabulary: Collection[str]) -> None:
    """Refuse an atom that is not in the vocabulary. For `key`, names such as `carrying_key` are offered first."""
    for atom in sorted(atoms.difference(vocabulary)):
        longer = [name for name in vocabulary if name.partition("_")[2] == atom]
        advice = f"Did you mean {' or '.join(map(repr, longer))}?" if longer else suggestion(atom, vocabulary)
        raise SattlError(f"the labeller never gives the atom {atom!r}, so it could never hold. {advice}")


def _refuse_slips(atoms: set[str], names: set[str]) -> None:
    """Refuse any of the `atoms` that is one slip away from one of the `names`."""
    by_key = {key: atom for atom in sorted(atoms) for key in slip_keys(atom)} if names else {}
    for name in sorted(names):
        for atom in sorted(by_key[key] for key in slip_keys(name) & by_key.keys()):
            raise SattlError(
                f"the labeller gives {name!r}, and has never given the atom {atom!r}. Did you mean {name!r}? "
                "If they are two things, list both in atoms=, or give a mapping from each name to its truth value."
            )
