"""The policy's last layer, whose outputs are called scores. A kind of action is a `Head`, and a line in `HEADS`."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, distributions, nn

from sattl.errors import SattlError


class Head(nn.Linear):
    """A linear layer from a core's features to scores, and the distribution of actions that those stand for.

    Actions are in its own units until `to_env`.
    """

    def __init__(self, inputs: int, space: Any) -> None:
        super().__init__(inputs, self.count_scores(space))

    @staticmethod
    def count_scores(space: Any) -> int:
        """How many scores it gives for a space of actions, or 0 if it does not serve that space."""
        raise NotImplementedError

    def distribution(self, scores: Tensor) -> distributions.Distribution:
        """The distribution of actions for scores [..., out_features]."""
        raise NotImplementedError

    def sample(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        """An action for each row of scores. It must not wait for the device."""
        raise NotImplementedError

    def sample_by(self, scores: Tensor, uniform: Tensor) -> Tensor:
        """A sample, given a uniform number for each score."""
        raise NotImplementedError

    def likeliest(self, scores: Tensor) -> Tensor:
        """The likeliest action for each row of scores."""
        raise NotImplementedError

    def overshoot(self, scores: Tensor) -> Tensor:
        """The mean square by which the likeliest actions lie past their bounds."""
        return scores.new_zeros(())

    def as_input(self, actions: Tensor) -> Tensor:
        """Actions as the core reads them at the next step: [batch, out_features]."""
        raise NotImplementedError

    def to_env(self, actions: NDArray) -> NDArray:
        """A batch of actions as members of the space. Those of a space with no shape are an array of objects."""
        raise NotImplementedError


class Categorical(Head):
    """For `Discrete` actions. The scores are logits."""

    def __init__(self, inputs: int, space: spaces.Discrete) -> None:
        super().__init__(inputs, space)
        self.start = int(space.start)

    @staticmethod
    def count_scores(space: Any) -> int:
        return int(space.n) if isinstance(space, spaces.Discrete) else 0

    def distribution(self, scores: Tensor) -> distributions.Distribution:
        return distributions.Categorical(logits=scores, validate_args=False)

    def sample(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        """By the Gumbel-max trick."""
        return (scores.detach() - torch.empty_like(scores).exponential_(generator=generator).log_()).argmax(1)

    def sample_by(self, scores: Tensor, uniform: Tensor) -> Tensor:
        return (scores - (-uniform.log()).log()).argmax(1)

    def likeliest(self, scores: Tensor) -> Tensor:
        return scores.argmax(1)

    def as_input(self, actions: Tensor) -> Tensor:
        return self.weight.new_zeros(len(actions), self.out_features).scatter_(1, actions[:, None], 1)

    def to_env(self, actions: NDArray) -> NDArray:
        return actions + self.start


class Gaussian(Head):
    """For a `Box` of floats. The scores are means. A bounded action runs from -1 to 1, and is clipped to its bounds."""

    bounded: Tensor

    def __init__(self, inputs: int, space: spaces.Box) -> None:
        super().__init__(inputs, space)
        self.log_std = nn.Parameter(torch.zeros(self.out_features))
        self.space = space
        bounded = space.bounded_below & space.bounded_above
        low = np.where(bounded, space.low, -1).astype(float)
        high = np.where(bounded, space.high, 1).astype(float)
        self.centre = (high + low) / 2
        self.radius = (high - low) / 2
        self.register_buffer("bounded", torch.tensor(bounded.ravel()), persistent=False)

    @staticmethod
    def count_scores(space: Any) -> int:
        return math.prod(space.shape) if isinstance(space, spaces.Box) and space.dtype.kind == "f" else 0

    def distribution(self, scores: Tensor) -> distributions.Distribution:
        normal = distributions.Normal(scores, self.log_std.exp(), validate_args=False)
        return distributions.Independent(normal, 1, validate_args=False)

    def sample(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        return (scores + self.log_std.exp() * torch.empty_like(scores).normal_(generator=generator)).detach()

    def sample_by(self, scores: Tensor, uniform: Tensor) -> Tensor:
        return scores + self.log_std.exp() * torch.special.ndtri(uniform).to(scores.dtype)

    def likeliest(self, scores: Tensor) -> Tensor:
        return scores

    def overshoot(self, scores: Tensor) -> Tensor:
        return ((scores.abs() - 1).relu() * self.bounded).square().mean()

    def as_input(self, actions: Tensor) -> Tensor:
        return actions.clamp(-1, 1)

    def to_env(self, actions: NDArray) -> NDArray:
        scaled = self.centre + self.radius * actions.reshape(len(actions), *self.space.shape)
        return scaled.clip(self.space.low, self.space.high).astype(self.space.dtype)


HEADS: list[type[Head]] = [Categorical, Gaussian]


def head_type(space: spaces.Space) -> type[Head]:
    """The head for a space of actions."""
    for head in HEADS:
        if head.count_scores(space):
            return head
    raise SattlError(
        f"actions must be Discrete or a Box of floats, not {space}. "
        "Wrap the environment in gymnasium.wrappers.TransformAction."
    )
