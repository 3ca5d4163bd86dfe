"""Differentiable operations: compiled kernels for float32 on a CPU, and plain PyTorch for anything else."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sattl_agents.fast import kernels


def lstm_gates(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """From gates [batch, 4 * units] and the cell [batch, units] to the new hidden state and cell.

    The gates may be in bfloat16.
    """
    if _suits_kernels(cell):
        return _LstmGates.apply(gates, cell)
    enter, forget, candidate, leave = gates.to(cell.dtype).chunk(4, 1)
    cell = forget.sigmoid() * cell + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell


def small_products(left: Tensor, right: Tensor) -> Tensor:
    """`torch.bmm`, for many matrices of tens of rows and columns."""
    return _Products.apply(left, right) if _suits_kernels(left) else left @ right


def attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """What the queries find. Each argument has one or two axes of batch."""
    if _suits_kernels(queries):
        return _Attention.apply(queries, keys, values)
    return (queries @ keys.mT).softmax(-1) @ values


def pool_attention(entities: Tensor, forms: Tensor, pooling: Tensor) -> Tensor:
    """Each entity attends to all, and what they find is summed by weight: [batch, width, heads].

    Args:
        entities: [batch, number, width].
        forms: [width, width, heads], which score one entity's attention to another.
        pooling: [number, heads].
    """
    if _suits_kernels(entities):
        return _PooledAttention.apply(entities, forms.flatten(1), pooling)
    attention = torch.einsum("bivh,bjv->bhij", torch.einsum("biw,wvh->bivh", entities, forms), entities).softmax(3)
    return ((pooling.T[:, None] @ attention)[:, :, 0] @ entities).mT


class _LstmGates(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        ctx.arrays, ctx.dtype = (_rows(gates), _rows(cell)), gates.dtype
        hidden, new_cell = cell.new_empty(cell.shape), cell.new_empty(cell.shape)
        kernels.lstm(*ctx.arrays, hidden.numpy(), new_cell.numpy())
        return hidden, new_cell

    @staticmethod
    def backward(ctx: Any, d_hidden: Tensor, d_new_cell: Tensor) -> tuple[Tensor, Tensor]:
        d_gates, d_cell = d_hidden.new_empty(ctx.arrays[0].shape, dtype=ctx.dtype), d_hidden.new_empty(d_hidden.shape)
        kernels.lstm_gradient(*ctx.arrays, *map(_rows, (d_hidden, d_new_cell, d_gates, d_cell)))
        return d_gates, d_cell


class _Products(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        results = left.new_empty(*left.shape[:2], right.shape[2])
        kernels.products(left.detach().numpy(), right.detach().numpy(), results.numpy())
        return results

    @staticmethod
    def backward(ctx: Any, d_results: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        return small_products(d_results, right.mT), small_products(left.mT, d_results)


class _Attention(torch.autograd.Function):
    """Results and gradients lie in memory as the arguments do, so the caller chooses the inner axis."""

    @staticmethod
    def forward(ctx: Any, *arguments: Tensor) -> Tensor:
        queries, keys, values = ctx.arrays = [tensor.detach().numpy() for tensor in arguments]
        found, ctx.scratch = _like(arguments[0], values.shape[-1]), _empty(2 * keys.shape[-2] * queries.shape[-2])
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
        (batch, number, width), heads = entities.shape, pooling.shape[1]
        ctx.arrays, pooled = (entities, forms, pooling, _empty(batch, number, heads)), _empty(batch, width, heads)
        ctx.scratch = _empty(2 * number * (width + 1) * heads)
        kernels.pool(*ctx.arrays, pooled, ctx.scratch)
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
    """PyTorch aligns it for vector instructions, as NumPy would not."""
    return torch.empty(shape, dtype=torch.float32).numpy()


def _rows(tensor: Tensor) -> np.ndarray:
    """An array whose rows are each contiguous. NumPy has no bfloat16, so that comes as its bits."""
    tensor = (tensor if tensor.stride(-1) == 1 else tensor.contiguous()).detach()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def _like(queries: Tensor, size: int) -> Tensor:
    """Empty, with a vector of this size for each query, and its axes in the same order in memory."""
    outermost_first = sorted(range(queries.ndim), key=queries.stride, reverse=True)
    return torch.empty_permuted((*queries.shape[:-1], size), outermost_first, dtype=queries.dtype)


def _arrays(tensors: Sequence[Tensor | None]) -> list[np.ndarray | None]:
    return [None if tensor is None else tensor.numpy() for tensor in tensors]
