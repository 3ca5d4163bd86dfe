"""A world, a network, an algorithm or a kind of action that the package lacks fits in without a change to it."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import distributions

import sattl
import sattl_agents
from sattl.episodes.runner import WorldStep
from sattl.routes.alphabet import Alphabet
from sattl_agents.algorithms.algorithm import Algorithm
from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.networks import heads
from sattl_agents.networks.network import Network
from sattl_agents.recipe import Recipe
from sattl_agents.settings.algorithms import AlgorithmSettings
from sattl_agents.settings.flat import HOMES
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.simulated import SimulatedWorld, Simulator
from tests.support.corridor import THERE_AND_BACK, Corridor, labeller
from tests.support.learners import SMALL, collect, learner, same_weights

LEARNING = {"envs": 16, "rollout": 16, "steps": 3000, "learning_rate": 5e-3, "threads": 1, "eval_episodes": 0}


class Ladder(SimulatedWorld):
    """Action 0 goes down a rung and 1 up, and neither is allowed past an end. `top` holds on rung 3."""

    name, horizon = "ladder", 5
    alphabet = Alphabet.one_at_a_time("ladder", ["top"])

    def observation_space(self):
        return spaces.Discrete(4)

    def action_space(self):
        return spaces.Discrete(2)

    def simulate(self, count):
        return Climbers(count)


class Climbers(Simulator):
    labels = list(Ladder.alphabet.labels)  # noqa: RUF012

    def __init__(self, count):
        self.rungs, self.steps = np.zeros((2, count), np.int64)

    def reset(self, seed, which):
        self.rungs[which] = self.steps[which] = 0

    def step(self, actions, which):
        self.rungs[which] = (self.rungs + 2 * actions - 1).clip(0, 3)[which]
        self.steps += which
        return WorldStep(1 * (which & (self.rungs == 3)), np.zeros_like(which), which & (self.steps == Ladder.horizon))

    def observe(self, envs):
        return self.rungs[envs].copy()

    def action_mask(self):
        return np.stack([self.rungs > 0, self.rungs < 3], 1)


def test_a_rollout_carries_labels_final_observations_and_masks(monkeypatch):
    monkeypatch.setitem(WORLDS, "ladder", Ladder())
    trained = learner(world="ladder", formula="F top", envs=40)
    collect(trained, 2)
    rollout, _ = collect(trained, 12)
    steps, rungs = rollout.transitions, rollout.observations["observation"]
    reached = (rungs + 2 * rollout.actions.numpy() - 1).clip(0, 3)
    assert steps.finished.any() and (steps.truncated & ~steps.finished).any()
    assert np.array_equal(steps.final_observations["observation"], reached)
    assert np.array_equal(steps.observations["observation"], reached * ~steps.ended)
    assert np.array_equal(steps.labels, reached == 3)
    assert np.array_equal(rollout.action_masks[..., 0], rungs > 0)
    assert np.array_equal(steps.action_mask[..., 0], steps.observations["observation"] > 0)
    assert collect(learner(), 1)[0].action_masks is None


class QNetwork(Network):
    def values_of(self, features, scores):
        return scores.amax(1)


class QSettings(AlgorithmSettings):
    scale: float = 10.0


class QLearning(Algorithm):
    """The scores are `scale` times the actions' values, so that sampling is Boltzmann exploration."""

    settings_type = QSettings
    network_type = QNetwork

    def digest(self, rollout, phase):
        targets = self.settings.scale * rollout.rewards + self.settings.discount * rollout.next_values
        taken = rollout.scores.gather(2, rollout.actions[..., None])[..., 0]
        return self.optimiser.differentiate({"loss": (taken - targets).square().mean()})


@pytest.fixture
def q_learning(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "q", QLearning)


def test_a_network_that_is_no_actor_critic_is_trained_stored_and_loaded(tmp_path, q_learning):
    task = THERE_AND_BACK | {"formula": "F left"}
    settings = LEARNING | {"rollout": 2, "discount": 0.7, "learning_rate": 0.02}
    trained = sattl_agents.train(tmp_path, **task, **settings, algorithm="q", scale=20.0)
    agent = sattl_agents.load_agent(tmp_path)
    assert (type(agent.network), agent.settings.scale) == (QNetwork, 20)
    assert not any(name.startswith("value") for name in agent.network.state_dict())
    assert same_weights(agent.network.state_dict(), trained.network.state_dict())
    (result,) = sattl_agents.evaluate(agent, **task, episodes=20, deterministic=True)
    assert result["clean_success"] == 1 > result["random_clean_success"]


