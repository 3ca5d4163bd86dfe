"""The policy's last layer, for each kind of action. Its outputs are called scores."""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, distributions, nn


class Head(nn.Linear):
    """Actions are in its own units until `to_env`. Sampling takes a generator, and never waits for the device."""

    def distribution(self, scores: Tensor) -> distributions.Distribution:
        raise NotImplementedError

    def sample(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        raise NotImplementedError

    def sample_by(self, scores: Tensor, uniform: Tensor) -> Tensor:
        """A sample, given a uniform number for each score."""
        raise NotImplementedError

    def likeliest(self, scores: Tensor) -> Tensor:
        raise NotImplementedError

    def overshoot(self, scores: Tensor) -> Tensor:
        """The mean square by which the likeliest actions lie past their bounds."""
        return scores.new_zeros(())

    def as_input(self, actions: Tensor) -> Tensor:
        """Actions as the core reads them at the next step: [batch, out_features]."""
        raise NotImplementedError

    def to_env(self, actions: NDArray) -> NDArray:
        raise NotImplementedError


class Categorical(Head):
    """The scores are logits."""

    def __init__(self, inputs: int, space: spaces.Discrete) -> None:
        super().__init__(inputs, count_outputs(space))
        self.start = int(space.start)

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
    """The scores are means. A bounded action runs from -1 to 1, and is clipped to its bounds."""

    bounded: Tensor

    def __init__(self, inputs: int, space: spaces.Box) -> None:
        super().__init__(inputs, count_outputs(space))
        self.log_std, self.space = nn.Parameter(torch.zeros(self.out_features)), space
        bounded = space.bounded_below & space.bounded_above
        low, high = np.where(bounded, space.low, -1).astype(float), np.where(bounded, space.high, 1).astype(float)
        self.centre, self.radius = (high + low) / 2, (high - low) / 2
        self.register_buffer("bounded", torch.tensor(bounded.ravel()), persistent=False)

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


def count_outputs(space: Any) -> int:
    return int(space.n) if isinstance(space, spaces.Discrete) else math.prod(space.shape)


def head_for(space: Any, inputs: int) -> Head:
    return Categorical(inputs, space) if isinstance(space, spaces.Discrete) else Gaussian(inputs, space)
