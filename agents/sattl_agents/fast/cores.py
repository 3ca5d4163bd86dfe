"""The networks' cores, folded so that a step takes as few matrix products as can be.

Each function below is the `forward` of the core that it takes. A central module's last linear map, an LSTM's two weight
matrices and its two biases all become one `Dense` layer.
"""

from collections.abc import Callable
from typing import Any

from torch import Tensor, nn

from sattl_agents.fast.brim import FastBrim
from sattl_agents.fast.dense import Dense, Precision
from sattl_agents.fast.modules import FastModule
from sattl_agents.fast.operations import lstm_gates
from sattl_agents.networks.brim import Brim
from sattl_agents.networks.cores import (
    Core,
    CoreOutput,
    FeedForward,
    FeedForwardLatentGoal,
    LatentGoal,
    Memory,
    Standard,
)
from sattl_agents.networks.entities import CentralModule

CoreStep = Callable[[Tensor, Tensor, Tensor, Memory], CoreOutput]  # as `Core.forward`


def fold_core(core: Core, precision: Precision) -> CoreStep:
    """The function that `core` computes with its weights as they are now. Gradients still reach them.

    Fold the core again after its weights change. One that has no line in `_FORMS` runs as it is defined.
    """
    form = _FORMS.get(type(core))
    return form(core, precision) if form else core


def _standard(core: Standard, precision: Precision) -> CoreStep:
    gates = _gates(core.module, core.lstm, precision)

    def step(whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        hidden, cell = memory
        hidden, cell = lstm_gates(gates(whole, action, hidden), cell)
        return hidden, (hidden, cell), None

    return step


def _latent_goal(core: LatentGoal, precision: Precision) -> CoreStep:
    goal_gates = _gates(core.goal.module, core.goal.lstm, precision)
    state_gates = _gates(core.state, core.lstm, precision)

    def step(whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        goal, goal_cell, hidden, cell = memory
        goal, goal_cell = lstm_gates(goal_gates(whole, action, goal), goal_cell)
        latent_goal = core.bottleneck(goal)
        seen = whole if core.state_sees_task else view
        hidden, cell = lstm_gates(state_gates(seen, latent_goal, action, hidden), cell)
        return hidden, (goal, goal_cell, hidden, cell), latent_goal

    return step


def _feed_forward(core: FeedForward, precision: Precision) -> CoreStep:
    layer = _module_then_linear(core.module, core.layer.weight, core.layer.bias, precision)
    return lambda whole, view, action, memory: (layer(whole).relu().to(whole.dtype), memory, None)


def _feed_forward_latent_goal(core: FeedForwardLatentGoal, precision: Precision) -> CoreStep:
    goal_step = _feed_forward(core.goal, precision)
    layer = _module_then_linear(core.state, core.layer.weight, core.layer.bias, precision)

    def step(whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        latent_goal = core.bottleneck(goal_step(whole, view, action, memory)[0])
        seen = whole if core.state_sees_task else view
        return layer(seen, latent_goal).relu().to(whole.dtype), memory, latent_goal

    return step


def _gates(module: CentralModule, lstm: nn.LSTMCell, precision: Precision) -> Callable[..., Tensor]:
    """The gates of an LSTM that reads `module`, as a function of entities, other inputs and the hidden state."""
    return _module_then_linear(module, lstm.weight_ih, lstm.bias_ih + lstm.bias_hh, precision, lstm.weight_hh)


def _module_then_linear(
    module: CentralModule, weight: Tensor, bias: Tensor, precision: Precision, *more: Tensor
) -> Callable[..., Tensor]:
    """A module and the linear layer after it, as one function of the entities and of the layer's other inputs.

    `weight` is on the module's outputs and then on other inputs. `more` are the weights on yet further ones.
    """
    fast = FastModule(module, precision)
    layer = Dense([*fast.absorbed(weight), *more], bias, precision)
    return lambda entities, *rest: layer.product(fast.features(entities), *rest)


_FORMS: dict[type, Callable[[Any, Precision], CoreStep]] = {
    Standard: _standard,
    LatentGoal: _latent_goal,
    FeedForward: _feed_forward,
    FeedForwardLatentGoal: _feed_forward_latent_goal,
    Brim: FastBrim,
}
