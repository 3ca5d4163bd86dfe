"""An encoder for any flat `Dict` of observations: each key becomes one entity."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from sattl.errors import SattlError
from sattl_agents.encoders.kinds import Kind, grid_axis, kind_of, picture_axis
from sattl_agents.networks.encoder import Encoder, column
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.network import NetworkSettings

_TASK_KEYS = ("task", "formula", "effects")  # those that the wrappers add
_MOST_WEIGHTS = 2**28
_CODES = 256  # that a channel of a grid tells apart by their own vectors

_PLACE_FEATURES = 4
_MOST_FLAT_PLACES = 256  # a grid with more is first shrunk by convolutions


class GeneralEncoder(Encoder):
    """Encodes each key by a part that suits its kind. It is its own reader, since steps share no work.

    Args:
        kinds: by key. One that is left out has the kind that its space suggests.
    """

    def __init__(self, observation: spaces.Dict, kinds: Mapping[str, Kind], settings: NetworkSettings) -> None:
        super().__init__()
        self.keys = sorted(observation, key=_TASK_KEYS.__contains__)
        self.parts = nn.ModuleList(
            _part_for(key, observation[key], kinds.get(key) or kind_of(observation[key]), settings.features)
            for key in self.keys
        )
        self.whole = Entities(len(self.keys), settings.features)
        self.view = Entities(sum(key not in _TASK_KEYS for key in self.keys), settings.features)
        if not self.view.number:
            raise SattlError("the environment's observation is all text, which no network here reads. Add numbers.")

    def reader(self) -> "GeneralEncoder":
        return self

    def forward(self, observations: NDArray) -> tuple[Tensor, Tensor]:
        whole = self.encode(observations).relu()
        return whole, whole[:, : self.view.number]

    def encode(self, observations: NDArray, which: slice = slice(None)) -> Tensor:
        """The parts' outputs [batch, key, features], for some of `keys`."""
        return torch.stack([part(part.read(observations, key)) for key, part in self._named()[which]], 1)

    def losses(self, targets: None) -> dict[str, Tensor]:
        return {}

    def update_statistics(self, observations: NDArray) -> None:
        for key, part in self._named():
            if isinstance(part, Standardised):
                part.update_statistics(part.read(observations.ravel(), key))

    def _named(self) -> "list[tuple[str, _Part]]":
        return list(zip(self.keys, cast(Iterable[_Part], self.parts), strict=True))


class _Part(nn.Module):
    """Maps one key's values [batch, ...], of NumPy type `dtype`, to features [batch, features]."""

    dtype: type[np.generic] = np.float32
    layer: nn.Linear | nn.Embedding

    def read(self, observations: NDArray, key: str) -> Tensor:
        """The values that it takes."""
        return column(observations, key, self.layer.weight.device, self.dtype)


