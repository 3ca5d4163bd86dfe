"""Trains the grid worlds' agents that come with sattl, and scores them: python benchmarks/shipped.py [--score]

Takes 80 minutes on one core. Run it again after an interruption and it goes on. With --score it trains nothing.
"""

import sys
from pathlib import Path

from experiments import copy_agent, write_results
from learning import three_task_formulas

import sattl_agents
from sattl_agents.evaluation.scores import score
from sattl_agents.evaluation.statistics import Result
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import SHIPPED, RunFolder
from sattl_agents.settings.tables import read_toml
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.source import Request
from sattl_envs import Generated
from sattl_envs.worlds.grid.walkers import Searcher

AWKWARD = {  # a task that begins on what it forbids, and a safety condition of both signs
    "minigrid": ["F green_ball ; !green_ball U yellow_box", "(green_tile | !red_tile) U green_ball"]
}


def train(world: str) -> None:
    run = RunFolder(Path("runs/shipped") / world)
    if not run.description.exists():
        sattl_agents.train(run.path, **read_toml(SHIPPED / f"{world}.toml"))
    sattl_agents.resume(run.path)
    copy_agent(run, SHIPPED / world)


def searcher_scores(world: str) -> list[Result]:
    """Those of the scripted searcher on test objects, on the maps that the agent is scored on."""
    source = build_source(Recipe.of(world=world).world)
    return score(Searcher(), source, Request(splits=["test"]), episodes=500, seed=0)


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
        for walls in ("rooms", "maze"):
            scores[walls] = sattl_agents.evaluate(agent, splits=["test"], sizes=[11], walls=walls)
        scores["searcher"] = searcher_scores(world)
        runs.append({"world": world, **scores})
    write_results("shipped", runs)
