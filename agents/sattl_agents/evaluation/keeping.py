"""Keeps an evaluation's episodes: the failures as levels, and the traces as JSON Lines."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sattl.errors import SattlError
from sattl.files import append, make_empty_folder
from sattl_agents.evaluation.statistics import Episodes
from sattl_agents.sources.source import Batch, Transition

MOST_LEVELS = 1000


@dataclass
class Keeper:
    """`failures` is a new or empty folder, and `traces` a new file. Either may be None."""

    failures: Path | None = None
    traces: Path | None = None
    deterministic: bool = False
    saved: int = 0  # levels
    failed: int = 0
    _labels: list[NDArray] = field(default_factory=list)

    @classmethod
    def of(cls, failures: Path | str | None, traces: Path | str | None, deterministic: bool) -> "Keeper | None":
        """None if there is nothing to keep."""
        if traces and Path(traces).exists():
            raise SattlError(f"{traces} exists. Remove it, or choose another file for the traces.")
        if failures:
            make_empty_folder(Path(failures))
        folder, file = (Path(path) if path else None for path in (failures, traces))
        return cls(folder, file, deterministic) if folder or file else None

    def watch(self, actions: NDArray, step: Transition, playing: NDArray[np.intp]) -> None:
        if self.traces:
            self._labels.append(step.labels.copy())

    def keep(
        self, batch: Batch, seeds: NDArray[np.uint64], played: Episodes, heading: dict[str, Any], first: int
    ) -> None:
        """After a batch has been played. `played` may leave out its last episodes, and begins with number `first`."""
        batch.reset(seeds)
        if self.traces:
            labels, lines = np.stack(self._labels, 1), []
            for env, length in enumerate(played.lengths.tolist()):
                record = heading | {"episode": first + env, "formula": batch.formula(env)}
                record |= {"finished": bool(played.finished[env]), "violations": int(played.violations[env])}
                lines.append(json.dumps(record | {"steps": batch.names(labels[env, :length])}) + "\n")
            append(self.traces, "".join(lines).encode())
            self._labels.clear()
        if self.failures:
            failed = np.flatnonzero(~played.clean)
            self.failed, failed = self.failed + len(failed), failed[: MOST_LEVELS - self.saved]
            for env, level in zip(failed.tolist(), batch.levels(failed), strict=True):
                self.saved += 1
                name = "-".join(map(str, [self.saved, *(heading[key] for key in ("split", "size") if key in heading)]))
                level = replace(level, seed=int(seeds[env]), deterministic=self.deterministic)
                level.save(self.failures / f"{name}-episode{first + env}.level")
