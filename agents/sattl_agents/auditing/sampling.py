"""Looks for failures among episodes that are drawn at random."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Generic, TypeVar

import numpy as np

from sattl_agents.auditing.replay import Failure, Replayer
from sattl_agents.evaluation.playing import ProgressLog, Wave, drawn_waves
from sattl_envs.failures import KINDS, FailedEpisode, Tape

_CANDIDATES = 12  # failures of each kind that are kept, to be shrunk or chosen from

Kept = TypeVar("Kept", bound=Failure | FailedEpisode)


@dataclass
class Findings(Generic[Kept]):
    """What a search has found so far, in constant memory."""

    episodes: int = 0  # on levels that can be solved
    unsolvable: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    simplest: list[Kept] = field(default_factory=list)

    def keep(self, failures: list[Kept]) -> None:
        """Keep the simplest few of each kind, among these failures and those kept before."""
        ordered = sorted([*self.simplest, *failures], key=lambda failure: failure.complexity)
        self.simplest = [one for kind in KINDS for one in [f for f in ordered if f.kind == kind][:_CANDIDATES]]


def search_at_random(
    replayer: Replayer, episodes: int, seed: int, play: Callable[[Wave], tuple[list[Kept], int]]
) -> Findings[Kept]:
    """Play drawn episodes. `play` gives a wave's failures, and how many more of its episodes could only fail."""
    findings = Findings[Kept]()
    progress = ProgressLog("", episodes)
    for wave in drawn_waves(replayer.trial, episodes, seed, replayer.width):
        failures, unsolvable = play(wave)
        findings.unsolvable += unsolvable
        findings.episodes += wave.size - unsolvable
        findings.counts.update(failure.kind for failure in failures)
        findings.keep(failures)
        progress("the player", findings.episodes + findings.unsolvable)
    return findings


def failed_levels(replayer: Replayer, deterministic: bool, wave: Wave) -> tuple[list[Failure], int]:
    """A `play` for our worlds. Each level records whether the player takes its likeliest actions, or its seed's."""
    batch, seeds, size, _ = wave
    played = replayer.play(batch, seeds)
    kinds = played.kinds[:size]
    if failed := np.flatnonzero(kinds).tolist():
        batch.reset(seeds)  # back to where those episodes began
    failures = []
    for env in failed:
        level = replace(batch.snapshot(env).level(), seed=int(seeds[env]), deterministic=deterministic)
        failures.append(Failure(level, str(kinds[env]), int(played.lengths[env])))
    solvable = replayer.solvable([failure.level for failure in failures])  # a success is its own proof
    return list(compress(failures, solvable)), solvable.count(False)


def failed_episodes(replayer: Replayer, wave: Wave) -> tuple[list[FailedEpisode], int]:
    """A `play` for a user's environment, where nothing tells whether an episode could have gone well."""
    tape = Tape.of(wave.batch, wave.seeds)
    assert tape
    kinds = replayer.play(wave.batch, wave.seeds, watch=tape.add).kinds[: wave.size]
    return [tape.failure(env, kind) for env, kind in enumerate(kinds.tolist()) if kind], 0
