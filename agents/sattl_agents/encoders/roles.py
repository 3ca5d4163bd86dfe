"""From a world's observation and a window of tasks to what the network reads."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from sattl.routes.roles import Role
from sattl_agents.devices import send
from sattl_agents.encoders.general import GeneralEncoder
from sattl_agents.encoders.senses import LabelSense, PlaceSense
from sattl_agents.networks.encoder import Encoder
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.network import NetworkSettings

_MOST_TARGETS = 256  # steps of a rollout, from which what labels look like is learned


class Places(NamedTuple):
    """A key of the observation that shows a few numbers for each place."""

    key: str
    axis: int  # of those numbers
    guessed: bool = False  # then it is also read as any other key is


class RoleEncoder(Encoder):
    """The observation, and what its senses make of the labels in each role. It is its own reader."""

    def __init__(self, observation: spaces.Dict, places: Places | None, settings: NetworkSettings) -> None:
        super().__init__()
        window, labels = observation["tasks"].shape or ()
        trusted = places.key if places and not places.guessed else None
        others = {key: space for key, space in observation.items() if key not in ("tasks", trusted)}
        self.general = GeneralEncoder(spaces.Dict(others), settings) if others else None
        self.places, self.senses, features = places, nn.ModuleDict(), settings.features * len(others)
        if places:
            shape = list(observation[places.key].shape or ())
            channels = shape.pop(places.axis)
            self.senses["places"] = PlaceSense(math.prod(shape), channels, labels, window)
        if not trusted:
            self.senses["labels"] = LabelSense(features, labels, window)
        self.whole = Entities(1, features + sum(sense.outputs for _, sense in self._named()))
        self.view = Entities(1, features + sum(sense.untasked for _, sense in self._named()))

    def reader(self) -> "RoleEncoder":
        return self

    def forward(self, observations: NDArray) -> tuple[Tensor, Tensor]:
        tasks, inputs = self._column(observations, "tasks"), self._inputs(observations)
        roles = torch.stack([tasks == Role.GOAL, tasks == Role.FORBIDDEN], 2).flatten(1, 2).float()
        whole, view = ([inputs["labels"]] if self.general else [] for _ in range(2))
        for name, sense in self._named():
            tasked, untasked = sense(inputs[name], roles)
            whole, view = whole + tasked, view + untasked
        return torch.cat(whole, 1)[:, None], torch.cat(view, 1)[:, None]

    def auxiliary_targets(self, observations: NDArray, actions: NDArray, history: Any) -> tuple[NDArray, NDArray]:
        stride = max(history.labels.size // _MOST_TARGETS, 1)
        return history.final_observations.ravel()[::stride], history.labels.ravel()[::stride].astype(np.int64)

    def losses(self, targets: tuple[NDArray, NDArray]) -> dict[str, Tensor]:
        """The labeller names where each step led."""
        inputs, labels = self._inputs(targets[0]), send(targets[1], self._device)
        losses = [sense.naming_loss(inputs[name], labels) for name, sense in self._named()]
        return {"naming_loss": torch.stack(losses).sum()}

    def absorb(self, observations: NDArray) -> None:
        if self.general:
            self.general.absorb(observations)

    @property
    def _device(self) -> torch.device:
        return next(self.senses.parameters()).device

    def _named(self) -> Any:
        return self.senses.items()

    def _inputs(self, rows: NDArray) -> dict[str, Tensor]:
        """By sense: the general features, and the places [batch, places, channels]."""
        inputs = {"labels": self.general(rows)[0].flatten(1)} if self.general else {}
        if self.places:
            inputs["places"] = (
                self._column(rows, self.places.key).float().movedim(1 + self.places.axis, -1).flatten(1, -2)
            )
        return inputs

    def _column(self, rows: NDArray, key: str) -> Tensor:
        return send(np.array(rows[key], order="C"), self._device)
