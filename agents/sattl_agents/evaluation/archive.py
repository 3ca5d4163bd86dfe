"""Keeps an evaluation's episodes: its failures, and the traces as JSON Lines."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.files import append, make_empty_folder
from sattl.logic.languages import AnyFormula
from sattl_agents.evaluation.playing import Wave
from sattl_agents.evaluation.statistics import Episodes
from sattl_envs.batch import Snapshot
from sattl_envs.failures import Tape
from sattl_envs.players import Turn

MOST_FAILURES = 1000


@dataclass
class Archive:
    """Is shown each batch of an evaluation, and writes what was asked for.

    Attributes:
        failures: a new or empty folder, or None. In our worlds they are levels, and elsewhere seeds and actions.
        traces: a new file for the traces, or None.
        deterministic: whether the player takes its likeliest actions, which each level records.
    """

    failures: Path | None = None
    traces: Path | None = None
    deterministic: bool = False
    saved: int = 0  # failures
    failed: int = 0
    _starts: list[Snapshot] = field(default_factory=list)
    _labels: list[NDArray] = field(default_factory=list)
    _tape: Tape | None = None

    @classmethod
    def of(cls, failures: Path | str | None, traces: Path | str | None, deterministic: bool) -> "Archive | None":
        """An archive at these paths, which are checked before anything is played; or None if neither is given."""
        if traces and Path(traces).exists():
            raise SattlError(f"{traces} exists. Remove it, or choose another file for the traces.")
        if failures:
            make_empty_folder(Path(failures))
        folder, file = (Path(path) if path else None for path in (failures, traces))
        return cls(folder, file, deterministic) if folder or file else None

    def begin(self, wave: Wave) -> None:
        """Note where some episodes begin."""
        self._starts = list(map(wave.batch.snapshot, range(wave.size)))
        self._tape = Tape.of(wave.batch, wave.seeds) if self.failures else None
        self._labels.clear()

    def watch(self, turn: Turn) -> None:
        """Note one step of those episodes."""
        if self.traces:
            self._labels.append(turn.step.labels.copy())
        if self._tape:
            self._tape.add(turn)

    def keep(self, wave: Wave, played: Episodes, heading: dict[str, Any], first: int) -> None:
        """Write the episodes of a wave that count. The first has the number `first`."""
        if self.traces:
            labels = np.stack(self._labels, 1)
            names = list(map(sorted, wave.batch.labels))
            lines = []
            for env, length in enumerate(played.lengths.tolist()):
                formula = self._starts[env].formula
                record = heading | {
                    "episode": first + env,
                    "formula": str(formula) if isinstance(formula, AnyFormula) else None,
                    "finished": bool(played.finished[env]),
                    "violations": int(played.violations[env]),
                    "steps": [names[label] for label in labels[env, :length].tolist()],
                }
                lines.append(json.dumps(record) + "\n")
            append(self.traces, "".join(lines).encode())
        if self.failures:
            failed = np.flatnonzero(~played.clean).tolist()
            self.failed += len(failed)
            for env in failed[: MOST_FAILURES - self.saved]:
                self.saved += 1
                words = [self.saved, *(heading[key] for key in ("split", "size") if key in heading)]
                path = self.failures / "-".join(map(str, [*words, f"episode{first + env}"]))
                if self._tape:
                    self._tape.failure(env, str(played.kinds[env])).save(f"{path}.json")
                else:
                    level = wave.levels[env] if wave.levels else self._starts[env].level()
                    replace(level, seed=int(wave.seeds[env]), deterministic=self.deterministic).save(f"{path}.level")
