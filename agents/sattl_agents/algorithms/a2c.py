"""Advantage actor-critic: one step of gradient descent per rollout."""

from torch import Tensor

from sattl_agents.algorithms.algorithm import Algorithm, Phase
from sattl_agents.algorithms.optimiser import Gradient, Terms, with_losses
from sattl_agents.algorithms.rollout import Rollout, estimate_advantages, explained_variance, normalised
from sattl_agents.networks.heads import Head
from sattl_agents.settings.algorithms import ActorCriticSettings


class A2C(Algorithm):
    """The synchronous form of A3C (Mnih et al. 2016). It differentiates the rollout's own forward pass."""

    settings_type = ActorCriticSettings
    settings: ActorCriticSettings

    def digest(self, rollout: Rollout, phase: Phase) -> Gradient:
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
