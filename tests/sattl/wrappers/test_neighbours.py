"""Our wrappers between those of Gymnasium and Stable-Baselines3."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import vector

import sattl

TASK = "F tick ; F tick ; F tick"
EACH_TASK = sattl.Rewards(step=0)  # pays 1 for each of the three


def always(env, observation, info):
    return {"tick"}


def each(envs, observations, infos):
    return [{"tick"}] * envs.num_envs


@pytest.mark.parametrize(("limit", "expected"), [(500, 3), (2, 2)])
def test_a_recorder_below_reports_the_tasks_episodes(limit, expected):
    base = gym.wrappers.RecordEpisodeStatistics(gym.make("MountainCar-v0", max_episode_steps=limit))
    env = sattl.TaskWrapper(base, TASK, always, rewards=EACH_TASK)
    for _ in range(2):
        env.reset()
        *before, last = [env.step(0)[4] for _ in range(expected)]
        assert (last["episode"]["r"], last["episode"]["l"], "episode" in before[-1]) == (expected, expected, False)


@pytest.mark.parametrize("where", ["each", "each, in processes", "around"])
def test_and_so_in_a_vector(where):
    mode, wrappers = (
        "async" if "processes" in where else "sync",
        [gym.wrappers.RecordEpisodeStatistics] * (where != "around"),
    )
    base = gym.make_vec("MountainCar-v0", 2, vectorization_mode=mode, wrappers=wrappers)
    envs = sattl.VectorTaskWrapper(
        vector.RecordEpisodeStatistics(base) if where == "around" else base, TASK, each, rewards=EACH_TASK
    )
    envs.reset(seed=0)
    infos = [envs.step(np.zeros(2, int))[4] for _ in range(8)]
    envs.close()
    assert [time for time, info in enumerate(infos) if "episode" in info] == [2, 6]
    assert infos[6]["episode"]["r"].tolist() == infos[6]["episode"]["l"].tolist() == [3, 3]


def test_stable_baselines_evaluates_under_wrapper_class(tmp_path):
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    class Idle:
        steps = 0

        def predict(self, observations, **_):
            self.steps += 1
            assert self.steps < 50
            return np.zeros(2, int), None

    arguments = {
        "wrapper_class": sattl.TaskWrapper,
        "wrapper_kwargs": {"formula": TASK, "labeller": always, "rewards": EACH_TASK},
    }
    assert evaluate_policy(Idle(), make_vec_env("MountainCar-v0", 2, **arguments), 4) == (3, 0)
    with pytest.warns(sattl.SattlWarning, match="Put it above"):
        make_vec_env("MountainCar-v0", monitor_dir=str(tmp_path), **arguments).close()


def test_a_vector_normaliser_below_is_refused_with_an_order_that_works():
    with pytest.raises(sattl.SattlError, match=r"wrappers=\[gym.wrappers.NormalizeObservation\]"):
        sattl.VectorTaskWrapper(vector.NormalizeObservation(gym.make_vec("MountainCar-v0", 2)), TASK, each)
    base = gym.make_vec("MountainCar-v0", 2, wrappers=[gym.wrappers.NormalizeObservation])
    envs = sattl.VectorTaskWrapper(base, "F tick", lambda *_: [{"tick"}, set()])
    envs.reset(seed=0)
    assert [envs.step(np.zeros(2, int))[1][0] for _ in range(3)] == [1, 0, 1]


@pytest.mark.parametrize("formula", [TASK, sattl.parse_ltlf("F(tick & X[!] tick)")], ids=str)
def test_numpy_to_torch_above(formula):
    import torch

    single = sattl.TaskWrapper(gym.make("MountainCar-v0"), formula, always)
    many = sattl.VectorTaskWrapper(gym.make_vec("MountainCar-v0", 2), formula, each)
    text = single.reset()[1]["task"]
    for env, action in (
        (gym.wrappers.NumpyToTorch(single), torch.tensor(0)),
        (vector.NumpyToTorch(many), torch.tensor([0, 0])),
    ):
        assert np.all(env.reset(seed=0)[1]["task"] == text)
        assert isinstance(env.step(action)[0]["task"], torch.Tensor)


class WithCost(gym.Wrapper):
    """Steps as Safety-Gymnasium does."""

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward, 0.25, *rest


def test_a_sixth_value_of_a_step_is_its_cost():
    env = sattl.TaskWrapper(WithCost(gym.make("CartPole-v1")), "F tick", always)
    env.reset(seed=0)
    _, reward, terminated, truncated, info = env.step(0)
    assert (reward, terminated, truncated, info["cost"]) == (1, True, False, 0.25)


def test_a_step_of_the_old_gym_is_refused():
    class Old(gym.Wrapper):
        def step(self, action):
            return self.env.step(action)[:4]

    env = sattl.TaskWrapper(Old(gym.make("CartPole-v1")), "F tick", always)
    env.reset(seed=0)
    with pytest.raises(sattl.SattlError, match=r"gave 4 values.*shimmy"):
        env.step(0)


@pytest.mark.parametrize(("task", "is_success"), [("F tick", True), ("F (tick & -tick)", False)])
def test_a_goal_environment_reports_the_tasks_success_and_pays_nothing_in_hindsight(task, is_success):
    from stable_baselines3.common.envs import BitFlippingEnv

    env = sattl.TaskWrapper(BitFlippingEnv(2, max_steps=9), task, always)
    env.reset(seed=0)
    env.unwrapped.state[:] = 0, int(not is_success)  # so that one flip solves the base just when the task fails
    observation, *_, info = env.step(0)
    assert (observation["achieved_goal"].all(), info["is_success"]) == (not is_success, is_success)
    with pytest.raises(sattl.SattlError, match="hindsight"):
        env.get_wrapper_attr("compute_reward")(observation["achieved_goal"], observation["desired_goal"], info)


def test_a_reset_that_goes_on_with_the_game_is_refused():
    from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv

    with pytest.raises(sattl.SattlError, match="Put it above"):
        sattl.TaskWrapper(EpisodicLifeEnv(gym.make("CartPole-v1")), TASK, always)
    envs = gym.make_vec("CartPole-v1", 2, vectorization_mode="sync", wrappers=[EpisodicLifeEnv])
    with pytest.raises(sattl.SattlError, match="Put it above"):
        sattl.VectorTaskWrapper(envs, TASK, each)


def test_a_vector_may_report_only_the_environments_that_it_has_reset():
    class Pool(gym.vector.VectorWrapper):
        """Resets as EnvPool does."""

        def reset(self, *, seed=None, options=None):
            which = (options or {}).get("reset_mask", slice(None))
            observations, _ = self.env.reset(seed=seed, options=options)
            return observations[which], {"env_id": np.arange(self.num_envs)[which]}

    def labeller(envs, rows, infos):
        return [{"right": row[0] > 0.03} for row in rows]

    bases = [gym.make_vec("CartPole-v1", 4, vectorization_mode="sync") for _ in range(2)]
    plain, pool = (sattl.VectorTaskWrapper(base, "F right", labeller) for base in (bases[0], Pool(bases[1])))
    reported = []
    for envs in (plain, pool):
        envs.reset(seed=0)
        steps = [envs.step(np.ones(4, int)) for _ in range(30)]
        last, _ = envs.reset(options={"reset_mask": np.array([False, True, False, False])})
        assert sum(step[4]["finished"].sum() for step in steps) > 4
        reported.append([*(step[0]["observation"] for step in steps), last["observation"]])
    np.testing.assert_array_equal(*reported)
