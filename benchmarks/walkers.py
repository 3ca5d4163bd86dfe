"""The baselines of the grid worlds, for docs/results.md: python benchmarks/walkers.py

Writes results/walkers.json, whose results hold the scores of the random walker, the blind walker and the planner.
"""

from experiments import write_results

from sattl_agents import evaluate
from sattl_envs import Control

WORLDS = {
    "minecraft": {"world": "minecraft"},
    "minecraft-authors": {"world": "minecraft", "maps": "authors", "mix": "authors"},
    "minigrid": {"world": "minigrid"},
}

if __name__ == "__main__":
    runs = []
    for name, settings in WORLDS.items():
        results = evaluate("random", splits=["train", "test"], **settings)
        results += evaluate("random", splits=["test"], formula=Control("true"), episodes=200, **settings)
        runs.append({"name": name, "results": results})
    write_results("walkers", runs)
