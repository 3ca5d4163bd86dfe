"""BRIM (Mittal et al. 2020), folded. `networks/brim.py` has its definition.

Within a layer the recurrent modules are the states' first axis, so that each map of theirs is one batched product.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sattl_agents.fast.dense import Dense, Precision
from sattl_agents.fast.modules import FastModule
from sattl_agents.fast.operations import attend, lstm_gates
from sattl_agents.networks.brim import (
    EXCHANGE_HEADS,
    EXCHANGE_KEYS,
    INPUT_KEYS,
    LARGEST_STATE,
    MODULE_COUNT,
    Brim,
    BrimLayer,
    active_modules,
)
from sattl_agents.networks.cores import CoreOutput, Memory


class FastBrim:
    """Computes `Brim.forward`, with the core's weights as they are when this is made."""

    def __init__(self, core: Brim, precision: Precision) -> None:
        self.core = core
        self.module = FastModule(core.module, precision)
        self.state = FastModule(core.state, precision) if core.state else None
        self.lower = _Layer(core.lower, [self.module, None], precision)
        self.upper = _Layer(core.upper, [None, self.state or self.module], precision)

    def __call__(self, whole: Tensor, view: Tensor, action: Tensor, memory: Memory) -> CoreOutput:
        low, low_cell, high, high_cell, message = (part.unflatten(1, (MODULE_COUNT, -1)) for part in memory)
        features = self.module.features(whole)
        extra = [[features]] if self.core.residual else []
        if self.state:
            extra = [[self.state.features(whole if self.core.state_sees_task else view)]]
        low, low_cell, active = self.lower([[features, action], [message.flatten(1)]], low, low_cell)
        high, high_cell, high_active = self.upper([[(low * active).flatten(1)], *extra], high, high_cell)
        memory = [part.flatten(1) for part in (low, low_cell, high, high_cell, high * high_active)]
        return memory[2], memory, None


class _Layer:
    """A `BrimLayer`, folded.

    One product gives an input's key and value. The value has one more number, which is 1 for the null input alone. So
    what a recurrent module reads also tells how much it attends to the null input.

    Args:
        layer: the definition.
        modules: for each input, the central module with whose outputs it begins, if any.
        precision: of the products.
    """

    def __init__(self, layer: BrimLayer, modules: Sequence[FastModule | None], precision: Precision) -> None:
        self.inputs = []
        for keys, values, module in zip(layer.keys, layer.values, modules, strict=False):
            assert isinstance(keys, nn.Linear) and isinstance(values, nn.Linear)
            weight = F.pad(torch.cat([keys.weight, values.weight]), (0, 0, 0, 1))
            bias = F.pad(torch.cat([keys.bias, values.bias]), (0, 1))
            self.inputs.append(Dense(module.absorbed(weight) if module else [weight], bias, precision))
        self.null = F.pad(torch.zeros_like(bias[1:], dtype=precision), (0, 1), value=1)
        self.queries = Dense([layer.queries.weight.mT / INPUT_KEYS**0.5], None, precision)
        self.gates = Dense([layer.gates.weight.mT], layer.gate_bias, precision)
        exchange = [layer.exchange_queries.weight / EXCHANGE_KEYS**0.5, layer.exchange_keys.weight]
        self.exchange = Dense([torch.cat([*exchange, layer.exchange_values.weight], 2).mT], None, precision)
        self.exchange_output = Dense([layer.exchange_output.weight.mT], None, precision)

    def __call__(
        self, inputs: Sequence[Sequence[Tensor]], hidden: Tensor, cell: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """As `BrimLayer.forward`, but each input comes in parts, and `active` is 0 or 1."""
        projected = [layer.product(*parts) for layer, parts in zip(self.inputs, inputs, strict=True)]
        stacked = torch.stack([self.null.expand_as(projected[0]), *projected], 1).to(hidden.dtype)
        keys, values = stacked.split([INPUT_KEYS, stacked.shape[2] - INPUT_KEYS], 2)
        hidden = hidden.transpose(0, 1)  # [modules, batch, units]
        cell = cell.transpose(0, 1)
        queries = self.queries(hidden).transpose(0, 1)
        read, null_share = attend(queries, keys, values).transpose(0, 1).tensor_split([-1], 2)
        active = active_modules(null_share[..., 0]).to(hidden.dtype)[..., None]

        gates = self.gates.product(read, hidden)
        new_hidden, new_cell = (state.view(cell.shape) for state in lstm_gates(gates.flatten(0, 1), cell.flatten(0, 1)))
        new_hidden = new_hidden + self._exchange(hidden.detach().lerp(new_hidden, active))
        new_hidden = new_hidden.clamp(-LARGEST_STATE, LARGEST_STATE)
        hidden = hidden.lerp(new_hidden, active)  # an inactive module keeps its state
        cell = cell.lerp(new_cell, active)
        return hidden.transpose(0, 1), cell.transpose(0, 1), active.transpose(0, 1)

    def _exchange(self, states: Tensor) -> Tensor:
        """What each recurrent module reads from all of them, by multi-head attention."""
        key_width = EXCHANGE_HEADS * EXCHANGE_KEYS
        parts = self.exchange(states).split([key_width, key_width, EXCHANGE_HEADS * states.shape[2]], 2)
        read = attend(*(part.unflatten(2, (EXCHANGE_HEADS, -1)).permute(1, 2, 0, 3) for part in parts))
        return self.exchange_output.product(read.permute(2, 0, 1, 3).flatten(2))
