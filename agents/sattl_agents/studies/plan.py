"""From a study's TOML file to its list of runs. Every mistake in the file is found here."""

import hashlib
import re
from functools import cache
from itertools import product
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from sattl.errors import SattlError, require_known
from sattl_agents.runs.folder import anchored
from sattl_agents.settings import Settings
from sattl_agents.tables import Count, Model, checked, layered, read_toml
from sattl_agents.training.pretraining import pretraining_for
from sattl_agents.training.start import check
from sattl_envs.scenario import build_simulator

_SECTIONS = ("settings", "grid", "variants", "evaluation", "slurm")
_DEFAULTS = {"threads": 1, "eval_episodes": 0}  # a fixed thread count gives the same results on any node


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class Evaluation(_Section):
    splits: Annotated[list[str], Field(min_length=1)] = ["validation"]
    sizes: Annotated[list[int], Field(min_length=1)] = [7, 14, 22]
    episodes: Count = 500
    seed: Annotated[int, Field(ge=0)] = 0
    control: bool = False  # Appendix E's three instructions, in place of the usual tasks


class Slurm(_Section):
    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gpus: Annotated[int, Field(ge=0)] = 0
    memory_gb: Count | None = None
    minutes: Annotated[int, Field(ge=3)] = 1440  # per job; a run that needs longer is requeued
    parallel: Count = 256
    setup: list[str] = []  # shell lines run before each job, such as "module load cuda"


class Job(BaseModel):
    """One run. `settings.encoder` is left unset where `pretraining` names the job that makes it."""

    settings: Settings
    variant: str = ""
    pretraining: str | None = None
    evaluations: list[Evaluation] = []  # none for a job that only pretrains


class Plan(NamedTuple):
    jobs: dict[str, Job]  # pretraining first
    slurm: Slurm


def read_plan(path: Path) -> Plan:
    document = read_toml(path)
    try:
        for name, section in document.items():
            require_known("section", name, _SECTIONS)
            if not all(isinstance(table, dict) for table in (_listed(section) if name == "evaluation" else [section])):
                raise SattlError(f"{name} must be a table: start it with [{name}]")
        shared, grid, variants, evaluation, slurm = (document.get(name, {}) for name in _SECTIONS)
        evaluations = [_section(Evaluation, "evaluation", table) for table in _listed(evaluation)]
        jobs = _expand(shared, layered(grid), variants, evaluations, path.parent)
        return Plan(jobs, _section(Slurm, "slurm", slurm))
    except SattlError as error:
        raise SattlError(f"{path}: {error}") from None


def _listed(section: Any) -> list[Any]:
    """[evaluation] is one table, and [[evaluation]] several."""
    return section if isinstance(section, list) and section else [section]


def _section(kind: type[Model], name: str, values: dict[str, Any]) -> Model:
    try:
        return checked(kind, layered(values))
    except SattlError as error:
        raise SattlError(f"in [{name}], {error}") from None


def _expand(
    shared: dict[str, Any], grid: dict[str, Any], variants: dict[str, Any], evaluations: list[Evaluation], base: Path
) -> dict[str, Job]:
    for key, values in grid.items():
        if not isinstance(values, list) or not values or len(set(map(repr, values))) < len(values):
            raise SattlError(f"in [grid], {key} must be a list of different values, such as {key} = [1, 2]")
        if key in layered(shared):
            raise SattlError(f"{key} is in both [settings] and [grid]. Remove one.")
    for name, changes in variants.items():
        if not isinstance(changes, dict) or not re.fullmatch(r"\w[\w .=-]*", name):
            raise SattlError(f"write the variant {name!r} as [variants.NAME], with letters and digits for a name")
        if both := layered(changes).keys() & grid.keys():
            raise SattlError(f"{min(both)} is in both [variants.{name}] and [grid]. Remove one.")

    maps = tuple(pair for evaluation in evaluations for pair in product(evaluation.splits, evaluation.sizes))
    pretrainings: dict[str, Job] = {}
    jobs: dict[str, Job] = {}
    for (name, changes), values in product((variants or {"": {}}).items(), product(*grid.values())):
        point = dict(zip(grid, values, strict=True))
        settings = anchored(Settings.of(**layered(_DEFAULTS, shared, point, changes)), base)
        _check_once(settings.changed(seed=0), maps)
        variant = " ".join([name, *(f"{k}={v}" for k, v in point.items() if k not in ("world", "net", "seed"))]).strip()
        job = Job(settings=settings, variant=variant, evaluations=evaluations)
        if settings.pretrain and not settings.encoder:
            first = pretraining_for(settings).changed(seed=0)
            job.pretraining = f"pretrain-{first.world}-{_digest(first.model_dump_json(exclude_defaults=True))}"
            pretrainings[job.pretraining] = Job(settings=first)
        plain = re.sub(r"[^a-z0-9.]+", "-", variant.lower())[:40].strip("-")
        parts = [settings.world, settings.net, plain, _digest(variant) * (plain != variant), f"seed{settings.seed}"]
        jobs["-".join(filter(None, parts))] = job
    return pretrainings | jobs


@cache
def _check_once(settings: Settings, maps: tuple[tuple[str, int], ...]) -> None:
    check(settings)
    for split, size in maps:
        build_simulator(settings.world, 1, split=split, size=size)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
