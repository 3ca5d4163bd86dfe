"""What holds for every kind of machine."""

import copy
import pickle
from random import Random

import numpy as np
import pytest

import sattl
from tests.support.machines import KINDS
from tests.support.reference import letters

LABELS = letters("abc")
SHAPING = sattl.Shaping(discount=0.9, scale=0.5)
pytestmark = pytest.mark.parametrize("kind", KINDS)


def tasks(kind, count=40):
    rng = Random(0)
    return [KINDS[kind](rng) for _ in range(count)]


def can_be_shaped(task):
    return getattr(sattl.Monitor(task).machine, "can_finish", True)


def fields(step, run=...):
    return [np.asarray(value)[run].item() for value in step]


@pytest.mark.parametrize("rules", [{}, {"stop_at_violation": True}, {"shaping": SHAPING}], ids=str)
@pytest.mark.parametrize("form", ["names", "matrix", "numbers"])
def test_a_batch_equals_single_runs(kind, form, rules):
    rng = np.random.default_rng(0)
    for task in filter(can_be_shaped, tasks(kind)):
        batch, singles = sattl.BatchMonitor(task, 6, **rules), [sattl.Monitor(task, **rules) for _ in range(6)]
        atoms = np.array(task.atoms, object)
        for _ in range(12):
            numbers = rng.integers(-1, len(atoms), 6)
            matrix = (
                numbers[:, None] == np.arange(len(atoms)) if form == "numbers" else rng.random((6, len(atoms))) < 0.3
            )
            names = [set(atoms[row]) for row in matrix]
            end, truncated, restart = rng.random((3, 6)) < [[0.1], [0.1], [0.2]]
            steps = batch.step({"names": names, "matrix": matrix, "numbers": numbers}[form], end, truncated)
            for run, single in enumerate(singles):
                assert fields(steps, run) == fields(single.step(names[run], end[run], truncated[run]))
                assert batch.state(run) == single.state
                if restart[run]:
                    single.reset()
            batch.reset(restart)


def test_a_batch_mixes_kinds_and_survives_pickling(kind):
    chosen, rng = [task for other in KINDS for task in tasks(other, 5)], Random(1)
    batch, singles = sattl.BatchMonitor(tasks(kind)[0], len(chosen)), list(map(sattl.Monitor, chosen))
    for run, task in enumerate(chosen):
        batch.assign(run, task)
    for _ in range(6):
        batch, singles = pickle.loads(pickle.dumps((batch, singles)))
        labels = rng.choices(LABELS, k=len(chosen))
        steps = batch.step(labels)
        assert [fields(steps, run) for run in range(len(chosen))] == [
            fields(single.step(label)) for single, label in zip(singles, labels, strict=True)
        ]


def test_the_pure_step_and_the_table_equal_a_run(kind):
    rng = Random(2)
    for task in filter(can_be_shaped, tasks(kind)):
        monitor = sattl.Monitor(task, shaping=SHAPING)
        table = monitor.machine.tabulate(LABELS)
        assert table.states[0] == monitor.machine.start == monitor.state
        for ending in (0, 0, 0, 0, rng.randrange(3)):
            state, letter = monitor.state, rng.randrange(len(LABELS))
            arguments, entry = (LABELS[letter], ending == 2, ending == 1), (table.states.index(state), ending, letter)
            after, pure = monitor.machine.step(state, *arguments)
            step = monitor.step(*arguments)
            assert fields(step) == fields(pure) == [column[entry] for column in table[2:8]]
            assert monitor.state == after == table.states[table.successor[entry]]
            assert (monitor.previous_state, monitor.finished, monitor.failed) == (state, step.finished, step.failed)


def test_a_run_that_is_over_stays_so_and_pays_nothing(kind):
    rng, endings = Random(3), set()
    for task in tasks(kind):
        monitor = sattl.Monitor(task, stop_at_violation=True)
        for label in rng.choices(LABELS, k=12):
            over, step = (monitor.finished, monitor.failed), monitor.step(label)
            if any(over):
                endings.add(over)
                assert fields(step) == [0, over[0], False, False, over[1], False]
                assert (monitor.machine.distance(monitor.state), monitor.machine.describe(monitor.state)) == (0, "")
    assert endings == {(True, False), (False, True)}


def test_terminating_unfinished_is_failing(kind):
    steps = [sattl.Monitor(task).step({"a"}, end=True) for task in tasks(kind)]
    assert {(step.finished, step.failed) for step in steps} == {(True, False), (False, True)}


def test_shaping_adds_the_same_to_every_whole_episode(kind):
    rng = Random(4)
    for task in filter(can_be_shaped, tasks(kind)):
        plain, shaped = sattl.Monitor(task), sattl.Monitor(task, shaping=SHAPING)
        added = [
            0.9**time * (shaped.step(label, time == 5).reward - plain.step(label, time == 5).reward)
            for time, label in enumerate(rng.choices(LABELS, k=6))
        ]
        assert sum(added) == pytest.approx(0.5 * plain.machine.distance(plain.machine.start))


def test_a_step_is_a_plain_value_with_failed_as_a_field(kind):
    step = next(step for task in tasks(kind) if (step := sattl.Monitor(task).step((), end=True)).failed)
    assert step._fields == sattl.BatchMonitor(tasks(kind)[0], 1).step([()])._fields
    assert step._asdict()["failed"] and step._replace(reward=0).failed and step != step._replace(failed=False)
    assert copy.deepcopy(step) == pickle.loads(pickle.dumps(step)) == step


@pytest.mark.parametrize("state", [-1, 1 << 40, 1 << 200, 0.5, "0", None])
def test_what_is_no_state_is_refused(kind, state):
    with pytest.raises(sattl.SattlError, match="no state"):
        sattl.Monitor(tasks(kind)[0]).machine.step(state, ())


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"finsih": "end"}, "Did you mean 'finish'"),
        ({"finish": "last"}, "finishing rule"),
        ({"rewards": {"goal": 1}}, "sattl.Rewards"),
        ({"shaping": 0.9}, "sattl.Shaping"),
        ({"labels": []}, "labels must list"),
        ({"labels": ["a", "b"]}, "collection of atom names"),
    ],
)
def test_wrong_rules_are_refused(kind, rules, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        sattl.Monitor(tasks(kind)[0], **rules)
