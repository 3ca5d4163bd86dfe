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
