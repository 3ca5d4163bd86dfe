from random import Random

import numpy as np
import pytest

import sattl
from sattl import parse_ltlf
from sattl.logic.generation import random_ltlf
from tests.support import reference


def run(monitor, trace, **ending):
    steps = [monitor.step(label, **ending if i == len(trace) else {}) for i, label in enumerate(trace, 1)]
    return [(step.reward, step.finished, step.failed) for step in steps]


@pytest.mark.parametrize("finish", ["first", "end"])
@pytest.mark.parametrize("labels", [None, [set(), {"a"}, {"b"}], [{"a"}, {"a", "b"}]], ids=["any", "one", "a"])
def test_rewards_equal_the_definitions(finish, labels):
    rng, possible, checked = Random(0), labels or reference.letters("ab"), 0
    while checked < 120:
        formula = random_ltlf(rng, rng.randint(2, 9), "ab")
        if (
            states := sattl.Monitor(formula, finish=finish).machine.dfa.num_states
        ) > 5:  # any state is then within four steps
            continue
        trace, terminated, checked = rng.choices(possible, k=rng.randint(1, 4)), rng.random() < 0.5, checked + 1
        expected = list(reference.ltlf_run(formula, trace, finish, possible, terminated, states - 1))
        for source in (formula, sattl.compile_dfa(formula)):
            monitor = sattl.Monitor(source, finish=finish, labels=labels)
            assert run(monitor, trace, end=terminated, truncated=not terminated) == expected


def test_a_time_out_pays_nothing_unless_the_formula_is_judged_at_the_end():
    assert run(sattl.Monitor(parse_ltlf("F a")), [()], truncated=True) == [(0, False, False)]
    assert run(sattl.Monitor(parse_ltlf("F a")), [()], end=True) == [(-1, False, True)]
    assert run(sattl.Monitor(parse_ltlf("G !a")), [(), ()], truncated=True) == [(0, False, False), (1, True, False)]
    for text in ("G(a -> F b)", "F a -> F b", "G !a | F b"):
        assert run(sattl.Monitor(parse_ltlf(text)), [{"a"}], truncated=True) == [(-1, False, True)]


def test_other_rewards():
    rewards = sattl.Rewards(goal=5, step=-0.1, violation=-2)
    paid = [
        sattl.Monitor(parse_ltlf("!c U (a & F b)"), rewards=rewards).step(label).reward
        for label in ({"a", "b"}, {"a"}, {"c"})
    ]
    assert paid == [5, -0.1, -2]
    with pytest.raises(sattl.SattlError, match="no subgoals"):
        sattl.Monitor(parse_ltlf("F a"), rewards=sattl.Rewards(subgoal=0.5))


@pytest.mark.parametrize(
    ("text", "labels", "distances"),
    [
        ("F a & F b & F c", None, [3, 2, 2, 1, 0]),
        ("F a & F b & F c", [set(), {"a", "b", "c"}, {"a"}, {"b"}, {"c"}], [1, 1, 1, 1, 0]),
        ("X[!] X[!] X[!] c", None, [4, 3, 2, 1, 0]),
    ],
)
def test_distances(text, labels, distances):
    monitor, found = sattl.Monitor(parse_ltlf(text), labels=labels), []
    for label in ({"a"}, set(), {"b"}, {"c"}, set()):
        found.append(monitor.machine.distance(monitor.state))
        monitor.step(label)
    assert found == distances


def test_a_formula_past_the_limit_names_the_option():
    with pytest.raises(sattl.LimitError, match="max_states"):
        sattl.Monitor(parse_ltlf(" & ".join(f"F a{i}" for i in range(8))), max_states=100)


def test_atoms_by_number_where_a_table_would_be_too_large():
    formula = sattl.to_ltlf(" ; ".join(f"F a{i}" for i in range(4200)))
    batch = sattl.BatchMonitor(formula, 2)
    assert batch.step(np.array([formula.atoms.index("a0"), 7])).completed.tolist() == [True, False]
