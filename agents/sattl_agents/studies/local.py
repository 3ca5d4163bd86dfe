"""Runs a study's jobs as processes on this machine, so that one's crash cannot reach the others."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from subprocess import PIPE, Popen

from sattl.hardware import usable_cores
from sattl_agents.devices import runs_per_gpu, visible_gpus
from sattl_agents.studies.design import Job
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.training.loop import Stopped, deferred_signals


def room_for(jobs: Collection[Job]) -> int:
    """How many of these jobs can run at once, each with its threads and, if it is to use one, room on a GPU."""
    by_cores = max(1, usable_cores() // max(job.recipe.run.threads or 1 for job in jobs))
    gpus = visible_gpus() if any(job.recipe.run.device != "cpu" for job in jobs) else []
    return min(by_cores, len(gpus) * runs_per_gpu()) if gpus else by_cores


def run_locally(
    study: StudyFolder, jobs: dict[str, Job], home: Path, at_once: int, on_end: Callable[[str, str], None]
) -> None:
    """Run the jobs to their ends, each after the job that pretrains its encoder.

    On Ctrl-C or SIGTERM, the running jobs save their runs, and this raises `Stopped`.

    Args:
        study: the folder, which has adopted the jobs.
        jobs: by name.
        home: the folder from which the user's own code is found.
        at_once: the most jobs that may run together. Each goes to the GPU that has the fewest.
        on_end: gets each job's name as it ends, and where to look if it left no result.
    """
    waiting = list(jobs)
    running: dict[str, Popen] = {}
    gpus = visible_gpus()
    gpu_of: dict[str, str] = {}
    with deferred_signals() as signals:
        while (waiting or running) and not signals:
            for name in [name for name, process in running.items() if process.poll() is not None]:
                with running.pop(name) as process:
                    on_end(name, f"its process ended with code {process.returncode}; see {study.logs / name}.log")
            unfinished = {*waiting, *running}
            ready = [name for name in waiting if jobs[name].pretraining not in unfinished]
            for name in ready[: at_once - len(running)]:
                waiting.remove(name)
                if gpus and jobs[name].recipe.run.device != "cpu":
                    jobs_on = Counter(map(gpu_of.get, running))
                    gpu_of[name] = min(gpus, key=jobs_on.__getitem__)
                running[name] = _launch(study, name, jobs[name].arguments(home), gpu_of.get(name))
            time.sleep(0.1)
        for process in running.values():
            assert process.stdin
            process.stdin.close()
        for process in running.values():
            process.wait()
    if signals:
        raise Stopped("Stopped, and the runs under way are saved.", signals[0])


def _launch(study: StudyFolder, name: str, arguments: list[str], gpu: str | None) -> Popen:
    """Start a job's process, with its output in its log. It saves its run and stops when its standard input closes."""
    command = [sys.executable, "-m", "sattl_agents.studies.job", str(study.path), name, *arguments]
    environment = os.environ | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {})
    with (study.logs / f"{name}.log").open("ab") as log:
        return Popen(command, stdin=PIPE, stdout=log, stderr=log, env=environment)
