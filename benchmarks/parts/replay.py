"""What ten times the atoms or the observation costs the learner from replay: in time an update, and in bytes a step."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.user_code import split_settings
from sattl_agents.training.learner import Learner
from sattl_agents.training.start import plan

CASES = [(4, (100,)), (40, (100,)), (4, (1000,)), (4, (32, 32, 3)), (4, (101, 101, 3))]  # atoms, observation


class Noise(gym.Env):
    """Random observations, and a random atom at one step in ten."""

    action_space = gym.spaces.Discrete(4)
    max_steps = 100

    def __init__(self, atoms: list[str], shape: tuple[int, ...]) -> None:
        self.atoms = atoms
        self.observation_space = gym.spaces.Box(0, 255, shape, np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        held = {str(self.np_random.choice(self.atoms))} if self.np_random.random() < 0.1 else set()
        return self.observation_space.sample(), 0.0, False, False, {"propositions": held}


def measure_case(count: int, shape: tuple[int, ...]) -> dict[str, Any]:
    """Every case has the same 32 pieces an update, though by default large observations get fewer."""
    atoms = [f"atom_{number}" for number in range(count)]
    values, code = split_settings({"env": partial(Noise, atoms, shape), "atoms": atoms, "pieces": 32, "threads": 1})
    recipe = plan(values)
    with Learner(recipe, build_source(recipe.world, code), torch.device("cpu")) as learner:
        learner.steps = 5000  # past the slow start
        learner.update(0)
        began = time.process_time()
        learner.update(0)
        seconds = time.process_time() - began
        updates = recipe.algorithm.updates_by(learner.steps) - recipe.algorithm.updates_by(learner.steps - 256)
        saved = learner.algorithm.save()
    step_bytes = saved["slots"].shape[1] // recipe.algorithm.envs
    return {"atoms": count, "observation": list(shape), "update_ms": 1e3 * seconds / updates, "step_bytes": step_bytes}


def rows() -> Iterator[dict[str, Any]]:
    torch.set_num_threads(1)
    for case in CASES:
        yield measure_case(*case)
