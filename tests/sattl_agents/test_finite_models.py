"""Training and scoring on an environment that has a finite model."""

from functools import partial

import gymnasium as gym
import pytest
from gymnasium.envs.toy_text.frozen_lake import generate_random_map

import sattl
import sattl_agents
from sattl_agents.commands.evaluate import print_results
from tests.support.mdps import lake_labeller

LAKE = {"env": "FrozenLake-v1", "labeller": lake_labeller, "formula": "-hole U corner", "time_limit": 12}
SHORT = {"steps": 1000, "envs": 8, "threads": 1, "eval_episodes": 0}


def test_the_optimum_is_beside_the_score_and_the_solved_player_has_it(capsys):
    solution = sattl.solve(gym.make("FrozenLake-v1"), LAKE["formula"], lake_labeller, 12)
    (result,) = sattl_agents.evaluate(solution.policy, episodes=150, **LAKE)
    low, high = result["clean_success_interval"]
    assert low < result["optimal_clean_success"] == solution.probability < high < 1
    assert "exact_clean_success" not in result
    print_results([result])
    assert f"{100 * solution.probability:.1f}" in capsys.readouterr().out


@pytest.mark.parametrize(
    "changes",
    [
        {"env": lambda: gym.make("FrozenLake-v1", desc=generate_random_map(8))},
        {"labeller": lambda env, cell, info: lake_labeller(env, cell, info) | {"sure": info["prob"] == 1}},
        {"formula": lambda rng: "F corner", "atoms": ["corner"]},
    ],
)
def test_there_is_no_optimum_where_it_would_be_wrong(changes):
    (result,) = sattl_agents.evaluate("random", episodes=1, **LAKE | changes)
    assert "optimal_clean_success" not in result


@pytest.mark.parametrize("shield", [False, True])
def test_a_shield_keeps_training_safe_and_the_exact_chance_is_what_sampling_finds(tmp_path, shield):
    cells = []

    class Watched(gym.Wrapper):
        def step(self, action):
            step = super().step(action)
            cells.append(step[0])
            return step

    watched = {"env": lambda: Watched(gym.make("FrozenLake-v1"))}
    agent = sattl_agents.train(tmp_path, shield=shield, **LAKE | watched, **SHORT)
    assert {5, 7, 11, 12}.isdisjoint(cells) == shield
    for deterministic in (False, True):
        (result,) = sattl_agents.evaluate(
            agent, episodes=200, deterministic=deterministic, labeller=lake_labeller, **watched
        )
        low, high = result["clean_success_interval"]
        assert low <= result["exact_clean_success"] <= high
        assert result["exact_clean_success"] <= result["optimal_clean_success"] + 1e-9
        assert not (shield and result["mean_violations"])


def test_an_agent_is_told_the_mask(tmp_path):
    agent = sattl_agents.train(tmp_path, shield=True, **LAKE, **SHORT | {"steps": 1})
    env = sattl.TaskWrapper(gym.make("FrozenLake-v1"), LAKE["formula"], lake_labeller, shield=True)
    observation, info = env.reset(seed=0)
    assert {agent.act(observation, action_mask=info["action_mask"]) for _ in range(20)} == {3}
    with pytest.raises(sattl.SattlError, match="action_mask"):
        agent.act(observation, action_mask=[0, 0, 0, 0])


def test_a_shield_that_cannot_be_had_is_refused_before_a_folder_is_made(tmp_path):
    train = partial(sattl_agents.train, tmp_path / "run", **SHORT)
    for settings, cause in [
        ({"shield": True, "formula": "-(hole | goal) U corner ; -corner U goal"}, "pass risk="),
        ({"shield": True, "env": "CartPole-v1"}, "no finite model"),
        ({"risk": 0.1}, "Add shield=True"),
    ]:
        with pytest.raises(sattl.SattlError, match=cause):
            train(**LAKE | settings)
    assert not (tmp_path / "run").exists()
