"""Recurrent advantage actor-critic. The rollout's own forward pass is the one that is differentiated."""

from collections import defaultdict
from typing import NamedTuple, SupportsFloat

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from torch import Tensor

from sattl.errors import SattlError
from sattl_agents.devices import fetch, send
from sattl_agents.networks.catalogue import build_network
from sattl_agents.networks.match import TextMatcher
from sattl_agents.policy import Policy, sample
from sattl_agents.settings import Settings
from sattl_agents.training.grounding import Grounding
from sattl_agents.training.schedules import Phase
from sattl_envs.engine.simulator import Transition
from sattl_envs.scenario import build_simulator

_MAPS, _ACTIONS = 1, 2  # tags that keep training's random streams apart from each other and from evaluation's


class Diverged(SattlError):
    """The loss or its gradient is no longer finite."""


class Rollout(NamedTuple):
    """Each is [steps, envs]; the logits have the actions as a third axis."""

    logits: Tensor
    actions: Tensor
    values: Tensor
    rewards: Tensor
    next_values: Tensor  # 0 after finishing; after a time-out, the value of the final observation
    going_on: Tensor  # 0 where the episode ended
    names: Tensor | None  # what `Grounding` counted


def estimate_advantages(rollout: Rollout, discount: float, gae_lambda: float) -> Tensor:
    errors = rollout.rewards + discount * rollout.next_values - rollout.values.detach()
    for step in reversed(range(len(errors) - 1)):
        errors[step] += discount * gae_lambda * rollout.going_on[step] * errors[step + 1]
    return errors


class A2C:
    def __init__(self, settings: Settings, device: torch.device) -> None:
        assert settings.envs is not None
        self.settings, self.device = settings, device
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            self.network = build_network(settings).to(device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), fused=device.type != "meta")
        self.simulator = build_simulator(
            settings.world, settings.envs, split=settings.split, size=settings.size, formula=settings.tasks
        )
        self.simulator.reset(np.random.SeedSequence(settings.seed, spawn_key=(_MAPS,)))
        self.atlas = torch.tensor(self.simulator.world.atlas, device=device)
        self.grounding = (
            Grounding(self.simulator.world) if isinstance(self.network.encoder, TextMatcher) else None
        )
        self.state = torch.zeros(settings.envs, self.network.state_size, device=device)
        self.returns = np.zeros(settings.envs)  # of the episodes under way
        self.steps = 0
        self.totals: dict[str, float] = defaultdict(float)  # since the caller last cleared them

    def update(self, phase: Phase) -> None:
        policy = Policy(self.network, self.atlas)
        loss, entropy = self.loss(policy, self.collect(policy, phase), phase)
        self.optimizer.zero_grad()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(
            self.network.parameters(), self.settings.max_grad_norm or torch.inf
        )
        report = fetch(torch.stack([loss.detach(), entropy.detach(), norm]))
        if not np.isfinite(report).all():
            raise Diverged(f"the loss or its gradient stopped being finite at step {self.steps:,}")
        self.optimizer.param_groups[0]["lr"] = phase.learning_rate
        self.optimizer.step()
        self._add(updates=1, loss=report[0], entropy=report[1])

    @torch.no_grad()
    def is_sound(self) -> bool:
        """Whether the weights, as the last update left them, are finite and give finite outputs."""
        logits, values, _ = Policy(self.network, self.atlas)(self.simulator.observe(), self.state)
        return all(
            tensor.isfinite().all() for tensor in (logits, values.square(), *self.network.parameters())
        )

    def loss(self, policy: Policy, rollout: Rollout, phase: Phase) -> tuple[Tensor, Tensor]:
        """The loss, and the policy's mean entropy."""
        settings = self.settings
        advantages = estimate_advantages(rollout, settings.discount, settings.gae_lambda)
        value_loss = (rollout.values - (rollout.values.detach() + advantages)).square().mean()
        if settings.normalize_advantages:
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        log_probabilities = rollout.logits.log_softmax(2)
        policy_loss = -(log_probabilities.gather(2, rollout.actions[..., None])[..., 0] * advantages).mean()
        entropy = -(log_probabilities.exp() * log_probabilities).sum(2).mean()
        loss = policy_loss + settings.value_weight * value_loss - phase.entropy * entropy
        if isinstance(self.network.encoder, TextMatcher) and rollout.names is not None:
            loss = loss + settings.grounding_weight * self.network.encoder.naming_loss(
                policy.table, rollout.names
            )
        return loss, entropy

    def collect(self, policy: Policy, phase: Phase) -> Rollout:
        self.simulator.weigh_sizes(phase.sizes)
        generator, observations, state = self._generator(), self.simulator.observe(), self.state
        outputs, steps, names = [], [], []
        for _ in range(self.settings.rollout):
            logits, values, memory = policy(observations, state)
            actions = sample(logits, generator)
            taken = fetch(actions)
            step = self.simulator.step(taken, AutoresetMode.SAME_STEP, phase.cut)
            state = self.network.next_state(actions, memory)
            outputs.append((logits, actions, values, state.detach()))
            state = state * send(~(step.finished | step.truncated | step.progressed), self.device)[:, None]
            if self.grounding:
                names.append(self.grounding.counts(observations, taken, step))
            steps.append(step)
            self._count(step)
            observations = step.observations
        self.state = state.detach()

        logits, actions, values, states = (torch.stack(column) for column in zip(*outputs, strict=True))
        history = Transition(*map(np.stack, zip(*steps, strict=True)))
        going_on = send(~(history.finished | history.truncated), self.device)
        next_values = self._next_values(policy, history, values, states, going_on)
        rewards = send(history.rewards.astype(np.float32), self.device)
        counts = send(np.sum(names, 0, np.float32), self.device) if names else None
        return Rollout(logits, actions, values, rewards, next_values, going_on, counts)

    @torch.no_grad()
    def _next_values(
        self, policy: Policy, history: Transition, values: Tensor, states: Tensor, going_on: Tensor
    ) -> Tensor:
        """One more pass values the last observations and, with their memory, those that timed out."""
        timed_out = history.truncated & ~history.finished
        places = send(np.flatnonzero(timed_out), self.device)
        observations = np.concatenate([history.observations[-1], history.final_observations[timed_out]])
        extra = policy(observations, torch.cat([self.state, states.flatten(0, 1)[places]]))[1]
        last, final = extra.tensor_split([len(self.state)])
        following = torch.cat([values[1:], last[None]]) * going_on
        return following.flatten().index_copy(0, places, final).view_as(values)

    def _count(self, step: Transition) -> None:
        ended = step.finished | step.truncated
        self.steps += len(ended)
        self.returns += step.rewards
        self._add(
            episodes=np.count_nonzero(ended),
            success=np.count_nonzero(step.finished),
            clean_success=np.count_nonzero(step.finished & (step.violations == 0)),
            mean_return=self.returns[ended].sum(),
        )
        self.returns[ended] = 0

    def _add(self, **amounts: SupportsFloat) -> None:
        for name, amount in amounts.items():
            self.totals[name] += float(amount)

    def _generator(self) -> torch.Generator | None:
        """Seeded by the step count, so that a checkpoint needs no device's random state."""
        if self.device.type == "meta":
            return None
        seed = np.random.SeedSequence(self.settings.seed, spawn_key=(_ACTIONS, self.steps)).generate_state(1)
        return torch.Generator(self.device).manual_seed(int(seed[0]))
