"""A task that its first move decides: python -m benchmarks.conveyor [K ...]

For each k and seed, a follower is trained on Conveyor's atoms, and on no formula. Long belts get more steps and
updates. It is then scored on the two tasks. This adds to results/conveyor.json, and takes about 35 minutes.
"""

import sys
import tempfile
import time
from functools import partial, reduce
from itertools import product
from typing import Any

import gymnasium as gym

import sattl
import sattl_agents
from benchmarks.experiments import add_results

LENGTHS = (1, 2, 4, 8, 16, 32)
ABLATED = 8  # the length at which followers are also trained without foresight
SEEDS = (0, 1, 2)
EPISODES = 500


class Conveyor(gym.Env):
    """A column of 2k + 1 cells, as in jaxolotl. From the middle one, the agent can only go on the way that it began.

    For i < k, the atom p_i holds i cells above the middle and i below. The bottom is p_k, and the top p_(k+1).
    """

    def __init__(self, k: int) -> None:
        self.k = k
        self.observation_space = gym.spaces.Discrete(2 * k + 1)
        self.action_space = gym.spaces.Discrete(2)  # up, down

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.height = 0
        self.steps = 0
        return self.k, {"propositions": set()}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        move = 1 - 2 * int(action)
        if move * self.height >= 0 and abs(self.height) < self.k:
            self.height += move
        self.steps += 1
        label = {f"p{abs(self.height) + (self.height == self.k)}"}
        return self.k - self.height, 0.0, False, self.steps >= max(50, 4 * self.k), {"propositions": label}


def chain(k: int, end: int) -> Any:
    """The task of passing p_1 to p_(k-1), and then reaching the atom of an end."""
    return sattl.parse_ltlf(reduce(lambda rest, i: f"F(p{i} & {rest})", range(k - 1, 0, -1), f"F p{end}"))


def measure(k: int, seed: int, foresight: bool) -> dict[str, Any]:
    env = partial(Conveyor, k)
    atoms = [f"p{i}" for i in range(1, k + 2)]
    budget = {"steps": 20_000} if k <= 8 else {"steps": 3125 * k, "updates": 500}
    settings = {**budget, "seed": seed, "threads": 1, "device": "cpu", "eval_episodes": 0}
    began = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        agent = sattl_agents.train(folder, env=env, atoms=atoms, foresight=foresight, **settings)
    seconds = time.process_time() - began
    results = [sattl_agents.evaluate(agent, env=env, formula=chain(k, end), episodes=EPISODES) for end in (k, k + 1)]
    return {
        "name": f"k{k}-seed{seed}{'' if foresight else '-no-foresight'}",
        **budget,
        "cpu_seconds": seconds,
        "scores": [result["clean_success"] for (result,) in results],
    }


if __name__ == "__main__":
    lengths = list(map(int, sys.argv[1:])) or LENGTHS
    for k, seed, foresight in [*product(lengths, SEEDS, [True]), *product({*lengths} & {ABLATED}, SEEDS, [False])]:
        run = measure(k, seed, foresight)
        print(run, flush=True)
        add_results("conveyor", [run], "name")
