"""A linear layer for weights that stay the same over many steps of a recurrent network.

Autograd would compute the weights' gradient at every step, and add those up. This layer records each step's input and
its output's gradient instead, and finds the weights' gradient at the end, by one large product.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from sattl_agents.devices import favours_onednn, has_bfloat16

Precision = torch.dtype | None  # of the large products, if it is not the weights' own
Records = list[tuple[Tensor, Tensor]]  # each step's input, and the gradient of its output

_LEAST_FOR_ONEDNN = 2**21  # multiply-adds. Below this, its overhead costs more than it saves.


class Dense:
    """Computes `cat(inputs) @ cat(weights).mT + bias`. It joins and casts its weights once.

    Args:
        weights: blocks [outputs, inputs] that lie side by side; or [layers, outputs, inputs], for inputs
            [layers, batch, inputs].
        bias: of the same shape without the last axis, if any.
        precision: of the products. Autograd casts each gradient back.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None, precision: Precision) -> None:
        blocks = list(weights)
        if bias is not None:
            blocks.append(bias[..., None])  # the weight of one more input, which is always 1
        self.dtype = blocks[0].dtype
        self.records = Records()
        self.weight = _join([block.detach() for block in blocks], _width(blocks), precision or self.dtype)
        self._link = _WeightGradient.apply(self.records, *blocks)

    def __call__(self, *inputs: Tensor) -> Tensor:
        """The layer's output for inputs that lie side by side, in the weights' own precision."""
        return self.product(*inputs).to(self.dtype)

    def product(self, *inputs: Tensor) -> Tensor:
        """The layer's output, left in the products' precision."""
        return _Product.apply(self, self._link, *inputs)


class _WeightGradient(torch.autograd.Function):
    """Gives an empty tensor on which every step depends, so that autograd comes here once, after them all."""

    @staticmethod
    def forward(ctx: Any, records: Records, *blocks: Tensor) -> Tensor:
        ctx.records = records
        ctx.widths = [block.shape[-1] for block in blocks]
        ctx.set_materialize_grads(False)
        return blocks[0].new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor | None, ...]:
        inputs, d_outputs = (torch.cat(column, -2) for column in zip(*ctx.records, strict=True))
        ctx.records.clear()
        return None, *multiply(d_outputs.mT, inputs).split(ctx.widths, -1)


class _Product(torch.autograd.Function):
    """One step of a `Dense`. It finds its inputs' gradients, and leaves a record for the weights'."""

    @staticmethod
    def forward(ctx: Any, layer: Dense, link: Tensor, *inputs: Tensor) -> Tensor:
        ctx.layer = layer
        ctx.widths = [part.shape[-1] for part in inputs]
        ctx.joined = _join(inputs, layer.weight.shape[-1], layer.weight.dtype)
        return multiply(ctx.joined, layer.weight.mT)

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        ctx.layer.records.append((ctx.joined, d_output))
        needed = ctx.needs_input_grad[2:]
        if not any(needed):
            return (None,) * len(ctx.needs_input_grad)
        parts = multiply(d_output, ctx.layer.weight)[..., : sum(ctx.widths)].split(ctx.widths, -1)
        return None, None, *(part if is_needed else None for part, is_needed in zip(parts, needed, strict=True))


def multiply(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` outside autograd, by the library that is the faster on this processor.

    PyTorch gives float32 to MKL. The operator for oneDNN is the one that `torch.compile` calls.
    Without instructions for bfloat16, float32 gives the same sums several times as fast as PyTorch's own emulation.
    """
    if left.dtype == torch.bfloat16 and left.is_cpu and not has_bfloat16(left.device):
        return multiply(left.float(), right.float()).bfloat16()
    is_large = left.ndim == 2 and left.numel() * right.shape[1] >= _LEAST_FOR_ONEDNN
    if is_large and left.is_cpu and left.dtype == torch.float32 and favours_onednn():
        return torch.ops.mkldnn._linear_pointwise(left, right.mT, None, "none", [], "")
    return left @ right


def _join(parts: Sequence[Tensor], width: int, dtype: torch.dtype) -> Tensor:
    """The parts side by side and cast, in one pass. Ones fill the rest of the width."""
    joined = parts[0].new_empty(*parts[0].shape[:-1], width, dtype=dtype)
    *places, rest = joined.split([*(part.shape[-1] for part in parts), width - _width(parts)], -1)
    for place, part in zip(places, parts, strict=True):
        place.copy_(part)
    rest.fill_(1)
    return joined


def _width(parts: Sequence[Tensor]) -> int:
    return sum(part.shape[-1] for part in parts)