def test_a_recipe_holds_only_the_settings_of_its_kinds(q_learning):
    grid = Recipe.of().flat()
    letters = Recipe.of(world="letters", algorithm="ppo").flat()
    own = Recipe.of(env="Taxi-v4", formula="F a", algorithm="q").flat()
    for name, holders in {
        "curiosity": [grid],
        "patience": [letters],
        "novelty_bonus": [own],
        "failure_cost": [letters, own],
        "entropy": [grid, letters],
        "clip": [letters],
        "scale": [own],
    }.items():
        assert [settings for settings in (grid, letters, own) if name in settings] == holders
    for given, cause in [
        ({"algorithm": "q", "entropy": 0.5}, "entropy is for a2c and ppo"),
        ({"algorithm": "q", "scal": 1.0}, "Did you mean 'scale'"),
        ({"algorithm": "q", "scale": "large"}, "scale cannot be 'large'"),
        ({"scale": 1.0}, "unknown setting 'scale'"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            Recipe.of(**given)


def test_every_setting_has_a_kind_of_run_that_holds_it():
    kinds = [{}, {"env": "Taxi-v4", "formula": "F a"}, {"env": "Taxi-v4", "atoms": ["a"]}]
    assert {name for given in kinds for name in Recipe.of(**given).flat()} == HOMES.keys()


class Switches(heads.Head):
    """A logit for each of two switches, be they a MultiBinary or a Tuple."""

    def __init__(self, inputs, space):
        super().__init__(inputs, space)
        self.is_tuple = isinstance(space, spaces.Tuple)

    @staticmethod
    def count_scores(space):
        return 2 * isinstance(space, spaces.MultiBinary | spaces.Tuple)

    def distribution(self, scores):
        return distributions.Independent(distributions.Bernoulli(logits=scores), 1)

    def sample(self, scores, generator):
        return self.sample_by(scores, torch.rand(scores.shape, generator=generator))

    def sample_by(self, scores, uniform):
        return (uniform < scores.sigmoid()).float()

    def likeliest(self, scores):
        return (scores > 0).float()

    def as_input(self, actions):
        return actions

    def to_env(self, actions):
        bits = actions.astype(np.int8)
        return np.fromiter(map(tuple, bits.tolist()), object) if self.is_tuple else bits


@pytest.mark.parametrize("space", [spaces.MultiBinary(2), spaces.Tuple([spaces.Discrete(2)] * 2)], ids=str)
def test_a_head_gives_another_space_of_actions_a_policy(tmp_path, monkeypatch, space):
    class Switched(Corridor):
        """It goes left only if the first switch is on and the second off."""

        def __init__(self):
            super().__init__()
            self.action_space = space

        def step(self, action):
            assert space.contains(action)
            return super().move(-1 if tuple(action) == (1, 0) else 1)

    monkeypatch.setattr(heads, "HEADS", [*heads.HEADS, Switches])
    task = {"env": Switched, "labeller": labeller, "formula": "F left"}
    sattl_agents.train(tmp_path, **task, **LEARNING, recurrent=True)
    agent = sattl_agents.load_agent(tmp_path)
    (result,) = sattl_agents.evaluate(agent, **task, episodes=30)
    assert result["clean_success"] > 0.9 > 0.4 > result["random_clean_success"]

    action = agent.act(sattl.TaskWrapper(Switched(), "F left").reset(seed=0)[0], deterministic=True)
    assert space.contains(action) and tuple(action) == (1, 0)
    guest = SimpleNamespace(reset=lambda: None, act=lambda observation: action)
    assert sattl_agents.evaluate(guest, **task, episodes=3)[0]["clean_success"] == 1


def test_a_new_world_is_trained_in_and_scored(tmp_path, monkeypatch):
    monkeypatch.setitem(WORLDS, "ladder", Ladder())
    sattl_agents.train(tmp_path, world="ladder", formula="F top", **SMALL | LEARNING | {"rollout": 4})
    (result,) = sattl_agents.evaluate(tmp_path, episodes=30)
    assert result["clean_success"] > 0.9 > result["random_clean_success"]
