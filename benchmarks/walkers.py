"""The baselines of the grid worlds, for docs/results.md: python benchmarks/walkers.py

Writes results/walkers.json, whose results hold the scores of the random walker, the blind walker and the planner.
"""

from experiments import write_results

from sattl_agents import evaluate
from sattl_envs import Control

if __name__ == "__main__":
    runs = []
    for world in ("minecraft", "minigrid"):
        results = evaluate("random", splits=["train", "test"], world=world)
        results += evaluate("random", splits=["test"], formula=Control("true"), episodes=200, world=world)
        runs.append({"name": world, "results": results})
    write_results("walkers", runs)
