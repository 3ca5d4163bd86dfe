"""Random streams of one word each, so that an episode depends on its own seed and on no other's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError, require_whole

Mask = NDArray[np.bool_]  # an entry per environment
Streams = NDArray[np.uint64]
Seed = int | np.random.SeedSequence | Sequence[int | None] | Streams | None

_MULTIPLIER = np.uint64(6364136223846793005)  # this and the next are Knuth's, for a linear congruential generator
_INCREMENT = np.uint64(1442695040888963407)


def unseeded_streams(count: int) -> Streams:
    """Streams from the system's entropy."""
    return np.random.SeedSequence().generate_state(count, np.uint64).astype(np.uint64)


def seed_streams(streams: Streams, seed: Seed, which: Mask) -> None:
    """Seed the marked streams in place.

    One integer gives each an unrelated stream. A list gives each the stream that a lone environment gets from that
    seed. An array of words is taken as it is, and None changes nothing.
    """
    if seed is None:
        return
    if isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.shape == streams.shape:
        streams[which] = seed[which]
    elif isinstance(seed, Sequence):
        if len(seed) != len(streams):
            raise SattlError(f"there are {len(streams)} environments, but {len(seed)} seeds")
        for env in np.flatnonzero(which).tolist():
            if seed[env] is not None:
                streams[env] = _sequence(seed[env]).generate_state(1, np.uint64)[0]
    else:
        streams[which] = _sequence(seed).generate_state(len(streams), np.uint64)[which]


def next_words(streams: Streams, envs: NDArray[np.intp]) -> Streams:
    """Advance some streams, and give their new values. The upper 32 bits are the more random."""
    streams[envs] = words = streams[envs] * _MULTIPLIER + _INCREMENT
    return words


def _sequence(seed: object) -> np.random.SeedSequence:
    return seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(require_whole("seed", seed, 0))
