"""Our grid worlds as a source."""

from collections.abc import Collection, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from sattl.errors import SattlError
from sattl_agents.networks.network import Network
from sattl_agents.settings import Settings
from sattl_agents.sources.given import Given
from sattl_agents.sources.grid.batch import FAMILIES, GridBatch, TrainingBatch, training_sizes
from sattl_agents.sources.grid.pretraining import load_encoder, pretraining_for
from sattl_agents.sources.grid.spaces import GridSpaces
from sattl_agents.sources.grid.spreading import spread_tiles
from sattl_agents.sources.source import Batch, Request, Source, Trial
from sattl_envs.players import Planner
from sattl_envs.scenario import build_simulator
from sattl_envs.tasks.sampling import Composite, Control
from sattl_envs.worlds import WORLDS, find_world

SIZES = (7, 14, 22)
_LEAST_PER_THREAD = 128  # environments
_WIDTH = 8192  # maps played at once in evaluation


class GridSource(Source):
    spaces: GridSpaces
    families = FAMILIES

    def __init__(self, settings: Settings, given: Given) -> None:
        super().__init__(settings, given)
        if given.env is not None or given.labeller is not None:
            raise SattlError(f"env and labeller are for your own environments, and this is {settings.world}")
        self.spaces = self.spaces_of(settings)
        self.world = self.spaces.world

    @staticmethod
    def worlds() -> Collection[str]:
        return WORLDS

    @classmethod
    def spaces_of(cls, settings: Settings) -> GridSpaces:
        return GridSpaces(find_world(settings.place))

    def check(self) -> None:
        self.open(1, training=True)

    def open(self, count: int, training: bool) -> Batch:
        settings = self.settings
        formula = self.given.tasks(settings)
        if settings.depth is not None:
            formula = Composite(depth=settings.depth, branching=settings.branching, atomic=settings.atomic)
        sizes = training_sizes(self.world, settings)
        simulator = build_simulator(settings.place, count, split=settings.split, size=sizes, formula=formula)
        return TrainingBatch(simulator, settings) if training else GridBatch(simulator)

    def trials(self, request: Request) -> list[Trial]:
        splits = ("validation",) if request.splits is None else request.splits
        sizes = SIZES if request.sizes is None else request.sizes
        if not isinstance(sizes, Iterable) or not isinstance(splits, Iterable):
            raise SattlError("splits and sizes are lists, as in splits=['test'], sizes=[7, 14]")
        shown = {"control": request.formula.shown} if isinstance(request.formula, Control) else {}
        trials = []
        for split in dict.fromkeys([splits] if isinstance(splits, str) else splits):
            for size in dict.fromkeys(sizes):
                simulator = partial(build_simulator, self.world.name, split=split, size=size, formula=request.formula)
                area = simulator(1).grids.shape[1]  # in the seeds, as it always was, so that the maps stay the same
                heading = {"split": split, "size": size, **shown}
                trials.append(Trial(heading, partial(_open, simulator), _WIDTH, (area,), {"optimal": _Planner()}))
        return trials

    def count_batches(self) -> int:
        """At these sizes, a thread per share of the environments is much faster than threads within each operation."""
        return max(1, min(self.settings.threads or 1, (self.settings.envs or 1) // _LEAST_PER_THREAD))

    def pretraining(self) -> Settings | None:
        return pretraining_for(self.settings) if self.settings.pretrain and not self.settings.encoder else None

    def initialise(self, network: Network, pretrained: Path | None) -> None:
        encoder: Any = network.encoder
        if pretrained:
            load_encoder(encoder.cnn, self.settings, pretrained)
        elif self.settings.spread:
            spread_tiles(encoder.cnn, self.world, self.settings.split)

    def freeze(self, network: Network) -> None:
        network.encoder.get_submodule("cnn").requires_grad_(not self.settings.frozen_encoder)


class _Planner(Planner):
    def begin(self, batch: Any, seed: int) -> None:
        super().begin(batch.simulator, seed)


def _open(simulator: Any, count: int) -> Batch:
    return GridBatch(simulator(count))
