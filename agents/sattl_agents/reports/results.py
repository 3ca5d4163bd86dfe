"""A study's scores as data frames."""

from typing import Any, NamedTuple

import pandas as pd

from sattl_agents.evaluation.tasks import split_label
from sattl_agents.networks.names import NetworkName, parse_name
from sattl_agents.reports.statistics import half_interval, two_way_anova
from sattl_agents.studies.design import Evaluation, Job
from sattl_agents.studies.folder import StudyFolder

METRICS = ["success", "clean_success", "mean_violations", "mean_length", "mean_return", "mean_steps"]
_YARDSTICKS = ["random_clean_success", "random_return", "optimal_clean_success", "optimal_return", "fewest_steps"]
_RATES = ["clean_success", "random_clean_success", "optimal_clean_success"]
_RUN = ["run", "world", "network", "net", "variant", "seed"]
_CELL = ["split", "size", "control", "tasks", "formula"]


class Frames(NamedTuple):
    """Each is written as the CSV file of its name."""

    results: pd.DataFrame
    summary: pd.DataFrame
    anova: pd.DataFrame
    families: pd.DataFrame


def frames_of(study: StudyFolder) -> Frames:
    rows = _rows(study)
    results = _results(rows)
    return Frames(results, _summary(results), _anova(results), _families(rows))


def pool_sizes(families: pd.DataFrame) -> pd.DataFrame:
    """Each run's rates by split and family, over the episodes of all its sizes."""
    totals = families.assign(**{rate: families[rate] * families["episodes"] for rate in _RATES})
    totals = totals.groupby(["run", "network", "split", "family"], sort=False)[["episodes", *_RATES]].sum(min_count=1)
    return totals.assign(**{rate: totals[rate] / totals["episodes"] for rate in _RATES}).reset_index()


def network_of(job: Job) -> str:
    return f"{job.settings.net} {job.variant}".strip()


class _Labels:
    """Evaluations that score one cell in different ways are told apart. The first keeps its plain label."""

    def __init__(self) -> None:
        self._first: dict[tuple, str] = {}

    def of(self, evaluation: Evaluation, row: dict[str, Any]) -> str:
        way = f"episodes={evaluation.episodes} seed={evaluation.seed}" + f" ltlf={evaluation.ltlf}" * bool(
            evaluation.ltlf
        )
        cell = (evaluation.label, *(row[key] for key in _CELL if key != "tasks"))
        return evaluation.label if self._first.setdefault(cell, way) == way else f"{evaluation.label} {way}".strip()


def _rows(study: StudyFolder) -> list[dict[str, Any]]:
    rows, labels = [], _Labels()
    for name, job in study.jobs().items():
        run = {"run": name, "world": job.settings.place, "network": network_of(job), "net": job.settings.net}
        run |= {"variant": job.variant, "seed": job.settings.seed}  # type: ignore[dict-item]
        for entry in study.scores(name):
            for result in entry["results"]:
                row = {"size": 0, "control": "", "formula": "", **result, **run, "split": split_label(result)}
                row["tasks"] = labels.of(Evaluation(**entry["evaluation"]), row)
                rows.append(row | {"fewest_steps": result.get("shortest_steps", result.get("optimal_steps"))})
    return rows


def _families(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """A row per run, cell and family of tasks."""
    parts = [
        {key: row[key] for key in (*_RUN, *_CELL)} | {"family": family} | scores
        for row in rows
        for family, scores in row.get("families", {}).items()
    ]
    frame = pd.DataFrame(parts, columns=[*_RUN, *_CELL, "family", "episodes", *METRICS, *_YARDSTICKS[:-1]])
    return frame.drop_duplicates(["run", *_CELL, "family"])


def _results(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """A row per run and cell. `score` is the return, with the walker at 0 and the planner at 100."""
    columns = [*_RUN, *_CELL, "episodes", *METRICS, *_YARDSTICKS]
    frame = pd.DataFrame(rows, columns=columns).drop_duplicates(["run", *_CELL])
    frame = frame.astype({"mean_steps": float, "fewest_steps": float})
    span = frame["optimal_return"] - frame["random_return"]
    return frame.assign(score=100 * (frame["mean_return"] - frame["random_return"]) / span.where(span > 0))


def _summary(results: pd.DataFrame) -> pd.DataFrame:
    """Means over seeds. The columns that end in _ci hold half of each 95% interval."""
    columns = {"seeds": ("run", "size")}
    for metric in (*METRICS, "score"):
        columns |= {metric: (metric, "mean"), f"{metric}_ci": (metric, half_interval)}  # type: ignore[dict-item]
    columns |= {name: (name, "mean") for name in _YARDSTICKS}
    return results.groupby(["world", "network", *_CELL], sort=False).agg(**columns).reset_index()


def _anova(results: pd.DataFrame) -> pd.DataFrame:
    """An ANOVA for each world, variant and split whose runs allow one, by two units of observation."""
    names = pd.DataFrame(map(parse_name, results["net"]), results.index, NetworkName._fields)
    plain = results.assign(module=names["module"], configuration=names["latent_goal"])
    plain = plain[(plain["control"] == "") & (plain["tasks"] == "") & ~names["brim"].astype(bool)].dropna(
        subset="score"
    )
    tables = []
    for (world, variant, split), pooled in plain.groupby(["world", "variant", "split"], sort=False):
        per_run = pooled.groupby(["run", "module", "configuration"], as_index=False)["score"].mean()
        if (careful := two_way_anova(per_run)) is not None:
            for unit, table in (("run and size", two_way_anova(pooled)), ("run", careful)):
                assert table is not None
                tables.append(table.assign(world=world, variant=variant, split=split, unit=unit))
    columns = ["world", "variant", "split", "unit", "effect", "sum_sq", "df", "residual_df", "F", "critical_F", "p"]
    return pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)
