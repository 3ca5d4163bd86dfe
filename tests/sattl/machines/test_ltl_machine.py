"""LTL as a machine: its accepting steps, its guesses, its endings and its default reward."""

from random import Random

import gymnasium as gym
import numpy as np
import pytest

import sattl
from tests.support.ltl import LABELS, random_ltl
from tests.support.mdps import TableEnv, table_labeller
from tests.support.reference import holds_for_ever


def monitor(text, **rules):
    return sattl.Monitor(sattl.parse_ltl(text), **rules)


def test_a_patrol_accepts_once_a_lap_in_any_order():
    run = monitor("GF a & GF b & G !c")
    steps = [run.step(label) for label in ("a", "a", "b", "", "b", "a", "c", "a") for label in [set(label)]]
    assert [step.reward for step in steps] == [0, 0, 1, 0, 0, 1, 0, 0]
    assert [step.accepting for step in steps] == [step.reward == 1 for step in steps]
    assert (run.failed, run.violations, run.completed, run.machine.guesses) == (True, 1, 2, 0)


def test_a_nested_patrol_keeps_its_order():
    run = monitor("GF(a & F(b & F c))")
    assert [run.step({atom}).accepting for atom in "cbaabc"] == [False] * 5 + [True]


def test_a_jump_opens_where_it_could_have_been_taken_a_step_earlier():
    run = monitor("FG a")
    script = [("", 1), ("a", 1), ("a", 0), ("a", 1), ("a", 0), ("", 0)]
    steps = [run.step(set(label), guess=guess) for label, guess in script]
    assert [step.accepting for step in steps] == [False, False, False, True, True, False]
    assert [step.violation for step in steps] == [False] * 5 + [True]


def test_a_terminating_label_counts_as_repeated_for_ever_and_a_time_out_settles_nothing():
    rng = Random(0)
    verdicts = []
    for _ in range(200):
        formula = random_ltl(rng)
        *prefix, last = rng.choices(LABELS, k=rng.randint(1, 4))
        run = sattl.Monitor(formula)
        for label in prefix:
            run.step(label)
        assert run.machine.step(run.state, last, truncated=True) == run.machine.step(run.state, last)
        verdicts.append(run.step(last, end=True).finished)
        assert verdicts[-1] == holds_for_ever(formula, prefix, [last]) != run.failed, formula
    assert 50 < sum(verdicts) < 150


def test_known_labels_show_a_violation_sooner():
    text = "G(a -> F(b & c)) & GF b"
    assert monitor(text, labels=[set(), {"a"}, {"b"}, {"c"}]).step({"a"}).violation
    assert not monitor(text).step({"a"}).violation


def crossroads(risk, lap):
    """From state 0, action 0 leads to where `a` holds at every step, but for a `risk` of a trap.

    Action 1 leads to a ring of `lap` states, with one `a`.
    """
    ring = [[[(1, 3 + (place + 1) % lap, 0, False)]] * 2 for place in range(lap)]
    start = [[(1 - risk, 1, 0, False), (risk, 2, 0, False)], [(1, 3, 0, False)]]
    table = [start, [[(1, 1, 0, False)]] * 2, [[(1, 2, 0, False)]] * 2, *ring]
    return TableEnv(table, [set(), {"a"}, set(), *[set()] * (lap - 1), {"a"}])


def first_values(env, machine, discount):
    """Of the two first actions, by value iteration on the rewards and the endings that a wrapper gives."""
    table = machine.tabulate(env.labels)
    going_on = ~(table.finished | table.failed)[:, 0] * (1 - machine.rules.stop_chance * table.accepting[:, 0])
    chances = np.zeros((len(env.P), 2, len(env.P)))
    for place, action in np.ndindex(chances.shape[:2]):
        for chance, after, *_ in env.P[place][action]:
            chances[place, action, after] += chance
    values = np.zeros((len(table.states), len(env.P)))
    for _ in range(8000):
        arriving = table.reward[:, 0] + discount * going_on * values[table.successor[:, 0], np.arange(len(env.P))]
        worth = np.einsum("pan,rn->rpa", chances, arriving)
        values = worth.max(2)
    return worth[0, 0]


def test_the_default_reward_prefers_slow_and_sure_to_quick_and_risky():
    env = crossroads(risk=0.1, lap=8)
    quick, sure = first_values(env, monitor("GF a").machine, discount=1)
    assert (quick, sure) == pytest.approx((90, 100), abs=0.1)  # the chances of satisfying it, in percent
    quick, sure = first_values(env, monitor("GF a").machine, discount=0.9999)
    assert quick < sure
    quick, sure = first_values(env, monitor("GF a", stop_chance=0).machine, discount=0.9999)
    assert quick > 5 * sure


def test_finishing_is_worth_what_accepting_for_ever_is():
    env = crossroads(risk=0.1, lap=8)
    env.labels[1] = {"b"}
    assert first_values(env, monitor("GF a | F b").machine, discount=1) == pytest.approx((90, 100), abs=0.1)


def test_a_wrapper_ends_episodes_at_accepting_steps_by_chance():
    def wrapped(**rules):
        env = sattl.TaskWrapper(crossroads(0, 2), sattl.parse_ltl("GF a"), table_labeller, **rules)
        return gym.wrappers.TimeLimit(env, 300)

    def episode(env, seed):
        env.reset(seed=seed)
        steps = [env.step(1)]
        while not any(steps[-1][2:4]):
            steps.append(env.step(1))
        _, _, terminated, _, info = steps[-1]
        assert not terminated or (info["accepting"] and not info["failed"])
        return sum(step[1] for step in steps)

    env = wrapped(stop_chance=0.2)
    returns = [episode(env, seed) for seed in range(300)]
    assert np.mean(returns) == pytest.approx(5, abs=0.6)
    assert returns[:20] == [episode(env, seed) for seed in range(20)]
    assert episode(wrapped(stop_chance=0), 0) == 150
    shaped = wrapped(stop_chance=0.2, shaping=sattl.Shaping(discount=1))
    assert {episode(shaped, seed) - returns[seed] for seed in range(20)} == {1}


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"stop_chance": 1}, "less than 1"),
        ({"finish": "end"}, "for LTLf"),
        ({"rewards": sattl.Rewards(subgoal=2)}, "sub"),
    ],
)
def test_rules_that_do_not_fit_are_refused(rules, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        monitor("GF a", **rules)
