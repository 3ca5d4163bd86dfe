"""A study's folder. docs/studies.md describes its format."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sattl.errors import SattlError
from sattl.formats.migrations import SCORES, STUDY
from sattl_agents.devices import fastest_precision
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import OTHER_RUNS, RunFolder
from sattl_agents.runs.locks import LockableFolder
from sattl_agents.runs.records import Scores, read_json, read_versioned, up_to_date, versioned, write_json
from sattl_agents.studies.design import Evaluation, Job

_CHANGED_DEFAULTS = ("algorithm", "foresight", "lasting_memory", "staying_reward")


class StudyFolder(LockableFolder):
    """Holds a study's jobs, and the runs, scores and logs of each."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).resolve()
        self.description = self.path / "study.json"
        self.logs = self.path / "logs"

    def run(self, name: str) -> RunFolder:
        """The folder of one job's run."""
        return RunFolder(self.path / "runs" / name)

    def failure(self, name: str) -> Path:
        """The file that holds the cause, from when a job fails until it is tried again."""
        return self.logs / f"{name}.failed"

    def jobs(self) -> dict[str, Job]:
        """Every job that the study has adopted, by name."""
        if not self.description.is_file():
            raise SattlError(f"{self.path} is no study's folder: it has no study.json. `sattl study` makes one.")
        records = read_versioned(self.description, STUDY, "jobs")["jobs"]
        try:
            jobs = {name: Job.from_record(record) for name, record in records.items()}
        except (ValueError, TypeError, KeyError, AttributeError):
            raise SattlError(f"{self.description} is damaged. Restore it from a copy.") from None
        if any(Path(name).name != name or name.startswith(".") for name in jobs):
            raise SattlError(f"{self.description} names a run outside its folder. Restore it from a copy.")
        return jobs

    def recognised(self, planned: dict[str, Job], is_local: bool = True) -> dict[str, Job]:
        """The planned jobs with their precision settled. A pretraining that the study has keeps its name here.

        Args:
            is_local: whether they are to run on this machine.
        """
        stored = self.jobs() if self.description.exists() else {}
        planned = {
            name: _with_precision(name, _as_begun(job, stored), stored, is_local) for name, job in planned.items()
        }
        known = {job.recipe: name for name, job in stored.items() if not job.evaluations}
        names: dict[str | None, str] = {
            name: known.get(job.recipe, name) for name, job in planned.items() if not job.evaluations
        }
        return {
            names.get(name, name): replace(job, pretraining=names.get(job.pretraining)) for name, job in planned.items()
        }

    def merged(self, planned: dict[str, Job]) -> dict[str, Job]:
        """The jobs here and the planned ones. A study can gain runs and evaluations, but a begun run cannot change."""
        jobs = self.jobs() if self.description.exists() else {}
        for name, job in planned.items():
            if name not in jobs or not self.run(name).description.exists():
                jobs[name] = job
                continue
            old = jobs[name].recipe.flat()
            new = job.recipe.flat()
            if changed := [f"{key} = {old[key]!r}" for key in old if old[key] != new.get(key)]:
                raise SattlError(
                    f"the run {name} was begun with {changed[0]}. Undo the change, or choose another --out."
                )
            jobs[name].evaluations += [spec for spec in job.evaluations if spec not in jobs[name].evaluations]
        return jobs

    def adopt(self, planned: dict[str, Job]) -> None:
        """Store the `merged` jobs. The caller has `claimed` the folder."""
        jobs = self.merged(planned)
        write_json(self.description, versioned(STUDY, {"jobs": {name: job.record() for name, job in jobs.items()}}))
        self.logs.mkdir(exist_ok=True)

    def scores(self, name: str) -> list[dict[str, Any]]:
        """Each evaluation done so far, with its results."""
        path = self._scores(name)
        stored = read_json(path, list[Scores]) if path.exists() else []
        entries = [up_to_date(SCORES, entry, path) | versioned(SCORES, {}) for entry in stored]
        try:
            for entry in entries:
                Evaluation(**entry["evaluation"])
        except (ValidationError, TypeError, KeyError):
            raise SattlError(
                f"{path} is damaged. Restore it from a copy, or delete it to score the run again."
            ) from None
        return entries

    def add_scores(self, name: str, evaluation: Evaluation, results: list[dict[str, Any]]) -> None:
        """Store the results of one more evaluation of a run."""
        entry = versioned(SCORES, {"evaluation": evaluation.model_dump(), "results": results})
        write_json(self._scores(name), [*self.scores(name), entry])

    def unscored(self, name: str, job: Job) -> list[Evaluation]:
        """Those of a job's evaluations that are still to be done."""
        done = [Evaluation(**entry["evaluation"]) for entry in self.scores(name)]
        return [evaluation for evaluation in job.evaluations if evaluation not in done]

    def status(self, name: str, job: Job) -> str:
        """Whether a job is "finished", "failed", "begun" or "waiting"."""
        if self.run(name).weights.exists() and not self.unscored(name, job):
            return "finished"
        if self.failure(name).exists():
            return "failed"
        return "begun" if self.run(name).description.exists() else "waiting"

    def _scores(self, name: str) -> Path:
        return self.run(name).path / "scores.json"


def _as_begun(job: Job, stored: dict[str, Job]) -> Job:
    """A job with the defaults that its variant had when the study began, where a later release has changed them."""

    def cell(one: Job) -> tuple[str, ...]:
        return one.recipe.world.place, one.recipe.network.net, one.variant

    earlier = next((one.recipe.flat() for one in stored.values() if one.evaluations and cell(one) == cell(job)), {})
    now = job.recipe.flat()
    kept = {name: earlier[name] for name in _CHANGED_DEFAULTS if name in earlier and name not in job.given}
    if not job.given or kept.items() <= now.items():
        return job
    paths = {name: now[name] for name in OTHER_RUNS if now.get(name)}
    return replace(job, recipe=Recipe.of(**job.given | kept | paths).with_envs())


def _with_precision(name: str, job: Job, stored: dict[str, Job], is_local: bool) -> Job:
    """The job with `auto` settled as the study has it already, so that its runs can be compared wherever they began.

    A new study takes this machine's precision. A cluster's nodes are unknown, so there it takes float32.
    """
    if job.recipe.algorithm.precision != "auto":
        return job
    precision: str
    earlier = {one.recipe.algorithm.precision for one in ([stored[name]] if name in stored else stored.values())}
    if len(earlier) == 1:
        (precision,) = earlier
    else:
        precision = fastest_precision(job.recipe.run.device) if is_local else "float32"
    return replace(job, recipe=job.recipe.changed(precision=precision))
