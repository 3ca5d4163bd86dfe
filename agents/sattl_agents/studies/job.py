"""Does what is left of one run of a study: python -m sattl_agents.studies.job STUDY RUN ENV LABELLER HOME"""

import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path

from sattl.errors import SattlError
from sattl.files import write_atomically
from sattl_agents.evaluation.evaluate import player_and_source
from sattl_agents.evaluation.scores import score
from sattl_agents.evaluation.tasks import named_by_formula
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.user_code import UserCode
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.training.start import complete_run, create_run, using_threads


def work(path: str, name: str, env: str, labeller: str, home: str) -> None:
    """Train and score the run `name` of the study at `path`. The other arguments are those of `Job.arguments`.

    A failure is recorded for the study to report. If an earlier job still has the run, this waits for it.
    """
    study = StudyFolder(path)
    try:
        with study.run(name).claimed(wait=True):
            _train_and_score(study, name, UserCode(env or None, labeller or None, home=Path(home)))
    except Exception as error:
        traceback.print_exc()
        cause = str(error) if isinstance(error, SattlError) else f"{type(error).__name__}: {error}"
        write_atomically(study.failure(name), cause.encode(errors="backslashreplace"))


def _stop_with_the_study() -> None:
    """Stop the job when standard input closes. The study holds its other end, so that happens however it ends."""
    while os.read(0, 1):
        pass
    signal.raise_signal(signal.SIGTERM)


def _train_and_score(study: StudyFolder, name: str, code: UserCode) -> None:
    job = study.jobs()[name]
    run = study.run(name)
    if not run.description.exists():
        recipe = job.recipe
        if job.pretraining:
            if not study.run(job.pretraining).weights.exists():
                raise SattlError(f"its encoder's run, {job.pretraining}, did not finish")
            recipe = recipe.changed(encoder=str(study.run(job.pretraining).path))
        create_run(run.path, recipe, code)
    agent = complete_run(run, code, None, None)
    with using_threads(agent.recipe, build_source(agent.recipe.world, code, agent.recipe.run.threads)):
        for spec in study.unscored(name, job):
            results = []
            for request in spec.requests():
                player, source = player_and_source(agent, request.formula, code, spec.deterministic)
                scores = score(player, source, request, spec.episodes, spec.seed)
                results += named_by_formula(scores, request.formula, spec.each)
            study.add_scores(name, spec, results)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_study, daemon=True).start()
    with suppress(KeyboardInterrupt):
        work(*sys.argv[1:])
