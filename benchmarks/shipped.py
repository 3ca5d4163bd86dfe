"""Trains the agents that come with sattl, and scores them: python benchmarks/shipped.py

Takes 45 minutes on one core. Run it again after an interruption and it goes on.
"""

from pathlib import Path

from experiments import copy_agent, write_results
from learning import three_task_formulas

import sattl_agents
from sattl_agents.runs.folder import SHIPPED, RunFolder
from sattl_agents.tables import read_toml

if __name__ == "__main__":
    runs = []
    for world, splits in {"minecraft": ["test"], "minigrid": ["test", "novel"]}.items():
        run = RunFolder(Path("runs/shipped") / world)
        if not run.description.exists():
            sattl_agents.train(run.path, world=world, **read_toml(SHIPPED / "recipe.toml"))
        agent = sattl_agents.resume(run.path)
        copy_agent(run, SHIPPED / world)
        results = sattl_agents.evaluate(agent, splits=splits)
        runs.append({"world": world, "results": results, "three_tasks": three_task_formulas(agent)})
    write_results("shipped", runs)
