"""Tabular Q-learning of a reward machine's task, with and without counterfactual experience.

The machine's step is a pure function, so one step of the world can be replayed from each of its states.

python examples/counterfactual_q_learning.py
"""

from pathlib import Path
from statistics import median

import gymnasium as gym
import numpy as np

import sattl

FLOOR_PLAN = [
    "c...#....",
    ".*..#..*.",
    ".........",
    "##.###.##",
    "....#....",
    ".*.....*.",
    "o...#...m",
]
NAMES = {"c": {"coffee"}, "m": {"mail"}, "o": {"office"}, "*": {"plant"}}
ERRANDS = sattl.load_reward_machine(Path(__file__).with_name("errands.txt"))
BUDGET = 200_000
CHECK_EVERY = 500
SEEDS = 3


class Office(gym.Env):
    """A walk over the floor plan. The observation is the cell, and `info` says what is on it."""

    observation_space = gym.spaces.Discrete(7 * 9)
    action_space = gym.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.column = 2, 4
        return 9 * self.row + self.column, {}

    def step(self, action):
        row, column = self.row + (-1, 0, 1, 0)[action], self.column + (0, 1, 0, -1)[action]
        if 0 <= row < 7 and 0 <= column < 9 and FLOOR_PLAN[row][column] != "#":
            self.row, self.column = row, column
        label = NAMES.get(FLOOR_PLAN[self.row][self.column], set())
        return 9 * self.row + self.column, 0.0, False, False, {"propositions": label}


def make_env() -> sattl.TaskWrapper:
    """The office, rewarded by the errands."""
    return sattl.TaskWrapper(gym.wrappers.TimeLimit(Office(), 200), ERRANDS)


def solves(values: np.ndarray, env: sattl.TaskWrapper) -> bool:
    """Whether always taking the best-valued action finishes the task."""
    seen, info = env.reset()
    over = False
    while not over:
        seen, _, terminated, truncated, info = env.step(values[seen["task"], seen["observation"]].argmax())
        over = terminated or truncated
    return info["finished"]


def steps_to_learn(counterfactual: bool, seed: int) -> int:
    """How many steps Q-learning takes until its greedy policy solves the task."""
    env = make_env()
    trial = make_env()
    rng = np.random.default_rng(seed)
    every_state = env.machine.tabulate([set(), *NAMES.values()]).states
    values = np.ones((env.observation_space["task"].n, env.observation_space["observation"].n, 4))  # optimistic
    seen, _ = env.reset()
    for steps in range(1, BUDGET):
        cell = seen["observation"]
        state = seen["task"]
        action = rng.integers(4) if rng.random() < 0.1 else values[state, cell].argmax()
        seen, _, terminated, truncated, info = env.step(action)
        for imagined in every_state if counterfactual else [state]:
            after, step = env.machine.step(imagined, info["propositions"])
            later = 0 if step.finished or step.failed else values[after, seen["observation"]].max()
            values[imagined, cell, action] += 0.5 * (step.reward + 0.9 * later - values[imagined, cell, action])
        if terminated or truncated:
            seen, _ = env.reset()
        if steps % CHECK_EVERY == 0 and solves(values, trial):
            return steps
    return BUDGET


for name, counterfactual in (("plain", False), ("counterfactual", True)):
    needed = [steps_to_learn(counterfactual, seed) for seed in range(SEEDS)]
    print(f"{name}: a median of {median(needed)} steps until the task is solved; by seed, {needed}")
