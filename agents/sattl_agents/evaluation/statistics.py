"""From the episodes that were played to a row of scores, in constant memory."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl_envs.failures import KINDS

_Z = 1.959964  # the standard normal's quantile for a 95% interval
_RATES = ("success", "clean_success", "violation_rate")
_MEANS = ("violations", "accepting", "length", "return")
_ALL = ""  # in place of a family

Result = dict[str, Any]


class Episodes(NamedTuple):
    """How some episodes went, with an entry for each in every array."""

    finished: NDArray[np.bool_]  # under a task that never ends: it has accepted, and has not failed
    violations: NDArray[np.int64]
    accepting: NDArray[np.int64]  # steps
    lengths: NDArray[np.int64]
    returns: NDArray[np.float64]
    families: NDArray[np.str_]  # empty strings where a source has none

    @property
    def clean(self) -> NDArray[np.bool_]:
        """Which were finished with no violation."""
        return self.finished & (self.violations == 0)

    @property
    def kinds(self) -> NDArray[np.str_]:
        """The kind of failure that each was, or an empty string for a clean success."""
        return np.select([self.violations > 0, ~self.finished], KINDS, "")


class Moments(NamedTuple):
    """The count, the sum and the sum of squares of some numbers, from which their mean and its interval follow."""

    size: int = 0
    total: float = 0.0
    squares: float = 0.0

    @property
    def mean(self) -> float:
        return self.total / self.size

    def including(self, values: NDArray) -> "Moments":
        """With these values too. The sums are taken in order, so they do not depend on how values come in batches."""
        total, squares = (
            float(np.append(start, terms).cumsum()[-1])
            for start, terms in ((self.total, values), (self.squares, np.square(values, dtype=float)))
        )
        return Moments(self.size + len(values), total, squares)


class Totals:
    """One player's episodes so far: by family, the moments of each measure."""

    def __init__(self) -> None:
        self.families: dict[str, dict[str, Moments]] = {}

    def add(self, played: Episodes) -> None:
        """Count some more episodes."""
        for family in {_ALL, *played.families.tolist()}:
            own = Episodes._make(column[(played.families == family) | (family == _ALL)] for column in played)
            rates = (own.finished, own.clean, own.violations > 0)
            columns = (*rates, own.violations, own.accepting, own.lengths, own.returns, own.lengths[own.clean])
            known = self.families.setdefault(family, {})
            for name, values in zip((*_RATES, *_MEANS, "steps"), columns, strict=True):
                known[name] = known.get(name, Moments()).including(values)


def summarise(played: Totals, baselines: dict[str, Totals], order: Sequence[str]) -> Result:
    """A player's result beside the baselines': over all episodes, and under `families` for each kind in `order`."""
    families = {kind: _summarise(played, baselines, kind) for kind in order if kind in played.families}
    return _summarise(played, baselines, _ALL) | {"families": families}


def _summarise(played: Totals, baselines: dict[str, Totals], family: str) -> Result:
    own = played.families[family]
    result: Result = {"episodes": own["success"].size}
    for name in _RATES:
        result |= {name: own[name].mean, f"{name}_interval": rate_interval(own[name])}
    for name in _MEANS:
        result |= {f"mean_{name}": own[name].mean, f"mean_{name}_interval": mean_interval(own[name])}
    steps = own["steps"]  # of the clean successes, as the field has it
    result["mean_steps"] = steps.mean if steps.size else None
    for player, totals in baselines.items():
        result |= {f"{player}_{name}": one.mean if one.size else None for name, one in totals.families[family].items()}
    return result


def rate_interval(moments: Moments) -> list[float]:
    """The 95% score interval of Wilson (1927), for values that are 0 or 1."""
    count = moments.size
    successes = moments.total
    centre = (successes + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(successes * (count - successes) / count + _Z**2 / 4) / (count + _Z**2)
    return [centre - half if successes else 0.0, centre + half if successes < count else 1.0]


def mean_interval(moments: Moments) -> list[float] | None:
    """The normal 95% interval, which needs two values."""
    count = moments.size
    mean = moments.mean
    if count < 2:
        return None
    half = _Z * math.sqrt(max(moments.squares - count * mean**2, 0) / (count - 1) / count)
    return [mean - half, mean + half]
