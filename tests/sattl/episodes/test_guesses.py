"""A machine whose steps say `accepting` and take a guess, as one over infinite traces would."""

import numpy as np
import pytest

import sattl
from sattl.episodes.runner import Runner, WorldStep
from sattl.episodes.tasks import compiled_tasks
from sattl.machines.catalogue import MACHINES
from sattl.machines.graphs.machine import GraphMachine, Payment
from sattl.machines.graphs.transitions import Transitions
from sattl.machines.rules import Rules
from sattl.machines.steps import Step

WAITING = Step(0)
ACCEPTING = Step(1, accepting=True)
BROKEN = Step(-1, violation=True, failed=True)


class Staying:
    """`F G a`. In state 0 any label waits. A guess leads to state 1, where `a` is accepting and all else fails."""


def staying_machine(source, rules):
    transitions = Transitions(("a",), np.array([[0, ~2, ~1]]), np.array([~0, 0]), np.array([0, 1, 1]))
    payments = [Payment(0), Payment(1, accepting=True), Payment(-1, failed=True, violation=True)]
    paid = np.repeat([[0], [1], [2]], 3, axis=1)
    return GraphMachine(source, rules, transitions, 0, payments, paid, np.array([1, 1]), jumps=np.array([[1], [1]]))


@pytest.fixture
def task(monkeypatch):
    monkeypatch.setitem(MACHINES, Staying, staying_machine)
    return Staying()


def test_the_pure_step_and_a_monitor(task):
    monitor = sattl.Monitor(task)
    assert [monitor.machine.step(0, {"a"}, guess=guess) for guess in (0, 1)] == [(0, WAITING), (1, ACCEPTING)]
    script = [({"a"}, 0), ({"a"}, 1), ({"a"}, 0), ((), 0), ({"a"}, 1)]
    steps = [monitor.step(label, guess=guess) for label, guess in script]
    assert steps == [WAITING, ACCEPTING, ACCEPTING, BROKEN, Step(0, failed=True)]
    for wrong, machine in ((2, monitor.machine), (-1, monitor.machine), (1, sattl.Monitor("F a").machine)):
        with pytest.raises(sattl.SattlError, match="a guess"):
            machine.step(machine.start, (), guess=wrong)


def test_a_table_has_the_states_that_only_a_guess_reaches(task):
    table = sattl.Monitor(task).machine.tabulate([set(), {"a"}])
    guessed = table.jumps[0, 0]
    assert table.states[guessed] == 1
    assert table.accepting[[0, guessed], 0].tolist() == [[False, False], [False, True]]
    assert sattl.Monitor("F a").machine.tabulate([{"a"}]).jumps.shape == (2, 0)


@pytest.mark.parametrize("labels", [[{"a"}, {"a"}, ()], np.array([[True], [True], [False]]), np.array([0, 0, -1])])
def test_a_batch(task, labels):
    batch = sattl.BatchMonitor(task, 3)
    for wrong in ([1, 1, 2], [1, 1], [1, 1, 0.5]):
        with pytest.raises(sattl.SattlError, match=r"guess|rows"):
            batch.step(labels, guesses=wrong)
    assert list(zip(*batch.step(labels, guesses=[0, 1, 1]), strict=True)) == [WAITING, ACCEPTING, BROKEN]


def test_the_runner(task):
    runner = Runner(compiled_tasks(task, Rules(), sattl.Rewards.sparse()), 3)
    runner.begin(np.ones(3, bool))
    step = WorldStep(np.array([1, 1, 0]), np.zeros(3, bool), np.zeros(3, bool))
    scores = runner.step([frozenset(), frozenset("a")], step, guesses=[0, 1, 1])
    assert scores.rewards.tolist() == [0, 1, -1]
    assert scores.accepting.tolist() == scores.progressed.tolist() == [False, True, False]
    assert scores.terminated.tolist() == [False, False, True]
    assert runner.step_one(frozenset("a"), False, False, guess=1) == (ACCEPTING, False)
