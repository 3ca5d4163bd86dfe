"""A world or an algorithm that the package lacks fits in without a change to it."""

import numpy as np
import pytest
from gymnasium import spaces

import sattl
import sattl_agents
from sattl.episodes.runner import WorldStep
from sattl.routes.alphabet import Alphabet
from sattl_agents.algorithms.algorithm import Algorithm
from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.recipe import Recipe
from sattl_agents.settings.algorithms import AlgorithmSettings
from sattl_agents.settings.flat import HOMES
from sattl_agents.sources.catalogue import build_source
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.simulated import SimulatedWorld, Simulator
from tests.support.learners import SMALL, collect, learner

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


@pytest.mark.parametrize("algorithm", ["a2c", "ppo"])
def test_no_forbidden_action_is_taken_or_counted(monkeypatch, tmp_path, algorithm):
    step = Climbers.step

    def checked(self, actions, which):
        assert self.action_mask()[np.arange(len(actions)), actions][which].all()
        return step(self, actions, which)

    monkeypatch.setitem(WORLDS, "ladder", Ladder())
    monkeypatch.setattr(Climbers, "step", checked)
    trained = learner(
        world="ladder",
        formula="F top",
        algorithm=algorithm,
        **({"epochs": 1, "minibatches": 1} if algorithm == "ppo" else {}),
    )
    trained.update(0)
    assert trained.totals.get("approx_kl", 0) < 1e-6  # the update sees the same policy that played
    assert trained.totals["entropy"] < 0.9 * np.log(2)
    with pytest.raises(sattl.SattlError, match="forbids some actions"):
        learner(world="ladder", formula="F top", algorithm="replay").update(0)


class QSettings(AlgorithmSettings):
    scale: float = 10.0


class QLearning(Algorithm):
    settings_type = QSettings


@pytest.fixture
def q_learning(monkeypatch):
    monkeypatch.setitem(ALGORITHMS, "q", QLearning)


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


def test_evaluate_knows_a_setting_that_only_the_agents_run_has(q_learning):
    recipe = Recipe.of(algorithm="q")
    agent = sattl_agents.Agent(recipe, recipe.build_network(build_source(recipe.world).spaces))
    with pytest.raises(sattl.SattlError, match=r"keeps its settings\. Leave out scale"):
        sattl_agents.evaluate(agent, scale=2.0)


def test_every_setting_has_a_kind_of_run_that_holds_it():
    kinds = [
        {"algorithm": "episodic", "envs": 8},
        {"env": "Taxi-v4", "formula": "F a"},
        {"env": "Taxi-v4", "atoms": ["a"], "algorithm": "ppo"},
    ]
    assert {name for given in kinds for name in Recipe.of(**given).flat()} == HOMES.keys()


def test_a_new_world_is_trained_in_and_scored(tmp_path, monkeypatch):
    monkeypatch.setitem(WORLDS, "ladder", Ladder())
    sattl_agents.train(tmp_path, world="ladder", formula="F top", **SMALL | LEARNING | {"rollout": 4})
    (result,) = sattl_agents.evaluate(tmp_path, episodes=30)
    assert result["clean_success"] > 0.9 > result["random_clean_success"]
