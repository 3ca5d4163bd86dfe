"""A fixed set of random LTLf formulas, as a world's tasks."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sattl.errors import require_whole
from sattl.following.alphabet import Alphabet
from sattl.following.generation import FormulaSampler
from sattl.logic.ltlf import Ltlf

TRAINING_SEED = 2**32  # one that no evaluation is likely to take


@dataclass(frozen=True, kw_only=True)
class Generated:
    """Random LTLf formulas over a world's atoms, with unordered goals, wide conditions and lasting constraints.

    Args:
        count: how many there are to draw each episode's from.
        seed: chooses them.
    """

    count: int = 200
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("count", self.count, 1, 10_000)
        require_whole("seed", self.seed, 0)

    def over(self, alphabet: Alphabet, brief: bool = False) -> tuple[Ltlf, ...]:
        """The formulas for a world's `alphabet`. `brief` says that a label there can hold for a single step."""
        return _generate(self, FormulaSampler(alphabet, brief))


@lru_cache(maxsize=16)
def _generate(generated: Generated, sampler: FormulaSampler) -> tuple[Ltlf, ...]:
    rng = np.random.default_rng(generated.seed)
    return tuple(sampler(rng) for _ in range(generated.count))
