import copy
import math
import pickle
from collections import Counter
from itertools import compress, product
from random import Random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import sattl
from tests.support.machines import KINDS
from tests.support.mdps import lake_labeller


def as_distribution(chances):
    return {
        tuple(compress(chances, held)): math.prod(
            p if one else 1 - p for p, one in zip(chances.values(), held, strict=True)
        )
        for held in product((False, True), repeat=len(chances))
    }


@pytest.mark.parametrize("seed", range(80))
def test_beliefs_equal_the_enumeration_of_every_trace(seed):
    rng = Random(seed)
    kind = sorted(KINDS)[seed % len(KINDS)]
    formula = sattl.parse_ltl("FG a | GF(b & X c)") if kind == "ltl" and seed % 3 == 0 else KINDS[kind](rng)
    rules = {"stop_at_violation": True} if seed % 5 == 0 else {}
    if kind == "sattl":
        rules["shaping"] = sattl.Shaping(discount=0.9)
    by_atoms, by_labels = (sattl.BeliefMonitor(formula, **rules) for _ in range(2))
    runs = [(1.0, sattl.Monitor(formula, **rules))]
    for place in range(3):
        chances = {atom: rng.choice([0, 1, rng.random(), rng.random(), rng.random()]) for atom in "abc"}
        labels = as_distribution(chances)
        options = {rng.choice(["end", "truncated"]): place == 2, "guess": rng.randint(0, by_atoms.machine.guesses)}
        runs = [(weight * p, copy.copy(run), label) for weight, run in runs for label, p in labels.items() if p]
        steps = [run.step(label, **options) for _, run, label in runs]
        runs = [(weight, run) for weight, run, _ in runs]
        weights = [weight for weight, _ in runs]
        totals = [
            (r.finished, r.failed, r.finished and not r.violations, r.violations, r.total_reward) for _, r in runs
        ]
        belief = Counter()
        for weight, run in runs:
            belief[run.state] += weight * (not run.finished and not run.failed)
        for monitor, given in ((by_atoms, chances), (by_labels, labels)):
            assert monitor.step(given, **options) == pytest.approx(np.dot(weights, steps), abs=1e-10)
            ours = monitor.finished, monitor.failed, monitor.clean, monitor.violations, monitor.total_reward
            assert ours == pytest.approx(np.dot(weights, totals), abs=1e-10)
            assert monitor.belief == pytest.approx(dict(+belief)) and monitor.belief.keys() <= set(monitor.states)


@pytest.mark.parametrize("parse", [sattl.parse, sattl.parse_ltlf])
def test_the_cost_is_not_exponential_in_the_atoms(parse):
    atoms = [f"a{number}" for number in range(200)]
    pairs = " | ".join(f"({left} & {right})" for left, right in zip(atoms[::2], atoms[1::2], strict=True))
    monitor = sattl.BeliefMonitor(parse(f"F({pairs})"))
    for _ in range(2):
        monitor.step(dict.fromkeys(atoms, 0.1))
    assert monitor.finished == pytest.approx(1 - 0.99**200)


def test_nor_is_it_at_the_end_of_a_task_over_infinite_traces():
    atoms = [f"a{number}" for number in range(30)]
    monitor = sattl.BeliefMonitor(sattl.parse_ltl(" & X F(".join(atoms) + ")" * 29))
    assert monitor.step(dict.fromkeys(atoms, 0.9), end=True).finished == pytest.approx(0.9**30)


def test_certain_labels_and_other_kinds_of_number():
    monitor = sattl.BeliefMonitor("F a ; F b")
    monitor.step({"a"})
    monitor.step({"b": np.float32(0.5), "other": 1})
    monitor.step({"a": np.True_})
    for twin in (monitor, pickle.loads(pickle.dumps(monitor))):
        assert twin.finished == 0.5
        twin.step({frozenset("ab"): 0.5, (): 0.5})
        assert twin.finished == 0.75
    monitor.reset()
    assert (monitor.finished, monitor.belief) == (0, {monitor.machine.start: 1})


@pytest.mark.parametrize(
    ("chances", "cause"),
    [
        *[({"a": wrong}, "from 0 to 1") for wrong in (1.2, -0.1, math.nan, "0.5", None, np.ones(2))],
        ({("a",): 0.5}, "add up to 0.5"),
        ({"a": 0.5, (): 0.5}, "not of both"),
        ({1: 1}, "collection of atom names"),
        (0.5, "collection of atom names"),
    ],
)
def test_what_is_no_chance_is_refused_and_changes_nothing(chances, cause):
    monitor = sattl.BeliefMonitor("F a")
    with pytest.raises(sattl.TraceError, match=cause):
        monitor.step(chances)
    assert monitor.belief == {monitor.machine.start: 1}


