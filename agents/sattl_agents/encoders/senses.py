"""Two ways to learn what labels look like, and to pool that by role.

`roles` is [batch, 2 * window, labels]: for each task, which labels are goals and which are forbidden. Label 0 is the
empty one. A sense returns a list of features that depend on the tasks, and one of those that do not.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Features = list[Tensor]

_MAPPED = 2  # tasks whose roles are shown place by place
_EMBEDDING = 16  # numbers per label
_HIDDEN = 128
# Adam moves each weight at about the same rate. These few have far to go, so they are kept divided by a gain.
_LOOKS_GAIN, _NEARNESS_GAIN = 20, 10


class PlaceSense(nn.Module):
    """For an observation with a few numbers per place, such as a cell or a bearing.

    Each label is a learned mixture of those numbers. What follows sees only roles by place, so it cannot memorise
    formulas. To look ahead, each goal passes its worth back to those of the task before, by a learned nearness.
    """

    def __init__(self, places: int, channels: int, labels: int, window: int) -> None:
        super().__init__()
        self.looks = nn.Parameter(torch.zeros(labels - 1, channels))
        self.here = nn.Parameter(torch.zeros(places))  # which place the agent is in
        self.near = nn.Parameter(torch.zeros(places))  # to the agent, as a logarithm
        self.between = nn.Parameter(torch.zeros(places, places))  # likewise
        self.window, self.mapped = window, 2 * min(window, _MAPPED)
        self.outputs, self.untasked = places * (self.mapped + 1) + 2 * window + 1, places

    def forward(self, places: Tensor, roles: Tensor) -> tuple[Features, Features]:
        empty, present = roles[..., :1], roles.amax(2)
        wanted = torch.cat([roles[..., 1:] - empty, torch.ones_like(roles[:, :1, 1:])], 1)
        maps, anything = ((wanted @ self._looks()) @ places.mT).split([2 * self.window, 1], 1)
        maps = (maps + empty).clamp(0, 1)

        nearness, goals, has_goal = (_NEARNESS_GAIN * self.between - 1).exp(), maps[:, ::2], present[:, ::2, None]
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
        scores = (_LOOKS_GAIN * self.here).softmax(0) @ places @ self._looks().T
        held = F.one_hot(labels, len(self.looks) + 1)[:, 1:].to(scores.dtype)
        return F.binary_cross_entropy(scores.clamp(1e-6, 1 - 1e-6), held)

    def _looks(self) -> Tensor:
        return (_LOOKS_GAIN * self.looks).softmax(1)


class LabelSense(nn.Module):
    """For any other observation: an embedding of each label as seen from here, pooled by a soft maximum."""

    def __init__(self, features: int, labels: int, window: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(features, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, labels * _EMBEDDING))
        self.outputs, self.untasked = 2 * window * (labels + _EMBEDDING), 0

    def forward(self, features: Tensor, roles: Tensor) -> tuple[Features, Features]:
        pooled = (roles @ self._embeddings(features).clamp(max=20).exp()).log1p()
        return [roles.flatten(1), pooled.flatten(1)], []

    def naming_loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The first number of each embedding says whether the label holds."""
        return F.cross_entropy(self._embeddings(features)[..., 0], labels)

    def _embeddings(self, features: Tensor) -> Tensor:
        return self.embed(features).unflatten(1, (-1, _EMBEDDING))
