"""An evaluation's results as a table, for the terminal and for notebooks."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from sattl.display.notebook import Cells
from sattl_agents.evaluation.tasks import split_label

_NAMING = ("formula", "level", "split", "size", "walls", "control")  # the keys that tell results apart
_HEADER = (
    *("success\n%", "clean success\n% (95% CI)", "viola-\ntions", "\nlength", "\nreturn"),
    *("accepting\nsteps", "violated\n%"),
    *("random\nclean%", "random\nreturn", "blind\nreturn", "planner\nreturn", "fewest\nsteps"),
    *("planner\naccepting", "exact\nclean%", "best\nclean%"),
)


def tabulate_results(results: Sequence[dict[str, Any]], by_family: bool = False) -> Cells:
    """A row for each result, without the columns that are empty in its world."""
    rows = []
    for result in results:
        named = result | {"split": split_label(result)} if "split" in result else result
        rows.append(_row(" ".join(str(named[key]) for key in _NAMING if key in named), result))
        rows += [_row(f"  {name}", part) for name, part in result.get("families", {}).items() if by_family]
    first = ", ".join(key for key in ("formula", "level") if any(key in result for result in results))
    filled = [any(column) for column in zip(*rows, strict=True)]
    return list(compress([first or "split,\nsize", *_HEADER], filled)), [list(compress(row, filled)) for row in rows]


def _row(name: str, result: dict[str, Any]) -> list[str]:
    low, high = result["clean_success_interval"]
    best = result.get("optimal_clean_success")
    never_ends = any(result.get(f"{who}_accepting") for who in ("mean", "random", "optimal"))
    return [
        name,
        f"{100 * result['success']:.1f}",
        f"{100 * result['clean_success']:.1f} ({100 * low:.0f}-{100 * high:.0f})",
        f"{result['mean_violations']:.2f}",
        f"{result['mean_length']:.1f}",
        f"{result['mean_return']:.2f}",
        f"{result['mean_accepting']:.2f}" if never_ends else "",
        f"{100 * result['violation_rate']:.1f}" if never_ends else "",
        f"{100 * result['random_clean_success']:.1f}",
        f"{result['random_return']:.1f}",
        f"{result['blind_return']:.1f}" if "blind_return" in result else "",
        f"{result['optimal_return']:.2f}" if "optimal_return" in result else "",
        f"{fewest:.1f}" if (fewest := result.get("shortest_steps")) and not never_ends else "",
        f"{result['optimal_accepting']:.2f}" if never_ends and "optimal_accepting" in result else "",
        f"{100 * result['exact_clean_success']:.1f}" if "exact_clean_success" in result else "",
        f"{100 * best:.1f}" if best is not None and "optimal_return" not in result else "",
    ]
