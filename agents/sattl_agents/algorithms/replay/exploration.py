"""How the learner from replay finds what it has not yet seen."""

import torch
from torch import Tensor

from sattl_agents.networks.heads import Head

_MOST_OFTEN = 0.1  # the chance per step of an excursion, in the environment that explores most
_LEAST_OFTEN = 0.003
_LONGEST = 100  # steps
_GONE_BY = 0.9  # as a share of the run
_FADING = 0.15


class Excursions:
    """Now and then takes a random action in place of the policy's, and repeats it (Dabney et al. 2021).

    The chance that an excursion lasts n steps or more is 1 / n. Environments differ in how often they begin one.

    Attributes:
        repeated: per environment, its last action.
        steps_left: per environment, of its excursion. Under 1, it is on none.
        eagerness: the share of those chances, and of the longest excursion, that is left at this point of the run.
    """

    def __init__(self, head: Head, count: int) -> None:
        self._head = head
        ladder = torch.linspace(0, 1, count, device=head.weight.device)
        self._chances = _MOST_OFTEN * (_LEAST_OFTEN / _MOST_OFTEN) ** ladder
        self.repeated = head.likeliest(head.weight.new_zeros(count, head.scores))
        self.steps_left = torch.zeros_like(ladder)
        self.eagerness = ladder.new_ones(())

    def schedule(self, progress: float) -> None:
        """Fade out before the run ends, so that its last episodes show what the policy does."""
        self.eagerness.fill_(min(max((_GONE_BY - progress) / _FADING, 0), 1))

    def __call__(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        """An action for each environment."""
        chance, length = self.steps_left.new_empty(2, len(scores)).uniform_(generator=generator)
        is_away = self.steps_left >= 1
        begins = ~is_away & (chance < self.eagerness * self._chances)
        sampled = self._head.sample(scores * ~begins[:, None], generator)
        self.repeated = torch.where(is_away[:, None], self.repeated, sampled)
        steps_left = torch.where(begins, length.reciprocal(), self.steps_left)
        self.steps_left = steps_left.minimum(self.eagerness * _LONGEST) - 1
        return self.repeated