def test_elsewhere_a_chance_is_refused_with_a_pointer():
    env = sattl.TaskWrapper(gym.make("FrozenLake-v1"), "F goal", lambda *_: {"goal": 0.3})
    envs = gym.make_vec("FrozenLake-v1", 2, vectorization_mode="sync")
    envs = sattl.VectorTaskWrapper(envs, "F goal", lambda *_: np.full((2, 1), 0.3))
    env.reset()
    envs.reset()
    for refused in (lambda: sattl.Monitor("F a").step({"a": 0.3}), lambda: env.step(0), lambda: envs.step([0, 0])):
        with pytest.raises(sattl.SattlError, match=r"BeliefMonitor or sattl\.BeliefWrapper"):
            refused()


def detector(env, cell, info):
    return {name: 0.9 * holds for name, holds in lake_labeller(env, cell, info).items()}


def firm_lake():
    return gym.make("FrozenLake-v1", is_slippery=False)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_the_wrapper_shows_the_belief_and_pays_its_mean():
    base = gym.wrappers.RecordEpisodeStatistics(firm_lake())
    env = sattl.BeliefWrapper(base, "-hole U corner ; -hole U goal", detector)
    check_env(env, skip_render_check=True)
    assert data_equivalence(env.reset(seed=1), gym.make(env.spec).reset(seed=1))
    steps = [env.step(action) for action in (2, 2, 2, 0, 1, 1, 1, 2)]
    assert [step[0]["task"].tolist() for step in steps[1:3]] == [[1, 0], pytest.approx([0.1, 0.9])]
    _, reward, terminated, _, info = steps[-1]
    assert (reward, info["finished"], info["clean"], info["failed"]) == pytest.approx((0.62, 0.81, 0.81, 0.19))
    assert terminated and info["episode"]["r"] == pytest.approx(0.62)


def test_the_episode_ends_once_the_task_is_all_but_over():
    for certainty, steps in ((0.995, 3), (0.5, 1)):
        env = sattl.BeliefWrapper(firm_lake(), "F a", lambda *_: {"a": 0.9}, certainty=certainty)
        env.reset()
        assert [env.step(0)[2] for _ in range(steps)] == [False] * (steps - 1) + [True]


@pytest.mark.parametrize("formula", ["-hole U corner ; F goal", sattl.parse_ltlf("F corner & G !hole")], ids=str)
def test_with_certain_labels_it_is_the_task_wrapper(formula):
    envs = [
        kind(gym.make("FrozenLake-v1"), formula, lake_labeller) for kind in (sattl.TaskWrapper, sattl.BeliefWrapper)
    ]
    ended = True
    for seed, action in enumerate(np.random.default_rng(0).integers(4, size=300)):
        if ended:
            assert len({env.reset(seed=seed)[1]["task"] for env in envs}) == 1
        ours, theirs = [env.step(action) for env in envs]
        assert ours[1:4] == theirs[1:4] and all(
            ours[4][key] == theirs[4][key] for key in ("finished", "failed", "cost")
        )
        ended = any(ours[2:4])


def test_a_task_that_never_ends_is_stopped_at_accepting_steps_as_by_the_task_wrapper():
    rules = {"stop_chance": 0.5, "shaping": sattl.Shaping(discount=1)}
    returns = []
    for kind in (sattl.TaskWrapper, sattl.BeliefWrapper):
        env = kind(firm_lake(), sattl.parse_ltl("FG a"), lambda *_: {"a": True}, **rules)
        returns.append([])
        for seed in range(200):
            env.reset(seed=seed)
            steps = [env.step(4)]
            while not steps[-1][2]:
                steps.append(env.step(4))
            returns[-1].append(sum(step[1] for step in steps))
    assert min(returns[0]) == min(returns[1]) and np.mean(returns[0]) == pytest.approx(np.mean(returns[1]), abs=0.4)


def test_the_wrapper_refuses_an_atom_that_is_never_given_and_a_list():
    env = sattl.BeliefWrapper(firm_lake(), "-hoel U goal", detector)
    env.reset()
    with pytest.raises(sattl.SattlError, match="Did you mean 'hole'"):
        env.step(0)
    with pytest.raises(sattl.SattlError, match="one task"):
        sattl.BeliefWrapper(firm_lake(), ["F goal"], detector)
