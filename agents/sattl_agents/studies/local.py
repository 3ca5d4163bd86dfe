"""Runs a study's jobs as processes on this machine, so that one's crash cannot reach the others."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from sattl_agents.studies.folder import StudyFolder
from sattl_agents.studies.plan import Job
from sattl_agents.training.loop import Stopped, noting_signals


def run_locally(
    study: StudyFolder, jobs: dict[str, Job], home: Path, at_once: int, on_end: Callable[[str, str], None]
) -> None:
    """`on_end` gets each job's name, and where to look if it left no result."""
    waiting, running = list(jobs), dict[str, subprocess.Popen]()
    with noting_signals() as signals:
        while (waiting or running) and not signals:
            for name in [name for name, process in running.items() if process.poll() is not None]:
                with running.pop(name) as process:
                    on_end(name, f"its process ended with code {process.returncode}; see {study.logs / name}.log")
            unfinished = {*waiting, *running}
            ready = [name for name in waiting if jobs[name].pretraining not in unfinished]
            for name in ready[: at_once - len(running)]:
                waiting.remove(name)
                running[name] = _launch(study, name, jobs[name].arguments(home))
            time.sleep(0.1)
        for process in running.values():
            process.stdin.close()  # type: ignore[union-attr]
        for process in running.values():
            process.wait()
    if signals:
        raise Stopped("Stopped, and the runs under way are saved.", signals[0])


def _launch(study: StudyFolder, name: str, arguments: list[str]) -> subprocess.Popen:
    """The job saves its run and stops when its standard input is closed."""
    command = [sys.executable, "-m", "sattl_agents.studies.job", str(study.path), name, *arguments]
    with (study.logs / f"{name}.log").open("ab") as log:
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log)
