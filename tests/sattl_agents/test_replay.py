"""The learner from replay."""

import logging
import signal

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import sattl
import sattl_agents
from sattl.episodes.scores import Scores
from sattl.routes.alphabet import Alphabet
from sattl.routes.machine import RouteMachine
from sattl.routes.roles import Role
from sattl_agents.algorithms.replay.buffer import ReplayBuffer, Steps
from sattl_agents.algorithms.replay.discount import DiscountFit
from sattl_agents.cycles import Stalls, Trail
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import RunFolder
from sattl_agents.settings.replay import ReplaySettings
from sattl_agents.sources.relabelling import RouteRelabeller
from sattl_agents.sources.route_pool import random_routes
from sattl_agents.sources.user_code import split_settings
from sattl_agents.training.loop import Stopped
from sattl_agents.training.start import plan
from sattl_envs.batch import Transition
from tests.support.corridor import THERE_AND_BACK, Corridor, labeller
from tests.support.learners import learner, same_weights
from tests.support.machines import reward_machine

pytestmark = pytest.mark.usefixtures("few_routes")

QUICK = {"threads": 1, "eval_episodes": 0, "device": "cpu", "features": 32, "outputs": 32, "envs": 16, "pieces": 24}
LEARNING = QUICK | {"steps": 2500, "updates": 22.0, "learning_rate": 0.01}
CORRIDOR = {"env": Corridor, "labeller": labeller}
TOLL = """0\n[2]\n(0,1,'left',ConstantRewardFunction(-20))\n(0,2,'right',ConstantRewardFunction(5))
(0,0,'True',ConstantRewardFunction(-1))\n(1,2,'right',ConstantRewardFunction(200))\n(1,1,'True',ConstantRewardFunction(-1))"""


class Field(gym.Env):
    """Five cells by three. There is an `a` at each end, `b` is next to the right one, and `mud` in the middle."""

    observation_space = spaces.MultiDiscrete([5, 3])
    action_space = spaces.Discrete(5)
    max_steps = 20

    def reset(self, *, seed=None, options=None):
        self.place, self.steps = np.array([1, 1]), 0
        return self.place, {}

    def step(self, action):
        self.place = (self.place + [(1, 0), (-1, 0), (0, 1), (0, -1), (0, 0)][action]).clip(0, (4, 2))
        self.steps += 1
        names = {(0, 0): {"a"}, (4, 1): {"a"}, (4, 2): {"b"}, (2, 1): {"mud"}}.get(tuple(self.place), set())
        return self.place, 0.0, False, self.steps == self.max_steps, {"propositions": names}


@pytest.fixture(scope="module")
def follower(tmp_path_factory):
    run = tmp_path_factory.mktemp("follower")
    settings = LEARNING | {"steps": 8000, "updates": 40.0, "pieces": 48, "outputs": 64}
    sattl_agents.train(run, env=Field, atoms=["a", "b", "mud"], **settings)
    return run


def play(agent, formula, deterministic=True):
    """The cells that a follower steps on, and the follower."""
    env, follower = Field(), agent.follow(sattl.parse_ltlf(formula), finish="end" if "F G" in formula else "auto")
    action, cells = follower.act(env.reset()[0], None, deterministic), []
    while not (follower.finished or follower.failed):
        place, _, _, truncated, info = env.step(action)
        action = follower.act(place, info["propositions"], deterministic, truncated=truncated)
        cells.append(tuple(place.tolist()))
    return cells, follower


def test_a_follower_avoids_looks_ahead_and_stays(follower):
    agent = sattl_agents.load_agent(follower)
    cells, played = play(agent, "!mud U b")
    assert played.finished and len(cells) == 4
    assert play(agent, "F a")[0][-1] == (0, 0)
    cells, played = play(agent, "F(a & F b)")
    assert played.finished and (0, 0) not in cells  # it takes the `a` that lies on its way
    cells, played = play(agent, "F G b")
    assert played.finished and cells[-14:] == [(4, 2)] * 14


def test_a_run_goes_on_from_a_trained_agent(follower, tmp_path):
    class Shorter(Field):
        max_steps = 12

    quick = {"steps": 1000, "learning_rate": 0.003, "threads": 1}
    agent = sattl_agents.train(tmp_path / "on", init=follower, env=Shorter, **quick)
    assert (agent.settings.atoms, agent.settings.outputs, agent.settings.steps) == (("a", "b", "mud"), 64, 1000)
    assert not same_weights(agent.network.state_dict(), sattl_agents.load_agent(follower).network.state_dict())
    (result,) = sattl_agents.evaluate(agent, env=Shorter, formula="-mud U b", episodes=20)
    assert result["clean_success"] > 0.7 > result["random_clean_success"]
    for given, cause in [
        ({}, "Give its env again"),
        ({"env": Corridor}, "was made for observations in"),
        ({"env": Field, "atoms": ["b", "a", "mud"]}, "other labels"),
        ({"env": Field, "outputs": 8}, "do not fit this network"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            sattl_agents.train(tmp_path / "other", init=follower, **quick, **given)
    assert not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"recurrent": True, "memory": 16, "pieces": 12, "piece_steps": 6},
        {"formula": [sattl.parse_ltlf("F left"), sattl.parse_ltlf("G !left & G !right")]},
    ],
    ids=["one formula", "recurrent", "a list, with holding out"],
)
def test_it_learns_given_formulas(tmp_path, changes):
    settings = LEARNING | THERE_AND_BACK | changes
    assert sattl_agents.train(tmp_path, **settings).settings.algorithm == "replay"
    (result,) = sattl_agents.evaluate(tmp_path, episodes=60, **CORRIDOR)
    assert result["clean_success"] > max(0.9, result["random_clean_success"] + 0.2)


