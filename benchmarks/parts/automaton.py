"""The task automaton beside a symbolic module in plain Python."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import sattl
from benchmarks.parts.racing import Row, race, rate
from sattl.bench.symbolic import BATCH, as_trace, avoid_tasks, play, play_batch, random_events
from sattl.logic.ltlf import Atom, Ltlf, Not, Or


class PlainModule:
    """The paper's list of sequences, as a careful Python programmer would write it.

    The sequences are extracted once into linked lists, and a condition is two sets, so that a step
    walks no tree and copies no list.
    """

    def __init__(self, formula: sattl.Formula) -> None:
        self.start = []
        for tasks in sattl.sequences(formula):
            rest = None
            for task in reversed(tasks):
                rest = (*self.literals(task.goal), *self.literals(task.safety), rest)
            self.start.append(rest)
        self.reset()

    @staticmethod
    def literals(condition: Ltlf) -> tuple[frozenset[str], frozenset[str]]:
        parts = condition.children if isinstance(condition, Or) else [condition]
        positive = frozenset(part.name for part in parts if isinstance(part, Atom))
        return positive, frozenset(part.children[0].name for part in parts if isinstance(part, Not))

    def reset(self) -> None:
        self.offered = self.safe = self.start

    def step(self, label: frozenset[str]) -> tuple[float, bool]:
        if rests := [task[4] for task in self.safe if not task[0].isdisjoint(label) or not task[1] <= label]:
            self.offered = self.safe = rests
            return 1.0, None in rests
        if kept := [task for task in self.safe if not task[2].isdisjoint(label) or not task[3] <= label]:
            self.safe = kept
            return -0.05, False
        self.safe = self.offered
        return -1.0, False

    def play(self, trace: list[frozenset[str]]) -> None:
        for label in trace:
            if self.step(label)[1]:
                self.reset()


def require_equal_answers(formula: sattl.Formula, events: np.ndarray, matrix: np.ndarray) -> None:
    plain, monitor = PlainModule(formula), sattl.Monitor(formula)
    batches = sattl.BatchMonitor(formula, 1), sattl.BatchMonitor(formula, 1)
    for label, event, row in zip(as_trace(events, formula.atoms), events, matrix, strict=True):
        reward, finished = plain.step(label)
        steps = [monitor.step(label), batches[0].step(event[None]), batches[1].step(row[None])]
        assert all((step.reward, step.finished) == (reward, finished) for step in steps)
        for side in (plain, monitor, *batches) if finished else ():
            side.reset()


def rows() -> Iterator[Row]:
    for kind, operator, tasks in [
        ("chain", ";", 1),
        ("chain", ";", 8),
        ("chain", ";", 64),
        ("choice", "||", 8),
        ("choice", "||", 64),
    ]:
        formula = sattl.parse(avoid_tasks(tasks, operator))
        events = random_events(len(formula.atoms), (20, BATCH))
        matrix = events[..., None] == np.arange(len(formula.atoms))
        require_equal_answers(formula, events[0], matrix[0])
        trace, case = as_trace(events[0], formula.atoms), f"{kind} of {tasks}"
        plain = rate(len(trace), partial(PlainModule(formula).play, trace), 0.1)
        for name, labels in (("events", events), ("label matrix", matrix)):
            batch = partial(play_batch, sattl.BatchMonitor(formula, BATCH), labels)
            yield race(
                f"Batched, {name}, {case}", rate(events.size, batch, 0.1), plain, plotted=(name, tasks) == ("events", 8)
            )
        if tasks < 64 or kind == "chain":  # a choice's DFA is exponential, as is a chain's but under chop
            ours = partial(play_batch, sattl.BatchMonitor(sattl.to_ltlf(formula, "chop"), BATCH), events, True)
            batch = partial(play_batch, sattl.BatchMonitor(formula, BATCH), events)
            yield race(
                f"LTLf vs SATTL, {case}", rate(events.size, ours, 0.05), rate(events.size, batch, 0.05), turns=15
            )
        yield race(f"Monitor.step, {case}", rate(len(trace), partial(play, sattl.Monitor(formula), trace), 0.1), plain)
