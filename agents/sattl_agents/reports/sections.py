"""What a report says, whatever its format: a list of sections, each with a text and perhaps a table and a chart."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from sattl.files import read_text
from sattl_agents.evaluation.measures import CLEAN_SUCCESS, RETURN, Measure
from sattl_agents.evaluation.tasks import split_label
from sattl_agents.plots import HOW_CURVES_ARE_DRAWN, NothingToPlot, learning_curves
from sattl_agents.reports.charts import score_chart
from sattl_agents.reports.results import Frames, network_of, pool_sizes
from sattl_agents.reports.tables import Table, anova_table, by_formula, by_network, gains_table, how_to_read
from sattl_agents.runs.metrics import Row, read_metrics
from sattl_agents.settings.flat import DEFAULTS
from sattl_agents.studies.design import Job, slug
from sattl_agents.studies.folder import StudyFolder

_ANOVA = (
    "The effects of the central module and of the configuration (standard or latent goal) on the return, scaled so "
    "that the random walker has 0 and the planner 100. The paper counts each run and size as an observation. One "
    "run's sizes are not independent, so the rows that count each run once are the safer test."
)
_GAINS = "A range in brackets is Welch's 95% interval for the difference between the means over seeds."
_NO_ANOVA = "It needs two central modules, each with and without -lg, and two finished seeds."
_CONTROL = "Returns when -c U +p is rewarded, by the instruction shown. An agent that reads it does best if it is true."


class Section(NamedTuple):
    """One part of a report. All of it is plain text, which each format escapes in its own way."""

    title: str
    text: str
    table: Table | None = None
    chart: tuple[str, Figure] | None = None  # with the stem of its files


def default_title(study: StudyFolder) -> str:
    """A title that names the networks and the worlds, such as "mlp and mlp-lg in minecraft"."""
    jobs = _scored_jobs(study).values()
    nets = dict.fromkeys(job.recipe.network.net for job in jobs)
    subject = _listed(nets) if len(nets) <= 4 else f"{len(nets)} networks"
    return f"{subject} in {_listed(job.recipe.world.place for job in jobs)}"


def sections_of(study: StudyFolder, frames: Frames) -> Iterator[Section]:
    """In order: any unfinished runs, each world's scores and learning curves, the training given, and the settings."""
    yield from _unfinished(study)
    for world in dict.fromkeys(job.recipe.world.place for job in _scored_jobs(study).values()):
        jobs = {name: job for name, job in _scored_jobs(study).items() if job.recipe.world.place == world}
        networks = list(dict.fromkeys(map(network_of, jobs.values())))
        yield from _scores(world, networks, Frames._make(frame[frame["world"] == world] for frame in frames))
        with suppress(NothingToPlot):
            yield _curves(study, world, jobs)
    yield _training(study)
    yield _settings(study)


def _scored_jobs(study: StudyFolder) -> dict[str, Job]:
    """The jobs that have evaluations. The others only pretrain an encoder."""
    return {name: job for name, job in study.jobs().items() if job.evaluations}


def _unfinished(study: StudyFolder) -> Iterator[Section]:
    """The runs that the scores leave out, if there are any."""
    states = {name: study.status(name, job) for name, job in study.jobs().items()}
    rows = [
        [name, state, read_text(study.failure(name)) if state == "failed" else ""]
        for name, state in states.items()
        if state != "finished"
    ]
    if rows:
        text = f"{len(states) - len(rows)} of {len(states)} runs are finished. The scores leave out those below."
        yield Section("Unfinished runs", text, [["run", "state", "cause"], *rows])


def _scores(world: str, networks: list[str], frames: Frames) -> Iterator[Section]:
    """One world's scores: by size, by family of tasks, by formula and in the control, and then their statistics."""
    per_formula = frames.results.query("formula != ''")
    plain = frames.results.query("formula == '' and control == ''")
    control = frames.results.query("formula == '' and control != ''")
    for tasks, part in plain.groupby("tasks", sort=False):
        names = list(filter(None, [world, tasks]))
        for stem, measure in (("bars", CLEAN_SUCCESS), ("returns", RETURN)):
            section = _by_network(f"{', '.join(names)}: {measure.title}", "", part, ["split", "size"], measure)
            yield section._replace(chart=("-".join([stem, *map(slug, names)]), score_chart(part, measure, networks)))
        families = frames.families.query("tasks == @tasks and control == '' and formula == ''")
        if families["family"].nunique() > 1:
            for split, pooled in pool_sizes(families).groupby("split", sort=False):
                title = f"{', '.join([*names, split])}: clean success by family"
                yield _by_network(title, "All sizes together. ", pooled, ["family"], CLEAN_SUCCESS)
    if len(per_formula):
        cell = ["formula", "split", "size", "tasks"]
        text = f"Steps are those of the clean successes. {_episodes(per_formula)} {how_to_read(per_formula, cell)}"
        yield Section(f"{world}: by formula", text, by_formula(per_formula))
    for tasks, part in control.groupby("tasks", sort=False):
        title = f"{', '.join(filter(None, [world, tasks]))}: control"
        yield _by_network(title, f"{_CONTROL} ", part, ["split", "size", "control"], RETURN)
    if len(frames.gains):
        yield Section(f"{world}: what latent goals gain", _GAINS, gains_table(frames.gains))
    if len(frames.anova):
        yield Section(f"{world}: two-way ANOVA", _ANOVA, anova_table(frames.anova))
    elif len(plain) and len(networks) > 2:
        yield Section(f"{world}: two-way ANOVA", _NO_ANOVA)


