"""Scores followers on the field's tasks that never end: python -m benchmarks.infinite [WORLD=RUN[,RUN...] ...]

By default it scores the runs that experiments.py leaves in runs/. Each formula is scored as written, with a patrol's
goals in any order, and also in one fixed order, as the published automata have it. In LetterWorld the planner gives the
optimum on the same maps. With --episodes N it plays that many, and keeps no results.
"""

import argparse
from pathlib import Path
from typing import Any

import sattl
import sattl_agents
from benchmarks.experiments import add_results
from benchmarks.parts.endless_tasks import TASKS

EPISODES = {"letters": 500, "flatworld": 500, "zones": 200, "warehouse": 500}


def score(agent: sattl_agents.Agent, text: str, episodes: int) -> dict[str, Any]:
    (result,) = sattl_agents.evaluate(agent, formula=sattl.parse_ltl(text), episodes=episodes)
    row = {key: result[key] for key in ("mean_accepting", "mean_accepting_interval", "violation_rate", "mean_length")}
    if optimum := result.get("optimal_accepting"):
        row |= {"optimum": optimum, "share_of_optimum": result["mean_accepting"] / optimum}
    return row


def score_run(world: str, run: str, episodes: int) -> dict[str, Any]:
    agent = sattl_agents.load_agent(run, device="cpu")
    rows = []
    for text, in_order in TASKS[world].items():
        any_order = score(agent, text, episodes)
        fixed_order = score(agent, in_order, episodes) if in_order else any_order
        rows.append({"formula": text, "any_order": any_order, "fixed_order": fixed_order})
        print(f"{run}: {text}: {describe(fixed_order)}; in any order, {describe(any_order)}", flush=True)
    return {"run": run, "world": world, "episodes": episodes, "formulas": rows}


def describe(row: dict[str, Any]) -> str:
    optimum = f" of {row['optimum']:.2f} ({row['share_of_optimum']:.1%})" if "optimum" in row else ""
    return f"{row['mean_accepting']:.2f}{optimum}, {row['violation_rate']:.1%} violated"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*")
    parser.add_argument("--episodes", type=int)
    arguments = parser.parse_args()
    given = [(world, run) for world, runs in (one.split("=") for one in arguments.runs) for run in runs.split(",")]
    given = given or [(world, str(run)) for world in TASKS for run in sorted(Path("runs", world).glob("runs/*"))]
    scores = [score_run(world, run, arguments.episodes or EPISODES[world]) for world, run in given]
    if not arguments.episodes:
        add_results("infinite", scores, "run")
