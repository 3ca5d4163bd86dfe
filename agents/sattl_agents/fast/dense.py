"""A linear layer whose weights stay the same for many steps."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

Precision = torch.dtype | None  # of the large products, if it is not the weights' own
Records = list[tuple[Tensor, Tensor]]  # each step's input, and the gradient of its output


class Dense:
    """Joins and casts its weights once, and finds their gradient by one product over all steps.

    Args:
        weights: blocks [outputs, inputs] that lie side by side; or [layers, outputs, inputs], for inputs
            [layers, batch, inputs].
        bias: of the same shape without the last axis, if any.
        precision: of the products. Autograd casts each gradient back.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor | None, precision: Precision) -> None:
        blocks = [*weights, *([] if bias is None else [bias[..., None]])]  # a bias weighs an input that is always 1
        self.dtype, self.records = blocks[0].dtype, Records()
        self.weight = _join([block.detach() for block in blocks], _width(blocks), precision or self.dtype)
        self._link = _Weights.apply(self.records, *blocks)

    def __call__(self, *inputs: Tensor) -> Tensor:
        """The inputs lie side by side too."""
        return self.product(*inputs).to(self.dtype)

    def product(self, *inputs: Tensor) -> Tensor:
        """The same, left in the products' precision."""
        return _Step.apply(self, self._link, *inputs)


class _Weights(torch.autograd.Function):
    """Every step depends on its result, so autograd comes here after them all."""

    @staticmethod
    def forward(ctx: Any, records: Records, *blocks: Tensor) -> Tensor:
        ctx.records, ctx.widths = records, [block.shape[-1] for block in blocks]
        ctx.set_materialize_grads(False)
        return blocks[0].new_empty(0)

    @staticmethod
    def backward(ctx: Any, _: None) -> tuple[Tensor | None, ...]:
        inputs, d_outputs = (torch.cat(column, -2) for column in zip(*ctx.records, strict=True))
        ctx.records.clear()
        return None, *(d_outputs.mT @ inputs).split(ctx.widths, -1)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, layer: Dense, link: Tensor, *inputs: Tensor) -> Tensor:
        ctx.layer, ctx.widths = layer, [part.shape[-1] for part in inputs]
        ctx.joined = _join(inputs, layer.weight.shape[-1], layer.weight.dtype)
        return ctx.joined @ layer.weight.mT

    @staticmethod
    def backward(ctx: Any, d_output: Tensor) -> tuple[Tensor | None, ...]:
        layer, wanted = ctx.layer, ctx.needs_input_grad[2:]
        layer.records.append((ctx.joined, d_output))
        if not any(wanted):
            return (None,) * len(ctx.needs_input_grad)
        parts = (d_output @ layer.weight)[..., : sum(ctx.widths)].split(ctx.widths, -1)
        return None, None, *(part if asked else None for part, asked in zip(parts, wanted, strict=True))


def _join(parts: Sequence[Tensor], width: int, dtype: torch.dtype) -> Tensor:
    """Side by side and cast, in one pass. Ones fill the rest of the width."""
    joined = parts[0].new_empty(*parts[0].shape[:-1], width, dtype=dtype)
    *places, rest = joined.split([*(part.shape[-1] for part in parts), width - _width(parts)], -1)
    for place, part in zip(places, parts, strict=True):
        place.copy_(part)
    rest.fill_(1)
    return joined


def _width(parts: Sequence[Tensor]) -> int:
    return sum(part.shape[-1] for part in parts)
