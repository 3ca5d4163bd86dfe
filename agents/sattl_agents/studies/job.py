"""Does what is left of one run of a study: python -m sattl_agents.studies.job STUDY RUN"""

import sys
import traceback

from sattl.errors import SattlError
from sattl.files import write_atomically
from sattl_agents.evaluation import evaluate
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.training.start import create_run, resume, using_threads
from sattl_envs.tasks.sampling import CONTROLS, Control, Tasks


def work(path: str, name: str) -> None:
    """A failure is recorded for the study to report."""
    study = StudyFolder(path)
    try:
        _train_and_score(study, name)
    except Exception as error:
        traceback.print_exc()
        cause = str(error) if isinstance(error, SattlError) else f"{type(error).__name__}: {error}"
        write_atomically(study.failure(name), cause.encode())


def _train_and_score(study: StudyFolder, name: str) -> None:
    job, run = study.jobs()[name], study.run(name)
    if not run.description.exists():
        settings = job.settings
        if job.pretraining:
            if not study.run(job.pretraining).weights.exists():
                raise SattlError(f"its encoder's run, {job.pretraining}, did not finish")
            settings = settings.changed(encoder=str(study.run(job.pretraining).path))
        create_run(run.path, settings)
    agent = resume(run.path)
    with run.locked(), using_threads(agent.settings):
        for spec in study.unscored(name, job):
            variants: list[Tasks] = list(map(Control, CONTROLS)) if spec.control else [None]
            maps = spec.model_dump(exclude={"control"})
            study.add_scores(name, spec, [row for tasks in variants for row in evaluate(agent, formula=tasks, **maps)])


if __name__ == "__main__":
    work(*sys.argv[1:])
