"""Followers on other people's environments, by both learners: python -m benchmarks.following [NAME ...]

It needs `pip install "gymnasium[mujoco,atari]"`. Each run has one thread, and all take over an hour. It adds to
results/following.json, so that it goes on after an interruption, and two may run side by side on different names.
`--seeds` and `--learners` narrow it further.
"""

import argparse
import json
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock
from matplotlib.figure import Figure

import sattl
from benchmarks.parts.followed import PROBLEMS, Problem
from sattl.hardware import machine
from sattl_agents.agent import Agent
from sattl_agents.evaluation.evaluate import player_and_source
from sattl_agents.evaluation.playing import play_episodes
from sattl_agents.runs.folder import RunFolder
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.source import Request
from sattl_agents.sources.user_code import UserCode, split_settings
from sattl_agents.training.learner import Learner
from sattl_agents.training.loop import Loop
from sattl_agents.training.start import create_run, plan

OUT = Path(__file__).parent / "results/following.json"
PLOT = Path(__file__).parents[1] / "docs/images/following.png"
STYLES: dict[str, dict[str, Any]] = {
    "replay": {"label": "Replay", "color": "#2e6fdb", "marker": "."},
    "ppo": {"label": "PPO", "color": "#e08a1e", "marker": "."},
    "random": {"label": "Random", "color": "grey", "linestyle": ":"},
}
SEEDS = {"replay": (0, 1, 2), "ppo": (0,), "random": (0,)}
POINTS = (0.1, 0.25, 0.5)  # the shares of the budget at which a run is scored on its way
EPISODES = 200  # for each formula at the end
EPISODES_ON_THE_WAY = 20


def score(player: Agent | str, problem: Problem, episodes: int, seed: int) -> list[float]:
    """Clean success on each formula, with sampled actions. The episodes depend on the run's seed alone."""
    scores = []
    for text in problem.formulas:
        formula = sattl.parse_ltlf(text)
        playing, source = player_and_source(player, formula, UserCode(problem.env, problem.labeller), False)
        batch = source.trials(Request(formula=formula))[0].open(episodes)
        seeds = [10**6 * (1 + seed) + episode for episode in range(episodes)]
        batch.reset(seeds)
        played = play_episodes(playing, batch, seeds, stop_at_violation=True)
        batch.close()
        scores.append(float(np.mean(played.finished & (played.violations == 0))))
    return scores


def measure(problem: Problem, learner_name: str, seed: int) -> dict[str, Any]:
    """Train as `train` does with the defaults, but stop the clock to score the network on the way."""
    if learner_name == "random":
        return {"scores": score("random", problem, EPISODES, seed)}
    task = {"env": problem.env, "labeller": problem.labeller, "atoms": problem.atoms, "steps": problem.steps}
    values, code = split_settings(task | {"algorithm": learner_name, "seed": seed, "threads": 1, "device": "cpu"})
    curve: list[tuple[int, float]] = []
    began = time.process_time()

    def watch(row: dict[str, float]) -> None:
        nonlocal began
        if len(curve) < len(POINTS) and row["progress"] >= POINTS[len(curve)]:
            paused = time.process_time()
            curve.append((int(row["steps"]), float(np.mean(score(agent, problem, EPISODES_ON_THE_WAY, seed)))))
            began += time.process_time() - paused

    with tempfile.TemporaryDirectory() as path:
        folder = RunFolder(create_run(path, plan(values), code))
        recipe = folder.recipe()
        with folder.locked(), Learner(recipe, build_source(recipe.world, code), torch.device("cpu")) as learner:
            agent = Agent(recipe, learner.network)
            Loop(learner, folder, watch).run()
    seconds = time.process_time() - began
    scores = score(agent, problem, EPISODES, seed)
    curve.append((learner.steps, float(np.mean(scores))))
    return {"scores": scores, "curve": curve, "cpu_seconds": round(seconds), "discount": float(agent.network.discount)}


def kept_runs() -> list[dict[str, Any]]:
    return json.loads(OUT.read_text())["runs"] if OUT.exists() else []


def plot() -> None:
    """The kept runs' curves, with a panel for each problem."""
    runs = kept_runs()
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    *panels, legend = figure.subplots(2, 4, sharey=True).ravel()
    lines = {}
    for axes, (name, problem) in zip(panels, PROBLEMS.items(), strict=True):
        for run in (run for run in runs if run["problem"] == name):
            steps, scores = np.transpose(
                run.get("curve") or [(at, np.mean(run["scores"])) for at in (0, problem.steps)]
            )
            (lines[run["learner"]],) = axes.plot(steps / 1000, 100 * scores, **STYLES[run["learner"]])
        axes.set(title=name, xlabel="Thousands of steps", xlim=(0, 1.04e-3 * problem.steps), ylim=(-3, 103))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supylabel("Clean success (%)", fontsize="medium")
    legend.axis("off")
    legend.legend(handles=list(lines.values()), loc="center", frameon=False)
    figure.savefig(PLOT, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS["replay"])
    parser.add_argument("--learners", nargs="+", default=list(SEEDS))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for seed, learner_name, name in product(arguments.seeds, arguments.learners, arguments.names):
        run = {"problem": name, "learner": learner_name, "seed": seed}
        if seed in SEEDS[learner_name] and not any(run.items() <= done.items() for done in kept_runs()):
            run |= measure(PROBLEMS[name], learner_name, seed)
            print(run, flush=True)
            with FileLock(Path(tempfile.gettempdir()) / "sattl-following.lock"):
                OUT.write_text(json.dumps({"machine": machine(), "runs": [*kept_runs(), run]}) + "\n")
    plot()
