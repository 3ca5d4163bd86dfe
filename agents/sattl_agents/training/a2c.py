"""Recurrent advantage actor-critic. The rollout's own forward pass is the one that is differentiated."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch
from torch import Tensor

from sattl.errors import SattlError
from sattl_agents.devices import fetch
from sattl_agents.networks.catalogue import build_network
from sattl_agents.networks.match import TextMatcher
from sattl_agents.policy import Policy
from sattl_agents.settings import Settings
from sattl_agents.training.rollouts import Rollout, Worker
from sattl_agents.training.schedules import Phase, training_sizes
from sattl_agents.training.teacher import Teacher, load_teacher
from sattl_envs.scenario import build_simulator
from sattl_envs.worlds import find_world

_MAPS, _ACTIONS = 1, 2  # tags that keep training's random streams apart from each other and from evaluation's
_LEAST_PER_WORKER = 128


class Diverged(SattlError):
    """The loss or its gradient is no longer finite."""


def estimate_advantages(rollout: Rollout, discount: float, gae_lambda: float) -> Tensor:
    errors = rollout.rewards + discount * rollout.next_values - rollout.values.detach()
    for step in reversed(range(len(errors) - 1)):
        errors[step] += discount * gae_lambda * rollout.going_on[step] * errors[step + 1]
    return errors


def a2c_loss(rollout: Rollout, settings: Settings, entropy_weight: float) -> tuple[Tensor, Tensor]:
    """The loss, and the policy's mean entropy. Where there is a teacher, rewards play no part."""
    log_probabilities = rollout.logits.log_softmax(2)
    entropy = -(log_probabilities.exp() * log_probabilities).sum(2).mean()
    if rollout.advice is not None:
        return -(rollout.advice * log_probabilities).sum(2).mean(), entropy
    advantages = estimate_advantages(rollout, settings.discount, settings.gae_lambda)
    value_loss = (rollout.values - (rollout.values.detach() + advantages)).square().mean()
    if settings.normalize_advantages:
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
    policy_loss = -(log_probabilities.gather(2, rollout.actions[..., None])[..., 0] * advantages).mean()
    return policy_loss + settings.value_weight * value_loss - entropy_weight * entropy, entropy


def count_workers(settings: Settings) -> int:
    """At these sizes, a thread per share of the environments is much faster than threads within each operation."""
    return max(1, min(settings.threads or 1, (settings.envs or 1) // _LEAST_PER_WORKER))


class A2C:
    """Each worker finds the gradient for its own environments. They are averaged in a fixed order."""

    def __init__(self, settings: Settings, device: torch.device) -> None:
        assert settings.envs is not None
        self.settings, self.device = settings, device
        self.network = build_network(settings).to(device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), fused=device.type != "meta")
        self.atlas = torch.tensor(find_world(settings.world).atlas, device=device)
        model = load_teacher(settings).to(device) if settings.teacher else None
        self.workers = []
        for index, share in enumerate(np.array_split(range(settings.envs), count_workers(settings))):
            simulator = build_simulator(
                settings.world, len(share), split=settings.split, size=training_sizes(settings), formula=settings.tasks
            )
            simulator.reset(np.random.SeedSequence(settings.seed, spawn_key=(_MAPS, index)))
            teacher = Teacher(model, self.atlas, len(share)) if model else None
            self.workers.append(Worker(simulator, self.network, settings, teacher))
        self._pool = ThreadPoolExecutor(len(self.workers))
        self.steps = 0
        self.totals: dict[str, float] = defaultdict(float)  # since the caller last cleared them

    def update(self, phase: Phase) -> None:
        parameters = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        each = self._pool.map if len(self.workers) > 1 and self.device.type == "cpu" else map
        shares = list(each(partial(self._share, parameters, phase), range(len(self.workers))))
        gradients, reports, totals = zip(*shares, strict=True)
        for parameter, first, *others in zip(parameters, *gradients, strict=True):
            parameter.grad = sum(others, first).contiguous()
        norm = torch.nn.utils.clip_grad_norm_(parameters, self.settings.max_grad_norm or torch.inf)
        loss, entropy, norm = fetch(torch.cat([torch.stack(reports).mean(0), norm[None]])).tolist()
        if not np.isfinite([loss, norm]).all():
            raise Diverged(f"the loss or its gradient stopped being finite at step {self.steps:,}")
        self.optimizer.param_groups[0]["lr"] = phase.learning_rate
        self.optimizer.step()

        self.steps += self.settings.rollout * sum(worker.simulator.count for worker in self.workers)
        for amounts in (*totals, {"updates": 1, "loss": loss, "entropy": entropy}):
            for name, amount in amounts.items():
                self.totals[name] += amount

    @torch.no_grad()
    def is_sound(self) -> bool:
        """Whether the weights, as the last update left them, are finite and give finite outputs."""
        worker = self.workers[0]
        logits, values, _ = Policy(self.network, self.atlas)(worker.simulator.observe(), worker.state)
        return all(tensor.isfinite().all() for tensor in (logits, values.square(), *self.network.parameters()))

    def _share(
        self, parameters: list[torch.nn.Parameter], phase: Phase, index: int
    ) -> tuple[tuple[Tensor, ...], Tensor, dict[str, float]]:
        policy, encoder = Policy(self.network, self.atlas), self.network.encoder
        rollout = self.workers[index].collect(policy, self.settings.rollout, phase, self._generator(index))
        loss, entropy = a2c_loss(rollout, self.settings, phase.entropy)
        if isinstance(encoder, TextMatcher) and rollout.names is not None:
            loss = loss + self.settings.grounding_weight * encoder.naming_loss(policy.table, rollout.names)
        gradients = torch.autograd.grad(loss / len(self.workers), parameters, materialize_grads=True)
        return gradients, torch.stack([loss, entropy]).detach(), rollout.totals

    def _generator(self, index: int) -> torch.Generator | None:
        """Seeded by the step count, so that a checkpoint needs no device's random state."""
        if self.device.type == "meta":
            return None
        seed = np.random.SeedSequence(self.settings.seed, spawn_key=(_ACTIONS, index, self.steps)).generate_state(1)
        return torch.Generator(self.device).manual_seed(int(seed[0]))
