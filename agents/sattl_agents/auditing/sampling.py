"""Looks for failures among levels that are drawn at random."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from sattl_agents.auditing.replay import KINDS, Failure, Replayer, kinds_of
from sattl_agents.evaluation.playing import ProgressLog

_CANDIDATES = 12  # failures of each kind that are kept, to be shrunk


@dataclass
class Findings:
    """What a search has found so far, in constant memory."""

    episodes: int = 0  # on levels that can be solved
    unsolvable: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    simplest: list[Failure] = field(default_factory=list)

    def keep(self, failures: list[Failure]) -> None:
        """Keep the simplest few of each kind, among these failures and those kept before."""
        ordered = sorted([*self.simplest, *failures], key=lambda failure: failure.complexity)
        self.simplest = [one for kind in KINDS for one in [f for f in ordered if f.kind == kind][:_CANDIDATES]]


def search_at_random(replayer: Replayer, seeds: Iterator[np.uint64], episodes: int, deterministic: bool) -> Findings:
    """Play `episodes` drawn levels. An episode's seed gives its level and its actions.

    `deterministic` says whether the player takes its likeliest actions, which each failure's level then records.
    """
    findings = Findings()
    progress = ProgressLog("", episodes)
    with closing(replayer.trial.open(min(replayer.width, episodes))) as batch:
        while len(wave := np.fromiter(islice(seeds, batch.count), np.uint64)):
            padded = np.resize(wave, batch.count)
            batch.reset(padded)
            played = replayer.play(batch, padded)
            kinds = kinds_of(played)[: len(wave)]
            failed = np.flatnonzero(kinds).tolist()
            if failed:
                batch.reset(padded)  # back to where those episodes began
            failures = []
            for env in failed:
                level = replace(batch.snapshot(env).level(), seed=int(wave[env]), deterministic=deterministic)
                failures.append(Failure(level, str(kinds[env]), int(played.lengths[env])))
            solvable = replayer.solvable([failure.level for failure in failures])  # a success is its own proof
            failures = [failure for failure, can in zip(failures, solvable, strict=True) if can]
            findings.unsolvable += len(failed) - len(failures)
            findings.episodes += len(wave) - (len(failed) - len(failures))
            findings.counts.update(failure.kind for failure in failures)
            findings.keep(failures)
            progress("the player", findings.episodes + findings.unsolvable)
    return findings
