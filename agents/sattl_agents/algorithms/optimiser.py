"""A step of Adam on the mean of several losses, each differentiated in its own thread."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sattl.errors import SattlError
from sattl_agents.devices import fetch

T = TypeVar("T")
Terms = dict[str, Tensor]  # `loss`, and whatever else is to be logged
Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Diverged(SattlError):
    """The loss or its gradient is no longer finite."""


class Optimiser:
    """`each` is `map`, or a pool's. The gradients are added in a fixed order."""

    def __init__(self, network: nn.Module, max_grad_norm: float, each: Mapper = map) -> None:
        self.parameters, self.max_grad_norm, self.each = list(network.parameters()), max_grad_norm, each
        self.adam = torch.optim.Adam(self.parameters, fused=not self.parameters[0].is_meta)

    def descend(self, terms_of: Callable[[T], Terms], shares: Sequence[T], learning_rate: float) -> dict[str, float]:
        """Returns the mean of each term over the shares, and `grad_norm`."""
        trained = [parameter for parameter in self.parameters if parameter.requires_grad]

        def differentiate(share: T) -> tuple[tuple[Tensor, ...], list[str], Tensor]:
            terms = terms_of(share)
            gradients = torch.autograd.grad(terms["loss"] / len(shares), trained, materialize_grads=True)
            return gradients, list(terms), torch.stack([term.detach() for term in terms.values()])

        gradients, names, terms = zip(*self.each(differentiate, shares), strict=True)
        for parameter, first, *others in zip(trained, *gradients, strict=True):
            parameter.grad = sum(others, first).contiguous()
        norm = torch.nn.utils.clip_grad_norm_(trained, self.max_grad_norm or torch.inf)
        means = fetch(torch.cat([torch.stack(terms).mean(0), norm[None]])).tolist()
        report = dict(zip([*names[0], "grad_norm"], means, strict=True))
        if not np.isfinite([report["loss"], report["grad_norm"]]).all():
            raise Diverged("the loss or its gradient stopped being finite")
        self.adam.param_groups[0]["lr"] = learning_rate
        self.adam.step()
        return report


def with_encoder_losses(terms: Terms, own: Terms) -> Terms:
    return terms | own | {"loss": sum(own.values(), terms["loss"])}
