"""The randomness of a player's actions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Dice(NamedTuple):
    """For a batch of episodes that begin together.

    Attributes:
        seed: for a player that draws for the whole batch at once.
        episodes: a seed for each episode. What is drawn from these is the same in any batch, so it can be replayed.
    """

    seed: int
    episodes: NDArray[np.uint64] | None = None

    @classmethod
    def of(cls, seeds: "list[int] | NDArray[np.uint64]") -> "Dice":
        return cls(int(seeds[0]) % 2**63, np.array(seeds, np.uint64))

    def roll(self, playing: NDArray[np.intp], step: int, count: int) -> NDArray[np.float64]:
        """[playing, count] numbers, uniform strictly between 0 and 1."""
        assert self.episodes is not None
        counters = np.arange(step * count, (step + 1) * count, dtype=np.uint64)
        bits = _scramble(_scramble(self.episodes[playing, None]) + counters * np.uint64(0xD1342543DE82EF95))
        return ((bits >> 12) + 0.5) / 2**52


def _scramble(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's finaliser."""
    bits = (bits ^ bits >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> 27) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)
