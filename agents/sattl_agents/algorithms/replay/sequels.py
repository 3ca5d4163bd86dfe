"""Which labels came after a stored step. From that, a follower learns what an action puts out of reach."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.episodes.seeds import Mask
from sattl_agents.algorithms.replay.buffer import ReplayBuffer

_FURTHEST = 256  # steps that are looked through
_LONG_ENOUGH = 30  # steps without a label, after which it counts as missed


class Sequels(NamedTuple):
    """For each [step, piece, label]: whether it held later in the episode, and whether that says anything.

    An episode that is cut short, as when its task is done, might have come to any label. So a label counts as missed
    only if the episode went on for long, or if the world itself ended it.
    """

    came: Mask
    counts: Mask


def sequels_of(buffer: ReplayBuffer, places: NDArray[np.int64], labels: int) -> Sequels:
    """Those of the steps at some places [step, piece] of a follower's buffer, in a world with so many `labels`.

    Only the steps of a piece's first episode count.
    """
    steps, pieces = places.shape
    later = buffer.onwards(places[0], _FURTHEST)
    is_same_episode = np.logical_and.accumulate(buffer.at(later, "has_step"))
    times, owners = is_same_episode.nonzero()
    last_seen = np.full((pieces, labels), -1)
    np.maximum.at(last_seen, (owners, buffer.at(later[is_same_episode], "label")), times)
    came = last_seen >= np.arange(steps)[:, None, None]
    has_terminated = (buffer.at(later, "terminal") & is_same_episode).any(0)
    is_conclusive = is_same_episode[_LONG_ENOUGH:][:steps] | (has_terminated & is_same_episode[:steps])
    return Sequels(came, came | is_conclusive[..., None])
