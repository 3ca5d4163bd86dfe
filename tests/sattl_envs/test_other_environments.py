"""Environments as people really write them, each opened as a world."""

import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import minigrid  # noqa: F401 - registers its environments
import numpy as np
import pytest

import sattl
from sattl_envs.worlds.gymnasium import GymnasiumWorld

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")


def world_of(make, **options):
    return GymnasiumWorld("yours", make, lambda *_: {"goal": False}, **options)


class Counter(gym.Env):
    """It keeps its observation in one array."""

    observation_space = gym.spaces.Box(0, 9, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self):
        self.count = np.zeros(1, np.float32)

    def reset(self, *, seed=None, options=None):
        self.count[:] = 0
        return self.count, {}

    def step(self, action):
        self.count += 1
        return self.count, 0.0, False, False, {}


@pytest.mark.parametrize("name", ["MountainCar-v0", "MiniGrid-Empty-5x5-v0"])
@pytest.mark.parametrize("limit", [7, 230])
def test_a_time_limit_takes_the_place_of_the_environments_own(name, limit):
    with closing(world_of(lambda: gym.make(name), time_limit=limit).open(1, "F goal")) as batch:
        for _ in range(2):
            batch.reset(0)
            ends = [batch.step([0]).ended.item() for _ in range(limit)]
            assert ends.index(True) == limit - 1


def test_a_reset_leaves_the_last_observation_as_it_was():
    with closing(world_of(Counter).open(1, "F goal")) as batch:
        batch.reset(0)
        step = batch.step([0])
        batch.reset(0)
        assert step.final_observations["observation"].item() == 1


def test_statistics_that_a_run_would_lose_are_refused():
    def normalised(is_learning):
        env = gym.wrappers.NormalizeObservation(Counter())
        env.update_running_mean = is_learning
        return env

    with pytest.raises(sattl.SattlError, match="Drop that wrapper"):
        world_of(lambda: normalised(True))
    assert world_of(lambda: normalised(False)).observation_space()["observation"].shape == (1,)


def test_an_observation_of_another_shape_is_told_with_both():
    class Stale(Counter):
        observation_space = gym.spaces.Box(0, 9, (5,))

    with pytest.raises(sattl.SattlError, match=r"shape \(1,\).*\(5,\)"):
        world_of(Stale).open(2, "F goal").reset(0)


def test_a_step_may_also_give_a_cost():
    class WithCost(Counter):
        def step(self, action):
            return self.count, 0.0, 1.0, False, True, {}

    with closing(world_of(WithCost, processes=2).open(2, "F goal")) as batch:
        batch.reset(0)
        step = batch.step([0, 0])
        assert step.truncated.all() and not step.terminated.any()


@linux_only
def test_workers_draw_different_numbers_from_numpys_global_stream(monkeypatch):
    class Noisy(Counter):
        def reset(self, *, seed=None, options=None):
            return np.random.random(1), {}

    monkeypatch.setattr(GymnasiumWorld, "count_processes", lambda *_: 2)
    with closing(world_of(Noisy).open(2, "F goal")) as batch:
        batch.reset(0)
        first, second = batch.observe()["observation"]
        assert first != second


@linux_only
def test_a_worker_can_use_torch_after_its_parent_has_started_threads():
    script = """
import torch
from sattl_envs.worlds.workers import Workers

class Server:
    def add(self):
        return (torch.ones(1 << 20) + 1).sum().item()
    def close(self):
        pass

torch.set_num_threads(2)
Server().add()
print(Workers([Server(), Server()]).ask("add"))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120) == f"{[2.0**21] * 2}\n"
