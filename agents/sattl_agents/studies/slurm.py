"""Runs a study's jobs as Slurm job arrays, through submitit."""

import getpass
import logging
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import submitit

from sattl.errors import SattlError
from sattl_agents.runs.records import read_json, write_json
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.studies.job import work
from sattl_agents.studies.plan import Job, Slurm
from sattl_agents.training.loop import Stopped

log = logging.getLogger("sattl")
_LONGEST_PAUSE = 60.0


class Requeued(submitit.helpers.Checkpointable):
    """Submitit requeues it when Slurm warns of pre-emption or of the time limit."""

    def __call__(self, arguments: list[str]) -> None:
        while True:
            with suppress(Stopped):  # SIGTERM has saved the run. To exit now would tell Slurm that the job is over.
                return work(*arguments)


def require_slurm() -> None:
    if not all(map(shutil.which, ("sbatch", "srun", "squeue"))):
        raise SattlError("Slurm's commands are not on the PATH. Run this on the cluster, or leave out --slurm.")


def run_on_slurm(
    study: StudyFolder, jobs: dict[str, Job], home: Path, options: Slurm, on_end: Callable[[str, str], None]
) -> None:
    """Jobs that an earlier call left in the queue are waited for, not submitted again."""
    record, queue = study.logs / "slurm-jobs.json", _queue()
    if queue is None:
        raise SattlError("Slurm's controller does not answer squeue. Try again later.")
    known = read_json(record) if record.exists() else {}
    ids = {name: number for name, number in known.items() if number in queue}
    pretraining = [name for name, job in jobs.items() if not job.evaluations]
    for names in (pretraining, [name for name in jobs if name not in pretraining]):
        if fresh := [name for name in names if name not in ids]:
            after = sorted({ids[needed] for name in fresh if (needed := jobs[name].pretraining) in ids})
            cpus = max(jobs[name].settings.threads or 1 for name in fresh)
            calls = [[str(study.path), name, *jobs[name].arguments(home)] for name in fresh]
            ids |= dict(zip(fresh, _submit(study, calls, options, cpus, after), strict=True))
            write_json(record, ids)
    log.info("The runs are in Slurm's queue, and go on if this is interrupted. The same command waits for them again.")

    waiting, pause = list(jobs), 1.0
    while waiting:
        time.sleep(pause)
        queue, pause = _queue(), min(1.05 * pause, _LONGEST_PAUSE)
        for name in [name for name in waiting if queue is not None and ids[name] not in queue]:
            waiting.remove(name)
            on_end(name, f"Slurm job {ids[name]} left the queue unfinished; see its log in {study.logs}")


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


def _queue() -> set[str] | None:
    """The ids of this user's jobs, or None if Slurm does not answer. Unlike sacct, squeue needs no accounting."""
    done = subprocess.run(
        ["squeue", "--noheader", "--array", "--format=%i", f"--user={getpass.getuser()}"],
        capture_output=True,
        text=True,
    )
    return None if done.returncode else set(done.stdout.split())
