"""From a world's observation and a window of tasks to what the network reads."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from sattl.following.routes import Role
from sattl_agents.devices import send
from sattl_agents.networks.encoder import Encoder, Inputs
from sattl_agents.networks.entities import Entities
from sattl_agents.networks.general import GeneralEncoder
from sattl_agents.settings import NetworkSettings
from sattl_agents.sources.following.senses import LabelSense, PlaceSense

_OVERHEARD = 256  # steps of a rollout, from which what labels look like is learned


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

    def load(self, observations: NDArray) -> Inputs:
        """The tasks, then any places, then the general encoder's inputs."""
        keys = ["tasks", self.places.key] if self.places else ["tasks"]
        own = [send(np.array(observations[key], order="C"), self._device) for key in keys]
        return own + (self.general.load(observations) if self.general else [])

    def reader(self) -> "RoleEncoder":
        return self

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        tasks, sensed = inputs[0], self._sensed(inputs)
        roles = torch.stack([tasks == Role.GOAL, tasks == Role.FORBIDDEN], 2).flatten(1, 2).float()
        whole, view = ([sensed["labels"]] if self.general else [] for _ in range(2))
        for name, sense in self._named():
            tasked, untasked = sense(sensed[name], roles)
            whole, view = whole + tasked, view + untasked
        return torch.cat(whole, 1)[:, None], torch.cat(view, 1)[:, None]

    def overhear(self, observations: NDArray, actions: NDArray, history: Any) -> tuple[Inputs, Tensor]:
        stride = max(history.labels.size // _OVERHEARD, 1)
        rows, labels = history.final_observations.ravel()[::stride], history.labels.ravel()[::stride]
        return self.load(rows), send(labels.astype(np.int64), self._device)

    def losses(self, evidence: tuple[Inputs, Tensor]) -> dict[str, Tensor]:
        """The labeller names where each step led."""
        sensed, labels = self._sensed(evidence[0]), evidence[1]
        losses = [sense.naming_loss(sensed[name], labels) for name, sense in self._named()]
        return {"naming_loss": torch.stack(losses).sum()}

    def absorb(self, observations: NDArray) -> None:
        if self.general:
            self.general.absorb(observations)

    @property
    def _device(self) -> torch.device:
        return next(self.senses.parameters()).device

    def _named(self) -> Any:
        return self.senses.items()

    def _sensed(self, inputs: Inputs) -> dict[str, Tensor]:
        """By sense: the places [batch, places, channels], and the general features."""
        sensed, rest = {}, inputs[1:]
        if self.places:
            sensed["places"] = rest.pop(0).float().movedim(1 + self.places.axis, -1).flatten(1, -2)
        if self.general:
            sensed["labels"] = self.general(rest)[0].flatten(1)
        return sensed
