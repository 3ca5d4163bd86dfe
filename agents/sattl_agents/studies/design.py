"""From a study's TOML file to its list of runs. Every mistake in the file is found here."""

import hashlib
import json
import math
import re
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field

from sattl.errors import SattlError, require_known
from sattl_agents.evaluation.tasks import controls_to_score, tasks_to_score
from sattl_agents.recipe import Recipe
from sattl_agents.runs.folder import anchored
from sattl_agents.settings.grid import WallKind
from sattl_agents.settings.tables import Count, Model, checked, layered, read_toml
from sattl_agents.sources.source import Request
from sattl_agents.sources.user_code import UserCode, parsed
from sattl_agents.training.initialisation import pretraining_for
from sattl_agents.training.start import check

MAX_RUNS = 10_000
_SECTIONS = ("settings", "grid", "variants", "evaluation", "slurm")
_DEFAULTS = {"threads": 1, "eval_episodes": 0}  # a fixed thread count gives the same results on any node


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True)


class Evaluation(_Section):
    """A table [evaluation] of a study's file. Splits, sizes and walls are for minecraft and minigrid."""

    splits: Annotated[list[str], Field(min_length=1)] = ["validation"]
    sizes: Annotated[list[int], Field(min_length=1)] = [7, 14, 22]
    walls: WallKind | None = None
    episodes: Count = 500
    seed: Annotated[int, Field(ge=0)] = 0
    control: bool = False  # Appendix E's three instructions, in place of the usual tasks
    swapped: bool = False  # the true instruction, and that with its two objects swapped
    formula: str | list[str] | None = None
    ltlf: Literal["spot", "ltlf2dfa", "ltl"] | None = None
    each: bool = False  # score each formula of a list apart
    generated: Count | None = None
    depth: Count | None = None
    branching: Count | None = None
    deterministic: bool = False

    def requests(self) -> list[Request]:
        """What it scores. Splits and sizes that are left at their defaults are left to the world."""
        maps = self.model_dump(include={"splits", "sizes", "walls"}, exclude_defaults=True)
        formula = parsed(self.formula, self.ltlf)
        is_ltl = self.ltlf == "ltl"
        controls = controls_to_score(self.control, self.swapped)
        variants = tasks_to_score(formula, self.depth, self.branching, controls, self.generated, self.each, is_ltl)
        return [Request(formula=tasks, **maps) for tasks in variants]

    @property
    def label(self) -> str:
        """What tells its scores from those of the usual tasks."""
        shown = self.model_dump(
            include={"each" if self.each else "formula", "generated", "depth", "branching", "walls", "deterministic"},
            exclude_defaults=True,
        )
        return " ".join(name if value is True else f"{name}={value}" for name, value in shown.items())


class Slurm(_Section):
    """The table [slurm] of a study's file."""

    partition: str | None = None
    account: str | None = None
    qos: str | None = None
    constraint: str | None = None
    gpus: Annotated[int, Field(ge=0)] = 0
    memory_gb: Count | None = None
    minutes: Annotated[int, Field(ge=3)] = 1440  # per job; a run that needs longer is requeued
    parallel: Count = 256
    setup: list[str] = []  # shell lines run before each job, such as "module load cuda"


@dataclass
class Job:
    """One run. The setting `encoder` is left unset where `pretraining` names the job that makes it."""

    recipe: Recipe
    variant: str = ""
    pretraining: str | None = None
    evaluations: list[Evaluation] = field(default_factory=list)  # none for a job that only pretrains
    given: dict[str, Any] = field(default_factory=dict, compare=False)  # the settings in the study's file, if at hand

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        """The job that `record` stored."""
        evaluations = [Evaluation(**one) for one in record["evaluations"]]
        return cls(Recipe.restore(record["settings"]), str(record["variant"]), record["pretraining"], evaluations)

    def record(self) -> dict[str, Any]:
        """As study.json holds it."""
        return {
            "settings": self.recipe.flat(),
            "variant": self.variant,
            "pretraining": self.pretraining,
            "evaluations": [evaluation.model_dump() for evaluation in self.evaluations],
        }

    def code(self, home: Path) -> UserCode:
        """The names of its environment and its labeller, which are looked for in `home` too."""
        settings = self.recipe.flat()
        return UserCode(settings.get("env"), settings.get("labeller"), home=home)

    def arguments(self, home: Path) -> list[str]:
        """The last arguments of its process. They name its code, so none is imported because a folder says so."""
        code = self.code(home)
        return [str(code.env or ""), str(code.labeller or ""), str(home)]


