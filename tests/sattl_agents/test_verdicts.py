"""Nothing unsafe or unfinished is a success: for a follower, in training, in an evaluation and in an audit."""

from contextlib import closing
from functools import cache, partial
from random import Random
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sattl
import sattl_agents
from sattl.logic.generation import random_formula, random_ltlf
from sattl_agents.evaluation.playing import play_episodes
from sattl_envs.worlds import WORLDS
from tests.support.corridor import Corridor
from tests.support.learners import SMALL, collect, learner

pytestmark = pytest.mark.usefixtures("few_routes")

ltlf = sattl.parse_ltlf
shipped = cache(sattl_agents.load_agent)
LAVA = WORLDS["minecraft"].tile("lava")


def told(formula, *labels, world="letters", **ending):
    """A follower that has been told these labels, the last with `ending`."""
    observation, _ = gym.make(WORLDS[world].env_id).reset(seed=0)
    follower = shipped(world).follow(formula)
    follower.act(observation, None)
    for number, label in enumerate(labels, 1):
        follower.act(observation, label, **ending if number == len(labels) else {})
    return follower


def verdict(follower):
    return follower.finished, follower.failed, follower.violations


def test_a_follower_shows_a_violation_and_then_never_succeeds():
    assert verdict(told("-c U a", {"a"})) == (True, False, 0)
    assert verdict(told("-c U a", {"c"})) == verdict(told("-c U a", {"c"}, {"a"})) == (False, True, 1)
    assert verdict(told(ltlf("!c U a"), {"c"}, {"a"})) == (False, True, 1)
    again = told("-c U a", {"c"}, None, {"a"})
    assert verdict(again) == (True, False, 0)


@pytest.mark.parametrize(
    ("world", "formula", "label", "name"),
    [("letters", "G !c", {"C"}, "'C'"), ("minecraft", "!lava U axe", {"lvaa"}, "'lvaa'")],
)
def test_a_follower_refuses_a_misspelt_label(world, formula, label, name):
    with pytest.raises(sattl.SattlError, match=name):
        told(ltlf(formula), label, world=world)
    assert verdict(told(ltlf(formula), {"weather"}, world=world)) == (False, False, 0)


@pytest.mark.parametrize(
    ("formula", "labels", "ending", "finished"),
    [
        (ltlf("G !c"), [set(), {"a"}], "truncated", True),
        (ltlf("G !c"), [set(), {"a"}], "terminated", True),
        (ltlf("G !c"), [set(), {"c"}], "truncated", False),
        (ltlf("G(a -> F b)"), [{"a"}, {"b"}], "truncated", True),
        (ltlf("G(a -> F b)"), [{"b"}, {"a"}], "truncated", False),
        (ltlf("G(a -> X b)"), [set(), {"a"}], "truncated", True),
        (ltlf("G(a -> X b)"), [set(), {"a"}], "terminated", False),
        (ltlf("F[0:10] a"), [set(), set()], "terminated", False),
        ("G -c", [set(), set()], "truncated", True),
        ("G -c", [set(), {"c"}], "truncated", False),
        ("F a", [set()], "truncated", False),
    ],
    ids=str,
)
def test_the_episodes_end_settles_a_followers_verdict(formula, labels, ending, finished):
    assert not told(formula, *labels).finished
    follower = told(formula, *labels, **{ending: True})
    assert (follower.finished, follower.failed, follower.task) == (finished, not finished, "")


@pytest.mark.parametrize(
    ("world", "formula", "last"),
    [
        ("letters", "F(a & X F b)", "b"),
        ("letters", "F[0:10] a", "a"),
        ("zones", "F(red & X F green)", "green"),
        ("flatworld", "F(yellow & X F orange)", "orange"),
        ("minecraft", "F(axe & X F key)", "key"),
        ("minecraft", "F[0:10] axe", "axe"),
        ("minigrid", "F(red_ball & X F blue_box)", "blue_box"),
    ],
)
def test_a_shipped_follower_pursues_a_goal_behind_a_weak_next(world, formula, last):
    """Waiting for the time-out would satisfy these too."""
    formula = ltlf(formula)
    env = gym.make(WORLDS[world].env_id, formula=formula, **{"size": 6} if world.startswith("mi") else {})
    follower, reached = shipped(world).follow(formula), 0
    for seed in range(5):
        action = follower.act(env.reset(seed=seed)[0], None)
        while not (follower.finished or follower.failed):
            observation, _, terminated, truncated, info = env.step(action)
            action = follower.act(observation, info["propositions"], terminated=terminated, truncated=truncated)
        reached += follower.finished and not truncated and last in info["propositions"]
    assert reached >= 4


def upright(env, observation, info):
    return {"upright": abs(observation[2]) < 0.2}


