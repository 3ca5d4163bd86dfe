"""Imitation: the pupil plays, and a trained agent says at each step what it would have done."""

from collections.abc import Sequence

import torch
from torch import Tensor

from sattl_agents.algorithms.algorithm import Algorithm, Phase
from sattl_agents.algorithms.optimiser import Gradient, Optimiser, with_losses
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.settings.algorithms import AlgorithmSettings


class Imitation(Algorithm):
    """Policy distillation (Rusu et al. 2016) on the pupil's own episodes, as in DAgger (Ross et al. 2011).

    The loss is the cross-entropy from the teacher's probabilities. Rewards play no part.
    """

    def __init__(self, network: Network, optimiser: Optimiser, settings: AlgorithmSettings, teacher: Network) -> None:
        super().__init__(network, optimiser, settings)
        self.teacher = teacher.requires_grad_(False).to(network.device)
        self._teachers: dict[int, tuple[Policy, Tensor]] = {}

    def digest(self, rollout: Rollout, phase: Phase) -> Gradient:
        log_probs = rollout.scores.log_softmax(2)
        cross_entropy = -(self.advise(rollout) * log_probs).sum(2).mean()
        terms = {"loss": cross_entropy, "entropy": self.network.policy.distribution(rollout.scores).entropy().mean()}
        return self.optimiser.differentiate(with_losses(terms, rollout.policy.reader.losses(rollout.targets)))

    @torch.no_grad()
    def advise(self, rollout: Rollout) -> Tensor:
        """The teacher's probabilities [steps, envs, actions] along its batch's next rollout."""
        policy, state = self._teacher_in(rollout.batch, rollout.actions.shape[1])
        scores, _, after = policy.replay(
            rollout.observations, rollout.actions, state, rollout.continuing, rollout.remembering
        )
        state.copy_(after)
        return scores.softmax(2)

    def memories(self, counts: Sequence[int]) -> list[dict[str, Tensor]]:
        return [{"teacher": self._teacher_in(batch, count)[1]} for batch, count in enumerate(counts)]

    def _teacher_in(self, batch: int, count: int) -> tuple[Policy, Tensor]:
        """The teacher in one batch, with its own memory."""
        if batch not in self._teachers:
            self._teachers[batch] = Policy(self.teacher), self.teacher.fresh_state(count)
        return self._teachers[batch]