class Design(NamedTuple):
    """All that a study's file asks for."""

    jobs: dict[str, Job]  # pretraining first
    slurm: Slurm
    home: Path  # where the file's modules are looked for


def read_design(path: Path) -> Design:
    """The design in a study's file. Every run in it has been checked, as far as that is possible without training."""
    document = read_toml(path)
    try:
        for name, section in document.items():
            require_known("section", name, _SECTIONS)
            if not all(isinstance(table, dict) for table in (_listed(section) if name == "evaluation" else [section])):
                raise SattlError(f"{name} must be a table: start it with [{name}]")
        shared, grid, variants, evaluation, slurm = (document.get(name, {}) for name in _SECTIONS)
        evaluations = [_section(Evaluation, "evaluation", table) for table in _listed(evaluation)]
        jobs = _expand(shared, layered(grid), variants, evaluations, path.parent)
        for job in jobs.values():
            job.recipe = job.recipe.with_envs()
        return Design(jobs, _section(Slurm, "slurm", slurm), path.parent.resolve())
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
    """A job for each variant at each point of the grid, by name, after the jobs that pretrain their encoders."""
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

    if (count := math.prod(map(len, grid.values())) * max(len(variants), 1)) > MAX_RUNS:
        raise SattlError(f"the grid has {count:,} runs, and a study can have at most {MAX_RUNS:,}. Split it.")

    checked_already: dict[Recipe, Recipe | None] = {}  # with the run that each needs first
    pretrainings: dict[str, Job] = {}
    jobs: dict[str, Job] = {}
    for (name, changes), values in product((variants or {"": {}}).items(), product(*grid.values())):
        point = dict(zip(grid, values, strict=True))
        given = layered(_DEFAULTS, shared, point, changes)
        recipe = anchored(Recipe.of(**given), base)
        if (unseeded := recipe.changed(seed=0)) not in checked_already:
            checked_already[unseeded] = _check(unseeded, evaluations, base)
        variant = " ".join(
            [name, *(f"{k}={v}" for k, v in point.items() if k not in ("world", "env", "net", "seed"))]
        ).strip()
        job = Job(recipe, variant=variant, evaluations=evaluations, given=given)
        if first := checked_already[unseeded]:
            job.pretraining = _name_pretraining(first)
            pretrainings[job.pretraining] = Job(first)
        parts = [slug(recipe.world.place), recipe.network.net, slug(variant), f"seed{recipe.run.seed}"]
        if (other := jobs.setdefault(run := "-".join(filter(None, parts)), job)) is not job:
            twins = " and ".join(f"{one.recipe.network.net} {one.variant}".strip() for one in (other, job))
            raise SattlError(f"two runs would both be named {run}: {twins}. Rename a variant.")
    return pretrainings | jobs


def slug(text: str) -> str:
    """A part of a file's name, which differs for different texts."""
    plain = re.sub(r"[^a-z0-9.]+", "-", text.lower())[:40].strip("-")
    return plain if plain == text else "-".join(filter(None, [plain, _digest(text)]))


def _check(recipe: Recipe, evaluations: list[Evaluation], home: Path) -> Recipe | None:
    """Raise whatever a run or its evaluations would. Returns the run that must come first, if any."""
    source = check(recipe, Job(recipe).code(home))
    for evaluation in evaluations:
        for request in evaluation.requests():
            source.trials(request)
    return pretraining_for(recipe)


def _name_pretraining(recipe: Recipe) -> str:
    return f"pretrain-{recipe.world.place}-{_digest(json.dumps(recipe.flat(), sort_keys=True))}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
