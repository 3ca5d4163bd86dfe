"""Trains the grid worlds' agents that come with sattl, and scores them: python benchmarks/shipped.py [--score]

Takes an hour on one core. Run it again after an interruption and it goes on. With --score it trains nothing.
"""

import sys
from pathlib import Path

from experiments import copy_agent, write_results
from learning import three_task_formulas

import sattl_agents
from sattl_agents.runs.folder import SHIPPED, RunFolder
from sattl_agents.settings.tables import read_toml
from sattl_envs import Generated

AWKWARD = {  # a task that begins on what it forbids, and a safety condition of both signs
    "minigrid": ["F green_ball ; !green_ball U yellow_box", "(green_tile | !red_tile) U green_ball"]
}


def train(world: str) -> None:
    run = RunFolder(Path("runs/shipped") / world)
    if not run.description.exists():
        sattl_agents.train(run.path, **read_toml(SHIPPED / f"{world}.toml"))
    sattl_agents.resume(run.path)
    copy_agent(run, SHIPPED / world)


if __name__ == "__main__":
    runs = []
    for world, splits in {"minecraft": ["test"], "minigrid": ["test", "novel"]}.items():
        if "--score" not in sys.argv:
            train(world)
        agent = sattl_agents.load_agent(world, device="cpu")
        results = sattl_agents.evaluate(agent, splits=splits)
        scores = {"results": results, "three_tasks": three_task_formulas(agent)}
        scores["generated"] = sattl_agents.evaluate(
            agent, splits=splits, sizes=[14], episodes=1000, formula=Generated()
        )
        scores["formulas"] = [
            {"formula": formula} | sattl_agents.evaluate(agent, sizes=[10], formula=formula)[0]
            for formula in AWKWARD.get(world, [])
        ]
        runs.append({"world": world, **scores})
    write_results("shipped", runs)
