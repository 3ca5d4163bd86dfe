"""The network of the learner from replay, which values every action for every goal."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F

from sattl_agents.networks.actions import ActionLayout
from sattl_agents.networks.advantages import Advantages
from sattl_agents.networks.cores import Core, Memory
from sattl_agents.networks.encoder import Rows
from sattl_agents.networks.network import Network, Output
from sattl_agents.settings.network import NetworkSettings

_TEMPERATURE = 4.5  # of the policy, over (1 - discount) ** 1.5
_SCORE_GAIN = 0.3  # the differences between actions are small, and Adam's steps would drown them
_UNLIKELY = 3  # at the start, the logit against success
_SMALL = 0.01  # sums of rewards well over this are told apart by their ratios, and others by their differences
_MOST_WORTH = 25
_PLACE_FEATURES = 64
_AHEAD_FEATURES = 64
_NEARNESS_GAIN = 10
_RUINED = 0.1  # the share of its chance, under which a label counts as lost
_WITHIN_REACH = 0.01  # the chance under which there is nothing to lose
_FAINT = 0.01  # the mean likeness of a view that has no goal in it


class Percept(NamedTuple):
    """What the network makes of an observation, whatever the task."""

    state: Tensor  # [..., features]
    likeness: Tensor  # [..., label, place]; it is empty if the observation has no places

    def at(self, index: Any) -> "Percept":
        """Those of some steps."""
        return Percept(self.state[index], self.likeness[index])


class ValueCore(Core):
    """A stream that never sees the task, and holds any memory; and the layers that join it with the task.

    So what is remembered holds under whichever task a step is replayed. Each layer is normalised, which keeps
    Q-learning from diverging (Gallici et al. 2025).
    """

    def __init__(self, task_features: int, actions: int, settings: NetworkSettings) -> None:
        super().__init__()
        self.outputs = width = settings.outputs
        self.state = nn.Sequential(nn.ReLU(), nn.Linear(settings.features, width))
        self.task = _silent(nn.Linear(task_features, width, bias=False))
        self.joint = nn.Sequential(*_normalised(width), nn.Linear(width, width), *_normalised(width))
        if settings.recurrent:
            self.memory_sizes = (settings.memory,) * 2
            self.lstm = nn.LSTMCell(width + actions, settings.memory)
            self.recall = nn.Linear(settings.memory, width, bias=False)

    def remember(self, state: Tensor, action: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """A step's features with what is remembered added, and the new memory. `action` is the previous one."""
        if not self.memory_sizes:
            return state, memory
        memory = self.lstm(torch.cat([state, action], 1), tuple(memory))
        return state + self.recall(memory[0]), memory


class Hazards(nn.Module):
    """What forbidding each label takes from the outputs of every goal. So all goals teach how to keep off it."""

    def __init__(self, labels: int, features: int, outputs: int) -> None:
        super().__init__()
        self.layer = _silent(nn.Linear(features, labels * outputs, bias=False))

    def forward(self, forbidden: Tensor, features: Tensor) -> Tensor:
        """[..., 1, outputs]."""
        each = self.layer(features).unflatten(-1, (forbidden.shape[-1], -1))
        return (forbidden[..., None] * each).sum(-2, keepdim=True)