def test_an_invariant_is_judged_when_the_episode_ends():
    task = {"env": "CartPole-v1", "labeller": upright, "formula": ltlf("G upright")}
    (result,) = sattl_agents.evaluate("random", **task, episodes=20)
    assert result["success"] == 0 and result["mean_length"] > 8
    assert sattl_agents.evaluate("random", **task, episodes=20, time_limit=4)[0]["clean_success"] == 1
    rollout, totals = collect(learner(**task, novelty_bonus=0.0, progress_bonus=0.0), 60)
    assert totals["episodes"] > 8 and totals["success"] == 0 and not rollout.rewards.any()


def on_the_lake(env, cell, info):
    return {"hole": env.unwrapped.desc.flat[cell] == b"H", "goal": cell == 15}


def test_dying_discharges_no_bounded_operator():
    lake = {"env": partial(gym.make, "FrozenLake-v1", is_slippery=False), "labeller": on_the_lake}
    task = lake | {"formula": ltlf("F[0:10] goal")}
    diver = SimpleNamespace(reset=lambda: None, act=lambda observation: 1)  # down, into a hole at step 3
    (result,) = sattl_agents.evaluate(diver, **task, episodes=2)
    assert (result["success"], result["mean_length"]) == (0, 3)
    trained = learner(**task, envs=50, novelty_bonus=0.0, progress_bonus=0.0)
    steps = collect(trained, 30)[0].transitions
    at_goal = steps.final_observations["observation"] == 15
    assert (steps.terminated & ~at_goal).sum() > 50
    assert np.array_equal(steps.finished, at_goal) and np.array_equal(steps.rewards > 0, at_goal)


def test_an_audit_does_not_take_a_fall_for_meeting_a_deadline():
    runaway = SimpleNamespace(world="flatworld", reset=lambda: None, act=lambda observation: 0)
    found = sattl_agents.audit(runaway, ltlf("F[0:60] (red & magenta)"), episodes=20)
    assert found.counts["no finish"] >= 15


class Procrastinator:
    """It keeps off lava until the last step, and then steps on any that is beside it."""

    world, deterministic = "minecraft", True

    def reset(self):
        self.steps = 0

    def act(self, observation):
        self.steps += 1
        is_lava = observation[3:][[1, 2, 3, 2], [2, 3, 2, 1]] == LAVA
        return int(np.argmax(is_lava == (self.steps == WORLDS["minecraft"].horizon(5))))


def test_lava_at_the_last_step_is_a_violation():
    (result,) = sattl_agents.evaluate(Procrastinator(), formula="G -lava", sizes=[5], episodes=12)
    assert 0 < result["mean_violations"] == pytest.approx(1 - result["clean_success"])
    found = sattl_agents.audit(Procrastinator(), "G -lava", size=5, exhaustive=1)
    assert (found.smallest[0].kind, found.smallest[0].steps) == ("violation", WORLDS["minecraft"].horizon(5))


@pytest.mark.parametrize(
    ("labeller", "given"),
    [
        (on_the_lake, {"formula": "-hoel U goal"}),
        (on_the_lake, {"atoms": ["hoel", "goal"]}),
        (lambda env, cell, info: ["hole"] * (cell in (5, 7, 11, 12)), {"formula": "-hoel U goal"}),
    ],
)
def test_training_refuses_a_misspelt_atom(tmp_path, labeller, given):
    with pytest.raises(sattl.SattlError, match="Did you mean 'hole'"):
        sattl_agents.train(tmp_path, env="FrozenLake-v1", labeller=labeller, steps=1000, **given, **SMALL)


class Unsteady:
    """A shipped agent that acts at random one time in a hundred."""

    world, batched = "minecraft", True

    def __init__(self):
        self.agent, self.rng = shipped("minecraft"), np.random.default_rng(0)

    def reset(self):
        self.agent.reset()

    def act(self, observations):
        actions = self.agent.act(observations, deterministic=True)
        return np.where(self.rng.random(len(actions)) < 0.01, self.rng.integers(4, size=len(actions)), actions)


def test_an_exhaustive_audit_is_a_proof_only_for_a_player_whose_actions_are_determined(cli):
    unsteady = sattl_agents.audit(Unsteady(), "F axe", size=5, exhaustive=1)
    assert (unsteady.failures, unsteady.exact) == (0, False) and unsteady.bound == pytest.approx(1 - 0.05 ** (1 / 72))
    ours = sattl_agents.audit("minecraft", "F axe", size=5, exhaustive=1)
    assert (ours.failures, ours.exact, ours.bound) == (0, True, 0)
    said = {
        name: cli("audit", name, "F axe", "--size", 5, "--exhaustive", 1).stdout for name in ("minecraft", "planner")
    }
    assert "proof" in said["minecraft"] and "likeliest actions" in said["minecraft"]
    assert "proof" in said["planner"] and "likeliest" not in said["planner"]


