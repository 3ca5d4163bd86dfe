"""Training on the slippery 8x8 lake with and without a shield: python -m benchmarks.shields [SEED ...]

Both sides are PPO with its defaults. Falls are counted in the environment itself, and each agent is scored exactly.
Takes about two minutes. The results go to benchmarks/results/shields.json.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gymnasium

import sattl_agents
from benchmarks.parts.tasks import TASKS
from sattl.hardware import machine

RESULTS = Path(__file__).parent / "results/shields.json"
STEPS = 200_000


def run(shield: bool, seed: int) -> dict[str, Any]:
    falls = 0

    class Counted(gymnasium.Wrapper):
        def step(self, action: Any) -> tuple:
            nonlocal falls
            step = super().step(action)
            falls += int(self.unwrapped.desc.flat[step[0]] == b"H")
            return step

    task = TASKS["lake"] | {"env": lambda: Counted(gymnasium.make(TASKS["lake"]["env"]))}
    settings = {"algorithm": "ppo", "steps": STEPS, "seed": seed, "threads": 1, "device": "cpu", "eval_episodes": 0}
    with tempfile.TemporaryDirectory() as folder:
        agent = sattl_agents.train(folder, shield=shield, **task, **settings)
    row = {"shield": shield, "seed": seed, "steps": STEPS, "falls_in_training": falls}
    (result,) = sattl_agents.evaluate(agent, episodes=1, **task)
    return row | {key: result[key] for key in ("exact_clean_success", "optimal_clean_success")}


if __name__ == "__main__":
    for seed in map(int, sys.argv[1:] or range(3)):
        runs = (
            [one for one in json.loads(RESULTS.read_text())["runs"] if one["seed"] != seed] if RESULTS.exists() else []
        )
        runs += [run(shield, seed) for shield in (True, False)]
        print(*runs[-2:], sep="\n", flush=True)
        RESULTS.write_text(json.dumps({"machine": machine(), "runs": runs}, indent=1) + "\n")
