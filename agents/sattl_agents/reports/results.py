"""A study's scores as data frames.

A *cell* is one condition in which runs are scored: a split, a map size, a control, a kind of tasks and a formula.
Those that do not apply are empty, or 0 for the size.
"""

from typing import Any, NamedTuple

import pandas as pd

from sattl_agents.evaluation.measures import CLEAN_SUCCESS, PREFIXES, RETURN
from sattl_agents.evaluation.tasks import split_label
from sattl_agents.reports.statistics import anova_by_unit, difference_interval, half_interval, scaled_returns
from sattl_agents.settings.network import NetworkName, parse_name
from sattl_agents.studies.design import Evaluation, Job
from sattl_agents.studies.folder import StudyFolder

_Row = dict[str, Any]  # by column

METRICS = ["success", "clean_success", "mean_violations", "mean_length", "mean_return", "mean_steps"]
_BASELINES = [measure.of(prefix) for prefix in PREFIXES.values() for measure in (CLEAN_SUCCESS, RETURN)]
_RATES = [CLEAN_SUCCESS.key, *map(CLEAN_SUCCESS.of, PREFIXES.values())]
_RUN = ["run", "world", "network", "net", "variant", "seed"]
_CELL = ["split", "size", "control", "tasks", "formula"]


class Frames(NamedTuple):
    """A study's scores. Each frame is written as the CSV file of its name.

    Attributes:
        results: a row for each run and cell.
        summary: a row for each world, network and cell, with means over seeds.
        gains: a row for each central module and cell in which latent goals can be compared with none.
        anova: a row for each effect that a two-way ANOVA tests.
        families: a row for each run, cell and family of tasks.
    """

    results: pd.DataFrame
    summary: pd.DataFrame
    gains: pd.DataFrame
    anova: pd.DataFrame
    families: pd.DataFrame


def frames_of(study: StudyFolder) -> Frames:
    """Read whatever the study has scored so far."""
    rows = _rows(study)
    results = _results(rows)
    return Frames(results, _summary(results), _gains(results), _anova(results), _families(rows))


def pool_sizes(families: pd.DataFrame) -> pd.DataFrame:
    """Each run's rates by split and family, over the episodes of all its sizes."""
    totals = families.assign(**{rate: families[rate] * families["episodes"] for rate in _RATES})
    totals = totals.groupby(["run", "network", "split", "family"], sort=False)[["episodes", *_RATES]].sum(min_count=1)
    return totals.assign(**{rate: totals[rate] / totals["episodes"] for rate in _RATES}).reset_index()


def network_of(job: Job) -> str:
    """The name under which a job's seeds are reported together: its network and its variant."""
    return f"{job.recipe.network.net} {job.variant}".strip()


def _tasks_label(evaluation: Evaluation, row: _Row, first_options: dict[tuple, str]) -> str:
    """A row's kind of tasks. An evaluation that scores a cell again, in another way, has its options in the label.

    `first_options` has the options of the first evaluation of each cell so far, and is added to.
    """
    options = f"episodes={evaluation.episodes} seed={evaluation.seed}"
    if evaluation.ltlf:
        options += f" ltlf={evaluation.ltlf}"
    cell = (evaluation.label, *(row[key] for key in _CELL if key != "tasks"))
    is_first = first_options.setdefault(cell, options) == options
    return evaluation.label if is_first else f"{evaluation.label} {options}".strip()


def _rows(study: StudyFolder) -> list[_Row]:
    """Every stored result, with the keys that name its run and its cell."""
    rows = []
    first_options: dict[tuple, str] = {}
    for name, job in study.jobs().items():
        run: _Row = {
            "run": name,
            "world": job.recipe.world.place,
            "network": network_of(job),
            "net": job.recipe.network.net,
        }
        run |= {"variant": job.variant, "seed": job.recipe.run.seed}
        for entry in study.scores(name):
            for result in entry["results"]:
                row = {"size": 0, "control": "", "formula": "", **result, **run, "split": split_label(result)}
                row["tasks"] = _tasks_label(Evaluation(**entry["evaluation"]), row, first_options)
                rows.append(row | {"fewest_steps": result.get("shortest_steps")})
    return rows


def _families(rows: list[_Row]) -> pd.DataFrame:
    """A row per run, cell and family of tasks."""
    parts = [
        {key: row[key] for key in (*_RUN, *_CELL)} | {"family": family} | scores
        for row in rows
        for family, scores in row.get("families", {}).items()
    ]
    frame = pd.DataFrame(parts, columns=[*_RUN, *_CELL, "family", "episodes", *METRICS, *_BASELINES])
    return frame.drop_duplicates(["run", *_CELL, "family"])


def _results(rows: list[_Row]) -> pd.DataFrame:
    """A row per run and cell. `score` is the scaled return."""
    columns = [*_RUN, *_CELL, "episodes", *METRICS, *_BASELINES, "fewest_steps"]
    frame = pd.DataFrame(rows, columns=columns).drop_duplicates(["run", *_CELL])
    frame = frame.astype({"mean_steps": float, "fewest_steps": float})
    return frame.assign(score=scaled_returns(frame))


def _summary(results: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds. The columns that end in _ci hold half of each 95% interval."""
    columns = {"seeds": ("run", "size")}
    for metric in (*METRICS, "score"):
        columns |= {metric: (metric, "mean"), f"{metric}_ci": (metric, half_interval)}  # type: ignore[dict-item]
    columns |= {name: (name, "mean") for name in (*_BASELINES, "fewest_steps")}
    return results.groupby(["world", "network", *_CELL], sort=False).agg(**columns).reset_index()


def _gains(results: pd.DataFrame) -> pd.DataFrame:
    """The mean return of a network with latent goals less that of the same without, and its 95% interval."""
    keys = ["world", "variant", "module", "split", "size", "tasks"]
    plain = _with_configuration(results).query("control == '' and formula == ''")
    rows = []
    for key, part in plain.groupby(keys, sort=False):
        latent, standard = (part.loc[part["configuration"] == is_latent, "mean_return"] for is_latent in (True, False))
        if min(len(latent), len(standard)) > 1 and latent.std() + standard.std() > 0:
            gain = latent.mean() - standard.mean()
            rows.append([*key, standard.mean(), gain, *difference_interval(latent, standard)])
    return pd.DataFrame(rows, columns=[*keys, "standard_return", "gain", "low", "high"])


def _with_configuration(results: pd.DataFrame) -> pd.DataFrame:
    """The results with each network's `module`, and as `configuration` whether it has latent goals. BRIMs go."""
    names = pd.DataFrame(map(parse_name, results["net"]), results.index, NetworkName._fields)
    return results.assign(module=names["module"], configuration=names["latent_goal"])[~names["brim"].astype(bool)]


def _anova(results: pd.DataFrame) -> pd.DataFrame:
    """An ANOVA for each world, variant and split whose runs allow one."""
    plain = _with_configuration(results).query("control == '' and tasks == ''").dropna(subset="score")
    tables = []
    for (world, variant, split), per_size in plain.groupby(["world", "variant", "split"], sort=False):
        if (table := anova_by_unit(per_size)) is not None:
            tables.append(table.assign(world=world, variant=variant, split=split))
    columns = ["world", "variant", "split", "unit", "effect", "sum_sq", "df", "residual_df", "F", "critical_F", "p"]
    return pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)
