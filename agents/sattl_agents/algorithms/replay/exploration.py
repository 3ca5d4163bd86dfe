"""How the learner from replay finds what it has not yet seen."""

import torch
from torch import Tensor

from sattl_agents.networks.heads import Head

_MOST_OFTEN = 0.1  # the chance per step of an excursion, in the environment that explores most
_LEAST_OFTEN = 0.003
_LONGEST = 100  # steps


class Excursions:
    """Now and then takes a random action in place of the policy's, and repeats it (Dabney et al. 2021).

    The chance that an excursion lasts n steps or more is 1 / n. Environments differ in how often they begin one.

    Attributes:
        repeated: per environment, its last action.
        steps_left: per environment, of its excursion. Under 1, it is on none.
    """

    def __init__(self, head: Head, count: int) -> None:
        self._head = head
        ladder = torch.linspace(0, 1, count, device=head.weight.device)
        self._chances = _MOST_OFTEN * (_LEAST_OFTEN / _MOST_OFTEN) ** ladder
        self.repeated = head.likeliest(head.weight.new_zeros(count, head.scores))
        self.steps_left = torch.zeros_like(ladder)

    def __call__(self, scores: Tensor, generator: torch.Generator) -> Tensor:
        """An action for each environment."""
        chance, length = self.steps_left.new_empty(2, len(scores)).uniform_(generator=generator)
        is_away = self.steps_left >= 1
        begins = ~is_away & (chance < self._chances)
        sampled = self._head.sample(scores * ~begins[:, None], generator)
        self.repeated = torch.where(is_away[:, None], self.repeated, sampled)
        self.steps_left = torch.where(begins, length.reciprocal().clamp(max=_LONGEST), self.steps_left) - 1
        return self.repeated
