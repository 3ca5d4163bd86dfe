"""A2C as the paper's authors ran it: a step of Adam for each episode, with no gradient through time.

They had one environment. Here many play at once, and each episode is kept until it ends. Those that end within one
rollout share a step of Adam, whose rate grows with the square root of their number (Malladi et al. 2022). With one
environment and a rollout of one step, that is a step for each episode. docs/paper.md lists what else is theirs.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sattl_agents.algorithms.algorithm import Algorithm, Phase
from sattl_agents.algorithms.optimiser import Gradient, Optimiser, Terms, with_losses
from sattl_agents.algorithms.rollout import Rollout, explained_variance, normalised
from sattl_agents.devices import fetch, send
from sattl_agents.networks.network import Network
from sattl_agents.policy import Policy
from sattl_agents.settings.algorithms import EpisodicSettings
from sattl_envs.worlds.grid.batch import OBSERVATION_LENGTH

LONGEST = 512  # steps. A longer episode is cut into pieces of this length, each of which counts as an episode.
_PADDING = 64  # rows. oneDNN compiles a product for each new shape, and keeps only so many.

Digest = tuple[Gradient, float] | None


class Episodes(NamedTuple):
    """Whole episodes, laid end to end. All but the last two fields have a row for each step."""

    observations: NDArray[np.uint8]
    states: Tensor  # the network's, before the step
    actions: Tensor
    rewards: NDArray[np.float32]
    lengths: NDArray[np.int64]
    last_values: NDArray[np.float32]  # of what follows each episode's last step


class EpisodicA2C(Algorithm):
    """It keeps each environment's last steps in a ring, and replays an episode from there once that has ended."""

    settings_type = EpisodicSettings
    settings: EpisodicSettings
    reuses_graph = False

    def __init__(self, network: Network, optimiser: Optimiser, settings: EpisodicSettings) -> None:
        super().__init__(network, optimiser, settings)
        assert settings.envs
        ring = (LONGEST + settings.rollout, settings.envs)
        self._observations = np.zeros((*ring, OBSERVATION_LENGTH), np.uint8)
        self._states = network.fresh_state(math.prod(ring)).unflatten(0, ring)
        self._actions = torch.zeros(ring, dtype=torch.int64, device=network.device)
        self._rewards = np.zeros(ring, np.float32)
        self._lengths = np.zeros(settings.envs, np.int64)  # of the episodes under way
        self._report: dict[str, float] = {}  # the last step's, which stands for an update in which no episode ends

    def digest(self, rollout: Rollout, phase: Phase) -> Digest:
        """The gradient on the episodes that this rollout ends, and its learning rate; or None if it ends none."""
        episodes = self.gather(rollout, phase.seed[1] // len(self._lengths))
        if episodes is None:
            return None
        policy = Policy(self.network, self.settings.precision)
        terms = with_losses(self.terms(episodes, policy, phase), policy.reader.losses(rollout.targets))
        scale = math.sqrt(len(episodes.lengths)) if self.settings.equal_episodes else 1
        return self.optimiser.differentiate(terms | {"loss": scale * terms["loss"]}), scale * phase.learning_rate

    def update(self, digests: Sequence[Digest], phase: Phase) -> dict[str, float]:
        (digest,) = digests
        if digest:
            gradient, learning_rate = digest
            self._report = self.optimiser.step([gradient], learning_rate)
        return self._report

    def memories(self, counts: Sequence[int]) -> list[dict[str, Tensor]]:
        arrays = {"observations": self._observations, "rewards": self._rewards, "lengths": self._lengths}
        tensors = {"states": self._states, "actions": self._actions}
        tensors |= {name: torch.from_numpy(array) for name, array in arrays.items()}
        return [{f"ring/{name}": tensor for name, tensor in tensors.items()}]

    def gather(self, rollout: Rollout, clock: int) -> Episodes | None:
        """Add a rollout to the ring, and take out the episodes that it ends. `clock` counts earlier steps."""
        device = self.network.device
        places = (clock + np.arange(len(rollout.states))) % len(self._rewards)
        self._observations[places] = rollout.observations
        self._states[send(places, device)] = torch.stack(rollout.states)
        self._actions[send(places, device)] = rollout.actions
        self._rewards[places] = fetch(rollout.rewards)

        ended = rollout.transitions.ended
        ending_lengths = np.zeros(ended.shape, np.int64)
        for step, has_ended in enumerate(ended):
            self._lengths += 1
            ending_lengths[step] = self._lengths * (has_ended | (self._lengths == LONGEST))
            self._lengths -= ending_lengths[step]
        last_steps, envs = np.nonzero(ending_lengths)
        if not len(envs):
            return None

        lengths = ending_lengths[last_steps, envs]
        steps_left = np.repeat(lengths.cumsum() - 1, lengths) - np.arange(lengths.sum())
        where = (np.repeat(places[last_steps], lengths) - steps_left) % len(self._rewards), np.repeat(envs, lengths)
        on_device = tuple(send(index, device) for index in where)
        next_values = rollout.next_values * rollout.continuing if self.settings.biased_targets else rollout.next_values
        return Episodes(
            observations=self._observations[where],
            states=self._states[on_device],
            actions=self._actions[on_device],
            rewards=self._rewards[where],
            lengths=lengths,
            last_values=fetch(next_values)[last_steps, envs],
        )

    def terms(self, episodes: Episodes, policy: Policy, phase: Phase) -> Terms:
        """The mean loss of some episodes, with its parts."""
        settings = self.settings
        device = self.network.device
        count = len(episodes.rewards)
        padded = np.arange(count + -count % _PADDING) % count
        output = policy(episodes.observations[padded], episodes.states[send(padded, device)])
        log_probs = output.scores[:count].log_softmax(1)
        values = output.values[:count]

        errors = send(self._lambda_returns(episodes, fetch(values.detach())), device) - values
        advantages = errors if settings.biased_targets else errors.detach()
        if settings.normalize_advantages:
            advantages = normalised(advantages)
        policy_losses = -log_probs.gather(1, episodes.actions[:, None])[:, 0] * advantages
        entropies = -(log_probs.exp() * log_probs).sum(1)
        lengths = send(np.repeat(episodes.lengths, episodes.lengths), device)
        bonuses = lengths * log_probs.mean(1) if settings.summed_entropy else entropies
        losses = policy_losses + settings.value_weight * errors.square() - settings.entropy_at(phase.progress) * bonuses

        return {
            "loss": (losses / lengths).sum() / len(episodes.lengths) if settings.equal_episodes else losses.mean(),
            "policy_loss": policy_losses.mean(),
            "value_loss": errors.square().mean(),
            "entropy": entropies.mean(),
            "explained_variance": explained_variance(values, errors.detach()),
        }

    def _lambda_returns(self, episodes: Episodes, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each step, G = reward + discount * ((1 - lambda) * V + lambda * the next step's G).

        V is the next step's value or, with `biased_targets`, the step's own.
        """
        from scipy.signal import lfilter  # it takes over a second to load

        discount = self.settings.discount
        gae_lambda = self.settings.gae_lambda
        ends = episodes.lengths.cumsum()
        following = (1 - gae_lambda) * (values if self.settings.biased_targets else np.roll(values, -1))
        following[ends - 1] = episodes.last_values
        by_episode = np.split(episodes.rewards + discount * following, ends[:-1])
        returns = [lfilter([1], [1, -discount * gae_lambda], one[::-1])[::-1] for one in by_episode]
        return np.concatenate(returns, dtype=np.float32)