class AtomValues(nn.Module):
    """What each atom adds to the outputs of every goal that has it. So common labels teach the rare ones like them.

    Args:
        holds: [label, atom].
    """

    holds: Tensor

    def __init__(self, holds: NDArray[np.bool_], features: int, outputs: int) -> None:
        super().__init__()
        self.layer = _silent(nn.Linear(features, holds.shape[1] * outputs))
        self.register_buffer("holds", F.pad(torch.tensor(holds).float(), (0, 0, 0, 1)), persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        """[..., goal, outputs]. The last goal is to stay, which has no atom."""
        return self.holds @ self.layer(features).unflatten(-1, (self.holds.shape[1], -1))


class PlaceValues(nn.Module):
    """One small network for all goals, which sees where the goal's look-alikes lie, and those of what is forbidden.

    So what is learned on the way to one goal serves the others.
    """

    def __init__(self, places: int, features: int, outputs: int) -> None:
        super().__init__()
        width = _PLACE_FEATURES
        self.near = nn.Parameter(torch.zeros(places))
        self.goal = nn.Linear(places, width, bias=False)
        self.hazards = nn.Linear(places, width, bias=False)
        self.context = nn.Linear(features, width)
        self.layers = nn.Sequential(nn.ReLU(), nn.Linear(width, width), nn.ReLU(), _silent(nn.Linear(width, outputs)))
        for layer in (self.goal, self.hazards):  # a thing lies in only a place or two
            nn.init.normal_(layer.weight, std=0.5)

    def forward(self, likeness: Tensor, forbidden: Tensor, features: Tensor) -> Tensor:
        """[..., goal, outputs]. The last goal is to stay, which has no place."""
        hazards = (forbidden[..., None] * likeness).sum(-2).clamp(max=1)
        context = self.hazards(hazards) + self.context(features)
        outputs = self.layers(F.pad(self.goal(likeness), (0, 0, 0, 1)) + context[..., None, :])
        # A goal in sight is worth more. That settles the sign of a likeness, which the layers could read either way.
        in_sight = (likeness @ (_NEARNESS_GAIN * self.near).softmax(0) + _FAINT).log() - math.log(_FAINT)
        return outputs + F.pad(0.3 * in_sight[..., None], (0, outputs.shape[-1] - 1, 0, 1))


class LookAhead(nn.Module):
    """For each goal and action, the value that the later tasks will have when the goal is reached, as a logit."""

    def __init__(self, features: int, later: int, goals: int, outputs: int) -> None:
        super().__init__()
        self.state = nn.Linear(features, _AHEAD_FEATURES)
        self.tasks = nn.Linear(later, _AHEAD_FEATURES, bias=False)
        self.layers = nn.Sequential(*_normalised(_AHEAD_FEATURES), _silent(nn.Linear(_AHEAD_FEATURES, goals * outputs)))
        self.goals = goals
        nn.init.normal_(self.tasks.weight, std=0.5)

    def forward(self, features: Tensor, later: Tensor) -> Tensor:
        """[..., goal, outputs]."""
        return self.layers(self.state(features) + self.tasks(later)).unflatten(-1, (self.goals, -1))


class Factors(NamedTuple):
    """The outputs [factor, ..., goal, ...] from which values are multiplied together.

    The first factor is the value of the present task alone. A follower that looks ahead has a second, for what follows
    it. Apart, the errors of the second cannot blur the small differences that lead to the present goal.
    """

    worths: Tensor  # to which an action's scores are added
    scores: Tensor
    is_used: Tensor  # whether there is anything for that factor to value


class Prospects(nn.Module):
    """The chance that each label holds later in the episode, after each option.

    It is fitted to what happened, with no discount and no bootstrapping. So it can tell a label that is far away from
    one that is out of reach, which values that fall with the distance cannot.
    """

    def __init__(self, features: int, labels: int, options: int) -> None:
        super().__init__()
        last = _silent(nn.Linear(features, labels * options))
        self.layers = nn.Sequential(nn.LayerNorm(features), nn.Linear(features, features), nn.ReLU(), last)
        self.labels = labels

    def forward(self, features: Tensor) -> Tensor:
        """Logits [..., label, option]."""
        return self.layers(features).unflatten(-1, (self.labels, -1))


class ValueNetwork(Network):
    """An action's *worth* is the state's plus that action's scores, and is logarithmic in its value.

    So a wasted step costs as much far from a goal as near it. The policy is a softmax of the worths, for the best of
    the goals that the task offers. The longer the horizon, the more steps can be wasted, and the sharper it is.

    Args:
        spaces: its `build_separate_encoder` gives the encoder.

    Attributes:
        is_chance: whether its values are chances of success. If not, they are any sums of rewards.
    """

    core: ValueCore
    policy: Advantages
    encoder: Any
    is_chance: Tensor
    is_greedy = True

    def __init__(self, spaces: Any, settings: NetworkSettings) -> None:
        encoder = spaces.build_separate_encoder(settings)
        now, later, goals = encoder.task_parts
        outputs = 1 + Advantages.count_scores(spaces.action)
        core = ValueCore(now, outputs - 1, settings)
        head = Advantages(core.outputs, ActionLayout(spaces.action, spaces.action_range), goals)
        super().__init__(spaces, encoder, core, head)
        self.hazards = Hazards(now, core.outputs, outputs) if goals > 1 else None
        self.places = PlaceValues(encoder.places, core.outputs, outputs) if encoder.places else None
        self.ahead = LookAhead(core.outputs, later, goals, outputs) if later else None
        self.atoms = None if encoder.holds is None else AtomValues(encoder.holds, core.outputs, outputs)
        self.prospects = Prospects(core.outputs, now, head.options) if encoder.has_foresight and head.choices else None
        self._features = settings.features
        self.register_buffer("discount", self.discount)  # stored, since it may be fitted
        self.register_buffer("is_chance", torch.tensor(True))
        self.keep_memory_across_tasks()

    def forward(self, whole: Tensor, view: Tensor, state: Tensor, core: Callable | None = None) -> Output:
        action, *memory = state.split(self._parts, 1)
        percept = self._perceive(view[:, 0])
        remembered, memory = self.core.remember(percept.state, action, memory)
        percept = percept._replace(state=remembered)
        task, needed = whole[:, 0].tensor_split([sum(self.encoder.task_parts)], 1)
        scores, values = self.best(percept, task)
        if self.prospects:
            scores = self.policy.sparing(scores, self._is_ruinous(self.prospects(percept.state), needed))
        return Output(scores, values, memory, None)

    def perceive(self, rows: Rows, actions: Tensor, state: Tensor, continuing: Tensor) -> Percept:
        """The percepts [step, piece] along pieces of episodes.

        Args:
            state: the network's, at the start of each piece.
            continuing: 0 where another episode begins at the next step.
        """
        percept = self._perceive(self.encoder.read_world(rows.ravel()).unflatten(0, rows.shape))
        if not self.state_size:
            return percept
        states = []
        for seen, taken, kept in zip(percept.state, actions, continuing, strict=True):
            action, *memory = state.split(self._parts, 1)
            remembered, memory = self.core.remember(seen, action, memory)
            state = self.next_state(taken, memory) * kept[:, None]
            states.append(remembered)
        return percept._replace(state=torch.stack(states))

    def factors(self, percept: Percept, task: Tensor) -> Factors:
        """The outputs for every goal, under tasks as the encoder gives them."""
        now, later, _ = task.split(self.encoder.task_parts, -1)
        features = self.core.joint(percept.state + self.core.task(now))
        outputs = self.policy(features)
        if self.hazards:
            outputs = outputs + self.hazards(now, features)
        if self.atoms:
            outputs = outputs + self.atoms(features)
        if self.places:
            outputs = outputs + self.places(percept.likeness, now, features)
        outputs = torch.stack([outputs, self.ahead(features, later)]) if self.ahead else outputs[None]
        has_later = later.any(-1, keepdim=True).expand(outputs.shape[1:-1])
        is_used = torch.stack([torch.ones_like(has_later), has_later][: len(outputs)])
        return Factors(outputs[..., 0], _SCORE_GAIN * outputs[..., 1:], is_used)

    def policies(self, factors: Factors) -> tuple[Tensor, Tensor]:
        """The policy's scores and its value [factor, ..., goal]: for the present task alone, then with what follows."""
        worths, scores, is_used = factors
        alone = scores[0] / self.temperature
        worth = worths[0] + self.policy.expected(alone, scores[0])
        if len(worths) == 1:
            return alone[None], self.to_value(worth)[None]
        first = self.to_value(worth)
        weight = is_used[1] * (1 - self.to_value(worths[1])) / (1 - first).clamp(min=0.05)  # from logit to logit
        both = alone + weight[..., None] * scores[1] / self.temperature
        values = self.multiply(worths + self.policy.expected(both, scores), is_used)
        return torch.stack([alone, both]), torch.stack([first, values[1]])

    def best(self, percept: Percept, task: Tensor) -> tuple[Tensor, Tensor]:
        """For a batch, the policy's scores and its value, at the best of the goals that each task offers."""
        scores, values = self.policies(self.factors(percept, task))
        is_offered = task.split(self.encoder.task_parts, 1)[2] > 0
        value, goal = values[-1].masked_fill(~is_offered, -torch.inf).max(1)
        return scores[-1].take_along_dim(goal[:, None, None], 1)[:, 0], value

    def multiply(self, worths: Tensor, is_used: Tensor) -> Tensor:
        """From the worths of the factors: the value of the first, and then of it and the second together."""
        values = torch.where(is_used, self.to_value(worths), 1)
        return torch.cat([values[:1], values[:1] * values[1:]])

    def to_value(self, worths: Tensor) -> Tensor:
        """The values that worths stand for: by a logistic function for a chance, and otherwise a hyperbolic sine."""
        if self.is_chance:
            return (worths - _UNLIKELY).sigmoid()
        return _SMALL * worths.clamp(-_MOST_WORTH, _MOST_WORTH).sinh()

    @property
    def temperature(self) -> Tensor:
        """Of the policy's softmax."""
        return (_TEMPERATURE * (1 - self.discount).clamp(min=1e-3) ** 1.5).to(self.policy.weight.dtype)

    def _is_ruinous(self, prospects: Tensor, needed: Tensor) -> Tensor:
        """[batch, option]: whether it would put a label out of reach that is `needed` [batch, label] later."""
        log_chances = F.logsigmoid(prospects)
        lost = self.policy.regrets(log_chances)
        is_at_stake = (log_chances + lost > math.log(_WITHIN_REACH)) & (needed[..., None] > 0)
        return (is_at_stake & (lost > -math.log(_RUINED))).any(1)

    def _perceive(self, view: Tensor) -> Percept:
        features, likeness = view.tensor_split([self._features], -1)
        shape = (self.encoder.task_parts[0], self.encoder.places)
        return Percept(self.core.state(features), likeness.unflatten(-1, shape))


def _normalised(width: int) -> list[nn.Module]:
    return [nn.LayerNorm(width), nn.ReLU(inplace=True)]


def _silent(layer: nn.Linear) -> nn.Linear:
    """The layer, with weights of 0. It then makes no difference until there is one to be learned."""
    for weights in layer.parameters():
        nn.init.zeros_(weights)
    return layer
