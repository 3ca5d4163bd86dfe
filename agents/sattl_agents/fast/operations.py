"""The compiled kernels as differentiable operations on float32 CPU tensors."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sattl_agents.fast import kernels


class LstmGates(torch.autograd.Function):
    """From gates [batch, 4 * units] and the cell [batch, units] to the new hidden state and cell."""

    @staticmethod
    def forward(ctx: Any, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        batch, units = cell.shape
        ctx.kept, ctx.cell = np.empty((batch, 5 * units), np.float32), _rows(cell)
        hidden, new_cell = cell.new_empty(batch, units), cell.new_empty(batch, units)
        kernels.lstm(_rows(gates), ctx.cell, ctx.kept, hidden.numpy(), new_cell.numpy())
        return hidden, new_cell

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_new_cell: Tensor) -> tuple[Tensor, Tensor]:
        batch, units = d_hidden.shape
        d_gates, d_cell = d_hidden.new_empty(batch, 4 * units), d_hidden.new_empty(batch, units)
        kernels.lstm_gradient(ctx.kept, ctx.cell, _rows(d_hidden), _rows(d_new_cell), d_gates.numpy(), d_cell.numpy())
        return d_gates, d_cell


class Attention(torch.autograd.Function):
    """From features [batch, n], coordinates [n, 2] and queries [batch, 3 * m] to what they find, [batch, 3 * m]."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, coordinates: Tensor, queries: Tensor) -> Tensor:
        entities = np.empty((*features.shape, 3), np.float32)
        entities[..., 0], entities[..., 1:] = features.detach().numpy(), coordinates.numpy()
        kept = np.empty((len(queries), queries.shape[1] // 3 * 2), np.float32)
        ctx.arrays = (entities.reshape(len(entities), -1), _rows(queries), kept, np.empty(queries.shape, np.float32))
        kernels.attend(*ctx.arrays)
        return torch.from_numpy(ctx.arrays[-1])

    @staticmethod
    def backward(ctx: Any, d_found: Tensor) -> tuple[Tensor, None, Tensor]:
        d_features = d_found.new_empty(len(d_found), ctx.arrays[0].shape[1] // 3)
        d_queries = d_found.new_empty(d_found.shape)
        kernels.attend_gradient(*ctx.arrays, _rows(d_found), d_features.numpy(), d_queries.numpy())
        return d_features, None, d_queries


def suits_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32


def _rows(tensor: Tensor) -> np.ndarray:
    """An array whose rows are each contiguous."""
    return (tensor if tensor.stride(-1) == 1 else tensor.contiguous()).detach().numpy()
