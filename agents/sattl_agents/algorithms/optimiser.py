"""A step of Adam on the mean of several losses, which threads may differentiate side by side."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from sattl.errors import SattlError
from sattl_agents.algorithms.adam import Adam
from sattl_agents.devices import fetch

Terms = dict[str, Tensor]  # `loss`, and whatever else is to be logged
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Diverged(SattlError):
    """The loss or its gradient is no longer finite."""


class Gradient(NamedTuple):
    """The gradient of one share's loss, and that loss's terms."""

    tensors: tuple[Tensor, ...]  # of the trained parameters
    terms: Terms


class Optimiser:
    """Adam, with clipping.

    Args:
        shares: how many gradients make one step.
        each: `map`, or that of a pool with a thread per share.
    """

    def __init__(self, network: nn.Module, max_grad_norm: float, shares: int, each: Mapper) -> None:
        self.parameters = list(network.parameters())
        self.max_grad_norm = max_grad_norm
        self.shares = shares
        self.each = each
        self.adam = Adam()

    def differentiate(self, terms: Terms) -> Gradient:
        """The gradient of `terms["loss"]`. It writes to no parameter, so threads may call it side by side."""
        tensors = torch.autograd.grad(terms["loss"] / self.shares, self._trained(), materialize_grads=True)
        return Gradient(tensors, {name: term.detach() for name, term in terms.items()})

    def step(self, gradients: Sequence[Gradient], learning_rate: float) -> dict[str, float]:
        """Adds the gradients in order. Returns the mean of each term over the shares, and `grad_norm`."""
        trained = self._trained()
        taken: set[int] = set()
        for parameter, first, *others in zip(trained, *(gradient.tensors for gradient in gradients), strict=True):
            total = sum(others, first).contiguous()
            # Both terms of a sum can get one tensor as their gradient, which clipping would then scale twice.
            parameter.grad = total.clone() if total.data_ptr() in taken else total
            taken.add(total.data_ptr())
        norm = torch.nn.utils.clip_grad_norm_(trained, self.max_grad_norm or torch.inf)
        terms = torch.stack([torch.stack(list(gradient.terms.values())) for gradient in gradients])
        means = fetch(torch.cat([terms.mean(0), norm[None]])).tolist()
        report = dict(zip([*gradients[0].terms, "grad_norm"], means, strict=True))
        if not np.isfinite([report["loss"], report["grad_norm"]]).all():
            raise Diverged("the loss or its gradient stopped being finite")
        self.adam.learning_rate = learning_rate
        self.adam.step(trained)
        return report

    def _trained(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters if parameter.requires_grad]


def with_losses(terms: Terms, auxiliary: Terms) -> Terms:
    """An algorithm's terms, with some `auxiliary` losses, such as the encoder's, beside them and added to `loss`."""
    return terms | auxiliary | {"loss": sum(auxiliary.values(), terms["loss"])}
