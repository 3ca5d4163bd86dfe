"""Writes a study's report: Markdown, CSV and one self-contained HTML page."""

import base64
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from sattl.files import read_text, write_atomically
from sattl_agents.plots import NothingToPlot, encode, learning_curves
from sattl_agents.reports.charts import bar_chart
from sattl_agents.reports.results import analyse, collect, network_of, summarise
from sattl_agents.runs.metrics import Row, read_metrics
from sattl_agents.studies.folder import StudyFolder
from sattl_agents.studies.plan import slug

_ANOVA = (
    "The effects of the central module and of the configuration (standard or latent goal) on the return, scaled so "
    "that the random walker has 0 and the planner 100. The paper counts each run and size as an observation. One "
    "run's sizes are not independent, so the rows that count each run once are the safer test."
)


class Section(NamedTuple):
    title: str
    text: str = ""
    table: list[list[str]] | None = None  # the header first
    picture: Path | None = None


def write_report(study: StudyFolder) -> list[Path]:
    """Reports whatever has been scored so far, and returns the files that it wrote."""
    results = collect(study)
    summary, anova = summarise(results), analyse(results)
    sections = [_status(study)]
    for world in dict.fromkeys(job.settings.place for job in study.jobs().values()):
        sections += _world(study, world, summary[summary["world"] == world], anova[anova["world"] == world])

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        trim_blocks=True,
    )
    templates.filters["embedded"] = lambda path: base64.b64encode(path.read_bytes()).decode()
    templates.filters["md"] = lambda text: re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", " ".join(text.split()))
    texts = {
        f"report.{kind}": templates.get_template(f"report.{kind}.jinja").render(name=study.path.name, sections=sections)
        for kind in ("html", "md")
    }
    texts |= {
        f"{name}.csv": frame.to_csv(index=False)
        for name, frame in (("results", results), ("summary", summary), ("anova", anova))
    }
    for name, text in texts.items():
        write_atomically(study.path / name, text.encode())
    return [study.path / name for name in texts]


def _status(study: StudyFolder) -> Section:
    states = {name: study.status(name, job) for name, job in study.jobs().items()}
    rows = [
        [name, state, read_text(study.failure(name)) if state == "failed" else ""]
        for name, state in states.items()
        if state != "finished"
    ]
    text = f"{len(states) - len(rows)} of {len(states)} runs are finished."
    return Section(
        "Runs",
        text + " The tables leave out those below." * bool(rows),
        [["run", "state", "cause"], *rows] if rows else None,
    )


def _world(study: StudyFolder, world: str, summary: pd.DataFrame, anova: pd.DataFrame) -> Iterator[Section]:
    curves: dict[str, list[list[Row]]] = {}
    for name, job in study.jobs().items():
        if job.settings.place == world and job.evaluations:
            curves.setdefault(network_of(job), []).append(read_metrics(study.run(name)))
    apart, summary = summary[summary["formula"] != ""], summary[summary["formula"] == ""]
    if len(apart):
        yield Section(
            f"{world}: by formula", "Means over seeds. Steps are those of the clean successes.", _by_formula(apart)
        )
    plain, control = summary[summary["control"] == ""], summary[summary["control"] != ""]
    intervals = "Means over seeds, by split and map size, with 95% intervals."
    for tasks, part in plain.groupby("tasks", sort=False):
        title = ", ".join(filter(None, [world, tasks]))
        chart = _save(
            study, f"bars-{'-'.join(map(slug, filter(None, [world, tasks])))}.png", bar_chart(part, list(curves))
        )
        yield Section(
            f"{title}: clean success (%)", intervals, _table(part, "clean_success", "clean_success", 100), chart
        )
        yield Section(f"{title}: return", intervals, _table(part, "mean_return", "return", 1))
    if len(anova):
        rows = [
            [
                f"{r.split} {r.variant}".strip(),
                r.unit,
                r.effect,
                f"{r.df:.0f}, {r.residual_df:.0f}",
                f"{r.F:.2f}",
                f"{r.critical_F:.2f}",
                f"{r.p:.2g}",
            ]
            for r in anova.itertuples()
        ]
        yield Section(
            f"{world}: two-way ANOVA", _ANOVA, [["split", "observation", "effect", "df", "F", "critical F", "p"], *rows]
        )
    elif len(plain):
        yield Section(
            f"{world}: two-way ANOVA",
            "It needs two central modules, each with and without -lg, and two finished seeds.",
        )
    if len(control):
        text = "Returns when -c U +p is rewarded, by the instruction shown. "
        text += "An agent that reads it does worse from left to right."
        yield Section(f"{world}: control", text, _table(control, "mean_return", "return", 1))
    with suppress(NothingToPlot):
        chart = _save(study, f"curves-{slug(world)}.png", learning_curves(curves))
        yield Section(
            f"{world}: learning curves", "The median over seeds, and a band between the quartiles.", picture=chart
        )


def _table(summary: pd.DataFrame, metric: str, yardstick: str, scale: float) -> list[list[str]]:
    order = {split: index for index, split in enumerate(dict.fromkeys(summary["split"]))}
    cells = sorted(
        summary.groupby(["split", "size", "control"], sort=False), key=lambda cell: (order[cell[0][0]], cell[0][1])
    )
    rows = [["network", "seeds", *(" ".join(map(str, filter(None, key))) or "mean" for key, _ in cells)]]
    for network, seeds in summary.groupby("network", sort=False)["seeds"].max().items():
        rows.append([network, str(seeds)])
        for _, part in cells:
            found = part.loc[part["network"] == network, [metric, f"{metric}_ci"]].to_numpy() * scale
            rows[-1].append(" ± ".join(f"{value:.1f}" for value in found.ravel() if not math.isnan(value)))
    for name, prefix in (("random walker", "random"), ("planner", "optimal")):
        if summary[column := f"{prefix}_{yardstick}"].notna().any():
            rows.append([name, "", *(f"{scale * part[column].mean():.1f}" for _, part in cells)])
    return rows


def _by_formula(summary: pd.DataFrame) -> list[list[str]]:
    rows = [["formula", "network", "seeds", "clean success (%)", "steps", "fewest steps"]]
    for r in summary.itertuples():
        where = " ".join(map(str, filter(None, [r.split, r.size, r.tasks.removeprefix("each").strip()])))
        steps = ("" if math.isnan(value) else f"{value:.2f}" for value in (r.mean_steps, r.fewest_steps))
        rows.append([r.formula, f"{r.network} {where}".strip(), str(r.seeds), f"{100 * r.clean_success:.1f}", *steps])
    return rows


def _save(study: StudyFolder, name: str, figure: Figure) -> Path:
    write_atomically(study.path / name, encode(figure, Path(name)))
    return study.path / name
