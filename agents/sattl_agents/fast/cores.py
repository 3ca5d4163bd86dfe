"""The cores, each with a step's products in as few layers as can be."""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from sattl_agents.fast.brim import FastBrim
from sattl_agents.fast.dense import Dense, Precision
from sattl_agents.fast.modules import FastModule
from sattl_agents.fast.operations import lstm_gates
from sattl_agents.networks.brim import Brim
from sattl_agents.networks.cores import Core, CoreOutput, LatentGoal, Memory, Standard
from sattl_agents.networks.entities import CentralModule
from sattl_agents.networks.feedforward import FeedForward, FeedForwardLatentGoal

Step = Callable[[Tensor, Tensor, Tensor, Memory], CoreOutput]


def fold_core(core: Core, precision: Precision) -> Step:
    """What `core` computes with its weights as they are now. Gradients still reach them."""
    return _FORMS[type(core)](core, precision)


def _standard(core: Standard, precision: Precision) -> Step:
    gates = _gates(core.module, core.lstm, precision)

    def step(whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        hidden, cell = memory
        hidden, cell = lstm_gates(gates(whole, action, hidden), cell)
        return hidden, (hidden, cell), None

    return step


def _latent_goal(core: LatentGoal, precision: Precision) -> Step:
    first, second = _gates(core.goal.module, core.goal.lstm, precision), _gates(core.state, core.lstm, precision)

    def step(whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        goal, goal_cell, hidden, cell = memory
        goal, goal_cell = lstm_gates(first(whole, action, goal), goal_cell)
        narrow = core.bottleneck(goal)
        hidden, cell = lstm_gates(second(whole if core.state_sees_task else view, narrow, action, hidden), cell)
        return hidden, (goal, goal_cell, hidden, cell), narrow

    return step


def _feed_forward(core: FeedForward, precision: Precision) -> Step:
    layer = _reading(core.module, core.layer.weight, core.layer.bias, precision)
    return lambda whole, view, action, memory: (layer(whole).relu().to(whole.dtype), memory, None)


def _feed_forward_latent_goal(core: FeedForwardLatentGoal, precision: Precision) -> Step:
    first = _feed_forward(core.goal, precision)
    second = _reading(core.state, core.layer.weight, core.layer.bias, precision)

    def step(whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        narrow = core.bottleneck(first(whole, view, action, memory)[0])
        return second(whole if core.state_sees_task else view, narrow).relu().to(whole.dtype), memory, narrow

    return step


def _gates(module: CentralModule, lstm: nn.LSTMCell, precision: Precision) -> Callable[..., Tensor]:
    """Its last input is the hidden state."""
    return _reading(module, lstm.weight_ih, lstm.bias_ih + lstm.bias_hh, precision, lstm.weight_hh)


def _reading(
    module: CentralModule, weight: Tensor, bias: Tensor, precision: Precision, *more: Tensor
) -> Callable[..., Tensor]:
    """A linear layer on the module's outputs and then on other inputs, as a function of the entities and those."""
    fast = FastModule(module, precision)
    layer = Dense([*fast.absorbed(weight), *more], bias, precision)
    return lambda entities, *rest: layer.product(fast.features(entities), *rest)


_FORMS: dict[type, Callable[[Any, Precision], Step]] = {
    Standard: _standard,
    LatentGoal: _latent_goal,
    FeedForward: _feed_forward,
    FeedForwardLatentGoal: _feed_forward_latent_goal,
    Brim: FastBrim,
}