class Categories(_Part):
    """The sum of a learned vector for each value."""

    dtype = np.int64
    offsets: Tensor

    def __init__(self, counts: NDArray, starts: NDArray, features: int) -> None:
        super().__init__()
        self.layer = nn.Embedding(int(counts.sum()), features)
        nn.init.normal_(self.layer.weight, std=len(counts) ** -0.5)
        self.register_buffer("offsets", torch.tensor(counts.cumsum() - counts - starts), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        return self.layer(values.reshape(len(values), -1) + self.offsets).sum(1)


class Standardised(_Part):
    """A part that standardises some numbers by all those seen in training."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        for name, value in (("count", torch.zeros(())), ("mean", torch.zeros(size)), ("variance", torch.ones(size))):
            self.register_buffer(name, value)

    def numbers(self, values: Tensor) -> Tensor:
        """A batch of the key's values, with the numbers that have statistics of their own along the last axis."""
        return values.reshape(len(values), -1)

    def standardise(self, numbers: Tensor) -> Tensor:
        """In standard deviations from the mean, up to 5."""
        return ((numbers - self.mean) * (self.variance + 1e-8).rsqrt()).clamp(-5, 5)

    def update_statistics(self, values: Tensor) -> None:
        """Merge a batch into the running mean and variance (Chan, Golub and LeVeque 1979)."""
        variance, mean = torch.var_mean(self.numbers(values).flatten(0, -2), 0, correction=0)
        self.count += len(values)
        share = len(values) / self.count
        self.variance.lerp_(variance, share).add_(share * (1 - share) * (mean - self.mean).square())
        self.mean.lerp_(mean, share)


class Numbers(Standardised):
    """A linear layer on standardised numbers."""

    def __init__(self, size: int, features: int) -> None:
        super().__init__(size)
        self.layer = nn.Linear(size, features)
        nn.init.normal_(self.layer.weight, std=size**-0.5)

    def forward(self, values: Tensor) -> Tensor:
        return self.layer(self.standardise(self.numbers(values)))


class Bits(_Part):
    """A linear layer on bits, which it reads as -1 and 1."""

    def __init__(self, size: int, features: int) -> None:
        super().__init__()
        self.layer = nn.Linear(size, features)
        nn.init.normal_(self.layer.weight, std=size**-0.5)

    def forward(self, values: Tensor) -> Tensor:
        return self.layer(2 * values.reshape(len(values), -1) - 1)


class Picture(_Part):
    """Convolutions that halve a picture until its sides are under 8, then a linear layer. Frames are more channels."""

    def __init__(self, space: Any, features: int) -> None:
        super().__init__()
        self.dtype = np.uint8 if space.dtype == np.uint8 else np.float32
        self.axis = picture_axis(space.shape)
        low, high = (float(space.low.min()), float(space.high.max())) if isinstance(space, spaces.Box) else (0.0, 1.0)
        bounded = 0 < high - low < math.inf
        self.low = low if bounded else -1.0
        self.span = high - low if bounded else 2.0
        height, width = space.shape[self.axis :][:2]
        channels = math.prod(space.shape) // (height * width)
        self.convolutions, outputs = _halving(channels, height, width, lambda *sides: min(sides) >= 8)
        self.layer = nn.Linear(outputs, features)

    def forward(self, pictures: Tensor) -> Tensor:
        scaled = (by_place(pictures, self.axis).to(self.layer.weight.dtype) - self.low) * (2 / self.span) - 1
        return self.layer(self.convolutions(scaled.permute(0, 3, 1, 2)).flatten(1))


class Grid(Standardised):
    """Reads every place in the same way: by a learned vector for each channel's code, and by the codes as numbers.

    The numbers tell apart any values that share a vector, and give an order to codes that have one. A vector of codes
    is a grid with one row and one channel.
    """

    def __init__(self, shape: tuple[int, ...], features: int) -> None:
        self.shape = shape if len(shape) > 1 else (1, *shape)
        self.axis = grid_axis(self.shape)
        height, width = self.shape[self.axis :][:2]
        channels = math.prod(shape) // (height * width)
        super().__init__(channels)
        self.codes = Codes(channels, _PLACE_FEATURES)
        self.convolutions, outputs = _halving(
            _PLACE_FEATURES + channels,
            height,
            width,
            lambda *sides: min(sides) > 1 and math.prod(sides) > _MOST_FLAT_PLACES,
        )
        self.layer = nn.Linear(outputs, features)
        self.norm = nn.LayerNorm(features)  # most places hardly change, and would push the features below 0 for good

    def numbers(self, values: Tensor) -> Tensor:
        return by_place(values.view(len(values), *self.shape), self.axis)

    def forward(self, values: Tensor) -> Tensor:
        codes = self.numbers(values)
        places = torch.cat([self.codes(codes), self.standardise(codes) / 4], 3)
        return self.norm(self.layer(self.convolutions(places.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1)))


class Codes(nn.Module):
    """Maps values [..., channels] to the sum of a learned vector for each. Values 256 apart share one."""

    offsets: Tensor

    def __init__(self, channels: int, features: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(channels * _CODES, features) * channels**-0.5)
        self.register_buffer("offsets", torch.arange(channels) * _CODES, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        rows = (values.long() & _CODES - 1) + self.offsets
        wanted = rows.movedim(-1, 0).reshape(1, -1).expand(self.vectors.shape[1], -1)
        found = self.vectors.T.gather(1, wanted)  # several times as fast as `embedding`, for such short vectors
        return found.unflatten(1, (rows.shape[-1], *rows.shape[:-1])).sum(1).movedim(0, -1)


def by_place(values: Tensor, axis: int) -> Tensor:
    """A batch of pictures or grids whose rows are at `axis` of each, as [batch, row, column, channel]."""
    moved = values.movedim((1 + axis, 2 + axis), (1, 2))
    return moved.reshape(*moved.shape[:3], -1)


def _halving(channels: int, height: int, width: int, is_large: Callable[[int, int], bool]) -> tuple[nn.Module, int]:
    """Convolutions that halve the sides for as long as they are large; and how many numbers they give."""
    layers = list[nn.Module]()
    while is_large(height, width):
        wider = min(16 << len(layers) // 2, 64)
        convolution = nn.Conv2d(channels, wider, 4, stride=2, padding=1)
        nn.init.kaiming_normal_(convolution.weight)
        layers += [convolution, nn.ReLU()]
        channels = wider
        height = height // 2
        width = width // 2
    return nn.Sequential(*layers), channels * height * width


def _part_for(key: str, space: Any, kind: Kind, features: int) -> _Part:
    """The part that encodes one key of the observation."""
    size = math.prod(space.shape)
    if kind == "picture":
        return Picture(space, features)
    if kind == "codes" and isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)
        _require_few_weights(key, counts.sum(dtype=float) * features, "values", "Read it as numbers, with read_as.")
        return Categories(counts, np.ravel(space.start).astype(np.int64), features)
    fix = "Shrink it, or give it rows and columns and read it as a picture."
    if kind in ("codes", "grid"):
        _require_few_weights(key, size * _PLACE_FEATURES * (features if kind == "codes" else 1), "numbers", fix)
        return Grid(space.shape if kind == "grid" else (size,), features)
    _require_few_weights(key, size * features, "numbers", fix)
    return Bits(size, features) if kind == "bits" else Numbers(size, features)


def _require_few_weights(key: str, weights: float, what: str, fix: str) -> None:
    if weights > _MOST_WEIGHTS:
        raise SattlError(f"the observation {key!r} has too many {what} to learn a vector for each. {fix}")
