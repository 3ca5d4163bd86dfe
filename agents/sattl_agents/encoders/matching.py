"""`match`'s encoders: compare every cell in view with every literal of the instruction, and go on from that.

What follows sees the similarities, the signs and connectives, and a few numbers about each cell, so it
hardly depends on which objects a task names.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from sattl_agents.devices import send
from sattl_agents.encoders.tiles import CELLS, TileCnn, TileEncoder, look_up
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.grid import GridSettings
from sattl_envs.batch import Transition
from sattl_envs.worlds.grid.engine.board import INSTRUCTION_LENGTH, VIEW
from sattl_envs.worlds.grid.grid import Bytes, Grid

FEATURES = 32  # per tile
KINDS = 3  # what is kept about a cell itself, such as whether it is wall or floor
MEANING = 8  # per cell, what it means for the task
SHARPNESS = 12.0  # of likeness, at the start

_IN_VIEW = slice(INSTRUCTION_LENGTH, INSTRUCTION_LENGTH + CELLS)  # of a row
_AHEAD = INSTRUCTION_LENGTH + VIEW * (VIEW - 2) + VIEW // 2  # the cell in front of the agent


class _MatchEncoder(TileEncoder):
    """A row of the table holds a tile's kind, then what `compare` needs."""

    signs: Tensor
    operators: Tensor

    def __init__(self, world: Grid, cnn: TileCnn) -> None:
        super().__init__(world, cnn)
        self.kind = nn.Linear(FEATURES, KINDS)
        nn.init.normal_(self.kind.weight, std=0.01)  # so that objects start out alike
        self.whole = Entities(CELLS, MEANING)
        self.view = Entities(CELLS, KINDS)
        operators = [*world.signs, world.signs[1] - 1, world.signs[3] - 1]
        self.register_buffer("signs", torch.tensor(world.signs), persistent=False)
        self.register_buffer("operators", torch.tensor(operators), persistent=False)
        # What a match means follows from the literal's sign and side; what no match means, from all operators.
        self.literal_meaning = nn.Parameter(torch.randn(2, MEANING, MEANING) / MEANING**0.5)
        self.task_meaning = nn.Linear(len(operators) * MEANING, MEANING)
        self.kind_meaning = nn.Linear(KINDS, MEANING, bias=False)

    def compare(self, table: Tensor, task: Tensor) -> tuple[Tensor, Tensor]:
        """Each literal's similarity to every tile [batch, 4, tiles], and the operators [batch, 6, meaning]."""
        raise NotImplementedError

    def forward(self, table: Tensor, task: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        similarities, operators = self.compare(table[:, KINDS:], task)
        matches = similarities.gather(2, view[:, None].expand(-1, 4, -1))
        of_literals = torch.cat(
            [operators[:, :2] @ self.literal_meaning[0], operators[:, 2:4] @ self.literal_meaning[1]], 1
        )
        of_nothing = self.task_meaning(operators.flatten(1))[:, None]
        kinds = look_up(table[:, :KINDS], view)
        meanings = torch.cat([2 * of_literals, self.kind_meaning.weight.T.expand(len(view), -1, -1)], 1)
        return of_nothing + torch.cat([matches.mT, kinds], 2) @ meanings, kinds


class PictureMatcher(_MatchEncoder):
    """Similarity is the `likeness` of two tiles."""

    def __init__(self, world: Grid, settings: GridSettings) -> None:
        super().__init__(world, TileCnn(world, settings, FEATURES))
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(SHARPNESS)))
        self.operator = nn.Linear(FEATURES, MEANING)

    def tabulate(self, atlas: Tensor) -> Tensor:
        features = super().tabulate(atlas)
        return torch.cat([self.kind(features), self.operator(features), likeness(features, self.log_sharpness)], 1)

    def compare(self, table: Tensor, task: Tensor) -> tuple[Tensor, Tensor]:
        similarities = look_up(table[:, MEANING:], task[:, self.signs + 1])
        return similarities, look_up(table[:, :MEANING], task[:, self.operators])


