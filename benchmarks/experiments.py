"""The studies behind docs/results.md: python benchmarks/experiments.py [--keep | --rest] [NAME...]

Runs benchmarks/studies/NAME.toml into runs/NAME, going on where it stopped, and keeps the finished runs'
scores and curves in benchmarks/results/NAME.json. With --keep it trains nothing, and with --rest only the runs
that those results lack. The name `pairs` stands for all the studies in that folder.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import torch

from sattl.hardware import machine
from sattl_agents import load_agent
from sattl_agents.runs.folder import SHIPPED, RunFolder
from sattl_agents.runs.metrics import Row, read_metrics
from sattl_agents.settings.flat import DEFAULTS
from sattl_agents.studies.design import Evaluation, read_design
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.studies.local import room_for, run_locally
from sattl_envs.worlds import find_world

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
PAIRS = sorted(f"pairs/{path.stem}" for path in HERE.glob("studies/pairs/*.toml"))
CURVES = ("success", "clean_success", "mean_return")
FOLLOWERS = ("letters", "flatworld", "zones", "zones-nm", "warehouse")
NAMES = (
    *FOLLOWERS,
    "warehouse-ablations",
    "no-foresight",
    "precision",
    "look-ahead",
    "imitation",
    "recipe",
    "predinet",
    "match",
    "protocol",
    "authors",
    "regimes",
    "differences",
    "claim",
    "ablations",
    *PAIRS,
)
NOT_RUN = ("rn",)  # these have no results, and run only when they are named


def write_results(name: str, runs: list[dict[str, Any]]) -> None:
    """A line per run, with five digits to a number."""
    rounded = json.loads(json.dumps(runs), parse_float=lambda text: float(f"{float(text):.5g}"))
    lines = ",\n".join(map(json.dumps, rounded))
    (HERE / f"results/{name}.json").write_text(f'{{"machine": {json.dumps(machine())}, "runs": [\n{lines}\n]}}\n')


def add_results(name: str, runs: list[dict[str, Any]], key: str) -> None:
    """Keeps the earlier runs whose `key` none of these has, each with the machine that it ran on."""
    path, replaced = HERE / f"results/{name}.json", {run[key] for run in runs}
    earlier = json.loads(path.read_text()) if path.exists() else {"runs": []}
    kept = [{"machine": earlier["machine"]} | run for run in earlier["runs"] if run[key] not in replaced]
    write_results(name, kept + runs)


def copy_agent(run: RunFolder, target: Path) -> None:
    """What `sattl eval` and `sattl plot` need."""
    target.mkdir(parents=True, exist_ok=True)
    for file in (run.description, run.weights, run.metrics):
        shutil.copy(file, target)


def object_features(run: RunFolder) -> list[float]:
    """The one number that the paper's Minecraft encoder gives each training object, over its tiles' deviation."""
    world, cnn = find_world("minecraft"), load_agent(run.path, device="cpu").network.encoder.cnn
    features = cnn(torch.tensor(world.atlas)).detach().flatten()
    return (features[3:23] / features[world.tiles_in("train")].std()).tolist()


def run_the_rest(name: str) -> None:
    """Train and score the runs of a study that its kept results lack."""
    design = read_design(HERE / f"studies/{name}.toml")
    study = StudyFolder(Path("runs") / name)
    results = HERE / f"results/{name}.json"
    kept = {run["name"] for run in json.loads(results.read_text())["runs"]} if results.exists() else set()
    jobs = {run: job for run, job in study.recognised(design.jobs).items() if run not in kept}
    with study.claimed():
        study.adopt(jobs)
        if left := {run: job for run, job in jobs.items() if study.status(run, job) != "finished"}:
            run_locally(study, left, design.home, room_for(left.values()), lambda run, _: print(run, "ended"))


def labelled(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """An evaluation's results. If its tasks are not the usual ones, each says under `tasks` what they are."""
    label = Evaluation(**entry["evaluation"]).label
    return [{"tasks": label} | result if label else result for result in entry["results"]]


def points(rows: list[Row], key: str) -> list[list[float]]:
    """A curve's steps and values. A row has no value if no episode ended in its time."""
    return [[row["steps"], row[key]] for row in rows if key in row]


def keep(name: str) -> None:
    study, runs = StudyFolder(Path("runs") / name), []
    for run, job in study.jobs().items():
        if study.scores(run):
            curve = read_metrics(study.run(run))
            changed = {key: value for key, value in job.recipe.flat().items() if value != DEFAULTS[key]}
            runs.append(
                {
                    "name": run,
                    "settings": json.loads(json.dumps(changed).replace(f"{ROOT}/", "")),
                    "steps": curve[-1]["steps"],
                    "seconds": curve[-1]["seconds"],
                    **{f"{key}_in_training": points(curve[4::5], key) for key in CURVES},
                    "results": [result for entry in study.scores(run) for result in labelled(entry)],
                }
                | ({"object_features": object_features(study.run(run))} if name in ("recipe", "authors") else {})
            )
    add_results(name, runs, "name")
    if name in FOLLOWERS:  # the first run is the one that comes with sattl, whatever its scores
        copy_agent(study.run(runs[0]["name"]), SHIPPED / name)
    if name == "predinet":
        best = max((run for run in runs if "predinet-lg" in run["name"]), key=validation_score)
        copy_agent(study.run(best["name"]), HERE / "results/predinet-lg")


def validation_score(run: dict[str, Any]) -> float:
    return sum(result["clean_success"] for result in run["results"] if result["split"] == "validation")


if __name__ == "__main__":
    given = [argument for argument in sys.argv[1:] if argument not in ("--keep", "--rest")]
    for name in [name for one in given for name in (PAIRS if one == "pairs" else [one])] or NAMES:
        if "--rest" in sys.argv:
            run_the_rest(name)
        elif "--keep" not in sys.argv:
            command = ["sattl", "study", HERE / f"studies/{name}.toml", "--out", Path("runs") / name]
            subprocess.run([sys.executable, "-m", *command], check=True)
        keep(name)
