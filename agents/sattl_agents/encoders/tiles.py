"""From tile images and instructions to entities.

A CNN whose kernels equal its strides maps each tile to its features regardless of its neighbours. So
it runs over the atlas once per update, and a step only looks features up.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sattl_agents.devices import send
from sattl_agents.networks.encoder import Encoder, Reader
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.grid import GridSettings
from sattl_envs.worlds.grid.engine.board import INSTRUCTION_LENGTH, VIEW
from sattl_envs.worlds.grid.grid import Bytes, Grid

CELLS = VIEW * VIEW
_CONVOLUTIONS = {9: ((3, 3, 1), (8, 16, 1)), 8: ((2, 2, 2), (16, 32, 32))}  # kernels and channels, by tile side
_AUTHORS_CHANNELS = (16, 32, 1)
_TEXT_UNITS = 32
_SPREAD_GAIN = 3.0  # an LSTM's outputs lie within 1, and spread's points further out


class TileCnn(nn.Module):
    """Maps images [batch, height, width, channels] of bytes to features [batch, rows, columns, features]."""

    reference: Tensor

    def __init__(self, world: Grid, settings: GridSettings, features: int | None = None) -> None:
        super().__init__()
        kernels, channels = _CONVOLUTIONS[world.atlas.shape[1]]
        self.is_authors = settings.cnn == "authors"
        if self.is_authors:
            channels = _AUTHORS_CHANNELS
        self.features = features or channels[-1]
        layers: list[nn.Module] = []
        for kernel, sizes in zip(kernels, pairwise((world.atlas.shape[3], *channels[:-1], self.features)), strict=True):
            layers += [nn.Conv2d(*sizes, kernel_size=kernel, stride=kernel), nn.ReLU()]
        self.layers = nn.Sequential(*layers[:-1])  # a last ReLU would map many objects to the same zero
        self.standardize = settings.standardize
        # Standardising cancels the weights' scale. Large ones then change slowly, so tiles stay distinct.
        for layer in layers[::2]:
            assert isinstance(layer, nn.Conv2d) and layer.bias is not None
            nn.init.normal_(layer.weight, std=(4.6 if self.standardize else 2**0.5) / layer.weight[0].numel() ** 0.5)
            nn.init.zeros_(layer.bias)
        self.register_buffer("reference", torch.tensor(world.atlas[world.tiles_in(settings.split)]))

    def forward(self, images: Tensor) -> Tensor:
        features = self._convolve(images)
        if not self.standardize and not self.is_authors:
            return features
        reference = self._convolve(self.reference)
        variance, mean = torch.var_mean(reference, dim=(0, 1, 2))
        # The authors' last ReLU begins at the lowest training tile. With a free bias, training soon sends all to 0.
        centred = (features - reference.amin((0, 1, 2))).relu() if self.is_authors else features - mean
        return centred * torch.rsqrt(variance + 1e-8) if self.standardize else centred

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """An encoder keeps the reference tiles that it was trained with, however many they are."""
        self.reference = torch.empty_like(state.get(prefix + "reference", self.reference), device=self.reference.device)
        super()._load_from_state_dict(state, prefix, *rest)

    def _convolve(self, images: Tensor) -> Tensor:
        pixels = self._scale(images.to(next(self.parameters()).dtype))
        return self.layers(pixels.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def _scale(self, pixels: Tensor) -> Tensor:
        return pixels / 255 if self.is_authors else pixels / 127.5 - 1


class TileEncoder(Encoder):
    """Works at three rates: `tabulate` per update, `read` per instruction, and `forward` per step."""

    atlas: Tensor

    def __init__(self, world: Grid, cnn: TileCnn) -> None:
        super().__init__()
        self.cnn = cnn
        self.register_buffer("atlas", torch.tensor(world.atlas), persistent=False)

    def reader(self) -> Reader:
        return TileReader(self)

    def losses(self, table: Tensor, targets: Any) -> dict[str, Tensor]:
        """Its own losses, given the result of `tabulate` and of `auxiliary_targets`. By default it has none."""
        return {}

    def tabulate(self, atlas: Tensor) -> Tensor:
        """All that depends on one tile's image alone: [tiles, ...]."""
        return self.cnn(atlas).flatten(1)

    def read(self, instruction: Tensor) -> Tensor:
        """Whatever is costly and depends on the instruction [batch, 15] alone."""
        return instruction

    def forward(self, table: Tensor, task: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        """The `whole` and the `view` entities, given the results above and tile indices [batch, 25]."""
        raise NotImplementedError


class TileReader:
    """A `TileEncoder` as a `Reader`. It keeps the encoded atlas, and the instructions last read."""

    def __init__(self, encoder: TileEncoder) -> None:
        self.encoder = encoder
        self.table = encoder.tabulate(encoder.atlas)
        self._instructions = np.zeros(0, np.uint8)
        self._task = torch.empty(0)

    def __call__(self, observations: Bytes) -> tuple[Tensor, Tensor]:
        """As a follower's teacher it is given longer rows, which begin with the engine's."""
        rows = send(observations, self.table.device)[:, : INSTRUCTION_LENGTH + CELLS]
        instruction, view = rows.long().tensor_split([INSTRUCTION_LENGTH], 1)
        return self.encoder(self.table, self._read(observations[:, :INSTRUCTION_LENGTH], instruction), view)

    def losses(self, targets: Any) -> dict[str, Tensor]:
        return self.encoder.losses(self.table, targets)

    def _read(self, instructions: Bytes, on_device: Tensor) -> Tensor:
        """Read only the instructions that differ from the last step's, or are in rows that it lacked."""
        known = len(self._instructions)
        if len(instructions) < known or not self._task.is_floating_point() or not known:
            self._task = self.encoder.read(on_device)
        else:
            if len(changed := np.flatnonzero((instructions[:known] != self._instructions).any(1))):
                rows = send(changed, self.table.device)
                self._task = self._task.index_copy(0, rows, self.encoder.read(on_device[rows]))
            if len(instructions) > known:
                self._task = torch.cat([self._task, self.encoder.read(on_device[known:])])
        self._instructions = instructions.copy()
        return self._task


class PictureEncoder(TileEncoder):
    """The paper's encoder for instructions that are tiles."""

    def __init__(self, world: Grid, settings: GridSettings) -> None:
        super().__init__(world, TileCnn(world, settings))
        self.whole = Entities(INSTRUCTION_LENGTH + CELLS, self.cnn.features)
        self.view = Entities(CELLS, self.cnn.features)

    def forward(self, table: Tensor, task: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        whole = look_up(table, torch.cat([task, view], 1))
        return whole, whole[:, INSTRUCTION_LENGTH:]


class TextEncoder(TileEncoder):
    """The paper's encoder for text: each direction of an LSTM gives one more entity."""

    def __init__(self, world: Grid, settings: GridSettings) -> None:
        super().__init__(world, TileCnn(world, settings, features=_TEXT_UNITS))
        self.words = nn.Embedding(len(world.vocabulary), _TEXT_UNITS)
        self.lstm = nn.LSTM(_TEXT_UNITS, _TEXT_UNITS, batch_first=True, bidirectional=True)
        self.gain = _SPREAD_GAIN if settings.spread else 1.0
        self.whole = Entities(CELLS + 2, _TEXT_UNITS)
        self.view = Entities(CELLS, _TEXT_UNITS)

    def read(self, instruction: Tensor) -> Tensor:
        _, (last, _) = self.lstm(self.words(instruction))
        return self.gain * last.transpose(0, 1)

    def forward(self, table: Tensor, task: Tensor, view: Tensor) -> tuple[Tensor, Tensor]:
        cells = look_up(table, view)
        return torch.cat([cells, task], 1), cells


def look_up(table: Tensor, indices: Tensor) -> Tensor:
    """`table[indices]`, by the operation whose gradient is the fastest to compute."""
    return table.index_select(0, indices.flatten()).unflatten(0, indices.shape)
