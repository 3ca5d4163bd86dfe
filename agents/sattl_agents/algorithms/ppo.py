"""Proximal policy optimisation (Schulman et al., 2017): several passes over each rollout, with a clipped objective."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sattl_agents.algorithms.a2c import actor_critic_terms
from sattl_agents.algorithms.algorithm import Algorithm, Phase
from sattl_agents.algorithms.optimiser import Gradient, Terms, with_losses
from sattl_agents.algorithms.rollout import Rollout, estimate_advantages, explained_variance, normalised
from sattl_agents.devices import send
from sattl_agents.networks.encoder import Rows
from sattl_agents.policy import Policy
from sattl_agents.settings.algorithms import PpoSettings

_LONGEST_PIECE = 16  # steps, through which a recurrent network's gradient flows


class Pieces(NamedTuple):
    """Runs of consecutive steps, which can be shuffled: [length, pieces]. Without memory, each is one step."""

    observations: Rows
    actions: Tensor
    continuing: Tensor
    remembering: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    allowed: Tensor  # the mask on actions, which has no columns in a world that forbids none
    states: Tensor  # [pieces]: at the start of each
    targets: Any

    def take(self, chosen: NDArray[np.intp]) -> "Pieces":
        """A minibatch: the pieces with these numbers."""
        indices = send(chosen, self.states.device)
        by_step = (tensor.index_select(1, indices) for tensor in self[1:-2])
        return Pieces._make([self.observations.take(chosen, 1), *by_step, self.states[indices], self.targets])


class Ppo(Algorithm):
    """A digest is the rollout cut into `Pieces`, which the update shuffles and replays under the changing weights."""

    settings_type = PpoSettings
    settings: PpoSettings
    reuses_graph = False

    def update(self, digests: Sequence[Pieces], phase: Phase) -> dict[str, float]:
        def differentiate(pieces: Pieces) -> Gradient:
            return self.optimiser.differentiate(self.terms(pieces, phase))

        rng = np.random.default_rng(phase.seed)
        reports = []
        count = min(self.settings.minibatches, *(len(pieces.states) for pieces in digests))
        for _ in range(self.settings.epochs):
            orders = [np.array_split(rng.permutation(len(pieces.states)), count) for pieces in digests]
            for chosen in zip(*orders, strict=True):
                gradients = self.optimiser.each(differentiate, map(Pieces.take, digests, chosen))
                reports.append(self.optimiser.step(list(gradients), phase.learning_rate))
        return {name: fmean(report[name] for report in reports) for name in reports[0]}

    def terms(self, pieces: Pieces, phase: Phase) -> Terms:
        """The clipped objective on one minibatch, with its parts and diagnostics."""
        settings = self.settings
        policy = Policy(self.network, self.settings.precision)
        scores, values, _ = policy.replay(
            pieces.observations, pieces.actions, pieces.states, pieces.continuing, pieces.remembering
        )
        scores = self.network.policy.masked(scores, pieces.allowed)
        distribution = self.network.policy.distribution(scores)
        log_ratio = distribution.log_prob(pieces.actions) - pieces.log_probs
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        weights = normalised(pieces.advantages) if settings.normalize_advantages else pieces.advantages
        policy_loss = -torch.minimum(ratio * weights, clipped * weights).mean()
        value_loss = (values - (pieces.values + pieces.advantages)).square().mean()
        terms = actor_critic_terms(policy_loss, value_loss, self.network.policy, scores, settings, phase) | {
            "explained_variance": explained_variance(pieces.values, pieces.advantages),
            "approx_kl": (ratio.detach() - 1 - log_ratio.detach()).mean(),
            "clip_fraction": (ratio != clipped).to(ratio.dtype).mean(),
        }
        return with_losses(terms, policy.reader.losses(pieces.targets))

    @torch.no_grad()
    def digest(self, rollout: Rollout, phase: Phase) -> Pieces:
        steps = len(rollout.states)
        longest = _LONGEST_PIECE if self.network.state_size else 1
        length = max(size for size in range(1, longest + 1) if steps % size == 0)

        def cut(column: Any) -> Any:
            pieces = column.reshape(steps // length, length, *column.shape[1:]).swapaxes(0, 1)
            return pieces.reshape(length, steps // length * column.shape[1], *column.shape[2:])

        log_probs = self.network.policy.distribution(rollout.scores).log_prob(rollout.actions)
        advantages = estimate_advantages(rollout, self.settings.discount, self.settings.gae_lambda)
        masks = np.ones((*log_probs.shape, 0), bool) if rollout.action_masks is None else rollout.action_masks
        played = (rollout.observations, rollout.actions, rollout.continuing, rollout.remembering)
        columns = (*played, log_probs, rollout.values, advantages, send(masks, log_probs.device))
        return Pieces._make([*map(cut, columns), torch.cat(rollout.states[::length]), rollout.targets])
