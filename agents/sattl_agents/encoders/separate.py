"""The encoders of the learner from replay. They read the world and the task separately, so either can be swapped."""

from collections.abc import Mapping

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from sattl.routes.roles import Role
from sattl_agents.encoders.foresight import NEEDED, without_tasks
from sattl_agents.encoders.general import GeneralEncoder
from sattl_agents.encoders.kinds import Kind
from sattl_agents.encoders.places import Likeness, Places
from sattl_agents.networks.encoder import Encoder, Rows, column
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.network import NetworkSettings

# Adam moves every weight by about its rate. With the usual small weights, that churns a wide layer.
_LEAST_WEIGHTS = 0.3
# The more codes there are, the fewer updates each one's vector gets. So past this many, the vectors start smaller.
_FEW_CODES = 4


class SeparateEncoder(Encoder):
    """Its `whole` shows the task alone, and its `view` the world alone. It is its own reader.

    A task offers some *goals*, and a network values each of them. The task is worth its best.

    Attributes:
        task_parts: how many of a task's features show the present task, those after it, and the goals. Those have a 1
            if the task offers them.
        places: how many the world's view has. If any, its features end in each label's likeness to each place.
        holds: [goal, atom]: which atoms each label has, if what is learned of an atom is to be shared among them.
        has_foresight: whether `whole` ends with a 1 for each label that a task past the window needs.
    """

    task_parts: tuple[int, int, int]
    places = 0
    has_foresight = False
    holds: NDArray[np.bool_] | None = None

    def __init__(self, observation: spaces.Dict, kinds: Mapping[str, Kind], settings: NetworkSettings) -> None:
        super().__init__()
        self.general = GeneralEncoder(observation, kinds, settings)
        for layer in self.general.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                layer.weight.data *= max(_LEAST_WEIGHTS / layer.weight.data.square().mean().sqrt().item(), 1)
            elif isinstance(layer, nn.Embedding):
                layer.weight.data *= min(_FEW_CODES / layer.num_embeddings, 1) ** 0.5

    def reader(self) -> "SeparateEncoder":
        return self

    def forward(self, observations: Rows) -> tuple[Tensor, Tensor]:
        return self.read_task(observations)[:, None], self.read_world(observations)[:, None]

    def losses(self, targets: None) -> dict[str, Tensor]:
        return {}

    def read_task(self, rows: Rows) -> Tensor:
        """[batch, features], from records that need have only the task's keys."""
        raise NotImplementedError

    def read_world(self, rows: Rows) -> Tensor:
        """[batch, features]."""
        raise NotImplementedError

    def update_statistics(self, observations: Rows) -> None:
        self.general.update_statistics(observations)

    def _encode(self, rows: Rows, which: slice) -> Tensor:
        """The sum of some keys' features. Each is normalised, so its weights can have any scale."""
        features = self.general.encode(rows, which)
        return F.layer_norm(features, features.shape[-1:]).sum(1)


class StateEncoder(SeparateEncoder):
    """For the observations of a `TaskWrapper`. The one goal is to finish."""

    def __init__(self, observation: spaces.Dict, kinds: Mapping[str, Kind], settings: NetworkSettings) -> None:
        super().__init__(observation, kinds, settings)
        self.task_parts = (settings.features, 0, 1)
        self.whole = Entities(1, sum(self.task_parts))
        self.view = Entities(1, settings.features)

    def read_task(self, rows: Rows) -> Tensor:
        features = self._encode(rows, slice(self.general.view.number, None))
        return torch.cat([features, torch.ones_like(features[:, :1])], 1)

    def read_world(self, rows: Rows) -> Tensor:
        return self._encode(rows, slice(self.general.view.number))


class GoalEncoder(SeparateEncoder):
    """For a follower. Each label is a goal, and so is staying, which comes last and is offered where no label is.

    The present task is shown by the labels that it forbids, and each later one by those and by its goals.
    """

    def __init__(
        self,
        observation: spaces.Dict,
        kinds: Mapping[str, Kind],
        places: Places | None,
        holds: NDArray[np.bool_] | None,
        settings: NetworkSettings,
    ) -> None:
        super().__init__(without_tasks(observation), kinds, settings)
        window, labels = observation["tasks"].shape or ()
        self.task_parts = (labels, 2 * (window - 1) * labels, labels + 1)
        self.has_foresight = NEEDED in observation.spaces
        self.holds = holds
        self.likeness = None
        if places:
            self.places, channels = places.shape_in(observation)
            self.likeness = Likeness(places, channels, labels)
        self.whole = Entities(1, sum(self.task_parts))
        self.view = Entities(1, settings.features + labels * self.places)

    def forward(self, observations: Rows) -> tuple[Tensor, Tensor]:
        whole, view = super().forward(observations)
        if self.has_foresight:
            whole = torch.cat([whole, column(observations, NEEDED, self._device)[:, None]], 2)
        return whole, view

    def read_task(self, rows: Rows) -> Tensor:
        tasks = column(rows, "tasks", self._device, np.uint8)
        forbidden = tasks == Role.FORBIDDEN
        goals = tasks == Role.GOAL
        parts = (forbidden, goals[:, 1:], goals[:, 0], ~goals[:, 0].any(1, keepdim=True))
        return torch.cat([part.flatten(1) for part in parts], 1).float()

    def read_world(self, rows: Rows) -> Tensor:
        features = self._encode(rows, slice(None))
        if not self.likeness:
            return features
        likeness = self.likeness(self.likeness.places.read(rows, self._device))
        return torch.cat([features, likeness.mT.flatten(1)], 1)

    @property
    def _device(self) -> torch.device:
        return next(self.parameters()).device
