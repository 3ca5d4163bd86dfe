"""The names under which results hold a player's scores, and those of the baselines."""

from typing import NamedTuple

# Of the baselines' keys, by their titles.
PREFIXES = {"random walker": "random", "blind walker": "blind", "planner": "optimal"}


class Measure(NamedTuple):
    """One figure of a result: its key, its name for people, and whether it runs from 0 to 1."""

    key: str
    title: str
    is_rate: bool

    def of(self, prefix: str) -> str:
        """The key of a baseline's score."""
        return f"{prefix}_{self.key.removeprefix('mean_')}"


SUCCESS = Measure("success", "success", True)
CLEAN_SUCCESS = Measure("clean_success", "clean success", True)
RETURN = Measure("mean_return", "return", False)
