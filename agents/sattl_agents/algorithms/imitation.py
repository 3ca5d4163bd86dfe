"""Imitation: the pupil plays, and a trained agent says at each step what it would have done."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sattl_agents.algorithms.algorithm import Algorithm
from sattl_agents.algorithms.optimiser import Optimiser, Terms, with_encoder_losses
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.algorithms.schedules import Phase
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.settings import AlgorithmSettings


class Imitation(Algorithm):
    """The loss is the cross-entropy from the teacher's probabilities. Rewards play no part."""

    def __init__(self, network: Network, optimiser: Optimiser, settings: AlgorithmSettings, teacher: Network) -> None:
        super().__init__(network, optimiser, settings)
        self.teacher = teacher.requires_grad_(False).to(network.device)
        self._followers: list[tuple[Policy, Tensor]] = []  # the teacher in each batch, with its own memory

    def update(self, rollouts: Sequence[Rollout], phase: Phase) -> dict[str, float]:
        self.memories([rollout.actions.shape[1] for rollout in rollouts])
        return self.optimiser.descend(lambda share: self.terms(*share), list(enumerate(rollouts)), phase.learning_rate)

    def terms(self, batch: int, rollout: Rollout) -> Terms:
        log_probs = rollout.scores.log_softmax(2)
        cross_entropy = -(self.advise(batch, rollout) * log_probs).sum(2).mean()
        terms = {"loss": cross_entropy, "entropy": self.network.policy.distribution(rollout.scores).entropy().mean()}
        return with_encoder_losses(terms, rollout.policy.reader.losses(rollout.evidence))

    @torch.no_grad()
    def advise(self, batch: int, rollout: Rollout) -> Tensor:
        """The teacher's probabilities [steps, envs, actions] along a batch's next rollout."""
        policy, state = self._followers[batch]
        scores, _, after = policy.replay(rollout.observations, rollout.actions, state, rollout.remembering)
        state.copy_(after)
        return scores.softmax(2)

    def memories(self, counts: Sequence[int]) -> list[dict[str, Tensor]]:
        self._followers = self._followers or [(Policy(self.teacher), self.teacher.fresh_state(n)) for n in counts]
        return [{"teacher": state} for _, state in self._followers]
