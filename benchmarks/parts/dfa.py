"""From LTLf to the minimal DFA, beside Spot and LTLf2DFA. Pairs of figures are ours and then Spot's."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

from ltlf2dfa.base import MonaProgram
from ltlf2dfa.parser.ltlf import LTLfParser

import sattl
from benchmarks.parts.formulas import families, nested
from benchmarks.parts.racing import Row, Side, race, rate
from sattl.bench.symbolic import avoid_tasks
from sattl.formats.export import to_hoa

TIMED_FROM = 1e-3  # of Spot's seconds. Below that, a user waits for neither tool.


def peak_mb(name: str, text: str, method: str) -> float:
    with Side(name) as fresh:
        return fresh.ask("peak_mb", text, method)


def check(text: str, spot: Side) -> str:
    """That the DFAs agree: by language where the HOA text is of a sane size, otherwise by the number of states."""
    dfa = sattl.compile_dfa(sattl.parse_ltlf(text))
    try:
        assert spot.ask("agrees", text, to_hoa(dfa, 3 * 10**6)), text
    except sattl.LimitError:  # Spot marks transitions and has no rejecting sink, so it needs down to half as many
        assert dfa.num_states / 2 - 1 <= spot.ask("states", text) <= dfa.num_states, text
        return "states"
    return "language"


def compare(name: str, text: str, ours: Side, spot: Side) -> Row:
    """Spot gets the faster of its two methods."""
    method = min(("direct", "compositional"), key=partial(spot.ask, "compiling", text))
    row = race(
        name, lambda: 1 / ours.ask("compiling", text, "ours"), lambda: 1 / spot.ask("compiling", text, method), turns=3
    )
    return {
        "name": name,
        "method": method,
        "checked_by": check(text, spot),
        "ratio": row["ratio"],
        "seconds": [1 / row["ours"], 1 / row["peer"]],
        "parsing_seconds": [side.ask("parsing", text) for side in (ours, spot)],
        "peak_mb": [peak_mb("sattl", text, "ours"), peak_mb("spot", text, method)],
    }


def summary(name: str, found: list[Row]) -> Row:
    """Geometric means of our speed over Spot's, and the worst cases."""
    totals = [[sum(pair) for pair in zip(row["seconds"], row["parsing_seconds"], strict=True)] for row in found]
    return {
        "name": name,
        "formulas": len(found),
        "ratio": geometric_mean(row["ratio"] for row in found),
        "lowest": min(row["ratio"] for row in found),
        "with_parsing": geometric_mean(theirs / ours for ours, theirs in totals),
        "most_memory": max(row["peak_mb"][0] / row["peak_mb"][1] for row in found),
    }


def mona_states(text: str) -> int:
    with tempfile.NamedTemporaryFile("w", suffix=".mona") as file:
        print(MonaProgram(LTLfParser()(text)).mona_program(), file=file, flush=True)
        output = subprocess.run(
            ["mona", "-q", "-u", "-w", file.name], capture_output=True, text=True, check=True
        ).stdout
    return int(output.partition("Automaton has ")[2].split()[0]) - 1  # its state 0 is a dummy step


def rows() -> Iterator[Row]:
    hard, easy = [], []
    with Side("sattl") as our_side, Side("spot") as spot:
        for family, cases in families().items():
            found = [compare(f"{family}, {size}", text, our_side, spot) for size, text in cases.items()]
            yield from found
            easy += [row for row in found if row["seconds"][1] <= TIMED_FROM]
            hard += (timed := [row for row in found if row["seconds"][1] > TIMED_FROM])
            yield from [summary(f"DFA vs Spot, {family}", timed)] if timed else []
        yield summary("DFA vs Spot", hard) | {"spot": spot.ask("version"), "plotted": True}
        yield summary("DFA vs Spot, under a millisecond", easy)
        yield {"name": "nested untils, 100", "seconds": [our_side.ask("compiling", nested("U", 100), "ours")]}

    text = sattl.format_ltlf(sattl.to_ltlf(avoid_tasks(6, ";"), "next-step"), "ltlf2dfa")
    ours = lambda: sattl.compile_dfa(sattl.parse_ltlf(text, "ltlf2dfa"))  # noqa: E731
    assert ours().num_states == mona_states(text)
    yield race("DFA vs LTLf2DFA, next-step chain of 6", rate(1, ours), rate(1, partial(mona_states, text)), turns=1)
