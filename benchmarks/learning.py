"""The ten-minute results: python benchmarks/learning.py [FOLDER FOR THE RUNS]

Trains three seeds in Minecraft and one in MiniGrid, one after another, and scores each on the test
split. Takes 45 minutes. Run it again after an interruption and it goes on.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import sattl
import sattl_agents
from sattl.hardware import machine
from sattl_agents.agent import AgentPlayer
from sattl_agents.runs.folder import RunFolder
from sattl_agents.runs.metrics import read_metrics
from sattl_envs import Composite
from sattl_envs.players import ActionRng, play_out
from sattl_envs.worlds import find_world

RUNS = [("minecraft", 0), ("minigrid", 0), ("minecraft", 1), ("minecraft", 2)]
OUT = Path(__file__).parent / "results/learning.json"


def train(folder: Path, world: str, seed: int) -> float:
    """Returns the peak memory in GB."""
    fresh = ["--world", world, "--seed", str(seed), "--minutes", "10", "--device", "cpu", "--out"]
    process = subprocess.Popen(
        [sys.executable, "-m", "sattl", "train", *(["--resume"] if folder.exists() else fresh), folder]
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"training in {folder} did not finish")
    return usage.ru_maxrss / 2**20


def three_task_formulas(agent: sattl_agents.Agent) -> dict[str, int]:
    """Plays sampled formulas over test objects, and checks each episode's trace against its formula."""
    batch = find_world(agent.world).open(500, Composite(depth=3), split="test", size=14)
    batch.reset(0)
    traces: list[list[frozenset[str]]] = [[] for _ in range(batch.count)]
    for _, step, playing in play_out(AgentPlayer(agent), batch, ActionRng(range(batch.count))):
        for env in playing:
            traces[env].append(batch.labels[step.labels[env]])
    clean = step.clean.nonzero()[0].tolist()
    satisfied = sum(
        all(sattl.satisfies(batch.snapshot(env).formula, traces[env], reading) for reading in ("chop", "next-step"))
        for env in clean
    )
    return {"episodes": batch.count, "clean": len(clean), "clean_and_satisfied": satisfied}


def main(root: Path) -> None:
    done = root / "learning.json"
    runs = json.loads(done.read_text())["runs"] if done.exists() else []
    for world, seed in RUNS[len(runs) :]:
        folder = root / f"{world}-{seed}"
        memory = train(folder, world, seed)
        agent, curve = sattl_agents.load_agent(folder, device="cpu"), read_metrics(RunFolder(folder))
        splits = ["test", "novel"] if world == "minigrid" else ["test"]
        results = sattl_agents.evaluate(agent, splits=splits)
        run = {"world": world, "seed": seed, "steps": curve[-1]["steps"], "peak_memory_gb": memory}
        runs.append(run | {"results": results, "three_tasks": three_task_formulas(agent)})
        for path in (done, OUT):
            path.write_text(json.dumps({"machine": machine(), "runs": runs}) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "runs/learning"))
