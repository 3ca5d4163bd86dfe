"""Times each stage of the symbolic module on a formula."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from sattl.bench.timing import Measurement, seconds_per_call
from sattl.dfa.compiler import compile_dfa
from sattl.errors import LimitError
from sattl.limits import MAX_STATES
from sattl.logic.labels import Label
from sattl.logic.languages import parse_in
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import atoms_of
from sattl.logic.semantics import Semantics
from sattl.logic.syntax import Formula
from sattl.logic.translation import to_ltlf
from sattl.machines.batch import BatchMonitor
from sattl.machines.monitor import Monitor
from sattl.machines.tasks.program import compile_program
from sattl.omega.compiler import compile_ldba
from sattl.traces.catalogue import checks_of
from sattl.traces.checking import check_traces
from sattl.traces.items import Item, Start

BATCH = 4096  # runs stepped together


def avoid_tasks(count: int, operator: str) -> str:
    """Tasks with atoms of their own, as a chain (`;`) or a choice (`||`)."""
    return f" {operator} ".join(f"-h{i} U +g{i}" for i in range(count))


# What `sattl bench` measures if it is given no formula.
STANDARD = {
    "one task": avoid_tasks(1, ";"),
    "chain of 8": avoid_tasks(8, ";"),
    "choice of 8": avoid_tasks(8, "||"),
    "chain of 64": avoid_tasks(64, ";"),
}


def random_events(atoms: int, shape: tuple[int, ...]) -> NDArray[np.int64]:
    """Labels as atoms' numbers. As in a gridworld, one step in ten is on an object, and the rest, -1, are on none."""
    rng = np.random.default_rng(0)
    return np.where((rng.random(shape) < 0.1) & (atoms > 0), rng.integers(max(atoms, 1), size=shape), -1)


def as_trace(events: NDArray[np.int64], atoms: tuple[str, ...]) -> list[Label]:
    """The same labels as sets of names."""
    labels = [*(frozenset([atom]) for atom in atoms), frozenset()]
    return [labels[event] for event in events]


def play(monitor: Monitor, trace: list[Label], can_fail: bool = False) -> None:
    """Step a monitor through a trace, and reset it whenever its run is over.

    Only if it `can_fail` is that asked, since under the paper's rules a SATTL run cannot fail within an episode.
    """
    for label in trace:
        if monitor.step(label).finished or (can_fail and monitor.failed):
            monitor.reset()


def play_batch(batch: BatchMonitor, labels: NDArray, can_fail: bool = False) -> None:
    """`play` for a batch, with a row of `labels` for each step."""
    for row in labels:
        steps = batch.step(row)
        batch.reset(steps.finished | steps.failed if can_fail else steps.finished)


def measure(case: str, text: str, language: str | None, semantics: Semantics, budget: float) -> Iterator[Measurement]:
    """Time the parsing, translating, compiling, stepping and checking of one formula.

    Args:
        case: the name of its rows.
        text: the formula.
        language: as `parse_in` takes it.
        semantics: the reading of SATTL's `;` and `end`.
        budget: about how many seconds to spend on each row.
    """

    def duration(stage: str, call: Callable[[], object]) -> Measurement:
        try:
            return Measurement(stage, case, 1e6 * seconds_per_call(call, budget), "µs")
        except LimitError:
            return Measurement(stage, case, None, too_large)

    def rate(stage: str, steps: int, call: Callable[[], object]) -> Measurement:
        return Measurement(stage, case, steps / seconds_per_call(call, budget), "steps/s")

    can_use_chop = language is None and semantics != "chop"
    too_large = "the DFA is too large; try --semantics chop" if can_use_chop else "the automaton is too large"
    read = partial(parse_in, text, language)
    yield duration("parse", read)
    formula = read()
    atoms = atoms_of(formula)
    trace = as_trace(random_events(len(atoms), (10_000,)), atoms)
    machines = {"": formula}
    if isinstance(formula, Formula):
        machines[" as LTLf"] = to_ltlf(formula, semantics)
        yield duration("translate", partial(to_ltlf, formula, semantics))
        yield duration("compile task automaton", partial(compile_program.__wrapped__, formula))
    events = random_events(len(atoms), (20, BATCH))
    for kind, source in machines.items():
        try:
            monitor = Monitor(source)
            batch = BatchMonitor(source, BATCH)
        except LimitError:
            yield Measurement(f"step{kind}", case, None, too_large)
            continue
        can_fail = not isinstance(source, Formula)
        yield rate(f"step{kind}", len(trace), partial(play, monitor, trace, can_fail))
        yield rate(f"step{kind} in a batch", events.size, partial(play_batch, batch, events, can_fail))
    if isinstance(formula, Ltl):
        yield (compiled := duration("compile Büchi automaton", partial(compile_ldba, formula)))
        if compiled.value is None:  # checking needs it
            return
    else:
        yield duration("compile DFA", partial(compile_dfa, formula, semantics))
    new_check = checks_of(formula, semantics, None, "auto", MAX_STATES, 0)
    episodes: list[Item] = []
    for start in range(0, len(trace), 1000):
        episodes += [Start(start, ()), *trace[start : start + 1000]]
    yield rate("check", len(trace), lambda: list(check_traces(episodes, new_check)))
