"""What a report says, in any format."""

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
from sattl_agents.reports.tables import Table, anova_table, by_formula, by_network, how_to_read
from sattl_agents.runs.metrics import read_metrics
from sattl_agents.settings import Settings
from sattl_agents.studies.design import Job, slug
from sattl_agents.studies.folder import StudyFolder

_ANOVA = (
    "The effects of the central module and of the configuration (standard or latent goal) on the return, scaled so "
    "that the random walker has 0 and the planner 100. The paper counts each run and size as an observation. One "
    "run's sizes are not independent, so the rows that count each run once are the safer test."
)
_NO_ANOVA = "It needs two central modules, each with and without -lg, and two finished seeds."
_CONTROL = (
    "Returns when -c U +p is rewarded, by the instruction shown. An agent that reads it does worse from left to right."
)


class Section(NamedTuple):
    title: str
    text: str
    table: Table | None = None
    chart: tuple[str, Figure] | None = None  # with the stem of its files


def default_title(study: StudyFolder) -> str:
    """Such as "mlp and mlp-lg in minecraft"."""
    jobs = _scored_jobs(study).values()
    nets, worlds = [job.settings.net for job in jobs], [job.settings.place for job in jobs]
    return f"{_listed(nets) if len(set(nets)) <= 4 else f'{len(set(nets))} networks'} in {_listed(worlds)}"


def sections_of(study: StudyFolder, frames: Frames) -> Iterator[Section]:
    yield from _unfinished(study)
    for world in dict.fromkeys(job.settings.place for job in _scored_jobs(study).values()):
        jobs = {name: job for name, job in _scored_jobs(study).items() if job.settings.place == world}
        networks = list(dict.fromkeys(map(network_of, jobs.values())))
        yield from _scores(world, networks, Frames._make(frame[frame["world"] == world] for frame in frames))
        with suppress(NothingToPlot):
            yield _curves(study, world, jobs)
    yield _training(study)
    yield _settings(study)


def _scored_jobs(study: StudyFolder) -> dict[str, Job]:
    """The others only pretrain."""
    return {name: job for name, job in study.jobs().items() if job.evaluations}


def _unfinished(study: StudyFolder) -> Iterator[Section]:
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
    together = frames.results[frames.results["formula"] == ""]
    plain, control = together[together["control"] == ""], together[together["control"] != ""]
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
    if len(apart := frames.results[frames.results["formula"] != ""]):
        cell = ["formula", "split", "size", "tasks"]
        text = f"Steps are those of the clean successes. {_episodes(apart)} {how_to_read(apart, cell)}"
        yield Section(f"{world}: by formula", text, by_formula(apart))
    for tasks, part in control.groupby("tasks", sort=False):
        title = f"{', '.join(filter(None, [world, tasks]))}: control"
        yield _by_network(title, f"{_CONTROL} ", part, ["split", "size", "control"], RETURN)
    if len(frames.anova):
        yield Section(f"{world}: two-way ANOVA", _ANOVA, anova_table(frames.anova))
    elif len(plain) and len(networks) > 2:
        yield Section(f"{world}: two-way ANOVA", _NO_ANOVA)


def _by_network(title: str, text: str, results: pd.DataFrame, cell: list[str], measure: Measure) -> Section:
    text += f"{_episodes(results)} {how_to_read(results, cell)}"
    return Section(title + " (%)" * measure.is_rate, text, by_network(results, cell, measure))


def _episodes(results: pd.DataFrame) -> str:
    return f"Episodes for each seed's score: {_span(results['episodes'], ',')}."


def _curves(study: StudyFolder, world: str, jobs: dict[str, Job]) -> Section:
    curves = defaultdict(list)
    for name, job in jobs.items():
        curves[network_of(job)].append(read_metrics(study.run(name)))
    results = [result for name in jobs for entry in study.scores(name) for result in entry["results"]]
    first: dict[str, Any] = next((result for result in results if "control" not in result), {})
    where = ", ".join(filter(None, [split_label(first), f"size {first['size']}" if first.get("size") else ""]))
    text = HOW_CURVES_ARE_DRAWN + (
        f" The level lines are from the first evaluation{f' ({where})' * bool(where)}, "
        "and training may have other tasks and shorter episodes." * bool(first)
    )
    return Section(f"{world}: learning curves", text, chart=(f"curves-{slug(world)}", learning_curves(curves, first)))


def _training(study: StudyFolder) -> Section:
    ends, versions = defaultdict(dict), defaultdict(set)  # type: ignore[var-annotated]
    for name, job in _scored_jobs(study).items():
        if curve := read_metrics(study.run(name)):
            ends[job.settings.place, network_of(job)][job.settings.seed] = curve[-1]
            for package, version in study.run(name).versions().items():
                versions[package].add(version)
    rows = [["world", "network", "seeds", "steps", "minutes"]]
    for (world, network), runs in ends.items():
        steps, minutes = [end["steps"] for end in runs.values()], [end.get("seconds", 0) / 60 for end in runs.values()]
        rows.append([world, network, ", ".join(map(str, runs)), _span(steps, ",.0f"), _span(minutes, ".1f")])
    software = _listed(f"{package} {' or '.join(sorted(found))}" for package, found in versions.items())
    return Section("Training", "What each network was given" + f", with {software}" * bool(software) + ".", rows)


def _settings(study: StudyFolder) -> Section:
    jobs, rows = _scored_jobs(study).values(), [["setting", "value", "in"]]
    changed = {key for job in jobs for key in job.settings.model_dump(exclude_defaults=True)}
    for key in (key for key in Settings.model_fields if key in changed - {"world", "env", "net", "seed"}):
        users = defaultdict(list)
        for job in jobs:
            users[str(getattr(job.settings, key))].append(f"{job.settings.place} {network_of(job)}")
        rows += [[key, value, _listed(names) if len(users) > 1 else "all runs"] for value, names in users.items()]
    return Section(
        "Settings", "Those that are not the plain defaults. study.json has them all.", [rows[0], *sorted(rows[1:])]
    )


def _span(values: Iterable[float], form: str) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(value, form) for value in (ordered[0], ordered[-1])))


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return " and ".join(filter(None, [", ".join(distinct[:-1]), *distinct[-1:]]))
