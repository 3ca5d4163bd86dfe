"""Proximal policy optimisation (Schulman et al., 2017): several passes over each rollout, with a clipped objective."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from sattl_agents.algorithms.a2c import weigh
from sattl_agents.algorithms.algorithm import Algorithm
from sattl_agents.algorithms.optimiser import Gradient, Terms, with_encoder_losses
from sattl_agents.algorithms.rollout import Rollout, estimate_advantages, explained_variance, normalised
from sattl_agents.algorithms.schedules import Phase
from sattl_agents.devices import send
from sattl_agents.networks.encoder import Inputs
from sattl_agents.policy import Policy

_LONGEST_PIECE = 16  # steps, through which a recurrent network's gradient flows


class Pieces(NamedTuple):
    """Runs of consecutive steps, which can be shuffled: [length, pieces]. Without memory, each is one step."""

    inputs: Inputs
    actions: Tensor
    remembering: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    states: Tensor  # [pieces]: at the start of each
    evidence: Any

    def take(self, chosen: Tensor) -> "Pieces":
        columns = (self.actions, self.remembering, self.log_probs, self.values, self.advantages)
        inputs, others = ([tensor.index_select(1, chosen) for tensor in tensors] for tensors in (self.inputs, columns))
        return Pieces._make([inputs, *others, self.states[chosen], self.evidence])


class Ppo(Algorithm):
    reuses_graph, recordable = False, True

    def update(self, digests: Sequence[Pieces], phase: Phase) -> dict[str, float]:
        def differentiate(share: tuple[Pieces, Any]) -> Gradient:
            pieces, chosen = share
            return self.optimiser.tape(self._differentiate, pieces, send(chosen, self.network.device), phase)

        rng, reports = np.random.default_rng(phase.seed), []
        count = min(self.settings.minibatches, *(len(pieces.states) for pieces in digests))
        for _ in range(self.settings.epochs):
            orders = [np.array_split(rng.permutation(len(pieces.states)), count) for pieces in digests]
            for chosen in zip(*orders, strict=True):
                gradients = self.optimiser.each(differentiate, zip(digests, chosen, strict=True))
                reports.append(self.optimiser.step(list(gradients), phase.learning_rate))
        return {name: fmean(report[name] for report in reports) for name in reports[0]}

    def _differentiate(self, pieces: Pieces, chosen: Tensor, phase: Phase) -> Gradient:
        return self.optimiser.differentiate(self.terms(pieces.take(chosen), phase))

    def terms(self, pieces: Pieces, phase: Phase) -> Terms:
        settings, policy = self.settings, Policy(self.network, self.settings.precision)
        steps = map(list, zip(*pieces.inputs, strict=True))
        scores, values, _ = policy.replay(steps, pieces.actions, pieces.states, pieces.remembering)
        distribution = self.network.policy.distribution(scores)
        log_ratio = distribution.log_prob(pieces.actions) - pieces.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        weights = normalised(pieces.advantages) if settings.normalize_advantages else pieces.advantages
        policy_loss = -torch.minimum(ratio * weights, clipped * weights).mean()
        value_loss = (values - (pieces.values + pieces.advantages)).square().mean()
        terms = weigh(policy_loss, value_loss, self.network.policy, scores, settings, phase) | {
            "explained_variance": explained_variance(pieces.values, pieces.advantages),
            "approx_kl": (ratio.detach() - 1 - log_ratio.detach()).mean(),
            "clip_fraction": (ratio != clipped).to(ratio.dtype).mean(),
        }
        return with_encoder_losses(terms, policy.reader.losses(pieces.evidence))

    @torch.no_grad()
    def digest(self, rollout: Rollout, phase: Phase) -> Pieces:
        steps = len(rollout.states)
        longest = _LONGEST_PIECE if self.network.state_size else 1
        length = max(size for size in range(1, longest + 1) if steps % size == 0)

        def cut(column: Tensor) -> Tensor:
            pieces = column.reshape(steps // length, length, *column.shape[1:]).swapaxes(0, 1)
            return pieces.reshape(length, -1, *column.shape[2:])

        log_probs = self.network.policy.distribution(rollout.scores).log_prob(rollout.actions)
        advantages = estimate_advantages(rollout, self.settings.discount, self.settings.gae_lambda)
        inputs = [cut(torch.stack(column)) for column in zip(*rollout.inputs, strict=True)]
        columns = (rollout.actions, rollout.remembering, log_probs, rollout.values, advantages)
        return Pieces._make([inputs, *map(cut, columns), torch.cat(rollout.states[::length]), rollout.evidence])
