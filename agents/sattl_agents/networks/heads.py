"""The policy's last layer, whose outputs are called scores, and the distribution of actions that they stand for."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, distributions, nn

from sattl_agents.networks.actions import ActionLayout

_NEVER = -1e9  # the logit of an option that is never taken


class Head(nn.Linear):
    """A linear layer from a core's features to scores. Actions are in its own units until `to_env`.

    Args:
        outputs: how many the layer has, if they are more than the scores.

    Attributes:
        scores: how many there are for each observation.
    """

    def __init__(self, inputs: int, layout: ActionLayout, outputs: int | None = None) -> None:
        self.scores = self.count_scores(layout.space)
        super().__init__(inputs, outputs or self.scores)
        self.layout = layout

    @staticmethod
    def count_scores(space: Any) -> int:
        """How many scores it gives for a space of actions."""
        layout = ActionLayout(space)
        return int(layout.options.sum()) + layout.amounts

    def distribution(self, scores: Tensor) -> Any:
        """The distribution of actions for scores [..., scores], which has `log_prob` and `entropy`."""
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
        """Actions as the core reads them at the next step: [batch, scores]."""
        raise NotImplementedError

    def to_env(self, actions: NDArray) -> NDArray:
        """A batch of actions as members of the space. Those of a space with no shape are an array of objects."""
        return self.layout.to_env(actions)

    @staticmethod
    def masked(scores: Tensor, allowed: Tensor) -> Tensor:
        """Scores under which the action's first choice takes only the options that are `allowed` [..., options]."""
        first, others = scores.tensor_split([allowed.shape[-1]], -1)
        return torch.cat([first.masked_fill(~allowed, _NEVER), others], -1)


class Categorical(Head):
    """For `Discrete` actions, which need none of the general head's work. The scores are logits."""

    def distribution(self, scores: Tensor) -> distributions.Distribution:
        return distributions.Categorical(logits=scores, validate_args=False)

    def sample(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        return _gumbel_max(scores, generator)

    def sample_by(self, scores: Tensor, uniform: Tensor) -> Tensor:
        return (scores - (-uniform.log()).log()).argmax(1)

    def likeliest(self, scores: Tensor) -> Tensor:
        return scores.argmax(1)

    def as_input(self, actions: Tensor) -> Tensor:
        return self.weight.new_zeros(len(actions), self.scores).scatter_(1, actions[:, None], 1)

    def to_env(self, actions: NDArray) -> NDArray:
        space: Any = self.layout.space
        return (actions + space.start).astype(space.dtype, copy=False)


class Factored(Head):
    """A head whose actions are rows of an `ActionLayout`. The scores begin with a logit for each choice's options."""

    firsts: Tensor
    columns: Tensor
    padding: Tensor

    def __init__(self, inputs: int, layout: ActionLayout, outputs: int | None = None) -> None:
        super().__init__(inputs, layout, outputs)
        options = layout.options
        self.choices = len(options)
        self.options = int(options.sum())
        firsts = options.cumsum() - options
        places = np.arange(options.max(initial=1))
        is_option = places < options[:, None]
        self.is_even = bool(is_option.all())
        self.register_buffer("firsts", torch.tensor(firsts), persistent=False)
        self.register_buffer("columns", torch.tensor((firsts[:, None] + places) * is_option), persistent=False)
        self.register_buffer("padding", torch.tensor(~is_option), persistent=False)

    def logits(self, scores: Tensor) -> Tensor:
        """[..., choice, option], padded to the widest choice."""
        if self.is_even:
            return scores[..., : self.options].unflatten(-1, self.columns.shape)
        return scores[..., self.columns].masked_fill(self.padding, _NEVER)

    def options_of(self, actions: Tensor) -> Tensor:
        """[..., choice]: the number of the score of each option that some actions take."""
        return self.firsts + actions[..., : self.choices].long()

    def as_input(self, actions: Tensor) -> Tensor:
        inputs = self.weight.new_zeros(len(actions), self.scores).scatter_(1, self.options_of(actions), 1)
        inputs[:, self.options : self.options + self.layout.amounts] = actions[:, self.choices :].clamp(-1, 1)
        return inputs


class Gaussian(Factored):
    """For any other actions. Each amount has a normal distribution, whose mean is its score. All are independent."""

    bounded: Tensor

    def __init__(self, inputs: int, layout: ActionLayout) -> None:
        super().__init__(inputs, layout)
        self.log_std = nn.Parameter(torch.zeros(layout.amounts))
        self.register_buffer("bounded", torch.tensor(layout.is_bounded), persistent=False)

    def distribution(self, scores: Tensor) -> "_Independent":
        return _Independent(
            distributions.Categorical(logits=self.logits(scores), validate_args=False) if self.choices else None,
            distributions.Normal(self._means(scores), self.log_std.exp(), validate_args=False),
        )

    def sample(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        means = self._means(scores.detach())
        amounts = means + self.log_std.detach().exp() * torch.empty_like(means).normal_(generator=generator)
        return torch.cat([_gumbel_max(self.logits(scores), generator), amounts], 1) if self.choices else amounts

    def sample_by(self, scores: Tensor, uniform: Tensor) -> Tensor:
        noise = torch.special.ndtri(self._means(uniform)).to(scores.dtype)
        choices = pick_by(self.logits(scores), uniform[:, : self.choices])
        return torch.cat([choices, self._means(scores) + self.log_std.exp() * noise], 1)

    def likeliest(self, scores: Tensor) -> Tensor:
        return torch.cat([self.logits(scores).argmax(-1), self._means(scores)], 1)

    def overshoot(self, scores: Tensor) -> Tensor:
        squares = ((self._means(scores).abs() - 1).relu() * self.bounded).square()
        return squares.sum() / max(squares.numel(), 1)

    def _means(self, scores: Tensor) -> Tensor:
        return scores[..., self.options :]


class _Independent(NamedTuple):
    """The distribution of rows whose choices, if any, and amounts are all independent."""

    choices: distributions.Categorical | None
    amounts: distributions.Normal

    def log_prob(self, actions: Tensor) -> Tensor:
        choices, amounts = actions.tensor_split([actions.shape[-1] - self.amounts.loc.shape[-1]], -1)
        total = self.amounts.log_prob(amounts).sum(-1)
        return total + self.choices.log_prob(choices).sum(-1) if self.choices else total

    def entropy(self) -> Tensor:
        total = self.amounts.entropy().sum(-1)
        return total + self.choices.entropy().sum(-1) if self.choices else total


def head_type(space: spaces.Space) -> type[Head]:
    """The head of an actor-critic, for a space of actions."""
    return Categorical if isinstance(space, spaces.Discrete) else Gaussian


def pick_by(logits: Tensor, uniform: Tensor) -> Tensor:
    """A sample of the last axis of `logits`, given a uniform number for each: the inverse of its distribution."""
    cumulative = logits.softmax(-1).cumsum(-1)
    return (cumulative < uniform[..., None].to(logits.dtype) * cumulative[..., -1:]).sum(-1)


def _gumbel_max(logits: Tensor, generator: torch.Generator) -> Tensor:
    """A sample of the last axis, by the Gumbel-max trick."""
    return (logits.detach() - torch.empty_like(logits).exponential_(generator=generator).log_()).argmax(-1)