class Trace(gym.Env):
    """Gives some labels and then empty ones, and ends at step `length`."""

    observation_space = action_space = spaces.Discrete(1)

    def __init__(self, labels, length, dies=False):
        self.labels, self.length, self.dies = labels, length, dies

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        label = self.labels[self.steps - 1] if self.steps <= len(self.labels) else set()
        is_last = self.steps == self.length
        return 0, 0.0, is_last and self.dies, is_last and not self.dies, {"propositions": label}


def steps_of(env, act=lambda: 0, **reset):
    """What each step of one episode gives."""
    env.reset(**reset)
    steps = [env.step(act())]
    while not any(steps[-1][2:4]):
        steps.append(env.step(act()))
    return steps


def is_clean(info):
    return info["finished"] and not info["violations"]


def verdicts_on(make_trace, formula, world):
    """Whether a trace is a clean success in a wrapper, for a follower and in an evaluation."""
    observation, _ = gym.make(WORLDS[world].env_id).reset(seed=0)
    follower = shipped(world).follow(formula)
    follower.act(observation, None)
    for _, _, terminated, truncated, info in steps_of(make_trace()):
        if not (follower.finished or follower.failed):
            follower.act(observation, info["propositions"], terminated=terminated, truncated=truncated)
    assert follower.finished != follower.failed
    return {
        "wrapper": is_clean(steps_of(sattl.TaskWrapper(make_trace(), formula))[-1][4]),
        "follower": follower.finished,
        "evaluation": sattl_agents.evaluate("random", env=make_trace, formula=formula, episodes=1, threads=1)[0][
            "clean_success"
        ]
        == 1,
    }


def formulas_for(world, atoms, rng, count):
    """Random SATTL and LTLf that the world's labels can satisfy, after some whose verdict hangs on the ending."""
    one, other, _ = atoms
    yield f"G -{one}"
    yield from map(ltlf, [f"G !{one}", f"F({one} & X F {other})", f"G({one} -> X {other})", f"F G !{one}"])
    while count:
        formula = random_formula(rng, 2, atoms) if count % 2 else random_ltlf(rng, rng.randint(2, 6), atoms)
        try:
            with closing(WORLDS[world].open(1, formula, **{"size": 5} if world == "minecraft" else {})) as batch:
                batch.reset(0)
        except sattl.SattlError:
            continue
        count -= 1
        yield formula


@pytest.mark.parametrize(
    ("world", "atoms", "options"), [("letters", "abc", {}), ("minecraft", ["axe", "lava", "key"], {"size": 5})]
)
def test_a_run_is_a_clean_success_everywhere_or_nowhere(world, atoms, options):
    rng, found = Random(0), []
    horizon = WORLDS[world].horizon(5) if options else WORLDS[world].horizon
    for formula in formulas_for(world, atoms, rng, 20):
        env = gym.make(WORLDS[world].env_id, formula=formula, **options)
        for seed in range(2):
            actions = rng.choices(range(4), k=horizon)
            steps = steps_of(env, iter(actions).__next__, seed=seed)
            labels = [step[4]["propositions"] for step in steps]
            verdicts = verdicts_on(partial(Trace, labels, horizon), formula, world)
            verdicts["world"] = is_clean(steps[-1][4])

            script = iter(actions)
            player = SimpleNamespace(begin=lambda *_: None, act=lambda *_, script=script: [next(script)])
            played = play_episodes(player, WORLDS[world].open_levels([env.unwrapped.level], formula), [0])
            verdicts["evaluation in the world"] = played.clean[0]
            assert len(set(verdicts.values())) == 1, (formula, labels, verdicts)
            found.append(verdicts["world"])
    assert 5 < sum(found) < len(found) - 5


def test_so_it_is_however_a_short_episode_ends():
    rng, found = Random(1), []
    for formula in formulas_for("letters", "abc", rng, 30):
        for dies in (False, True):
            labels = rng.choices([set(), {"a"}, {"b"}, {"c"}], k=rng.randint(1, 4))
            verdicts = verdicts_on(partial(Trace, labels, len(labels), dies), formula, "letters")
            assert len(set(verdicts.values())) == 1, (formula, labels, dies, verdicts)
            found.append(verdicts["wrapper"])
    assert 5 < sum(found) < len(found) - 5


def test_an_evaluation_plays_on_after_a_violation_in_every_world():
    there = {"env": Corridor, "formula": "-left U right", "episodes": 40}
    for given in (there, there | {"window": 2, "atoms": ["left", "right"]}, {"world": "letters", "formula": "-a U b"}):
        (result,) = sattl_agents.evaluate("random", **{"episodes": 40} | given)
        assert result["success"] > result["clean_success"]
