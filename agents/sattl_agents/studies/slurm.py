"""Runs a study's jobs as Slurm job arrays, through submitit."""

import getpass
import logging
import os
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import submitit

from sattl.errors import SattlError
from sattl_agents.runs.records import read_json, write_json
from sattl_agents.studies.design import Job, Slurm
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.studies.job import work
from sattl_agents.training.loop import Stopped

log = logging.getLogger("sattl")
_LONGEST_PAUSE, _USUAL_ARRAY = 60.0, 1001
_NEVER = re.compile(  # reasons for waiting that no other job's end removes
    r"Partition(TimeLimit|Config)|DependencyNeverSatisfied|BadConstraints|Invalid(Account|QOS)|\w+NotAllowed"
    r"|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+|MaxMemPerLimit"
)


class Requeued(submitit.helpers.Checkpointable):
    """Submitit requeues it when Slurm warns of pre-emption or of the time limit."""

    def __call__(self, arguments: list[str]) -> None:
        while True:
            with suppress(Stopped):  # SIGTERM has saved the run. To exit now would tell Slurm that the job is over.
                return work(*arguments)


def require_slurm() -> None:
    if not all(map(shutil.which, ("sbatch", "srun", "squeue", "scontrol", "scancel"))):
        raise SattlError("Slurm's commands are not on the PATH. Run this on the cluster, or leave out --slurm.")


def run_on_slurm(
    study: StudyFolder, jobs: dict[str, Job], home: Path, options: Slurm, on_end: Callable[[str, str], None]
) -> None:
    """Jobs that an earlier call left in the queue are waited for, not submitted again."""
    record, queue = study.logs / "slurm-jobs.json", _queue()
    if queue is None:
        raise SattlError("Slurm's controller does not answer squeue. Try again later.")
    known = read_json(record, dict[str, str]) if record.exists() else {}
    ids = {name: number for name, number in known.items() if number in queue}
    for has_evaluations in (False, True):
        fresh = [name for name, job in jobs.items() if bool(job.evaluations) == has_evaluations and name not in ids]
        arrays = _in_arrays(fresh)
        for names in arrays:
            after = sorted({ids[needed] for name in names if (needed := jobs[name].pretraining) in ids})
            cpus = max(jobs[name].settings.threads or 1 for name in names)
            calls = [[str(study.path), name, *jobs[name].arguments(home)] for name in names]
            shared = options.model_copy(update={"parallel": max(options.parallel // len(arrays), 1)})
            ids |= dict(zip(names, _submit(study, calls, shared, cpus, after), strict=True))
            write_json(record, ids)
    log.info("The runs are in Slurm's queue, and go on if this is interrupted. The same command waits for them again.")
    _wait(study, {name: ids[name] for name in jobs}, on_end)


def _wait(study: StudyFolder, waiting: dict[str, str], on_end: Callable[[str, str], None]) -> None:
    """Says once why jobs are pending, and cancels those that can never start."""
    pause, told = 1.0, {"None", ""}
    while waiting:
        time.sleep(pause)
        queue, pause = _queue(), min(1.05 * pause, _LONGEST_PAUSE)
        if queue is None:
            continue
        hopeless = [number for number in waiting.values() if _NEVER.fullmatch(queue.get(number, ""))]
        if hopeless:
            _ask("scancel", *hopeless)
        for name, number in list(waiting.items()):
            if number not in queue:
                on_end(name, f"Slurm job {waiting.pop(name)} left the queue unfinished; see its log in {study.logs}")
            elif _NEVER.fullmatch(queue[number]):
                cause = f"can never start ({queue[number]}), and is cancelled. Check [slurm] in the study's file."
                on_end(name, f"Slurm job {waiting.pop(name)} {cause}")
        for reason, count in Counter(queue[number] for number in waiting.values()).items():
            if reason not in told:
                log.info("Slurm has %d of the jobs waiting, for the reason: %s", count, reason)
                told.add(reason)


def _in_arrays(names: list[str]) -> list[list[str]]:
    limit = re.search(r"^MaxArraySize\s*=\s*(\d+)", _ask("scontrol", "show", "config") or "", re.MULTILINE)
    size = max(int(limit[1]), 1) if limit else _USUAL_ARRAY
    return [names[start : start + size] for start in range(0, len(names), size)]


def _submit(study: StudyFolder, calls: list[list[str]], options: Slurm, cpus: int, after: list[str]) -> list[str]:
    executor = submitit.SlurmExecutor(study.logs, max_num_timeout=1000)
    parameters = options.model_dump(include={"partition", "account", "qos", "constraint", "setup"}) | {
        "job_name": "sattl",
        "time": options.minutes,
        "cpus_per_task": cpus,
        "gres": options.gpus and f"gpu:{options.gpus}",
        "mem": options.memory_gb and f"{options.memory_gb}G",
        "array_parallelism": options.parallel,
        "dependency": after and "afterany:" + ":".join(after),
        "additional_parameters": {"requeue": True},
    }
    executor.update_parameters(**{key: value for key, value in parameters.items() if value})
    try:
        return [job.job_id for job in executor.map_array(Requeued(), calls)]
    except submitit.core.utils.FailedJobError as error:
        raise SattlError(f"Slurm refused the jobs. Check [slurm] in the study's file.\n{error}") from None


def _queue() -> dict[str, str] | None:
    """This user's jobs, with their reasons for waiting; None if Slurm does not answer. sacct needs accounting."""
    text = _ask("squeue", "--all", "--noheader", "--array", "--format=%i %r", f"--user={getpass.getuser()}")
    return None if text is None else dict(line.strip().partition(" ")[::2] for line in text.splitlines())


def _ask(*command: str) -> str | None:
    """Without the variables by which a user filters what Slurm's commands see."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    done = subprocess.run(command, capture_output=True, text=True, env=plain)
    return None if done.returncode else done.stdout
