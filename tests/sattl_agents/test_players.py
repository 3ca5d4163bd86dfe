"""Any player is scored on the same maps as ours."""

import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from stable_baselines3 import A2C

import sattl
import sattl_agents
from sattl_envs.worlds import WORLDS
from tests.support.corridor import THERE_AND_BACK, Corridor
from tests.support.learners import GRIDS

MAPS = {"sizes": [7], "episodes": 12}


class Borrowed:
    """One of our agents behind nothing but act and reset."""

    def __init__(self, world, batched):
        self.inner, self.batched, self.resets = sattl_agents.load_agent(world), batched, 0

    def reset(self):
        self.resets += 1
        self.inner.reset()

    def act(self, observation):
        return self.inner.act(observation, deterministic=True)


@pytest.mark.parametrize("world", GRIDS)
@pytest.mark.parametrize("batched", [False, True])
def test_an_object_with_act_and_reset_scores_what_the_agent_inside_it_does(world, batched):
    player = Borrowed(world, batched)
    assert sattl_agents.evaluate(player, world=world, **MAPS) == sattl_agents.evaluate(
        world, deterministic=True, **MAPS
    )
    assert player.resets == (1 if batched else 12)


def test_the_baselines_can_be_scored(cli):
    def scores(player):
        return json.loads(cli("eval", player, "--world", "minigrid", "--size", 7, "--episodes", 9, "--json").stdout)[
            "results"
        ][0]

    planner, walker = scores("planner"), scores("random")
    assert (planner["clean_success"], planner["mean_return"]) == (1, walker["optimal_return"])
    assert walker["mean_return"] == planner["random_return"] < 0


@pytest.mark.parametrize(
    ("world", "kind", "policy"),
    [
        ("minecraft", "tiles", "MlpPolicy"),
        ("minecraft", "pixels", "CnnPolicy"),
        ("minigrid", "pixels", "MultiInputPolicy"),
    ],
)
def test_stable_baselines_trains_on_our_vectors_and_is_scored(world, kind, policy):
    envs = sattl_agents.to_sb3(gym.make_vec(WORLDS[world].env_id, 4, observation=kind, max_episode_steps=5))
    model = A2C(policy, envs, seed=0, device="cpu").learn(60)
    assert len(model.ep_info_buffer) >= 12 and max(episode["l"] for episode in model.ep_info_buffer) == 5
    first, again = (sattl_agents.evaluate(model, sizes=[5], episodes=3) for _ in range(2))
    assert first == again
    assert first[0]["optimal_return"] == sattl_agents.evaluate(world, sizes=[5], episodes=3)[0]["optimal_return"]


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_stable_baselines_sees_the_same_steps_in_every_autoreset_mode(mode):
    make = lambda mode: gym.make_vec("sattl/Minecraft-v0", 3, size=5, max_episode_steps=4, autoreset_mode=mode)  # noqa: E731
    ours, plain = sattl_agents.to_sb3(make(mode)), make(AutoresetMode.SAME_STEP)
    ours.seed(1)
    assert np.array_equal(ours.reset(), plain.reset(seed=1)[0])
    for actions in np.random.default_rng(0).integers(4, size=(20, 3)):
        (seen, _, dones, infos), (expected, _, terminated, truncated, info) = ours.step(actions), plain.step(actions)
        assert np.array_equal(seen, expected) and np.array_equal(dones, terminated | truncated)
        for env in np.flatnonzero(dones):
            assert np.array_equal(infos[env]["terminal_observation"], info["final_obs"][env])
            assert (infos[env]["finished"], infos[env]["TimeLimit.truncated"]) == (terminated[env], not terminated[env])


def test_others_are_scored_on_a_users_environment():
    class Script:
        def reset(self):
            pass

        def act(self, observation):
            return 15 if observation["task"][0] else 16

    model = A2C("MultiInputPolicy", sattl.TaskWrapper(Corridor("vector", True), "F left ; F right"), device="cpu")
    (scripted,) = sattl_agents.evaluate(Script(), episodes=9, **THERE_AND_BACK)
    (untrained,) = sattl_agents.evaluate(
        model, episodes=9, **THERE_AND_BACK | {"env": lambda: Corridor("vector", True)}
    )
    assert (scripted["clean_success"], untrained["clean_success"]) == (1, 0)


@pytest.mark.parametrize(
    ("answer", "arguments", "cause"),
    [
        (0, {}, "say where"),
        (9, {"world": "minecraft"}, "one action from"),
        ([0, 1], {"world": "minecraft"}, "one action"),
    ],
)
def test_a_player_that_does_not_fit_is_refused(answer, arguments, cause):
    player = type("Player", (), {"reset": lambda self: None, "act": lambda self, observation: answer})()
    with pytest.raises(sattl.SattlError, match=cause):
        sattl_agents.evaluate(player, **MAPS, **arguments)
    with pytest.raises(sattl.SattlError, match="a player is"):
        sattl_agents.evaluate(object(), world="minecraft")


def test_an_agent_pickles_in_mid_episode_and_shows_its_latent_goal():
    agent, envs = sattl_agents.load_agent("minigrid"), gym.make_vec("sattl/MiniGrid-v0", 30)
    assert agent.latent_goal is None
    observations = envs.step(agent.act(envs.reset(seed=0)[0]))[0]
    twin = pickle.loads(pickle.dumps(agent))
    assert np.array_equal(twin.act(observations), agent.act(observations))
    goal_memory = agent._actor._state[:, 3 : 3 + 128]
    assert agent.latent_goal == pytest.approx(agent.network.core.bottleneck(goal_memory).detach().numpy(), abs=1e-5)
    likeliest = []
    for seed in (1, 2):
        agent.reset(seed=seed)
        likeliest.append(agent.act(observations, deterministic=True).tolist())
    assert likeliest[0] == likeliest[1]
    agent.reset()
    agent.act({key: value[0] for key, value in observations.items()})
    assert agent.latent_goal.shape == (16,)


@pytest.mark.parametrize(
    ("given", "cause"), [({"episode": 5}, "unknown setting 'episode'"), ({"maps": "authors"}, "Leave out maps")]
)
def test_scoring_an_agent_tells_an_unknown_keyword_from_a_setting_that_it_keeps(given, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        sattl_agents.evaluate("minecraft", **given)
