"""Advantage actor-critic: one step of gradient descent per rollout."""

from typing import Any

from torch import Tensor

from sattl_agents.algorithms.algorithm import Algorithm, Phase
from sattl_agents.algorithms.optimiser import Gradient, Optimiser, Terms, with_losses
from sattl_agents.algorithms.rollout import Rollout, estimate_advantages, explained_variance, normalised
from sattl_agents.cuda_graphs import Recorded, can_record
from sattl_agents.devices import send
from sattl_agents.networks.heads import Head
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.settings.algorithms import ActorCriticSettings


class A2C(Algorithm):
    """The synchronous form of A3C (Mnih et al. 2016).

    It differentiates the rollout's own forward pass. On a GPU it is faster to repeat that, in one CUDA graph with the
    backward pass.
    """

    settings_type = ActorCriticSettings
    settings: ActorCriticSettings

    def __init__(self, network: Network, optimiser: Optimiser, settings: ActorCriticSettings) -> None:
        super().__init__(network, optimiser, settings)
        self.reuses_graph = not can_record(network)
        self._recorded = Recorded(self._repeat_and_differentiate, network.device)

    def digest(self, rollout: Rollout, phase: Phase) -> Gradient:
        if self.reuses_graph:
            return self._differentiate(rollout, phase)
        unread: Any = None  # and so not worth sending to the GPU
        return self._recorded(rollout._replace(transitions=unread, policy=unread, states=rollout.states[:1]), phase)

    def _repeat_and_differentiate(self, rollout: Rollout, phase: Phase) -> Gradient:
        policy = Policy(self.network, self.settings.precision)
        scores, values, _ = policy.replay(
            rollout.observations, rollout.actions, rollout.states[0], rollout.continuing, rollout.remembering
        )
        if rollout.action_masks is not None:
            scores = self.network.policy.masked(scores, send(rollout.action_masks, scores.device))
        return self._differentiate(rollout._replace(scores=scores, values=values, policy=policy), phase)

    def _differentiate(self, rollout: Rollout, phase: Phase) -> Gradient:
        settings = self.settings
        distribution = self.network.policy.distribution(rollout.scores)
        advantages = estimate_advantages(rollout, settings.discount, settings.gae_lambda)
        weights = normalised(advantages) if settings.normalize_advantages else advantages
        policy_loss = -(distribution.log_prob(rollout.actions) * weights).mean()
        value_loss = (rollout.values - (rollout.values.detach() + advantages)).square().mean()
        terms = actor_critic_terms(policy_loss, value_loss, self.network.policy, rollout.scores, settings, phase)
        terms["explained_variance"] = explained_variance(rollout.values, advantages)
        return self.optimiser.differentiate(with_losses(terms, rollout.policy.reader.losses(rollout.targets)))


def actor_critic_terms(
    policy_loss: Tensor, value_loss: Tensor, head: Head, scores: Tensor, settings: ActorCriticSettings, phase: Phase
) -> Terms:
    """An actor-critic's whole loss, with the entropy bonus at this `phase`; and its parts, for the curves."""
    entropy = head.distribution(scores).entropy().mean()
    loss = policy_loss + settings.value_weight * value_loss - settings.entropy_at(phase.progress) * entropy
    if settings.overshoot:
        loss = loss + settings.overshoot * head.overshoot(scores)
    return {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
