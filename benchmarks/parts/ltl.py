"""From the text of LTL to an automaton, beside Spot's `translate`. Times are CPU times, taken in turns.

Spot has no option for a limit-deterministic automaton. For each formula it gets the faster of its two deterministic
kinds: with any acceptance, and with parity. Neither is a Büchi automaton, which is what a reward needs.
"""

from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

from benchmarks.parts.endless_tasks import TASKS
from benchmarks.parts.racing import Row, Side, race

KINDS = ("generic", "parity", "nondeterministic")


def compare(text: str, ours: Side, spot: Side) -> Row:
    method = min(KINDS[:2], key=partial(spot.ask, "translating", text))
    row = race(
        text,
        lambda: 1 / ours.ask("translating", text, "ours"),
        lambda: 1 / spot.ask("translating", text, method),
    )
    states = {kind: spot.ask("translated_states", text, kind) for kind in KINDS}
    return {
        "ratio": row["ratio"],
        "ours": 1 / row["ours"],
        "spot": 1 / row["peer"],
        "our_parsing": ours.ask("reading_ltl", text),
        "spots_parsing": spot.ask("reading_ltl", text),
        "states": {"ours": ours.ask("translated_states", text, "ours"), **states},
    }


def summary(name: str, found: list[Row]) -> Row:
    """Geometric means of our speed over Spot's, of the seconds and of the states; and the worst cases."""
    means = {key: geometric_mean(row[key] for row in found) for key in found[0] if key != "states"}
    return {
        "name": name,
        "formulas": len(found),
        **means,
        "lowest": min(row["ratio"] for row in found),
        "states": {kind: geometric_mean(row["states"][kind] for row in found) for kind in found[0]["states"]},
        "most_states": {kind: max(row["states"][kind] for row in found) for kind in found[0]["states"]},
    }


def rows() -> Iterator[Row]:
    with Side("sattl") as ours, Side("spot") as spot:
        tasks = [compare(text, ours, spot) for world in TASKS.values() for text in world]
        patterns = [compare(text, ours, spot) for text in spot.ask("patterns")]
        yield summary("LTL vs Spot, the field's tasks", tasks)
        yield summary("LTL vs Spot, the literature's patterns", patterns)
        yield summary("LTL vs Spot", tasks + patterns) | {"spot_version": spot.ask("version")}
