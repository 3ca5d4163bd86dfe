"""Differentiable operations: compiled kernels for float32 on a CPU, and plain PyTorch for anything else.

The matrices here are so small that PyTorch's overhead for an operation would cost more than its arithmetic. Each public
function's last lines are its definition. In the autograd functions, `d_x` is the gradient of `x`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sattl_agents.fast import kernels


def lstm_gates(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The pointwise part of an LSTM, which gives the new hidden state and the new cell.

    Args:
        gates: [batch, 4 * units], in PyTorch's order and before their activations. They may be in bfloat16.
        cell: [batch, units].
    """
    if _suits_kernels(cell):
        return _LstmGates.apply(gates, cell)
    input_gate, forget_gate, candidate, output_gate = gates.to(cell.dtype).chunk(4, 1)
    cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
    return output_gate.sigmoid() * cell.tanh(), cell


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Dot-product attention, with no scaling of the scores. Each argument has one or two axes of batch."""
    if _suits_kernels(queries):
        return _Attention.apply(queries, keys, values)
    return (queries @ keys.mT).softmax(-1) @ values


def pool_attention(entities: Tensor, forms: Tensor, pooling: Tensor) -> Tensor:
    """Self-attention among entities, whose results are summed over the entities by weight: [batch, width, heads].

    Args:
        entities: [batch, number, width].
        forms: [width, width * heads], a bilinear form for each head, which scores one entity's attention to another.
        pooling: [number, heads], the weights of that sum.
    """
    if _suits_kernels(entities):
        return _PooledAttention.apply(entities, forms, pooling)
    queries = (entities @ forms).unflatten(2, (len(forms), -1))
    attention = torch.einsum("bivh,bjv->bhij", queries, entities).softmax(3)
    return ((pooling.T[:, None] @ attention)[:, :, 0] @ entities).mT


class _LstmGates(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        ctx.arrays = arrays = _rows(gates), _rows(cell)
        ctx.dtype = gates.dtype
        hidden = cell.new_empty(cell.shape)
        new_cell = cell.new_empty(cell.shape)
        kernels.lstm(*arrays, hidden.numpy(), new_cell.numpy())
        return hidden, new_cell

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_new_cell: Tensor) -> tuple[Tensor, Tensor]:
        gates, cell = ctx.arrays
        d_gates = d_hidden.new_empty(gates.shape, dtype=ctx.dtype)
        d_cell = d_hidden.new_empty(cell.shape)
        kernels.lstm_gradient(gates, cell, *map(_rows, (d_hidden, d_new_cell, d_gates, d_cell)))
        return d_gates, d_cell


class _Attention(torch.autograd.Function):
    """Results and gradients lie in memory as the arguments do, so the caller chooses the inner axis."""

    @staticmethod
    def forward(ctx: Any, *arguments: Tensor) -> Tensor:
        queries, keys, values = ctx.arrays = [tensor.detach().numpy() for tensor in arguments]
        found = _empty_results(arguments[0], values.shape[-1])
        ctx.scratch = _empty(2 * keys.shape[-2] * queries.shape[-2])
        kernels.attend(queries, keys, values, found.numpy(), ctx.scratch)
        return found

    @staticmethod
    def backward(ctx: Any, d_found: Tensor) -> tuple[Tensor | None, ...]:
        wanted = zip(map(torch.from_numpy, ctx.arrays), (True, *ctx.needs_input_grad[1:]), strict=True)
        gradients = tuple(torch.empty_like(argument) if asked else None for argument, asked in wanted)
        kernels.attend_gradient(*ctx.arrays, d_found.numpy(), *_arrays(gradients), ctx.scratch)
        return gradients


class _PooledAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Tensor) -> Tensor:
        entities, forms, pooling = (tensor.detach().contiguous().numpy() for tensor in arguments)
        batch, number, width = entities.shape
        heads = pooling.shape[1]
        shares = _empty(batch, number, heads)
        pooled = _empty(batch, width, heads)
        ctx.arrays = arrays = entities, forms, pooling, shares
        ctx.scratch = _empty(2 * number * (width + 1) * heads)
        kernels.pool(*arrays, pooled, ctx.scratch)
        return torch.from_numpy(pooled)

    @staticmethod
    def backward(ctx: Any, d_pooled: Tensor) -> tuple[Tensor | None, ...]:
        wanted = zip(ctx.arrays, (ctx.needs_input_grad[0], True, True), strict=False)
        gradients = tuple(d_pooled.new_zeros(array.shape) if asked else None for array, asked in wanted)
        kernels.pool_gradient(*ctx.arrays, d_pooled.contiguous().numpy(), *_arrays(gradients), ctx.scratch)
        return gradients


def _suits_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32 and tensor.numel() > 0


def _empty(*shape: int) -> np.ndarray:
    """An empty float32 array. PyTorch aligns it for vector instructions, as NumPy would not."""
    return torch.empty(shape, dtype=torch.float32).numpy()


def _rows(tensor: Tensor) -> np.ndarray:
    """The tensor as an array whose rows are each contiguous. NumPy has no bfloat16, so that comes as its bits."""
    tensor = (tensor if tensor.stride(-1) == 1 else tensor.contiguous()).detach()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _empty_results(queries: Tensor, size: int) -> Tensor:
    """An empty tensor with a vector of this size for each query, whose axes lie in memory as the queries' do."""
    outermost_first = sorted(range(queries.ndim), key=queries.stride, reverse=True)
    return torch.empty_permuted((*queries.shape[:-1], size), outermost_first, dtype=queries.dtype)


def _arrays(tensors: Sequence[Tensor | None]) -> list[np.ndarray | None]:
    return [None if tensor is None else tensor.numpy() for tensor in tensors]
