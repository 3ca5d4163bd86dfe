"""Our grid worlds as a source."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sattl.errors import SattlError
from sattl.logic.parser import parse
from sattl_agents.networks.network import Network
from sattl_agents.settings import Settings
from sattl_agents.sources.given import Given
from sattl_agents.sources.grid.batch import FAMILY_NAMES, GridBatch, TrainingBatch, training_sizes
from sattl_agents.sources.grid.following import RoleBatch, RoleSpaces
from sattl_agents.sources.grid.pretraining import load_encoder, pretraining_for
from sattl_agents.sources.grid.spaces import GridSpaces
from sattl_agents.sources.grid.spreading import spread
from sattl_agents.sources.source import Batch, Player, Request, Source, Trial
from sattl_envs.dice import Dice
from sattl_envs.engine.board import Family
from sattl_envs.engine.simulator import Simulator
from sattl_envs.players import Planner
from sattl_envs.scenario import build_simulator
from sattl_envs.tasks.generated import TRAINING_SEED, Generated
from sattl_envs.tasks.sampling import Composite, Control, Mixed, Sampled
from sattl_envs.worlds import WORLDS, find_world

SIZES = (7, 14, 22)
_WIDTH = 8192  # maps played at once in evaluation
_TRAINING_FORMULAS = Generated(count=128, seed=TRAINING_SEED)


class GridSource(Source):
    spaces: GridSpaces
    families = FAMILY_NAMES

    def __init__(self, settings: Settings, given: Given) -> None:
        super().__init__(settings, given)
        given.refuse_code(settings.place)
        self.spaces = self.spaces_of(settings)
        self.world = self.spaces.world

    @staticmethod
    def worlds() -> Collection[str]:
        return WORLDS

    @classmethod
    def spaces_of(cls, settings: Settings) -> GridSpaces:
        world = find_world(settings.place)
        return RoleSpaces(world, settings.window) if settings.window else GridSpaces(world)

    def check(self) -> None:
        self.open(1, training=True)

    def open(self, count: int, training: bool) -> Batch:
        settings = self.settings
        formula = self.given.tasks(settings)
        if settings.depth is not None:
            formula = Composite(depth=settings.depth, branching=settings.branching, atomic=settings.atomic)
        if settings.generated:
            formula = Mixed(formula, _TRAINING_FORMULAS, settings.generated)
        simulator = self._simulator(
            count, split=settings.split, size=training_sizes(self.world, settings), formula=formula
        )
        if not training:
            return GridBatch(simulator)
        if isinstance(self.spaces, RoleSpaces):
            return RoleBatch(simulator, settings, self.spaces)
        return TrainingBatch(simulator, settings)

    def trials(self, request: Request) -> list[Trial]:
        splits = ("validation",) if request.splits is None else request.splits
        sizes = SIZES if request.sizes is None else request.sizes
        splits, sizes = _listed("splits", [splits] if isinstance(splits, str) else splits), _listed("sizes", sizes)
        shown = {"control": request.formula.shown} if isinstance(request.formula, Control) else {}
        trials = []
        for split in splits:
            for size in sizes:
                simulator = partial(self._simulator, split=split, size=size, formula=request.formula)
                area = simulator(1).grids.shape[1]  # in the seeds, as it always was, so that the maps stay the same
                heading = {"split": split, "size": size, **shown, **self._whose_objects(split, request.formula)}
                yardsticks: dict[str, Player] = {"optimal": _Planner(), "shortest": _Planner(shortest=True)}
                trials.append(Trial(heading, partial(_open, simulator), _WIDTH, (area,), yardsticks))
        return trials

    def count_batches(self) -> int:
        return self.count_shares()

    def pretraining(self) -> Settings | None:
        return pretraining_for(self.settings) if self.settings.pretrain and not self.settings.encoder else None

    def initialise(self, network: Network, pretrained: Path | None) -> None:
        encoder: Any = network.encoder
        if pretrained:
            load_encoder(encoder.cnn, self.settings, pretrained)
        elif self.settings.spread:
            spread(encoder, self.world, self.settings.split)

    def freeze(self, network: Network) -> None:
        frozen = network.encoder if self.settings.spread else network.encoder.get_submodule("cnn")
        frozen.requires_grad_(not self.settings.frozen_encoder)

    def _whose_objects(self, split: str, formulas: Any) -> dict[str, str]:
        """A split chooses only the distractors of a given formula. This says whose its objects are, if another's."""
        if formulas is None or isinstance(formulas, Sampled):
            return {}
        if callable(formulas):
            return {"objects": "sampled"}
        listed = formulas if isinstance(formulas, list | tuple) else [formulas]
        atoms = {atom for one in listed for atom in (parse(one) if isinstance(one, str) else one).atoms}
        pools = {
            name: {one for family in Family for one in self.world.pool(name, family)} for name in self.world.splits
        }
        if atoms <= pools[split]:
            return {}
        homes = {next((name for name in (split, *pools) if atom in pools[name]), "other") for atom in atoms}
        return {"objects": " and ".join(sorted(homes))}

    def _simulator(self, count: int, **scenario: Any) -> Simulator:
        return build_simulator(
            self.world.name, count, misfits="allow" if self.settings.window else "refuse", **scenario
        )


class _Planner(Planner):
    def begin(self, batch: Any, dice: Dice) -> None:
        super().begin(batch.simulator, dice)


def _listed(name: str, values: Any) -> list[Any]:
    """Without repeats."""
    with suppress(TypeError):
        if distinct := list(dict.fromkeys(values)):
            return distinct
    raise SattlError(f"{name} must be a list of at least one, as in splits=['test'], sizes=[7, 14]; not {values!r}")


def _open(simulator: Any, count: int) -> Batch:
    return GridBatch(simulator(count))
