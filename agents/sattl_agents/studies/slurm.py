"""Runs a study's jobs as Slurm job arrays, through submitit.

Submitit writes and submits the batch scripts. The jobs are followed through `squeue`, since submitit's own way,
`sacct`, needs an accounting daemon that not every cluster has.
"""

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

OnEnd = Callable[[str, str], None]  # gets a job's name as it ends, and where to look if it left no result

_LONGEST_PAUSE = 60.0  # seconds between two looks at the queue
_DEFAULT_ARRAY_SIZE = 1001  # Slurm's own default for MaxArraySize
# The reasons for which a job is pending that no other job's end removes.
_CAN_NEVER_START = re.compile(
    r"Partition(TimeLimit|Config)|DependencyNeverSatisfied|BadConstraints|Invalid(Account|QOS)|\w+NotAllowed"
    r"|(QOS|Assoc)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+|MaxMemPerLimit"
)


class Requeued(submitit.helpers.Checkpointable):
    """A job as submitit runs it. When Slurm warns of pre-emption or of the time limit, submitit requeues it."""

    def __call__(self, arguments: list[str]) -> None:
        while True:
            with suppress(Stopped):  # SIGTERM has saved the run. To exit now would tell Slurm that the job is over.
                return work(*arguments)


def require_slurm() -> None:
    """Raise unless this machine can submit jobs."""
    if not all(map(shutil.which, ("sbatch", "srun", "squeue", "scontrol", "scancel"))):
        raise SattlError("Slurm's commands are not on the PATH. Run this on the cluster, or leave out --slurm.")


def run_on_slurm(study: StudyFolder, jobs: dict[str, Job], home: Path, options: Slurm, on_end: OnEnd) -> None:
    """Submit the jobs, and wait for them. Those that an earlier call left in the queue are not submitted again.

    Args:
        study: the folder, which has adopted the jobs.
        jobs: by name.
        home: the folder from which the user's own code is found.
        options: the table `[slurm]` of the study's file.
        on_end: is called once for each job.
    """
    record = study.logs / "slurm-jobs.json"
    queue = _queue()
    if queue is None:
        raise SattlError("Slurm's controller does not answer squeue. Try again later.")
    known = read_json(record, dict[str, str]) if record.exists() else {}
    ids = {name: job_id for name, job_id in known.items() if job_id in queue}
    for has_evaluations in (False, True):  # first the jobs that only pretrain, since the others wait for them
        fresh = [name for name, job in jobs.items() if bool(job.evaluations) == has_evaluations and name not in ids]
        arrays = _in_arrays(fresh)
        for names in arrays:
            after = sorted({ids[needed] for name in names if (needed := jobs[name].pretraining) in ids})
            cpus = max(jobs[name].recipe.run.threads or 1 for name in names)
            calls = [[str(study.path), name, *jobs[name].arguments(home)] for name in names]
            shared = options.model_copy(update={"parallel": max(options.parallel // len(arrays), 1)})
            ids |= dict(zip(names, _submit(study, calls, shared, cpus, after), strict=True))
            write_json(record, ids)
    log.info("The runs are in Slurm's queue, and go on if this is interrupted. The same command waits for them again.")
    _wait(study, {name: ids[name] for name in jobs}, on_end)


def _wait(study: StudyFolder, waiting: dict[str, str], on_end: OnEnd) -> None:
    """Poll until these jobs, given as Slurm's ids by name, have left the queue.

    It says once why jobs are pending, and cancels those that can never start.
    """
    pause = 1.0
    reported = {"None", ""}  # those are the reasons of a job that is running
    while waiting:
        time.sleep(pause)
        pause = min(1.05 * pause, _LONGEST_PAUSE)
        queue = _queue()
        if queue is None:
            continue
        hopeless = [job_id for job_id in waiting.values() if _CAN_NEVER_START.fullmatch(queue.get(job_id, ""))]
        if hopeless:
            _slurm_output("scancel", *hopeless)
        for name, job_id in list(waiting.items()):
            if job_id not in queue:
                on_end(name, f"Slurm job {waiting.pop(name)} left the queue unfinished; see its log in {study.logs}")
            elif _CAN_NEVER_START.fullmatch(queue[job_id]):
                cause = f"can never start ({queue[job_id]}), and is cancelled. Check [slurm] in the study's file."
                on_end(name, f"Slurm job {waiting.pop(name)} {cause}")
        for reason, count in Counter(queue[job_id] for job_id in waiting.values()).items():
            if reason not in reported:
                log.info("Slurm has %d of the jobs waiting, for the reason: %s", count, reason)
                reported.add(reason)


def _in_arrays(names: list[str]) -> list[list[str]]:
    """The names in groups, each as large as this cluster lets a job array be."""
    limit = re.search(r"^MaxArraySize\s*=\s*(\d+)", _slurm_output("scontrol", "show", "config") or "", re.MULTILINE)
    size = max(int(limit[1]), 1) if limit else _DEFAULT_ARRAY_SIZE
    return [names[start : start + size] for start in range(0, len(names), size)]


def _submit(study: StudyFolder, calls: list[list[str]], options: Slurm, cpus: int, after: list[str]) -> list[str]:
    """Submit an array with a job for each call's arguments, to start once the jobs `after` end. Gives Slurm's ids."""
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
    """The id of each of this user's jobs, with its reason for waiting; or None if Slurm does not answer."""
    text = _slurm_output("squeue", "--all", "--noheader", "--array", "--format=%i %r", f"--user={getpass.getuser()}")
    return None if text is None else dict(line.strip().partition(" ")[::2] for line in text.splitlines())


def _slurm_output(*command: str) -> str | None:
    """What one of Slurm's commands prints, or None if it fails. The user's variables that filter jobs are left out."""
    plain = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    done = subprocess.run(command, capture_output=True, text=True, env=plain)
    return None if done.returncode else done.stdout
