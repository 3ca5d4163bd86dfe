"""The central modules, with consecutive linear maps multiplied together once per update."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sattl_agents.fast.dense import Dense, Precision
from sattl_agents.fast.operations import attend, pool_attention
from sattl_agents.networks.entities import CentralModule
from sattl_agents.networks.match import Match
from sattl_agents.networks.mha import MultiHeadAttention
from sattl_agents.networks.mlp import Mlp
from sattl_agents.networks.predinet import PrediNet
from sattl_agents.networks.rn import RelationNet


class Folded(NamedTuple):
    """A module without its last linear map, which goes into the weights of whatever reads it."""

    features: Callable[[Tensor], Tensor]  # of entities
    absorb: Callable[[Tensor], Tensor] = lambda weight: weight  # from weights on its outputs to weights on those


class FastModule:
    """A module that is not in `FORMS` runs as it is defined."""

    def __init__(self, module: CentralModule, precision: Precision) -> None:
        form = FORMS.get(type(module))
        self.features, self._absorb = form(module, precision) if form else Folded(module)
        self._outputs = module.outputs

    def absorbed(self, weight: Tensor) -> list[Tensor]:
        """From weights on the module's outputs and then on other inputs, to those on `features` and on the others."""
        of_module, of_rest = weight.split([self._outputs, weight.shape[1] - self._outputs], 1)
        return [self._absorb(of_module), of_rest]


def _mlp(module: Mlp, precision: Precision) -> Folded:
    layer = Dense([module.layer.weight], module.layer.bias, precision)
    return Folded(lambda entities: layer.product(entities.flatten(1)).relu_())


def _match(module: Match, precision: Precision) -> Folded:
    layer = Dense([module.layer.weight], module.layer.bias, precision)
    return Folded(lambda entities: layer.product(entities.relu().flatten(1)).relu_())


def _rn(module: RelationNet, precision: Precision) -> Folded:
    if precision is None:
        return Folded(module)
    return Folded(torch.autocast(module.coordinates.device.type, precision)(module.forward))


def _mha(module: MultiHeadAttention, precision: Precision) -> Folded:
    """A head's queries and keys are one bilinear form. It pools the entities, and then takes their values."""
    queries, keys, values = (
        layer.weight.unflatten(0, (module.heads, -1)) for layer in (module.queries, module.keys, module.values)
    )
    forms = (queries.mT @ keys / keys.shape[1] ** 0.5).permute(1, 2, 0).contiguous()
    pooling = module.pooling[:, 0].T.contiguous()

    def pooled(entities: Tensor) -> Tensor:
        return pool_attention(module.located(entities), forms, pooling)

    if values.shape[2] > values.shape[1]:
        return Folded(lambda entities: torch.einsum("bwh,hvw->bhv", pooled(entities), values).flatten(1))
    return Folded(
        lambda entities: pooled(entities).flatten(1),
        lambda weight: torch.einsum("ohv,hvw->owh", weight.unflatten(1, (module.heads, -1)), values).flatten(1),
    )


def _predinet(module: PrediNet, precision: Precision) -> Folded:
    if module.keys.in_features < module.keys.out_features:
        return _narrow_predinet(module, precision)
    return Folded(module) if module.join else _wide_predinet(module, precision)


def _narrow_predinet(module: PrediNet, precision: Precision) -> Folded:
    """The entities are their own keys and values: the key map goes into the queries, and `relate` into the reader."""
    width, heads = module.keys.in_features, module.heads
    ask = _asker(module, module.keys.weight.T @ module.queries.weight.unflatten(0, (2 * heads, -1)), precision)
    relate = module.relate(torch.eye(2 * width).to(module.keys.weight).view(-1, 1, width, 2).mT)

    def features(entities: Tensor) -> Tensor:
        located = torch.cat([entities.mT, module.coordinates.T.expand(len(entities), -1, -1)], 1).mT
        return attend(ask(entities), located, located).mT.flatten(1)

    def absorb(weight: Tensor) -> Tensor:
        return (relate @ weight.reshape(-1, relate.shape[1]).T).unflatten(1, (-1, heads)).transpose(0, 1).flatten(1)

    return Folded(features, absorb)


def _wide_predinet(module: PrediNet, precision: Precision) -> Folded:
    """Entities are embedded before they are attended to."""
    heads, relations = module.heads, module.embed.out_features
    ask = _asker(module, module.queries.weight.unflatten(0, (2 * heads, -1)), precision)
    position = torch.eye(module.keys.in_features).to(module.keys.weight)[-2:]
    weight = torch.cat([module.keys.weight, module.embed.weight, position])
    project, of_coordinates = Dense([weight[:, :-2]], None, precision), module.coordinates @ weight[:, -2:].T

    def features(entities: Tensor) -> Tensor:
        projected = project(entities.flatten(0, 1)).unflatten(0, entities.shape[:2]) + of_coordinates
        found = attend(ask(entities), *projected.split([module.keys.out_features, relations + 2], 2)).mT
        embedded, places = found.split([relations, 2], 1)
        differences = torch.sub(*embedded.chunk(2, 2)).flatten(1)
        return torch.cat([differences, places.flatten(1)], 1) if module.positions else differences

    order = [*range(relations), *([relations, relations + 2, relations + 1, relations + 3] * module.positions)]
    return Folded(features, lambda weight: weight.unflatten(1, (heads, -1)).mT[:, order].flatten(1))


def _asker(module: PrediNet, weight: Tensor, precision: Precision) -> Callable[[Tensor], Tensor]:
    """From weights [2 * heads, size, inputs], what makes the queries. The coordinates are constant, so they are a bias.

    The heads' first queries come before their second ones, and in memory that axis is the inner one. So they are in
    the features too.
    """
    weight = weight.view(module.heads, 2, weight.shape[1], len(module.coordinates), -1).transpose(0, 2)
    of_features, of_coordinates = weight.split([weight.shape[4] - 2, 2], 4)
    bias = (of_coordinates * module.coordinates).sum((3, 4)).flatten()
    layer = Dense([of_features.reshape(len(bias), -1)], bias, precision)
    return lambda entities: layer(entities.flatten(1)).unflatten(1, (-1, 2 * module.heads)).mT


FORMS: dict[type, Callable[[Any, Precision], Folded]] = {
    Mlp: _mlp,
    Match: _match,
    RelationNet: _rn,
    MultiHeadAttention: _mha,
    PrediNet: _predinet,
}
