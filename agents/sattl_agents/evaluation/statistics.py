"""From the episodes that were played to a row of scores."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_Z = 1.96

Result = dict[str, Any]


class Episodes(NamedTuple):
    finished: NDArray[np.bool_]
    violations: NDArray[np.int64]
    lengths: NDArray[np.int64]
    returns: NDArray[np.float64]
    families: NDArray[np.str_]  # empty strings where a source has none

    @property
    def clean(self) -> NDArray[np.bool_]:
        return self.finished & (self.violations == 0)


def summarise(played: Episodes, yardsticks: dict[str, Episodes], order: Sequence[str]) -> Result:
    """Over all episodes, and under `families` over each kind of task."""
    kinds = [kind for kind in order if kind in played.families]
    families = {kind: _summarise(played, yardsticks, played.families == kind) for kind in kinds}
    return _summarise(played, yardsticks, slice(None)) | {"families": families}


def _summarise(played: Episodes, yardsticks: dict[str, Episodes], which: Any) -> Result:
    own = Episodes._make(column[which] for column in played)
    result: Result = {"episodes": len(own.finished)}
    for name, values in {
        "success": own.finished,
        "clean_success": own.clean,
        "mean_violations": own.violations,
        "mean_length": own.lengths,
        "mean_return": own.returns,
    }.items():
        result |= {name: float(values.mean()), f"{name}_interval": interval(values)}
    result["mean_steps"] = _steps(own)
    for name, other in yardsticks.items():
        result |= {
            f"{name}_success": float(other.finished[which].mean()),
            f"{name}_clean_success": float(other.clean[which].mean()),
            f"{name}_violations": float(other.violations[which].mean()),
            f"{name}_length": float(other.lengths[which].mean()),
            f"{name}_return": float(other.returns[which].mean()),
            f"{name}_steps": _steps(Episodes._make(column[which] for column in other)),
        }
    return result


def _steps(played: Episodes) -> float | None:
    """The mean length of the clean successes, as the field reports it."""
    return float(played.lengths[played.clean].mean()) if played.clean.any() else None


def interval(values: NDArray) -> list[float] | None:
    """A 95% interval for the mean: Wilson's for a rate, else the normal one, which needs two values."""
    count, mean = len(values), float(values.mean())
    if values.dtype == bool:
        centre = (count * mean + _Z**2 / 2) / (count + _Z**2)
        half = _Z * math.sqrt(count * mean * (1 - mean) + _Z**2 / 4) / (count + _Z**2)
        return [max(centre - half, 0.0), min(centre + half, 1.0)]
    if count < 2:
        return None
    half = _Z * float(values.std(ddof=1)) / math.sqrt(count)
    return [mean - half, mean + half]
