"""Learning from a detector's chances: the belief, beside thresholds and true labels. python -m benchmarks.noisy_labels

The detector reads each atom as a unit Gaussian, whose mean is 3 where the atom holds and otherwise 0. It
reports the posterior, with the share of states in which the atom holds as its prior. All three sides have one learner:
Q-learning that is linear in the belief, which for a certain belief is tabular. The greedy policy is then scored by the
true labels, while it still sees the task's state as it did in training. Takes about a minute. The results go to
benchmarks/results/noisy-labels.json.
"""

import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import sattl
from sattl.hardware import machine

RESULTS = Path(__file__).parent / "results/noisy-labels.json"
SEEDS = (0, 1, 2)
SEPARATION = 3
STEPS = 40_000
EPISODES = 200  # that are scored
HORIZON = 100
RATE = 0.3  # which falls to 0, as the share of random actions does
RANDOM_ACTIONS = 0.3
RULES = {"rewards": sattl.Rewards(step=0, subgoal=0, violation=0), "stop_at_violation": True}

Chances = dict[str, float]


class Task(NamedTuple):
    make: Callable[[], gymnasium.Env]
    formula: str
    cells: dict[str, set[int]]  # in which each atom holds
    discount: float

    def truth(self, env: Any, cell: int, info: Any) -> Chances:
        return {atom: cell in cells for atom, cells in self.cells.items()}


TASKS = {
    "lake": Task(
        partial(gymnasium.make, "FrozenLake-v1", success_rate=0.8),
        "-hole U corner ; -hole U goal",
        {"hole": {5, 7, 11, 12}, "corner": {3}, "goal": {15}},
        discount=0.99,
    ),
    "cliff": Task(
        partial(gymnasium.make, "CliffWalking-v1", max_episode_steps=HORIZON),
        "-mud U flag ; -mud U goal",
        {"mud": {16, 28, 8, 20}, "flag": {6}, "goal": {47}},
        discount=0.9,  # at 0.99, neither side with noisy labels learns anything in the steps given
    ),
}


def labeller(task: Task, side: str, rng: Random) -> Callable[..., Chances]:
    """What one side is told of each step."""
    states = task.make().observation_space.n
    prior_odds = {atom: len(cells) / (states - len(cells)) for atom, cells in task.cells.items()}

    def detect(env: Any, cell: int, info: Any) -> Chances:
        chances = {}
        for atom, holds in task.truth(env, cell, info).items():
            reading = rng.gauss(SEPARATION * holds)
            odds = prior_odds[atom] * math.exp(SEPARATION * (reading - SEPARATION / 2))
            chances[atom] = odds / (1 + odds) if side == "belief" else odds > 1
        return chances

    return task.truth if side == "true" else detect


def learn(env: gymnasium.Env, discount: float, rng: Random) -> np.ndarray:
    """[cell, state of the task, action]: values that start at the most that an episode can earn."""
    spaces = env.observation_space
    values = np.ones((spaces["observation"].n, *spaces["task"].shape, env.action_space.n))
    seen, _ = env.reset(seed=rng.getrandbits(32))
    for step in range(STEPS):
        left = 1 - step / STEPS
        cell = seen["observation"]
        belief = seen["task"]
        worth = belief @ values[cell]
        action = rng.randrange(len(worth)) if rng.random() < RANDOM_ACTIONS * left else int(worth.argmax())
        seen, reward, terminated, truncated, _ = env.step(action)
        onward = 0 if terminated else discount * (seen["task"] @ values[seen["observation"]]).max()
        values[cell, :, action] += RATE * left * (reward + onward - worth[action]) * belief / belief.sum() ** 2
        if terminated or truncated:
            seen, _ = env.reset()
    return values


def score(task: Task, env: gymnasium.Env, values: np.ndarray) -> float:
    """The share of episodes that are truly a clean success."""
    successes = 0
    for _ in range(EPISODES):
        judge = sattl.Monitor(task.formula, **RULES)
        seen, _ = env.reset()
        is_over = False
        while not (is_over or judge.finished or judge.failed):
            seen, _, terminated, truncated, _ = env.step(int((seen["task"] @ values[seen["observation"]]).argmax()))
            judge.step(task.truth(env, seen["observation"], None))
            is_over = terminated or truncated
        successes += judge.finished
    return successes / EPISODES


def run(task: Task, side: str, seed: int) -> float:
    """With labels that are true or false, `BeliefWrapper` is `TaskWrapper` with a state that is one-hot."""
    rng = Random(seed)
    env = sattl.BeliefWrapper(task.make(), task.formula, labeller(task, side, rng), **RULES)
    return score(task, env, learn(env, task.discount, rng))


if __name__ == "__main__":
    rows = []
    for name, task in TASKS.items():
        best = sattl.solve(task.make(), task.formula, task.truth, HORIZON).probability
        for side in ("true", "threshold", "belief"):
            scores = [run(task, side, seed) for seed in SEEDS]
            rows.append({"task": name, "labels": side, "clean_success": scores, "best": best})
            print(rows[-1], flush=True)
    RESULTS.write_text(json.dumps({"machine": machine(), "steps": STEPS, "rows": rows}, indent=1) + "\n")
