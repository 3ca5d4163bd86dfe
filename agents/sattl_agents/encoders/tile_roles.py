"""The encoders of followers in the grid worlds: each cell takes the roles of the objects that it looks like."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from sattl.routes.roles import Role, Windows
from sattl_agents.devices import send
from sattl_agents.encoders.matching import (
    FEATURES,
    KINDS,
    MEANING,
    SHARPNESS,
    Grounding,
    SilhouetteCnn,
    colour_namer,
    likeness,
    name_tiles,
    naming_loss,
)
from sattl_agents.encoders.tiles import CELLS, TileCnn, TileEncoder, look_up
from sattl_agents.networks.encoder import Reader
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.grid import GridSettings
from sattl_envs.batch import Transition
from sattl_envs.worlds.grid.batch import OBSERVATION_LENGTH
from sattl_envs.worlds.grid.engine.board import FIRST_OBJECT, INSTRUCTION_LENGTH
from sattl_envs.worlds.grid.grid import Bytes, Grid
from sattl_envs.worlds.grid.tasks.instruction import read_roles

UNKNOWN = 255  # in place of a label


def follower_rows(rows: Bytes, here: NDArray | int, tasks: Windows) -> Bytes:
    """The engine's rows, then the number of the label that began the task, then the tasks."""
    under = np.broadcast_to(here, len(rows)).astype(np.uint8)
    return np.hstack([rows[:, :OBSERVATION_LENGTH], under[:, None], tasks.reshape(len(rows), -1)])


class RoleMatcher(TileEncoder):
    """A row of the table holds a tile's kind, then its likeness to each object."""

    def __init__(self, world: Grid, cnn: TileCnn, window: int) -> None:
        super().__init__(world, cnn)
        self.world = world
        self.window = window
        self.kind = nn.Linear(FEATURES, KINDS)
        nn.init.normal_(self.kind.weight, std=0.01)  # so that objects start out alike
        self.whole = Entities(CELLS, MEANING)
        self.view = Entities(CELLS, KINDS)
        self.cell_meaning = nn.Linear(2 * window + KINDS, MEANING, bias=False)
        self.task_meaning = nn.Linear(4 * window + 3, MEANING)
        nn.init.normal_(self.cell_meaning.weight[:, :2], std=1.5)

    def reader(self) -> Reader:
        return _Reader(self)

    def forward(self, table: Tensor, task: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """`task` is the rest of a follower's row. An object that a task does not name has the role of the floor."""
        here = task[:, :1].long()
        tasks = task[:, 1:].unflatten(1, (self.window, -1))
        roles = torch.stack([tasks == Role.GOAL, tasks == Role.FORBIDDEN], 2).flatten(1, 2).to(table.dtype)
        floor = roles[..., :1]
        objects = table[:, KINDS : KINDS + len(self.world.objects)]
        of_cells = ((roles[..., 1:] - floor) @ objects.T).gather(2, view[:, None].expand(-1, 2 * self.window, -1))
        known = here != UNKNOWN
        under = roles[:, :2].gather(2, (here * known)[:, None].expand(-1, 2, -1))[..., 0] * known
        summary = self.task_meaning(torch.cat([floor[..., 0], roles.amax(2), 3 * under, known], 1))
        kinds = look_up(table[:, :KINDS], view)
        return self.cell_meaning(torch.cat([of_cells.clamp(-1, 1).mT, kinds], 2)) + summary[:, None], kinds


class _Reader:
    """A `RoleMatcher` as a `Reader`. Given the engine's own rows, it reads the one task in their instruction."""

    def __init__(self, encoder: RoleMatcher) -> None:
        self.encoder = encoder
        self.table = encoder.tabulate(encoder.atlas)

    def __call__(self, observations: Bytes) -> tuple[Tensor, Tensor]:
        if observations.shape[1] == OBSERVATION_LENGTH:
            roles = read_roles(self.encoder.world, observations[:, :INSTRUCTION_LENGTH])[:, None]
            tasks = np.pad(roles, [(0, 0), (0, self.encoder.window - 1), (0, 0)])
            observations = follower_rows(observations, UNKNOWN, tasks)
        _, view, task = send(observations, self.table.device).tensor_split([INSTRUCTION_LENGTH, OBSERVATION_LENGTH], 1)
        return self.encoder(self.table, task, view.long())

    def losses(self, targets: Any) -> dict[str, Tensor]:
        return self.encoder.losses(self.table, targets)


class PictureRoles(RoleMatcher):
    """An object is known by its tile."""

    def __init__(self, world: Grid, settings: GridSettings, window: int) -> None:
        super().__init__(world, TileCnn(world, settings, FEATURES), window)
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(SHARPNESS)))

    def tabulate(self, atlas: Tensor) -> Tensor:
        features = super().tabulate(atlas)
        return torch.cat([self.kind(features), likeness(features, self.log_sharpness)[:, FIRST_OBJECT:]], 1)


class TextRoles(RoleMatcher):
    """An object is known by its two words. The probabilities of all the words end a row of the table."""

    words: Tensor

    def __init__(self, world: Grid, settings: GridSettings, window: int) -> None:
        super().__init__(world, SilhouetteCnn(world, settings, FEATURES), window)
        self.colour = colour_namer(world)
        self.shape = nn.Linear(FEATURES, len(world.vocabulary))
        self.grounding = Grounding(world)
        self.grounding_weight = settings.grounding_weight
        self.register_buffer("words", torch.tensor(self.grounding.words[1:]), persistent=False)

    def tabulate(self, atlas: Tensor) -> Tensor:
        features = super().tabulate(atlas)
        names = name_tiles(atlas, self.colour, self.shape(features))
        return torch.cat([self.kind(features), names[:, self.words[:, 0]] * names[:, self.words[:, 1]], names], 1)

    def auxiliary_targets(self, observations: NDArray, actions: NDArray, history: Transition) -> Tensor:
        return send(self.grounding.counts(observations, actions, history), self.atlas.device)

    def losses(self, table: Tensor, targets: Tensor) -> dict[str, Tensor]:
        return {"naming_loss": self.grounding_weight * naming_loss(table[:, -targets.shape[1] :], targets)}
