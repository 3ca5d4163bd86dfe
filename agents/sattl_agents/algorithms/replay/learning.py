"""Q-learning from replay, in which every stored step teaches many tasks."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from sattl.errors import SattlError
from sattl_agents.algorithms.algorithm import Algorithm, Phase, Sampler
from sattl_agents.algorithms.optimiser import Terms, with_losses
from sattl_agents.algorithms.replay.buffer import ReplayBuffer, Steps
from sattl_agents.algorithms.replay.discount import DiscountFit
from sattl_agents.algorithms.replay.exploration import Excursions
from sattl_agents.algorithms.replay.sequels import sequels_of
from sattl_agents.algorithms.rollout import Rollout
from sattl_agents.devices import fetch, send
from sattl_agents.networks.catalogue import seeded
from sattl_agents.networks.values import Factors, Percept, ValueNetwork
from sattl_agents.settings.network import NetworkSettings
from sattl_agents.settings.replay import ReplaySettings
from sattl_agents.sources.relabelling import Outcomes, States
from sattl_agents.sources.training_batch import TrainingBatch

_TRACE = 0.9  # the most of a step's error that is passed back to the step before
_TRACE_WASTE = 10.0  # an action that wastes this many steps passes back 1 / e of that
_CAUTION = 4.0  # how many times a step that fails a formula counts: a short horizon makes light of risk
_TRACKING = 0.05  # the share of the way to the network that the target network moves at each update
_AT_ONCE = 4  # updates whose targets are found together, which is much faster than one at a time
_FORESIGHT_WEIGHT = 0.01  # of its loss, which trains layers of its own. More would only be clipped with the rest.
_HOPE = 0.05  # at the start, the least that coming nearer to finishing is worth


class Lesson(NamedTuple):
    """What one update learns from."""

    places: NDArray[np.int64]  # [step, piece]: in the buffer
    pieces: NDArray  # the slots there
    states: States  # [piece, task]: in which they are replayed
    returns: Tensor  # [factor, step, piece, task, goal]
    weights: Tensor  # [step, piece, task, goal]: how many times each counts
    value: Tensor  # the mean, by the target network


class Replay(Algorithm):
    """Replays pieces of episodes under random tasks, and fits the actions' values for all of each task's goals.

    The discount is read as the chance that time does not run out at a step. So a formula's value is its chance of a
    clean success, be its task to reach something or to hold out.
    """

    settings_type = ReplaySettings
    settings: ReplaySettings
    network: ValueNetwork
    reuses_graph = False

    @staticmethod
    def build_network(spaces: Any, settings: NetworkSettings, seed: int) -> ValueNetwork:
        with seeded(seed):
            return ValueNetwork(spaces, settings)

    def attach(self, batches: Sequence[TrainingBatch]) -> list[Sampler]:
        network = self.network
        if not batches[0].relabeller:
            raise SattlError(
                "replay needs tasks that are listed, read only labels, and are not LTL. Use the algorithm ppo."
            )
        self._relabeller = batches[0].relabeller
        self._target = deepcopy(network, {id(network.spaces): network.spaces}).requires_grad_(False)
        self._pieces = self.settings.pieces_for(network.spaces.layout.dtype)
        self._batches = batches
        self._firsts = np.cumsum([0, *(batch.count for batch in batches)])
        self._excursions = [Excursions(network.policy, batch.count) for batch in batches]
        self._fit = DiscountFit(self._firsts[-1])
        self._buffer = ReplayBuffer(
            row=np.zeros((), network.spaces.layout.dtype),
            state=fetch(network.fresh_state(1))[0],
            action=fetch(self._excursions[0].repeated)[0],
            label=self._relabeller.pack([frozenset()], np.zeros(1, np.int64))[0],
            settings=self.settings,
        )
        return list(self._excursions)

    def digest(self, rollout: Rollout, phase: Phase) -> Rollout:
        if rollout.action_masks is not None:
            raise SattlError("replay cannot learn in a world that forbids some actions. Use the algorithm ppo.")
        return rollout

    def update(self, digests: Sequence[Rollout], phase: Phase) -> dict[str, float]:
        settings = self.settings
        before = phase.seed[1]
        after = before + sum(rollout.observations.size for rollout in digests)
        if not before:
            self._begin()
        for rollout in digests:
            self._store(rollout, phase)
        for slow, quick in zip(self._target.buffers(), self.network.buffers(), strict=True):
            slow.copy_(quick)
        rng = np.random.default_rng(phase.seed)
        reports = []
        updates = max(settings.updates_by(after) - settings.updates_by(before), 1)
        for done in range(0, updates, _AT_ONCE):
            lessons = self._draw_lessons(min(updates - done, _AT_ONCE), rng, phase)
            for lesson in lessons:
                gradient = self.optimiser.differentiate(self.terms(lesson))
                reports.append(self.optimiser.step([gradient], phase.learning_rate))
            self._track(1 - (1 - _TRACKING) ** len(lessons))
        means = {name: fmean(report[name] for report in reports) for name in reports[0]}
        return means | {"discount": float(self.network.discount)}

    def terms(self, lesson: Lesson) -> Terms:
        """The loss, and the mean value."""
        returns = lesson.returns
        percept, factors, worths = self._replay(self.network, lesson.pieces[:-1], lesson.states)
        with torch.no_grad():
            own = self.network.to_value(worths)
            # The second factor is fitted to the second return over the first, so their common noise cancels.
            errors = returns - own * torch.cat([torch.ones_like(returns[:1]), returns[:-1]])
            weighted = errors * lesson.weights * factors.is_used
        # A worth's gradient is its value's error, as under a cross-entropy. That keeps small values apart.
        descent = -(weighted * worths).mean()
        terms = {"loss": (weighted * errors).mean() + descent - descent.detach(), "value": lesson.value}
        return with_losses(terms, self._foresight_loss(lesson, percept))

    def save(self) -> dict[str, Tensor]:
        return self._tensors() | {"slots": torch.from_numpy(self._buffer.filled)}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(tensors[name])
        self._buffer.filled[...] = tensors["slots"].numpy()

    def _begin(self) -> None:
        """Suit the network to this run. It may have been given a trained agent's weights since it was built."""
        self.network.is_chance.fill_(self._relabeller.pays_chance)
        if not self.settings.fit_discount:
            self.network.discount.fill_(self.settings.discount)
        self._track(1)

    @torch.no_grad()
    def _draw_lessons(self, count: int, rng: np.random.Generator, phase: Phase) -> list[Lesson]:
        """For each of `count` updates, random pieces of episodes under random tasks."""
        places = self._buffer.draw(rng, count * self._pieces, self.settings.piece_steps + 1)
        pieces = self._buffer.at(places)
        states = self._relabeller.draw(rng, pieces.shape[1])
        outcomes = self._relabeller.step(states, pieces["label"][:-1], pieces["terminal"][:-1])
        returns, value = self._returns(pieces, states, outcomes, phase)
        has_failed = outcomes.ended & (outcomes.rewards == 0) & self._relabeller.pays_chance
        weights = self._send(pieces["has_step"][:-1, :, None, None] * np.where(has_failed, _CAUTION, 1))
        shares = (slice(first, first + self._pieces) for first in range(0, len(states), self._pieces))
        return [
            Lesson(places[:, own], pieces[:, own], states[own], returns[:, :, own], weights[:, own], value)
            for own in shares
        ]

    def _foresight_loss(self, lesson: Lesson, percept: Percept) -> Terms:
        """The cross-entropy of the labels that came after each step, if the network has foresight."""
        if not (prospects := self.network.prospects):
            return {}
        options = self.network.policy.options_of(self._send(lesson.pieces["action"][:-1]))
        logits = prospects(percept.state.detach()).take_along_dim(options[:, :, None], 3)
        came, counts = (
            self._send(mask[..., None]).expand_as(logits)
            for mask in sequels_of(self._buffer, lesson.places[:-1], prospects.labels)
        )
        return {"foresight_loss": _FORESIGHT_WEIGHT * F.binary_cross_entropy_with_logits(logits, came, counts)}

    def _replay(self, network: ValueNetwork, pieces: NDArray, states: States) -> tuple[Percept, Factors, Tensor]:
        """A network's percepts along pieces, its outputs under their tasks, and the worths of the actions taken."""
        actions = self._send(pieces["action"])
        first = self._send(pieces["state"][0])
        percept = network.perceive(pieces["row"], actions, first, self._send(pieces["has_step"]))
        tasks = network.encoder.read_task(self._relabeller.show(states.ravel())).unflatten(0, states.shape)
        factors = network.factors(percept.at(np.s_[:, :, None]), tasks)
        return percept, factors, factors.worths + network.policy.taken(factors.scores, actions[:, :, None, None])

    def _returns(self, pieces: NDArray, states: States, outcomes: Outcomes, phase: Phase) -> tuple[Tensor, Tensor]:
        """By the target network: each step's return [factor, step, piece, task, goal], and the mean value.

        A step's error is passed back to those before it, as far as the policy might have taken the actions in between
        (Munos et al. 2016).
        """
        target = self._target
        discount = float(target.discount)
        percept, factors, worths = self._replay(target, pieces, states)
        values = target.policies(factors)[1]
        taken = target.multiply(worths, factors.is_used)

        beyond = self._values_beyond(percept, outcomes, phase)
        if len(values) > 1:  # for the first factor, the present task is the last
            beyond = torch.stack([torch.full_like(beyond, 1 / max(discount, 1e-9)), beyond])
        later = torch.lerp(values[:, 1:], beyond, self._send(outcomes.moved))
        paid = self._send((1 - discount) * outcomes.last_rewards + discount * outcomes.rewards)
        errors = paid + self._send(discount * ~outcomes.ended) * later - taken[:, :-1]

        waste = (values - taken).clamp(min=0) / (values.abs() * max(1 - discount, 1e-3) + 1e-9)  # in steps
        goes_on = ~outcomes.ended & ~outcomes.moved & pieces["has_step"][1:, :, None, None]
        carried = self._send(_TRACE * discount * goes_on) * (waste[:, 1:] / -_TRACE_WASTE).exp()
        for step in reversed(range(errors.shape[1] - 1)):
            errors[:, step].addcmul_(carried[:, step], errors[:, step + 1])
        return taken[:, :-1] + errors, values[0].mean()

    def _values_beyond(self, percept: Percept, outcomes: Outcomes, phase: Phase) -> Tensor:
        """The value of what each step led to, where that is another task or another state of the machine.

        That may not be learned yet. So coming nearer is worth a little in any case, which fades over the run.
        """
        steps, pieces, tasks = where = np.nonzero(outcomes.moved.any(3))
        values = percept.state.new_zeros(outcomes.after.shape)
        if len(steps):
            task = self._target.encoder.read_task(self._relabeller.show(outcomes.after[where]))
            values[steps, pieces, tasks] = self._target.best(percept.at((steps + 1, pieces)), task)[1]
        hoped = values.clamp(min=_HOPE * (1 - phase.progress))
        is_hopeful = self._send(outcomes.nearer & self._relabeller.pays_chance)
        return torch.lerp(values[..., None], hoped[..., None], is_hopeful)

    @torch.no_grad()
    def _track(self, share: float) -> None:
        """Move the target network that share of the way to the network."""
        for slow, quick in zip(self._target.parameters(), self.network.parameters(), strict=True):
            slow.lerp_(quick, share)

    def _store(self, rollout: Rollout, phase: Phase) -> None:
        history = rollout.transitions
        assert history.terminal is not None
        envs = slice(*self._firsts[rollout.batch :][:2])
        steps = Steps(
            rows=rollout.observations,
            states=fetch(torch.stack(rollout.states)),
            actions=fetch(rollout.actions),
            labels=self._relabeller.pack(self._batches[rollout.batch].batch.labels, history.labels),
            terminal=history.terminal,
            ended=history.ended,
            final_rows=history.final_observations,
        )
        self._excursions[rollout.batch].schedule(phase.progress)
        self._buffer.add(steps, np.arange(envs.start, envs.stop))
        if self.settings.fit_discount:
            fitted = self._fit(float(self.network.discount), history, fetch(rollout.values), envs, phase.seed[1])
            self.network.discount.fill_(fitted)

    def _tensors(self) -> dict[str, Tensor]:
        """All that it keeps but the buffer's slots, to be read or overwritten."""
        arrays = {"newest": self._buffer.newest, "tasks": self._fit.tasks}
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        tensors |= {f"target/{name}": weights.data for name, weights in self._target.named_parameters()}
        for batch, excursions in enumerate(self._excursions):
            tensors |= {
                f"{batch}/{name}": getattr(excursions, name) for name in ("repeated", "steps_left", "eagerness")
            }
        return tensors

    def _send(self, array: NDArray) -> Tensor:
        return send(array.astype(np.float32, order="C"), self.network.device)