def test_it_pays_a_reward_machines_toll_for_the_greater_return(tmp_path):
    task = CORRIDOR | {"formula": reward_machine(TOLL)}
    sattl_agents.train(tmp_path, **task, **LEARNING | {"updates": 36.0})
    assert sattl_agents.evaluate(tmp_path, **task, episodes=30)[0]["mean_return"] > 80  # without it, at most 5


def test_a_machine_that_never_ends_is_replayed_too_and_takes_nothing_stale_from_its_first_agent(tmp_path):
    laps = reward_machine("0\n[]\n" + TOLL.split("\n", 2)[2].replace(",2,", ",0,"))
    quick = QUICK | CORRIDOR | {"steps": 200}
    first = sattl_agents.train(tmp_path / "first", **quick, formula=laps)
    assert first.settings.algorithm == "replay" and not first.network.is_chance
    second = sattl_agents.train(tmp_path / "second", **quick, formula=laps, init=tmp_path / "first", discount=0.5)
    assert second.network.discount == 0.5


def test_relabelling_a_route_agrees_with_its_machine():
    alphabet = Alphabet.one_at_a_time("world", "abc")
    machine = RouteMachine(random_routes(alphabet, 3), alphabet, sattl.Rewards.sparse())
    relabeller, rng = RouteRelabeller(machine), np.random.default_rng(0)
    states = relabeller.draw(rng, 3000)
    labels, terminal = rng.integers(4, size=(1, 3000)), rng.random((1, 3000)) < 0.2
    outcomes = relabeller.step(states, labels, terminal)
    kinds = set()
    for piece, (state, tasks) in enumerate(zip(states[:, 0], relabeller.show(states)["tasks"][:, 0], strict=True)):
        number, goals = labels[0, piece], np.flatnonzero(tasks[0] == Role.GOAL)
        at = (0, piece, 0, number if number in goals else goals[0] if len(goals) else -1)
        start = int(machine.states_at(*divmod(state, 3)))
        after, step = machine.step(start, alphabet.labels[number], end=terminal[0, piece])
        last = machine.step(start, alphabet.labels[number], end=terminal[0, piece], truncated=not terminal[0, piece])[1]
        expected = (step.finished or step.failed, step.finished, last.finished, after == start + 1)
        assert (outcomes.ended[at], outcomes.rewards[at], outcomes.last_rewards[at], outcomes.moved[at]) == expected
        kinds.add(expected)
    assert len(kinds) == 5


def test_the_buffer_gives_only_true_and_recent_steps_and_keeps_to_its_bound():
    """An observation counts the steps of its environment, and jumps where an episode begins."""
    rng, count = np.random.default_rng(0), np.arange(3) * 10**6
    settings = ReplaySettings(envs=3, rollout=5, replay_megabytes=0.01)
    buffer = ReplayBuffer(np.zeros((), np.int64), np.zeros(0), np.zeros((), np.int64), np.zeros((), bool), settings)
    assert 0.009 < buffer.slots.nbytes / 2**20 <= 0.01
    for rollout in range(90):
        ended = rng.random((5, 3)) < 0.3
        rows = count + (1 + 10 * ended).cumsum(0) - (1 + 10 * ended)
        count = rows[-1] + 1 + 10 * ended[-1] + 10 * (rollout % 7 == 0)  # as on resuming
        buffer.add(Steps(rows, np.zeros((5, 3, 0)), -rows, ended, ended, ended, rows + 1), np.arange(3))
        pieces = buffer.at(buffer.draw(rng, 1500, 4))
        steps, after = pieces[:-1][pieces["has_step"][:-1]], pieces[1:][pieces["has_step"][:-1]]
        assert (after["row"] == steps["row"] + 1).all() and (steps["action"] == -steps["row"]).all()
        assert not (steps["terminal"] & after["has_step"]).any()
        assert steps["terminal"].any() and (steps["row"][:, None] == rows[-1]).any()
    assert (steps["row"] % 10**6).min() > 1000
    with pytest.raises(sattl.SattlError, match="raise replay_megabytes to 184"):
        ReplayBuffer(np.zeros(10**6, np.uint8), np.zeros(0), np.zeros(1), np.zeros(1), settings)


