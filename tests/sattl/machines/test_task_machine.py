import copy
import pickle
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings

import sattl
from sattl.logic.generation import random_formula
from sattl.logic.semantics import READINGS
from sattl.logic.syntax import Choice, Sequence
from sattl.traces.verdicts import Verdicts
from tests.support import reference
from tests.support.strategies import formulas, traces


def run(monitor, trace):
    return [monitor.step(label, end=i == len(trace))[:2] for i, label in enumerate(trace, 1)]


def verdicts(formula, trace):
    streamed = Verdicts(sattl.Monitor(formula).machine.kernel)
    for i, label in enumerate(trace, 1):
        streamed.step(label, i == len(trace))
    return [bool(step) for step in streamed.satisfied_at]


@settings(max_examples=400)
@given(formulas, traces)
def test_kernels_agree_with_the_references(formula, trace):
    monitor = sattl.Monitor(formula)
    assert run(monitor, trace) == list(reference.run(formula, trace))
    assert verdicts(formula, trace) == [reference.satisfies(formula, trace, reading) for reading in READINGS]
    if monitor.finished and not monitor.violations:
        assert sattl.satisfies(formula, trace, "next-step")


def test_sets_of_several_words():
    rng = Random(0)
    for _ in range(20):
        wide = Choice(*(Sequence(random_formula(rng, 3), random_formula(rng, 2)) for _ in range(30)))
        formula = Sequence(random_formula(rng, 2), wide, random_formula(rng, 2))
        trace = rng.choices(reference.letters("abcd"), k=rng.randint(3, 12))
        assert run(sattl.Monitor(formula), trace) == list(reference.run(formula, trace))
        assert verdicts(formula, trace) == [sattl.satisfies(formula, trace, reading) for reading in READINGS]


def test_a_batch_of_different_formulas():
    rng = Random(1)
    chosen = [random_formula(rng, rng.randint(1, 5)) for _ in range(40)] + [sattl.parse(" ; ".join(["F a"] * 70))]
    histories = [rng.choices(reference.letters("abcd"), k=9) for _ in chosen]
    batch, steps = sattl.BatchMonitor("F a", len(chosen)), []
    for index, formula in enumerate(chosen):
        batch.assign(index, formula)
    for time, labels in enumerate(zip(*histories, strict=True)):
        batch = pickle.loads(pickle.dumps(batch))
        steps.append(batch.step(labels, end=time == 8))
    for index, (formula, trace) in enumerate(zip(chosen, histories, strict=True)):
        assert [(s.reward[index], s.finished[index]) for s in steps] == list(reference.run(formula, trace))


def test_a_batch_reads_a_matrix_and_resets_in_part():
    batch = sattl.BatchMonitor("-lava U key", 3, rewards=sattl.Rewards(goal=5, step=0, violation=-2))
    labels = np.array([[0, 0], [1, 0], [0, 1]], bool)
    assert batch.step(labels).reward.tolist() == [0, -2, 5]
    assert batch.step(labels).reward.tolist() == [0, -2, 0]
    batch.reset(np.array([False, False, True]))
    assert batch.step(labels).completed.tolist() == [False, False, True]


@pytest.mark.parametrize(
    "labels", [np.zeros((3, 1), bool), np.zeros((2, 2), bool), np.zeros((3, 2)), [set()], ["a"] * 3, None]
)
def test_a_batch_refuses_wrong_labels(labels):
    with pytest.raises(sattl.SattlError):
        sattl.BatchMonitor("-lava U key", 3).step(labels)


def test_the_task_shown_and_what_is_owed():
    monitor = sattl.Monitor("(-c U a || F d || -c U b) ; F e")
    assert str(monitor.task) == "-c U (+a | +b)"
    assert monitor.step({"c"}).reward == -0.05
    twin = copy.deepcopy(monitor)
    assert (str(twin.task), str(twin.owed)) == ("true U +d", "F(d & X[!] F e)")
    monitor.reset()
    assert twin.task != monitor.task


def test_a_batch_of_single_events():
    rng = Random(2)
    for tasks in [*range(1, 9)] * 5 + [70, 150]:
        formula = random_formula(rng, tasks) if tasks < 9 else Choice(*(random_formula(rng, 2) for _ in range(tasks)))
        names = [*({atom} for atom in formula.atoms), set()]
        events = np.random.default_rng(tasks).integers(-1, len(formula.atoms), (8, 12))
        batch = sattl.BatchMonitor(formula, 12)
        steps = [batch.step(row, end=time == 7) for time, row in enumerate(events)]
        for index, column in enumerate(events.T):
            expected = list(reference.run(formula, [names[event] for event in column]))
            assert [(s.reward[index], s.finished[index]) for s in steps] == expected


@pytest.mark.parametrize("event", [2, -2, 2**63 - 1, -(2**63)])
def test_a_batch_refuses_unknown_events(event):
    with pytest.raises(sattl.SattlError, match="from 0 to 1"):
        sattl.BatchMonitor("-lava U key", 2).step(np.array([0, event]))


def test_separate_rewards_and_stopping_at_a_violation():
    def play(trace, end=False, **rules):
        monitor = sattl.Monitor("-c U a ; F b", rewards=sattl.Rewards(goal=9, subgoal=2, failure=-7), **rules)
        return [monitor.step(label, end and i == len(trace)).reward for i, label in enumerate(trace, 1)]

    assert play([{"c"}, {"a"}, set(), {"b"}]) == [-1, 2, -0.05, 9]
    assert play([{"c"}, {"a"}], stop_at_violation=True) == [-7, 0]
    assert play([{"a"}, set()], end=True) == [2, -7]


def test_the_sparse_scheme_pays_as_ltlf_does():
    for trace in reference.all_traces("ac", 3):
        for ending in ({"end": True}, {"truncated": True}):
            ours = sattl.Monitor("-c U a", rewards=sattl.Rewards.sparse(), stop_at_violation=True)
            theirs = sattl.Monitor(sattl.parse_ltlf("!c U a"))
            for i, label in enumerate(trace, 1):
                one, other = (monitor.step(label, **ending if i == len(trace) else {}) for monitor in (ours, theirs))
                assert one == other


def test_the_distance_is_the_fewest_tasks_left():
    monitor = sattl.Monitor("(-c U a || F b ; F b) ; F d")
    found = [monitor.machine.distance(monitor.state)]
    for label in "cbbd":
        monitor.step({label})
        found.append(monitor.machine.distance(monitor.state))
    assert found == [2, 3, 2, 1, 0]
