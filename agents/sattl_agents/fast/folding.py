"""Multiplies consecutive linear maps together once per update, so that each step has less to do."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sattl_agents.fast.operations import Attention, LstmGates, suits_kernels
from sattl_agents.networks.cores import Core, CoreOutput, LatentGoal, Standard
from sattl_agents.networks.entities import CentralModule
from sattl_agents.networks.predinet import PrediNet

Step = Callable[[Tensor, Tensor, Tensor, Tensor], CoreOutput]


def fold_core(core: Core) -> Step:
    """What `core` computes with its weights as they are now. Gradients still reach them."""
    if type(core) is Standard:
        only = _Stage(core.module, core.lstm)

        def standard(whole: Tensor, view: Tensor, action: Tensor, memory: Tensor) -> CoreOutput:
            state = only(whole, [action], *memory.chunk(2, 1))
            return state[0], torch.cat(state, 1), None

        return standard
    if type(core) is LatentGoal:
        first, second = _Stage(core.goal.module, core.goal.lstm), _Stage(core.state, core.lstm)

        def latent_goal(whole: Tensor, view: Tensor, action: Tensor, memory: Tensor) -> CoreOutput:
            parts = memory.chunk(4, 1)
            goal = first(whole, [action], *parts[:2])
            narrow = core.bottleneck(goal[0])
            state = second(whole if core.state_sees_task else view, [narrow, action], *parts[2:])
            return state[0], torch.cat([*goal, *state], 1), narrow

        return latent_goal
    return core


class _Stage:
    """A central module and the LSTM that reads it, with all of the LSTM's weights in one matrix."""

    def __init__(self, module: CentralModule, lstm: nn.LSTMCell) -> None:
        self.module: Callable[[Tensor], Tensor] = module
        from_module, from_rest = lstm.weight_ih.tensor_split([module.outputs], 1)
        if type(module) is PrediNet and module.keys.in_features < module.keys.out_features:
            self.module, from_module = _fold_predinet(module, from_module)
        self.weight = torch.cat([from_module, from_rest, lstm.weight_hh], 1)
        self.bias = lstm.bias_ih + lstm.bias_hh

    def __call__(self, entities: Tensor, rest: list[Tensor], hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates = F.linear(torch.cat([self.module(entities), *rest, hidden], 1), self.weight, self.bias)
        if suits_kernels(gates):
            return LstmGates.apply(gates, cell)
        enter, forget, candidate, leave = gates.chunk(4, 1)
        cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
        return leave.sigmoid() * cell.tanh(), cell


def _fold_predinet(module: PrediNet, reader: Tensor) -> tuple[Callable[[Tensor], Tensor], Tensor]:
    """For narrow entities: the key map goes into the queries, and `relate` into the LSTM's input weights.

    The coordinates are constant, so their part of the queries is a bias. Queries and what they find
    are laid out as [width, queries], so that the long axis is the inner one.
    """
    width, heads = module.keys.in_features, module.heads
    queries = module.keys.weight.T @ module.queries.weight.unflatten(0, (2 * heads, -1))
    queries = queries.transpose(0, 1).flatten(0, 1).unflatten(1, (-1, width))
    weight, bias = queries[..., :-2].flatten(1), (queries[..., -2:] * module.coordinates).sum((1, 2))
    relate = module.relate(torch.eye(2 * width, dtype=reader.dtype, device=reader.device).view(-1, 1, 2, width))
    reader = (reader.unflatten(1, (heads, -1)) @ relate.T).reshape(len(reader), 2 * heads, width).mT.flatten(1)

    def attend(entities: Tensor) -> Tensor:
        asked = F.linear(entities.flatten(1), weight, bias)
        if width == 3 and suits_kernels(asked):
            return Attention.apply(entities[..., 0], module.coordinates, asked)
        located = module.located(entities)
        return (located.mT @ (located @ asked.unflatten(1, (width, -1))).softmax(1)).flatten(1)

    return attend, reader
