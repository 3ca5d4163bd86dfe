"""Observations that show something for each of many places, such as the cells of a grid or the bearings of a lidar."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from gymnasium import spaces
from torch import Tensor, nn

from sattl_agents.encoders.general import Codes, by_place
from sattl_agents.encoders.kinds import Kind, grid_axis
from sattl_agents.networks.encoder import Rows, column

LOOKS_GAIN = 20  # Adam moves each weight at about the same rate. These few have far to go, so they are kept divided.
_UNLIKE = 3  # at the start, the logit against a place's being like any label
_MOST_PLACES = 256


class Places(NamedTuple):
    """A key of the observation that shows a few numbers for each place."""

    key: str
    axis: int | None  # of those numbers; or None if it is a grid of codes
    guessed: bool = False  # then it is also read as any other key is

    def read(self, rows: Rows, device: torch.device) -> Tensor:
        """[batch, place, channel]."""
        return self._arrange(column(rows, self.key, device))

    def shape_in(self, observation: spaces.Dict) -> tuple[int, int]:
        """How many places there are, and how many channels."""
        _, places, channels = self._arrange(torch.zeros(1, *observation[self.key].shape or ())).shape
        return places, channels

    def _arrange(self, values: Tensor) -> Tensor:
        if self.axis is None:
            return by_place(values, grid_axis(values.shape[1:])).flatten(1, 2)
        return values.movedim(1 + self.axis, -1).flatten(1, -2)


class Likeness(nn.Module):
    """Learns how like each label a place looks, from 0 to 1. It is a logistic model, so it can ask for a red ball."""

    def __init__(self, places: Places, channels: int, labels: int) -> None:
        super().__init__()
        self.places = places
        self.looks = Codes(channels, labels) if places.axis is None else nn.Linear(channels, labels)
        for weights in self.looks.parameters():
            nn.init.zeros_(weights)

    def forward(self, places: Tensor) -> Tensor:
        """From [batch, place, channel] to [batch, place, label]."""
        return (LOOKS_GAIN * self.looks(places) - _UNLIKE).sigmoid()


def guess_places(parts: Mapping[str, Any], kinds: Mapping[str, Kind]) -> Places | None:
    """A small grid may be a view: one of codes, or one with a channel from 0 to 1 for each kind of thing, last."""
    for key, space in parts.items():
        if kinds.get(key) == "grid" and math.prod(space.shape[grid_axis(space.shape) :][:2]) <= _MOST_PLACES:
            return Places(key, None, guessed=True)
        is_grid = isinstance(space, spaces.Box | spaces.MultiBinary) and len(space.shape) == 3
        if not is_grid or math.prod(space.shape[:2]) > _MOST_PLACES:
            continue
        if isinstance(space, spaces.MultiBinary) or (space.low.min(), space.high.max()) == (0, 1):
            return Places(key, 2, guessed=True)
    return None
