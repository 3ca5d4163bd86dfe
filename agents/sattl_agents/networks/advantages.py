"""The last layer of the learner from replay, which says how much better one action is than another."""

from typing import Any

import torch
from torch import Tensor, nn

from sattl_agents.networks.actions import ActionLayout
from sattl_agents.networks.heads import Factored, pick_by

_LEVELS = 33  # among which an amount is sampled
_UNBOUNDED = 3.0  # how many times its range those span, if an amount has no bounds
_PLAINLY_WORSE = 12  # in score
_SHARPNESS = 8.0  # a step of fine control changes little, so amounts are sampled this much more greedily
_CAUTIOUS_SHARPNESS = 2.0


class Advantages(Factored):
    """For each goal, it gives the state's worth and then the scores, which an action's parts add to that.

    Each option of a choice has a score. An amount has a slope and a curvature, which make a parabola over its range.
    So the best action is found part by part, as in decoupled Q-learning (Seyde et al. 2023), and an amount can be
    set finely, as with normalised advantage functions (Gu et al. 2016).
    """

    levels: Tensor
    powers: Tensor
    reach: Tensor

    def __init__(self, inputs: int, layout: ActionLayout, goals: int) -> None:
        super().__init__(inputs, layout, goals * (1 + self.count_scores(layout.space)))
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        reach = torch.where(torch.tensor(layout.is_bounded), 1.0, _UNBOUNDED)
        self.register_buffer("reach", reach, persistent=False)
        self.register_buffer("levels", torch.linspace(-1, 1, _LEVELS), persistent=False)
        self.register_buffer("powers", self.levels[::4] ** torch.tensor([[1], [2]]), persistent=False)

    @staticmethod
    def count_scores(space: Any) -> int:
        return Factored.count_scores(space) + ActionLayout(space).amounts

    def forward(self, features: Tensor) -> Tensor:
        """[..., goal, 1 + scores]."""
        return super().forward(features).unflatten(-1, (-1, 1 + self.scores))

    def taken(self, scores: Tensor, actions: Tensor) -> Tensor:
        """What some actions score in all."""
        choices, amounts = actions.tensor_split([self.choices], -1)
        parts = []
        if self.choices:
            logits = self.logits(scores)
            parts.append(logits.gather(-1, choices.long()[..., None].expand(*logits.shape[:-1], 1))[..., 0])
        if self.layout.amounts:
            slopes, curvatures = self._parabolas(scores)
            points = amounts / self.reach
            parts.append((slopes + curvatures * points) * points)
        return torch.cat(parts, -1).sum(-1)

    def expected(self, policy: Tensor, scores: Tensor) -> Tensor:
        """The mean of `taken` for `scores`, over actions that are drawn by the scores `policy`.

        Amounts are drawn less sharply here than in play, since their best scores are the most overestimated.
        """
        chances = []
        if self.choices:
            padded = self.logits(policy).softmax(-1)
            chances.append(padded.flatten(-2) if self.is_even else padded[..., ~self.padding])
        if self.layout.amounts:
            heights = torch.stack(self._parabolas(policy), -1) @ self.powers
            chances.append(((_CAUTIOUS_SHARPNESS * heights).softmax(-1) @ self.powers.T).mT.flatten(-2))
        return (torch.cat(chances, -1) * scores).sum(-1)

    def sample(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        return self.sample_by(scores.detach(), torch.empty_like(scores).uniform_(generator=generator))

    def sample_by(self, scores: Tensor, uniform: Tensor) -> Tensor:
        slopes, curvatures = self._parabolas(scores)
        heights = (slopes[..., None] + curvatures[..., None] * self.levels) * self.levels
        levels = pick_by(_SHARPNESS * heights, self._parabolas(uniform)[0])
        choices = pick_by(self.logits(scores), uniform[:, : self.choices])
        return torch.cat([choices, self.levels[levels] * self.reach], 1)

    def shy_of(self, scores: Tensor, costs: Tensor) -> Tensor:
        """Scores less some costs, under which an option that is plainly bad is still never taken for want of others."""
        return self.masked(scores - costs, self.regrets(scores) <= _PLAINLY_WORSE)

    def sparing(self, scores: Tensor, is_ruinous: Tensor) -> Tensor:
        """Scores under which the options marked in [batch, option] are not taken, unless a choice has no others."""
        return self.masked(scores, self.regrets(-is_ruinous.to(scores.dtype)) == 0)

    def regrets(self, scores: Tensor) -> Tensor:
        """[..., option]: how much less each scores than the best of its choice."""
        logits = self.logits(scores)
        return (logits.amax(-1, keepdim=True) - logits)[..., ~self.padding]

    def likeliest(self, scores: Tensor) -> Tensor:
        return torch.cat([self.logits(scores).argmax(-1), self._peaks(scores) * self.reach], 1)

    def _parabolas(self, scores: Tensor) -> tuple[Tensor, ...]:
        """The amounts' slopes, and their curvatures."""
        return scores[..., self.options :].tensor_split(2, -1)

    def _peaks(self, scores: Tensor) -> Tensor:
        """Where from -1 to 1 each amount's parabola is highest."""
        slopes, curvatures = self._parabolas(scores)
        return (slopes / (-2 * curvatures).clamp(min=1e-9)).clamp(-1, 1)
