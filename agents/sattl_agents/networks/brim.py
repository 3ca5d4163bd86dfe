"""BRIM: two layers of sparsely active LSTM modules, after Mittal et al. (2020)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from sattl_agents.networks.cores import Core, CoreOutput, Memory
from sattl_agents.networks.entities import CentralModule
from sattl_agents.settings.network import NetworkSettings

MODULE_COUNT = 6  # in a layer
ACTIVE = 4  # of those, at each step
INPUT_KEYS = 64  # the size of a key, when modules attend to their inputs
EXCHANGE_HEADS = 4  # when they attend to each other
EXCHANGE_KEYS = 32
LARGEST_STATE = 10  # modules read each other's states in a loop, which can otherwise grow until it overflows


class PerModule(nn.Module):
    """A linear map of its own for each module: [batch, modules, inputs] to [batch, modules, outputs]."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(MODULE_COUNT, inputs, outputs).normal_(std=inputs**-0.5))

    def forward(self, values: Tensor) -> Tensor:
        return torch.einsum("bmi,mio->bmo", values, self.weight)


class BrimLayer(nn.Module):
    """One layer of modules, which compete to read its inputs. Those that win update, and then read the others.

    Args:
        inputs: the size of each input.
        units: in each module.
    """

    def __init__(self, inputs: Sequence[int], units: int) -> None:
        super().__init__()
        self.queries = PerModule(units, INPUT_KEYS)
        self.keys = nn.ModuleList(nn.Linear(size, INPUT_KEYS) for size in inputs)
        self.values = nn.ModuleList(nn.Linear(size, 4 * units) for size in inputs)
        for layer in self.values:  # the null input takes a share of the attention, which would fade the rest
            assert isinstance(layer, nn.Linear)
            nn.init.normal_(layer.weight, std=3 / layer.in_features**0.5)
        self.gates = PerModule(4 * units + units, 4 * units)
        self.gate_bias = nn.Parameter(torch.zeros(MODULE_COUNT, 4 * units))
        self.exchange_queries = PerModule(units, EXCHANGE_HEADS * EXCHANGE_KEYS)
        self.exchange_keys = PerModule(units, EXCHANGE_HEADS * EXCHANGE_KEYS)
        self.exchange_values = PerModule(units, EXCHANGE_HEADS * units)
        self.exchange_output = PerModule(EXCHANGE_HEADS * units, units)

    def forward(self, inputs: Sequence[Tensor], hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """States are [batch, modules, units]. Returns the new ones, and which modules were active."""
        keys = torch.stack([layer(x) for layer, x in zip(self.keys, inputs, strict=True)], 1)
        values = torch.stack([layer(x) for layer, x in zip(self.values, inputs, strict=True)], 1)
        scores = self.queries(hidden) @ keys.mT / INPUT_KEYS**0.5
        attention = nn.functional.pad(scores, (1, 0)).softmax(2)  # the null input has key 0 and value 0
        active = active_modules(attention[..., 0].T).T[..., None]

        gates = self.gates(torch.cat([attention[..., 1:] @ values, hidden], 2)) + self.gate_bias
        enter, forget, candidate, leave = gates.chunk(4, 2)
        new_cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
        new_hidden = leave.sigmoid() * new_cell.tanh()
        new_hidden = new_hidden + self._exchange(torch.where(active, new_hidden, hidden.detach()))
        new_hidden = new_hidden.clamp(-LARGEST_STATE, LARGEST_STATE)
        return torch.where(active, new_hidden, hidden), torch.where(active, new_cell, cell), active

    def _exchange(self, states: Tensor) -> Tensor:
        queries, keys, values = (
            layer(states).unflatten(2, (EXCHANGE_HEADS, -1)).transpose(1, 2)
            for layer in (self.exchange_queries, self.exchange_keys, self.exchange_values)
        )
        read = (queries @ keys.mT / EXCHANGE_KEYS**0.5).softmax(3) @ values
        return self.exchange_output(read.transpose(1, 2).flatten(2))


def active_modules(null_share: Tensor) -> Tensor:
    """Which `ACTIVE` modules attend least to the null input, given those shares as [modules, batch].

    Ties go to the earlier module. It compares every pair, since ONNX has no stable sort.
    """
    index = torch.arange(MODULE_COUNT, device=null_share.device)[:, None]
    own_share = null_share[:, None]
    is_ahead = (null_share < own_share) | ((null_share == own_share) & (index < index[:, None]))
    return is_ahead.sum(1) < ACTIVE


class Brim(Core):
    """Two layers. The upper reads the lower; with `residual` the module too, and with `state` L_s too."""

    def __init__(
        self,
        module: CentralModule,
        state: CentralModule | None,
        residual: bool,
        actions: int,
        settings: NetworkSettings,
    ) -> None:
        super().__init__()
        self.module = module
        self.state = state
        self.residual = residual
        self.state_sees_task = settings.state_sees_task
        self.outputs = MODULE_COUNT * settings.brim_units
        self.memory_sizes = (self.outputs,) * 5  # each layer's two states, and the message from above
        extra = [state.outputs] if state else [module.outputs] if residual else []
        self.lower = BrimLayer([module.outputs + actions, self.outputs], settings.brim_units)
        self.upper = BrimLayer([self.outputs, *extra], settings.brim_units)

    def forward(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        low, low_cell, high, high_cell, message = (part.unflatten(1, (MODULE_COUNT, -1)) for part in memory)
        features = self.module(whole)
        extra = [features] if self.residual else []
        if self.state:
            extra = [self.state(whole if self.state_sees_task else view)]
        low, low_cell, active = self.lower([torch.cat([features, action], 1), message.flatten(1)], low, low_cell)
        high, high_cell, high_active = self.upper([(low * active).flatten(1), *extra], high, high_cell)
        memory = [part.flatten(1) for part in (low, low_cell, high, high_cell, high * high_active)]
        return memory[2], memory, None
