"""An encoder for any flat `Dict` of observations: each key becomes one entity."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from sattl.errors import SattlError
from sattl_agents.devices import send
from sattl_agents.networks.encoder import Encoder
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.network import NetworkSettings

_TASK_KEYS = ("task", "formula", "effects")  # those that the wrappers add
_LEAST_IMAGE_SIDE = 16
_MOST_CHANNELS = 16
_MOST_WEIGHTS = 2**28


class GeneralEncoder(Encoder):
    """Encodes each key by a part that suits its space. It is its own reader, since steps share no work."""

    def __init__(self, observation: spaces.Dict, settings: NetworkSettings) -> None:
        super().__init__()
        self.keys = sorted(observation, key=_TASK_KEYS.__contains__)
        self.parts = nn.ModuleList(_part_for(key, observation[key], settings.features) for key in self.keys)
        self.whole = Entities(len(self.keys), settings.features)
        self.view = Entities(sum(key not in _TASK_KEYS for key in self.keys), settings.features)
        if not self.view.number:
            raise SattlError("the environment's observation is all text, which no network here reads. Add numbers.")

    def reader(self) -> "GeneralEncoder":
        return self

    def forward(self, observations: NDArray) -> tuple[Tensor, Tensor]:
        whole = torch.stack([part(self._column(observations, key, part)) for key, part in self._named()], 1).relu()
        return whole, whole[:, : self.view.number]

    def losses(self, targets: None) -> dict[str, Tensor]:
        return {}

    def update_statistics(self, observations: NDArray) -> None:
        for key, part in self._named():
            if isinstance(part, Numbers):
                part.update_statistics(self._column(observations.ravel(), key, part))

    def _named(self) -> "Iterator[tuple[str, _Part]]":
        return zip(self.keys, cast(Iterable[_Part], self.parts), strict=True)

    def _column(self, observations: NDArray, key: str, part: "_Part") -> Tensor:
        return send(np.array(observations[key], part.dtype, order="C"), part.device)


class _Part(nn.Module):
    """Maps one key's values [batch, ...], of NumPy type `dtype`, to features [batch, features]."""

    dtype: type[np.generic] = np.float32
    layer: nn.Linear | nn.Embedding

    @property
    def device(self) -> torch.device:
        return self.layer.weight.device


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


class Numbers(_Part):
    """A linear layer on numbers that are standardised by all those seen in training."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int, features: int) -> None:
        super().__init__()
        self.layer = nn.Linear(size, features)
        nn.init.normal_(self.layer.weight, std=size**-0.5)
        for name, value in (("count", torch.zeros(())), ("mean", torch.zeros(size)), ("variance", torch.ones(size))):
            self.register_buffer(name, value)

    def forward(self, values: Tensor) -> Tensor:
        return self.layer(((values.reshape(len(values), -1) - self.mean) * (self.variance + 1e-8).rsqrt()).clamp(-5, 5))

    def update_statistics(self, values: Tensor) -> None:
        """Merge a batch into the running mean and variance (Chan, Golub and LeVeque 1979)."""
        variance, mean = torch.var_mean(values.reshape(len(values), -1), 0, correction=0)
        self.count += len(values)
        share = len(values) / self.count
        self.variance.lerp_(variance, share).add_(share * (1 - share) * (mean - self.mean).square())
        self.mean.lerp_(mean, share)


class Bits(_Part):
    """A linear layer on bits, which it reads as -1 and 1."""

    def __init__(self, size: int, features: int) -> None:
        super().__init__()
        self.layer = nn.Linear(size, features)
        nn.init.normal_(self.layer.weight, std=size**-0.5)

    def forward(self, values: Tensor) -> Tensor:
        return self.layer(2 * values.reshape(len(values), -1) - 1)


class Image(_Part):
    """Convolutions that halve a picture until its sides are under 8, then a linear layer."""

    def __init__(self, space: spaces.Box, features: int) -> None:
        super().__init__()
        self.dtype = np.uint8 if space.dtype == np.uint8 else np.float32
        self.channels_last = len(space.shape) == 3 and space.shape[2] < space.shape[0]
        height, width = self.sides = space.shape[:2] if self.channels_last else space.shape[-2:]
        bounded = space.is_bounded() and space.high.max() > space.low.min()
        self.low = float(space.low.min()) if bounded else -1.0
        self.span = float(space.high.max()) - self.low if bounded else 2.0
        channels = math.prod(space.shape) // (height * width)
        layers = list[nn.Module]()
        while min(height, width) >= 8:
            wider = min(16 << len(layers) // 2, 64)
            convolution = nn.Conv2d(channels, wider, 4, stride=2, padding=1)
            channels = wider
            nn.init.kaiming_normal_(convolution.weight)
            layers += [convolution, nn.ReLU()]
            height = height // 2
            width = width // 2
        self.convolutions = nn.Sequential(*layers)
        self.layer = nn.Linear(channels * height * width, features)

    def forward(self, pictures: Tensor) -> Tensor:
        scaled = (pictures.to(self.layer.weight.dtype) - self.low) * (2 / self.span) - 1
        scaled = scaled.permute(0, 3, 1, 2) if self.channels_last else scaled.reshape(len(scaled), -1, *self.sides)
        return self.layer(self.convolutions(scaled).flatten(1))


def _part_for(key: str, space: Any, features: int) -> _Part:
    """The part that encodes one key of the observation."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).astype(np.int64)
        if counts.sum(dtype=float) * features > _MOST_WEIGHTS:
            raise SattlError(f"the observation {key!r} has too many values to learn a vector for each. Make it a Box.")
        return Categories(counts, np.ravel(space.start).astype(np.int64), features)
    if isinstance(space, spaces.MultiBinary):
        return Bits(math.prod(space.shape), features)
    return Image(space, features) if _is_image(space) else Numbers(math.prod(space.shape), features)


def _is_image(space: spaces.Box) -> bool:
    """Bytes in rows and columns, or any numbers with a few channels before or after those."""
    if len(space.shape) == 2:
        return space.dtype == np.uint8 and min(space.shape) >= _LEAST_IMAGE_SIDE
    if len(space.shape) != 3:
        return False
    channels, side = sorted((space.shape[0], space.shape[2]))
    return channels <= _MOST_CHANNELS and min(side, space.shape[1]) >= _LEAST_IMAGE_SIDE