@pytest.mark.parametrize(("steps", "needed", "horizon"), [(3, 3, 10), (30, 30, 90), (90, 3, 10), (90, 90, 100)])
def test_the_discount_follows_the_steps_that_tasks_need(steps, needed, horizon):
    fit, discount, left = DiscountFit(100), 0.95, np.arange(steps)[::-1, None].repeat(100, 1)
    history = Transition.stack([idle_step(100)] * steps)
    history.completed[-1] = history.terminated[-1] = 1
    for _ in range(25):
        discount = fit(discount, history, discount ** np.minimum(left, needed - 1), slice(None), 10**6)
    assert 1 / (1 - discount) == pytest.approx(horizon, rel=0.05)


def idle_step(count):
    return Transition.of(Scores.blank(count), np.zeros(count), np.zeros(count, int), None)


def test_a_follower_grows_restless_only_once_its_value_has_stalled():
    stalls, envs = Stalls(2), np.arange(2)
    history = [stalls.temperatures(envs, np.array([0.3, 0.01 * 1.11**step]), 0.9) for step in range(26)]
    assert history[15] == pytest.approx([1, 1]) and history[25] == pytest.approx([5, 1])
    stalls.begin_tasks(np.array([True, False]))
    assert stalls.temperatures(envs, np.array([0.1, 0.1]), 0.9).tolist() == [1, 1]


def test_a_trail_counts_circles_until_chance_shows():
    def repeats(*walk):
        trail = Trail()
        for place, option in zip(walk[::2], (*walk[1::2], 0), strict=True):
            counts = np.zeros(2, np.float32)
            trail.arrive(hash(place), counts)
            trail.leave((option,))
        return counts.tolist()

    assert repeats("here", 0, "there", 1, "here") == [1, 0]
    assert repeats("here", 0, "there", 1, "here", 0, "there", 1, "here", 1, "here") == [2, 3]
    assert repeats("plain", 0, "plain", 0, "plain") == [0, 0]
    assert repeats(*("wall", 0) * 23, "wall") == [4, 0]
    assert repeats("ice", 0, "there", 1, "ice", 0, "elsewhere", 1, "ice") == [0, 0]


def test_a_stopped_run_keeps_its_steps_and_in_our_worlds_resumes_exactly(tmp_path):
    def interrupt(row):
        if row["progress"] > 0.4:
            signal.raise_signal(signal.SIGINT)

    settings = QUICK | {"world": "letters", "algorithm": "replay", "window": 2, "steps": 1000, "pieces": 4}
    whole = sattl_agents.train(tmp_path / "whole", **settings)
    with pytest.raises(Stopped):
        sattl_agents.train(tmp_path / "parts", **settings, on_progress=interrupt)
    assert "algorithm/slots" in RunFolder(tmp_path / "parts").load_checkpoint()[0]
    assert same_weights(sattl_agents.resume(tmp_path / "parts").network.state_dict(), whole.network.state_dict())
    assert "algorithm/slots" not in RunFolder(tmp_path / "parts").load_checkpoint()[0]


def test_a_label_keeps_its_meaning_whatever_order_labels_come_in():
    one, other = (learner(**THERE_AND_BACK).collectors[0].batch.relabeller for _ in range(2))
    left, right = frozenset(["left"]), frozenset(["right", "else"])
    assert np.array_equal(one.pack([left, right], np.array([0, 1])), other.pack([right, left], np.array([1, 0])))


@pytest.mark.parametrize(
    ("given", "algorithm", "reason"),
    [
        ({}, "replay", "fewer steps"),
        ({"minutes": 600.0, "recurrent": True, "failure_cost": 0.0}, "replay", "fewer steps"),
        ({"steps": 10**7}, "ppo", "the faster"),
        ({"steps": 10**7, "updates": 5.0}, "replay", "fewer steps"),
        ({"epochs": 4}, "ppo", "epochs is a setting of ppo"),
        ({"failure_cost": 1.0}, "ppo", "failure_cost"),
        ({"net": "mlp-lg"}, "ppo", "net"),
        ({"formula": lambda _: "F left"}, "ppo", "sampler"),
        ({"formula": sattl.parse_ltl("GF left")}, "ppo", "never end"),
    ],
)
def test_the_learner_is_chosen_by_the_settings_and_named(caplog, given, algorithm, reason):
    with caplog.at_level(logging.INFO, "sattl"):
        assert plan(split_settings(THERE_AND_BACK | given)[0]).algorithm.algorithm == algorithm
    assert f"Learning by {algorithm}" in caplog.text and reason in caplog.text


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"world": "minecraft"}, "made for its task"), ({"world": "zones", "hold": 4}, "no use for hold = 4")],
)
def test_what_replay_cannot_do_is_refused(given, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        Recipe.of(algorithm="replay", **given)


def test_a_follower_keeps_what_it_has_seen_and_restarts_only_its_latent_goal():
    def kept(**settings):
        network = learner(recurrent=True, **settings).network
        state = network.carry(torch.ones(3, network.state_size), torch.tensor([1, 1, 0]), torch.tensor([1, 0, 0]))
        assert state[0].all() and not state[2].any()
        return [bool(part.all()) for part in state[1, network.policy.scores :].split(24)]

    assert kept(world="letters", window=2) == kept(world="minecraft", window=2) == [False, False, True, True]
    assert kept(world="letters", window=2, lasting_memory=False) == kept(world="minecraft") == [False] * 4
