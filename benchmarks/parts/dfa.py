"""From LTLf text to the minimal DFA, beside Spot and LTLf2DFA. Both sides read the same text."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random
from statistics import geometric_mean
from typing import Any

from ltlf2dfa.base import MonaProgram
from ltlf2dfa.parser.ltlf import LTLfParser

import sattl
from benchmarks.parts.racing import Row, race, rate
from sattl.bench.symbolic import avoid_tasks
from sattl.formats.export import to_hoa
from sattl.logic.generation import random_ltlf


def families() -> dict[str, dict[int, list[str]]]:
    def tasks(operator: str, semantics: str, sizes: tuple[int, ...]) -> dict[int, list[str]]:
        return {size: [str(sattl.to_ltlf(avoid_tasks(size, operator), semantics))] for size in sizes}

    rng = Random(0)
    return {
        "next-step chains": tasks(";", "next-step", (4, 8, 12)),
        "chop chains": tasks(";", "chop", (8, 32, 64)),
        "choices": tasks("||", "chop", (4, 8, 12)),
        "conjunctions": {size: [" & ".join(f"(!h{i} U g{i})" for i in range(size))] for size in (4, 8, 12)},
        "random LTLf": {size: [str(random_ltlf(rng, size, "abcdef")) for _ in range(30)] for size in (20, 40, 80)},
    }


class Spot:
    def __init__(self) -> None:
        command = [os.environ["SATTL_SPOT_PYTHON"], Path(__file__).with_name("spot_side.py")]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(self, **request: Any) -> Any:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def rate(self, texts: list[str]) -> float:
        """By the faster of its two methods."""
        once, method = min((self.ask(texts=texts, method=m, repeats=1), m) for m in ("direct", "compositional"))
        return len(texts) / min(once, self.ask(texts=texts, method=method, repeats=max(1, int(0.1 / once))))

    def require_agreement(self, text: str) -> None:
        """By language where the HOA text is of a sane size, otherwise by the number of states."""
        dfa = sattl.compile_dfa(sattl.parse_ltlf(text))
        if dfa.num_states < 1000 or len(dfa.atoms) <= 6:
            assert self.ask(text=text, hoa=to_hoa(dfa, 10**8)), text
        else:  # Spot marks transitions and has no rejecting sink, so these families need up to two fewer
            assert 0 <= dfa.num_states - self.ask(text=text) <= 2, text


def compile_all(texts: list[str]) -> None:
    for text in texts:
        sattl.compile_dfa(sattl.parse_ltlf(text))


def mona_states(text: str) -> int:
    with tempfile.NamedTemporaryFile("w", suffix=".mona") as file:
        print(MonaProgram(LTLfParser()(text)).mona_program(), file=file, flush=True)
        output = subprocess.run(
            ["mona", "-q", "-u", "-w", file.name], capture_output=True, text=True, check=True
        ).stdout
    return int(output.partition("Automaton has ")[2].split()[0]) - 1  # its state 0 is a dummy step


def rows() -> Iterator[Row]:
    spot, means = Spot(), []
    for family, cases in families().items():
        ratios = []
        for size, texts in cases.items():
            for text in texts:
                spot.require_agreement(text)
            row = race(
                f"{family}, {size}",
                rate(len(texts), partial(compile_all, texts), 0.1),
                partial(spot.rate, texts),
                turns=5,
            )
            ratios.append(row["ratio"])
            yield row
        means.append(geometric_mean(ratios))
        yield {"name": f"DFA vs Spot, {family}", "ratio": means[-1], "target": 1 / 3}
    yield {"name": "DFA vs Spot, geometric mean", "ratio": geometric_mean(means), "target": 1, "spot": spot.ask()}

    text = sattl.format_ltlf(sattl.to_ltlf(avoid_tasks(6, ";"), "next-step"), "ltlf2dfa")
    ours = lambda: sattl.compile_dfa(sattl.parse_ltlf(text, "ltlf2dfa"))  # noqa: E731
    assert ours().num_states == mona_states(text)
    yield race("DFA vs LTLf2DFA, next-step chain of 6", rate(1, ours), rate(1, partial(mona_states, text)), turns=1)