class SilhouetteCnn(TileCnn):
    """Sees how bright each pixel is within its tile, and not in which colour."""

    def _scale(self, pixels: Tensor) -> Tensor:
        brightness = pixels.amax(3, keepdim=True)
        brightness = brightness - brightness.amin((1, 2), keepdim=True)
        return (2 * brightness / brightness.amax((1, 2), keepdim=True).clamp_min(1) - 1).expand_as(pixels)


class Grounding:
    """Finds names for tiles in training's episodes: after a step forward, the label names the tile that was ahead.

    The empty label pairs a tile with the padding word.
    """

    def __init__(self, world: Grid) -> None:
        self.forward = world.actions.index("forward")
        self.shape = (len(world.atlas), 2 * len(world.vocabulary))
        self.words = np.array([(0, 0), *map(world.spell, world.objects)]) + np.array([0, len(world.vocabulary)])

    def counts(self, before: Bytes, actions: NDArray[np.int64], steps: Transition) -> NDArray[np.float32]:
        """How often each tile was heard with each colour word and each shape word, over a rollout."""
        changed = (steps.final_observations != before)[..., _IN_VIEW].any(-1)  # a bump changes no view
        moved = (actions == self.forward) & changed
        pairs = before[moved][:, _AHEAD, None].astype(np.intp) * self.shape[1] + self.words[steps.labels[moved]]
        counts = np.bincount(pairs.ravel(), minlength=self.shape[0] * self.shape[1])
        return counts.reshape(self.shape).astype(np.float32)


class TextMatcher(_MatchEncoder):
    """Similarity is P(colour word | tile) * P(shape word | tile).

    The shape is read off the tile's silhouette and the colour off its brightest values. Two heads on
    shared features would learn the pairs seen in training, and misname a known shape in a new colour.
    """

    def __init__(self, world: Grid, settings: GridSettings) -> None:
        super().__init__(world, SilhouetteCnn(world, settings, FEATURES))
        self.colour = colour_namer(world)
        self.shape = nn.Linear(FEATURES, len(world.vocabulary))
        self.operator = nn.Embedding(len(world.vocabulary), MEANING)
        self.grounding = Grounding(world)
        self.grounding_weight = settings.grounding_weight

    def tabulate(self, atlas: Tensor) -> Tensor:
        features = super().tabulate(atlas)
        return torch.cat([self.kind(features), name_tiles(atlas, self.colour, self.shape(features))], 1)

    def compare(self, table: Tensor, task: Tensor) -> tuple[Tensor, Tensor]:
        colours, shapes = table.T.chunk(2)
        similarities = look_up(colours, task[:, self.signs + 1]) * look_up(shapes, task[:, self.signs + 2])
        return similarities, look_up(self.operator.weight, task[:, self.operators])

    def auxiliary_targets(self, observations: NDArray, actions: NDArray, history: Transition) -> Tensor:
        return send(self.grounding.counts(observations, actions, history), self.atlas.device)

    def losses(self, table: Tensor, targets: Tensor) -> dict[str, Tensor]:
        return {"naming_loss": self.grounding_weight * naming_loss(table[:, KINDS:], targets)}


def likeness(features: Tensor, log_sharpness: Tensor) -> Tensor:
    """exp(sharpness * (cosine - 1)) between every two tiles' features."""
    unit = F.normalize(features, dim=1)
    return torch.exp(log_sharpness.exp() * (unit @ unit.T - 1))


def colour_namer(world: Grid) -> nn.Module:
    """A network from a tile's brightest red, green and blue to a score for each word."""
    return nn.Sequential(nn.Linear(3, FEATURES), nn.ReLU(), nn.Linear(FEATURES, len(world.vocabulary)))


def name_tiles(atlas: Tensor, colour: nn.Module, shape_scores: Tensor) -> Tensor:
    """Per tile, the probability of each word as its colour, and then as its shape."""
    peaks = (atlas.amax((1, 2)).to(shape_scores.dtype) - 160) / 16  # large steps: gold is near yellow
    return torch.cat([colour(peaks).softmax(1), shape_scores.softmax(1)], 1)


def naming_loss(names: Tensor, counts: Tensor) -> Tensor:
    """The cross-entropy of the names heard, which are given as counts [tiles, 2 * words]."""
    return -(counts * names.clamp_min(1e-12).log()).sum() / counts.sum().clamp_min(1)
