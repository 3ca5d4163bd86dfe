"""A grid world as a source. Its maps are made for their tasks, so it trains on whole formulas, follower or not."""

from contextlib import suppress
from functools import partial
from typing import Any

from sattl.episodes.tasks import Tasks
from sattl.errors import SattlError
from sattl.logic.parser import parse
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.routes.generation import TRAINING_SEED, Generated
from sattl_agents.settings.grid import GridSettings
from sattl_agents.sources.bonuses import Bonus, BumpCost, Curiosity, UnpaidTasks
from sattl_agents.sources.source import Request, Source, Trial
from sattl_agents.sources.training_batch import TrainingBatch
from sattl_agents.sources.user_code import AnyTasks, UserCode
from sattl_agents.spaces.tiles import InstructionSpaces, TileRouteSpaces, TileSpaces
from sattl_envs.batch import NO_CUT
from sattl_envs.worlds import find_world
from sattl_envs.worlds.grid.batch import FAMILY_NAMES, GridBatch
from sattl_envs.worlds.grid.engine.board import Family
from sattl_envs.worlds.grid.grid import TRAINING_SIZES
from sattl_envs.worlds.grid.tasks.families import AUTHORS_SHARES, Composite, Control, Mixed, WorldsOwn
from sattl_envs.worlds.grid.world import GridWorld

SIZES = (7, 14, 22)  # at which agents are scored
_TRAINING_FORMULAS = Generated(count=128, seed=TRAINING_SEED)
_EARLY = 0.4  # the share of a run that has the world's early sizes
_AUTHORS_REWARDS = Rewards(goal=0.95, violation=-1.05)


class GridSource(Source):
    """Trains by the paper's rewards, on a curriculum of sizes and lengths. It scores by split and size."""

    settings: GridSettings
    world: GridWorld
    families = FAMILY_NAMES
    audited_size = 7

    def __init__(self, settings: GridSettings, code: UserCode, threads: int) -> None:
        super().__init__(settings, code, threads)
        code.refuse_environment(settings.place)
        self.spaces = spaces = self.restore_spaces(settings, {})
        self.world = spaces.world

    @classmethod
    def restore_spaces(cls, settings: GridSettings, record: dict[str, Any]) -> TileSpaces:
        world = find_world(settings.place)
        assert isinstance(world, GridWorld)
        return (TileRouteSpaces if settings.window else InstructionSpaces)(world, settings)

    def open(self, count: int) -> TrainingBatch:
        settings = self.settings
        formula: Any = self.code.tasks(settings)
        if settings.depth is not None:
            formula = Composite(depth=settings.depth, branching=settings.branching, atomic=settings.atomic)
        if settings.generated:
            formula = Mixed(formula, _TRAINING_FORMULAS, settings.generated)
        rules = Rules(rewards=_AUTHORS_REWARDS if settings.rewards == "authors" else None)
        batch = self._open(
            formula, count, rules=rules, split=settings.split, size=self.sizes_at(0), walls=settings.walls
        )
        bonuses: list[Bonus] = [Curiosity(batch, settings.curiosity)] if settings.curiosity else []
        bonuses += [BumpCost(batch, settings.bump_cost), UnpaidTasks(batch)]
        return TrainingBatch(batch, self.spaces, bonuses, partial(self._follow_curriculum, batch))

    def sizes_at(self, progress: float) -> dict[int, float]:
        """Every size that the run will use, with its weight once the share `progress` of the budget is spent."""
        if self.settings.size is not None:
            return {self.settings.size: 1.0}
        sizes = self.world.early_sizes if progress < _EARLY else TRAINING_SIZES
        larger = range(max(sizes) + 1, (self.settings.largest or 0) + 1)
        return sizes | {size: min(4 * progress, 1) / len(larger) for size in larger}

    def trials(self, request: Request) -> list[Trial]:
        splits = ("validation",) if request.splits is None else request.splits
        sizes = _listed("sizes", SIZES if request.sizes is None else request.sizes)
        shown: dict[str, Any] = {"control": request.formula.shown} if isinstance(request.formula, Control) else {}
        walls = self.settings.walls[0] if request.walls is None else request.walls
        shown |= {} if walls == "none" else {"walls": walls}
        trials = []
        for split in _listed("splits", [splits] if isinstance(splits, str) else splits):
            for size in sizes:
                opener = partial(self._open, request.formula, split=split, size=size, walls=walls)
                opener(1)  # refuses what cannot be played, before any trial is
                heading = {"split": split, "size": size, **shown, **self._whose_objects(split, request.formula)}
                trials.append(Trial(heading, opener, request.formula))
        return trials

    def _open(self, formula: AnyTasks, count: int, **options: Any) -> GridBatch:
        is_sampled = isinstance(formula, Composite | Mixed | None) and options["split"] != "pretrain"
        families = AUTHORS_SHARES if is_sampled and self.settings.mix == "authors" else None
        batch = self.world.open(count, formula, maps=self.settings.maps, families=families, **options)
        if not self.settings.window:
            batch.check_instructions(refuse=True)
        return batch

    def _follow_curriculum(self, batch: GridBatch, progress: float) -> None:
        settings = self.settings
        per_task = round(settings.cut + progress * max(settings.final_cut - settings.cut, 0))
        batch.cut = per_task * (settings.depth or 1) if settings.cut else NO_CUT
        batch.weigh_sizes(self.sizes_at(progress))

    def _whose_objects(self, split: str, formulas: AnyTasks) -> dict[str, str]:
        """A split chooses only the distractors of a given formula. This says whose its objects are, if another's."""
        if isinstance(formulas, WorldsOwn):
            return {}
        tasks = Tasks(formulas, lambda one: parse(one) if isinstance(one, str) else one)
        if tasks.sampler:
            return {"objects": "sampled"}
        atoms = {atom for formula in tasks.listed for atom in formula.atoms}
        pools = {
            name: {one for family in Family for one in self.world.pool(name, family)} for name in self.world.splits
        }
        if atoms <= pools[split]:
            return {}
        homes = {next((name for name in (split, *pools) if atom in pools[name]), "other") for atom in atoms}
        return {"objects": " and ".join(sorted(homes))}


def _listed(name: str, values: Any) -> list[Any]:
    """A user's list of splits or sizes, without repeats. Anything else is refused."""
    with suppress(TypeError):
        if distinct := list(dict.fromkeys(values)):
            return distinct
    raise SattlError(f"{name} must be a list of at least one, as in splits=['test'], sizes=[7, 14]; not {values!r}")
