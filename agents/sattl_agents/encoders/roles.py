"""A follower's encoder outside the grid worlds: from an observation and a window of tasks to what the network reads.

A *sense* is a way to learn what labels look like, and to pool that by role. It is given `roles`, which is
[batch, 2 * window, labels]: for each task, which labels are goals and which are forbidden. Label 0 is the empty one.
It returns a list of features that depend on the tasks, and a list of those that do not.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from sattl.routes.roles import Role
from sattl_agents.devices import send
from sattl_agents.encoders.foresight import NEEDED, Threats, without_tasks
from sattl_agents.encoders.general import GeneralEncoder
from sattl_agents.encoders.kinds import Kind
from sattl_agents.encoders.places import LOOKS_GAIN, Likeness, Places
from sattl_agents.networks.encoder import Encoder, column
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.network import NetworkSettings
from sattl_envs.batch import Transition

_MOST_TARGETS = 256  # steps of a rollout, from which what labels look like is learned
_MAPPED = 2  # tasks whose roles are shown place by place
_EMBEDDING = 16  # numbers per label
_HIDDEN = 128
_NEARNESS_GAIN = 10  # as `LOOKS_GAIN`

Features = list[Tensor]


class RoleEncoder(Encoder):
    """The observation, and what its senses make of the labels in each role. It is its own reader.

    Args:
        holds: [label, atom]: which atoms each label has, if what is learned of an atom is to be shared among them.
    """

    def __init__(
        self,
        observation: spaces.Dict,
        kinds: Mapping[str, Kind],
        places: Places | None,
        holds: NDArray[np.bool_] | None,
        settings: NetworkSettings,
    ) -> None:
        super().__init__()
        window, labels = observation["tasks"].shape or ()
        trusted = places.key if places and not places.guessed else None
        others = {key: space for key, space in without_tasks(observation).items() if key != trusted}
        self.general = GeneralEncoder(spaces.Dict(others), kinds, settings) if others else None
        self.places = places
        self.threats = Threats(labels) if NEEDED in observation.spaces else None
        self.senses = nn.ModuleDict()
        features = settings.features * len(others)
        if places:
            sense = CodeSense if places.axis is None else MixtureSense
            self.senses["places"] = sense(places, observation)
        if not trusted:
            self.senses["labels"] = (
                LabelSense(features, labels, window) if holds is None else AtomSense(features, holds, window)
            )
        self.whole = Entities(1, features + sum(sense.outputs for _, sense in self._named()))
        self.view = Entities(1, features + sum(sense.untasked for _, sense in self._named()))

    def reader(self) -> "RoleEncoder":
        return self

    def forward(self, observations: NDArray) -> tuple[Tensor, Tensor]:
        tasks = column(observations, "tasks", self._device, np.uint8)
        inputs = self._inputs(observations)
        roles = torch.stack([tasks == Role.GOAL, tasks == Role.FORBIDDEN], 2).flatten(1, 2).float()
        if self.threats:
            roles = self.threats(roles, column(observations, NEEDED, self._device))
        whole = view = [inputs["labels"]] if self.general else []
        for name, sense in self._named():
            tasked, untasked = sense(inputs[name], roles)
            whole = whole + tasked
            view = view + untasked
        return torch.cat(whole, 1)[:, None], torch.cat(view, 1)[:, None]

    def auxiliary_targets(
        self, observations: NDArray, actions: NDArray, history: Transition
    ) -> tuple[NDArray, NDArray]:
        """An even sample of a rollout's final observations, and their labels."""
        stride = max(history.labels.size // _MOST_TARGETS, 1)
        return history.final_observations.ravel()[::stride], history.labels.ravel()[::stride].astype(np.int64)

    def losses(self, targets: tuple[NDArray, NDArray]) -> dict[str, Tensor]:
        """The cross-entropy of the labels, as each sense predicts them from the observations that the steps led to."""
        inputs = self._inputs(targets[0])
        labels = send(targets[1], self._device)
        losses = [sense.naming_loss(inputs[name], labels) for name, sense in self._named()]
        return {"naming_loss": torch.stack(losses).sum()}

    def update_statistics(self, observations: NDArray) -> None:
        if self.general:
            self.general.update_statistics(observations)

    @property
    def _device(self) -> torch.device:
        return next(self.senses.parameters()).device

    def _named(self) -> Any:
        return self.senses.items()

    def _inputs(self, rows: NDArray) -> dict[str, Tensor]:
        """By sense: the general features, and the places [batch, places, channels]."""
        inputs = {"labels": self.general(rows)[0].flatten(1)} if self.general else {}
        if self.places:
            inputs["places"] = self.places.read(rows, self._device)
        return inputs


class PlaceSense(nn.Module):
    """For an observation with a few numbers per place, such as a cell or a bearing.

    A subclass learns how like each label a place looks. What follows sees only roles by place, so it cannot memorise
    formulas. To look ahead, each goal passes its worth back to those of the task before, by a learned nearness.
    """

    def __init__(self, shown: Places, observation: spaces.Dict) -> None:
        super().__init__()
        places, self.channels = shown.shape_in(observation)
        window, self.labels = observation["tasks"].shape or ()
        self.here = nn.Parameter(torch.zeros(places))  # which place the agent is in
        self.near = nn.Parameter(torch.zeros(places))  # to the agent, as a logarithm
        self.between = nn.Parameter(torch.zeros(places, places))  # likewise
        self.window = window
        self.mapped = 2 * min(window, _MAPPED)
        self.outputs = places * (self.mapped + 1) + 2 * window + 1
        self.untasked = places

    def forward(self, places: Tensor, roles: Tensor) -> tuple[Features, Features]:
        """The features with the tasks and without, for `places` [batch, places, channels]."""
        empty = roles[..., :1]
        present = roles.amax(2)
        wanted = torch.cat([roles[..., 1:] - empty, torch.ones_like(roles[:, :1, 1:])], 1)
        maps, anything = self.over_labels(places, wanted).split([2 * self.window, 1], 1)
        maps = (maps + empty).clamp(0, 1)

        nearness = (_NEARNESS_GAIN * self.between - 1).exp()
        goals = maps[:, ::2]
        has_goal = present[:, ::2, None]
        worth = torch.ones_like(self.near)
        for task in range(self.window - 1, 0, -1):
            worth = (goals[:, task] * worth) @ nearness + (1 - has_goal[:, task])
        worth = goals[:, 0] * worth * (_NEARNESS_GAIN * self.near).exp()
        total = worth.sum(1, keepdim=True) + 1e-9
        return [
            3 * maps[:, : self.mapped].flatten(1),
            present,
            4 * worth / total,
            total.log() / 2,
        ], [anything[:, 0]]

    def naming_loss(self, places: Tensor, labels: Tensor) -> Tensor:
        """The cross-entropy of the labels that held, as predicted from what the agent's own place looks like."""
        scores = self.over_places(places, (LOOKS_GAIN * self.here).softmax(0))
        held = F.one_hot(labels, self.labels)[:, 1:].to(scores.dtype)
        return F.binary_cross_entropy(scores.clamp(1e-6, 1 - 1e-6), held)

    def over_labels(self, places: Tensor, weights: Tensor) -> Tensor:
        """[batch, row, place]: the likeness to each label but the empty one, summed by each row of `weights`."""
        raise NotImplementedError

    def over_places(self, places: Tensor, weights: Tensor) -> Tensor:
        """[batch, label]: that likeness, summed over the places by `weights`."""
        raise NotImplementedError


class MixtureSense(PlaceSense):
    """For places with a number from 0 to 1 for each kind of thing. Each label is a learned mixture of those."""

    def __init__(self, shown: Places, observation: spaces.Dict) -> None:
        super().__init__(shown, observation)
        self.looks = nn.Parameter(torch.zeros(self.labels - 1, self.channels))

    def over_labels(self, places: Tensor, weights: Tensor) -> Tensor:
        return (weights @ self._looks()) @ places.mT

    def over_places(self, places: Tensor, weights: Tensor) -> Tensor:
        return weights @ places @ self._looks().T

    def _looks(self) -> Tensor:
        return (LOOKS_GAIN * self.looks).softmax(1)


class CodeSense(PlaceSense):
    """For a grid of codes."""

    def __init__(self, shown: Places, observation: spaces.Dict) -> None:
        super().__init__(shown, observation)
        self.likeness = Likeness(shown, self.channels, self.labels - 1)

    def over_labels(self, places: Tensor, weights: Tensor) -> Tensor:
        return weights @ self.likeness(places).mT

    def over_places(self, places: Tensor, weights: Tensor) -> Tensor:
        return weights @ self.likeness(places)


class LabelSense(nn.Module):
    """For any other observation: an embedding of each label as seen from here, pooled by a soft maximum."""

    def __init__(self, features: int, labels: int, window: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(features, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, labels * _EMBEDDING))
        self.outputs = 2 * window * (labels + _EMBEDDING)
        self.untasked = 0

    def forward(self, features: Tensor, roles: Tensor) -> tuple[Features, Features]:
        pooled = (roles @ self._embeddings(features).clamp(max=20).exp()).log1p()
        return [roles.flatten(1), pooled.flatten(1)], []

    def naming_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The first number of each embedding says whether the label holds."""
        return F.cross_entropy(self._embeddings(features)[..., 0], labels)

    def _embeddings(self, features: Tensor) -> Tensor:
        return self.embed(features).unflatten(1, (-1, _EMBEDDING))


class AtomSense(LabelSense):
    """For labels that combine atoms: a label's embedding is the sum of one for each of its atoms, and a common one.

    So what is learned of an atom holds of every label that has it, however rare. The soft maximum over the labels of a
    role then multiplies the atoms of a conjunction, and adds those of a disjunction.

    Args:
        holds: [label, atom].
    """

    parts: Tensor
    signs: Tensor

    def __init__(self, features: int, holds: NDArray[np.bool_], window: int) -> None:
        atoms = holds.shape[1]
        super().__init__(features, 1 + atoms, window)
        self.register_buffer("parts", F.pad(torch.tensor(holds).float(), (1, 0), value=1), persistent=False)
        self.register_buffer("signs", 2 * torch.tensor(holds).float() - 1, persistent=False)
        self.outputs = 2 * window * (len(holds) + atoms + _EMBEDDING)

    def forward(self, features: Tensor, roles: Tensor) -> tuple[Features, Features]:
        tasked, untasked = super().forward(features, roles)
        demanded = roles @ self.signs / roles.sum(2, keepdim=True).clamp(min=1)  # 1 if all of a role have the atom
        return [*tasked, 2 * demanded.flatten(1)], untasked

    def _embeddings(self, features: Tensor) -> Tensor:
        return self.parts @ super()._embeddings(features)