def _by_network(title: str, text: str, results: pd.DataFrame, cell: list[str], measure: Measure) -> Section:
    """A section with the table `by_network`, whose text goes on to say how to read it."""
    text += f"{_episodes(results)} {how_to_read(results, cell)}"
    return Section(f"{title} (%)" if measure.is_rate else title, text, by_network(results, cell, measure))


def _episodes(results: pd.DataFrame) -> str:
    return f"Episodes for each seed's score: {_span(results['episodes'], ',')}."


def _curves(study: StudyFolder, world: str, jobs: dict[str, Job]) -> Section:
    """The learning curves of one world's jobs, with the baselines of their first evaluation as level lines."""
    curves = defaultdict(list)
    for name, job in jobs.items():
        curves[network_of(job)].append(read_metrics(study.run(name)))
    results = [result for name in jobs for entry in study.scores(name) for result in entry["results"]]
    first: dict[str, Any] = next((result for result in results if "control" not in result), {})
    where = ", ".join(filter(None, [split_label(first), f"size {first['size']}" if first.get("size") else ""]))
    text = HOW_CURVES_ARE_DRAWN
    if first:
        source = f"the first evaluation ({where})" if where else "the first evaluation"
        text += f" The level lines are from {source}, and training may have other tasks and shorter episodes."
    return Section(f"{world}: learning curves", text, chart=(f"curves-{slug(world)}", learning_curves(curves, first)))


def _training(study: StudyFolder) -> Section:
    """The steps and the time that each network had, and the versions of the software."""
    ends: dict[tuple[str, str], dict[int, Row]] = defaultdict(dict)  # by world and network, each seed's last report
    versions = defaultdict(set)
    for name, job in _scored_jobs(study).items():
        if curve := read_metrics(study.run(name)):
            ends[job.recipe.world.place, network_of(job)][job.recipe.run.seed] = curve[-1]
            for package, version in study.run(name).versions().items():
                versions[package].add(version)
    rows = [["world", "network", "seeds", "steps", "minutes"]]
    for (world, network), runs in ends.items():
        steps = [end["steps"] for end in runs.values()]
        minutes = [end.get("seconds", 0) / 60 for end in runs.values()]
        rows.append([world, network, ", ".join(map(str, runs)), _span(steps, ",.0f"), _span(minutes, ".1f")])
    software = _listed(f"{package} {' or '.join(sorted(found))}" for package, found in versions.items())
    text = f"What each network was given, with {software}." if software else "What each network was given."
    return Section("Training", text, rows)


def _settings(study: StudyFolder) -> Section:
    """Each setting that some run changed from its default, with the runs that have each of its values."""
    jobs = _scored_jobs(study).values()
    rows = []
    changed = {key for job in jobs for key, value in job.recipe.flat().items() if value != DEFAULTS.get(key)}
    for key in changed - {"world", "env", "net", "seed"}:
        users = defaultdict(list)
        for job in (job for job in jobs if key in job.recipe.flat()):
            users[str(job.recipe.flat()[key])].append(f"{job.recipe.world.place} {network_of(job)}")
        rows += [
            [key, value, "all runs" if len(names) == len(jobs) else _listed(names)] for value, names in users.items()
        ]
    text = "Those that are not the plain defaults. study.json has them all."
    return Section("Settings", text, [["setting", "value", "in"], *sorted(rows)])


def _span(values: Iterable[float], form: str) -> str:
    """The values' range, as "3 to 7", or as "3" if its ends look the same in the format `form`."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(value, form) for value in (ordered[0], ordered[-1])))


def _listed(names: Iterable[str]) -> str:
    """The distinct names, as "a, b and c"."""
    distinct = list(dict.fromkeys(names))
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))
