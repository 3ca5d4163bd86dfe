"""Random formulas with unordered goals, wide conditions and lasting constraints, on which to choose settings."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sattl.errors import SattlError, require_whole
from sattl.logic.labels import Label
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Always, And, Atom, Eventually, Implies, Ltlf, Next, Not, Or, Until, all_of, any_of
from sattl.routes.alphabet import Alphabet, Unsatisfiable

_CHAINS = ([1], [2], [3], [4], [1, 1], [2, 1], [2, 2], [3, 1], [1, 1, 1], [2, 1, 1], [2, 2, 1], [1, 1, 1, 1])
_WIDTHS = (1, 1, 1, 1, 2, 3)  # of goals
_PATROLS = 0.5  # the share of the formulas that never end
_RULES = 0.15  # likewise, of standing rules. The rest are of staying.
_TRIES = 1000

TRAINING_SEED = 2**32  # one that no evaluation is likely to take


@dataclass(frozen=True, kw_only=True)
class Generated:
    """Random LTLf formulas over a world's atoms, with unordered goals, wide conditions and lasting constraints.

    Args:
        count: how many there are to draw each episode's from.
        seed: chooses them.
        infinite: draw LTL instead, whose tasks never end: patrols, staying and standing rules.
    """

    count: int = 200
    seed: int = 0
    infinite: bool = False

    def __post_init__(self) -> None:
        require_whole("count", self.count, 1, 10_000)
        require_whole("seed", self.seed, 0)

    def over(self, alphabet: Alphabet, brief: bool = False) -> tuple[Ltlf | Ltl, ...]:
        """The formulas for a world's `alphabet`. `brief` says that a label there can hold for a single step."""
        return _generate(self, FormulaSampler(alphabet, brief, self.infinite))


@dataclass(frozen=True)
class FormulaSampler:
    """Draws a formula that the alphabet can satisfy: up to four chains of goals, with up to five goals in all.

    Args:
        brief: a label can hold for a single step, so a goal may be forbidden from the step after it is reached.
        infinite: draw LTL, in which the chains are patrolled for ever, or are followed by staying.
    """

    alphabet: Alphabet
    brief: bool = False
    infinite: bool = False

    def __call__(self, rng: np.random.Generator) -> Ltlf | Ltl:
        for _ in range(_TRIES):
            formula = Ltl.of(self._draw(rng)) if self.infinite else self._draw(rng)
            try:
                self.alphabet.guide(formula)
            except Unsatisfiable:
                continue
            return formula
        raise SattlError(f"the labels of {self.alphabet.owner} satisfy none of the formulas that were drawn. Give one.")

    def _draw(self, rng: np.random.Generator) -> Ltlf:
        atoms = [self.alphabet.atoms[index] for index in rng.permutation(len(self.alphabet.atoms))]
        banned = atoms[: min(int(rng.integers(4)), len(atoms) // 2)]
        goals = [label for label in self.alphabet.labels if label and label.isdisjoint(banned)]
        if not goals:
            return Eventually(Atom(atoms[0]))
        parts = [self._chain(rng, goals, length, frozenset()) for length in _CHAINS[rng.integers(len(_CHAINS))]]
        if self.infinite:
            parts = self._for_ever(rng, goals, parts)
        if len(parts) > 1 and rng.random() < 0.2:
            parts[:2] = [Or(*parts[:2])]
        if banned:
            parts.insert(0, Always(_none_of(banned)))
        if len(atoms) - len(banned) > 3 and rng.random() < 0.2:
            trigger, answer = map(Atom, atoms[-2:])
            parts.append(Always(Implies(trigger, Eventually(answer))))
        return all_of(parts)

    def _for_ever(self, rng: np.random.Generator, labels: list[Label], chains: list[Ltlf]) -> list[Ltlf]:
        """A patrol of the chains; or staying, after the first of them or at once; or a rule that asks for the first."""
        kind = rng.random()
        if kind < _PATROLS:
            return [Always(Eventually(chain)) for chain in chains]
        chosen = [labels[index] for index in rng.choice(len(labels), min(rng.choice(_WIDTHS), len(labels)), False)]
        place = any_of(all_of(map(Atom, sorted(label))) for label in chosen)
        if kind < _PATROLS + _RULES:
            return [Always(Eventually(place)), Always(Implies(place, chains[0]))]
        return [*chains[: rng.integers(2)], Eventually(Always(place))]

    def _chain(self, rng: np.random.Generator, labels: list[Label], length: int, last: Label) -> Ltlf:
        """Goals to reach in order, among `labels`. `last` holds the atoms of the goal before."""
        fresh = [label for label in labels if label.isdisjoint(last)] or labels
        width = min(rng.choice(_WIDTHS), max(len(fresh) - 1, 1))
        chosen = [fresh[index] for index in rng.choice(len(fresh), width, replace=False)]
        named = frozenset().union(*chosen)
        goal = any_of(all_of(map(Atom, sorted(label))) for label in chosen)
        if length > 1:
            goal = And(goal, self._chain(rng, labels, length - 1, named))
        spare = sorted(frozenset().union(*labels) - named - last)
        avoided = [spare[index] for index in rng.permutation(len(spare))[: rng.choice([0, 0, 0, 1, 2, 3])]]
        if self.brief and last - named and rng.random() < 0.25:
            return Next(Until(_none_of([*avoided, *sorted(last - named)]), goal))
        return Until(_none_of(avoided), goal) if avoided else Eventually(goal)


@lru_cache(maxsize=16)
def _generate(generated: Generated, sampler: FormulaSampler) -> tuple[Ltlf | Ltl, ...]:
    rng = np.random.default_rng(generated.seed)
    return tuple(sampler(rng) for _ in range(generated.count))


def _none_of(atoms: list[str]) -> Ltlf:
    return Not(any_of(map(Atom, atoms)))
