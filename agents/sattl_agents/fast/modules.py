"""The central modules, folded: consecutive linear maps are multiplied together once, and not applied at every step.

Each function in `FORMS` computes what its module's `forward` does. `networks` has the definitions and their sources.
"""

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
    """A module without its last linear map, which goes into the weights of whatever reads it.

    For any `weight`, `module(entities) @ weight.T` equals `features(entities) @ absorb(weight).T`.
    """

    features: Callable[[Tensor], Tensor]
    absorb: Callable[[Tensor], Tensor] = lambda weight: weight


class FastModule:
    """A central module in its folded form, or as it is defined if `FORMS` has none.

    Attributes:
        features: takes entities, and gives what the weights from `absorbed` apply to.
    """

    def __init__(self, module: CentralModule, precision: Precision) -> None:
        form = FORMS.get(type(module))
        self.features, self._absorb = form(module, precision) if form else Folded(module)
        self._outputs = module.outputs

    def absorbed(self, weight: Tensor) -> list[Tensor]:
        """Splits weights on the module's outputs and then on other inputs, into those on `features` and on the rest."""
        of_module, of_rest = weight.split([self._outputs, weight.shape[1] - self._outputs], 1)
        return [self._absorb(of_module), of_rest]


def _mlp(module: Mlp, precision: Precision) -> Folded:
    layer = Dense([module.layer.weight], module.layer.bias, precision)
    return Folded(lambda entities: layer.product(entities.flatten(1)).relu_())


def _match(module: Match, precision: Precision) -> Folded:
    layer = Dense([module.layer.weight], module.layer.bias, precision)
    return Folded(lambda entities: layer.product(entities.relu().flatten(1)).relu_())


def _rn(module: RelationNet, precision: Precision) -> Folded:
    """It has no linear maps in a row, so only its precision changes."""
    if precision is None:
        return Folded(module)
    return Folded(torch.autocast(module.coordinates.device.type, precision)(module.forward))


def _mha(module: MultiHeadAttention, precision: Precision) -> Folded:
    """A head's queries and keys are one bilinear form. It pools the entities, and then takes their values."""
    queries, keys, values = (
        layer.weight.unflatten(0, (module.heads, -1)) for layer in (module.queries, module.keys, module.values)
    )
    forms = (queries.mT @ keys / keys.shape[1] ** 0.5).permute(1, 2, 0).flatten(1)
    pooling = module.pooling[:, 0].T.contiguous()

    def pooled(entities: Tensor) -> Tensor:
        return pool_attention(module.located(entities), forms, pooling)

    if values.shape[2] > values.shape[1]:  # the entities are wider than the values, so folding would add work
        return Folded(lambda entities: torch.einsum("bwh,hvw->bhv", pooled(entities), values).flatten(1))
    return Folded(
        lambda entities: pooled(entities).flatten(1),
        lambda weight: torch.einsum("ohv,hvw->owh", weight.unflatten(1, (module.heads, -1)), values).flatten(1),
    )


def _predinet(module: PrediNet, precision: Precision) -> Folded:
    """Which rearrangement saves work depends on whether the entities are narrower than their keys."""
    if module.keys.in_features < module.keys.out_features:
        return _narrow_predinet(module, precision)
    return Folded(module) if module.join else _wide_predinet(module, precision)


def _narrow_predinet(module: PrediNet, precision: Precision) -> Folded:
    """The entities are their own keys and values: the key map goes into the queries, and `relate` into the reader."""
    width = module.keys.in_features
    heads = module.heads
    query_weight = module.keys.weight.T @ module.queries.weight.unflatten(0, (2 * heads, -1))
    queries_of = _query_layer(module, query_weight, precision)
    # `relate` is linear, so what it makes of the identity is its matrix.
    relate = module.relate(_identity(2 * width, query_weight).view(-1, 1, width, 2).mT)

    def features(entities: Tensor) -> Tensor:
        located = torch.cat([entities.mT, module.coordinates.T.expand(len(entities), -1, -1)], 1).mT
        return attend(queries_of(entities), located, located).mT.flatten(1)

    def absorb(weight: Tensor) -> Tensor:
        return (relate @ weight.reshape(-1, relate.shape[1]).T).unflatten(1, (-1, heads)).transpose(0, 1).flatten(1)

    return Folded(features, absorb)


def _wide_predinet(module: PrediNet, precision: Precision) -> Folded:
    """One product gives each entity's key, embedding and position, so that attention moves only those."""
    heads = module.heads
    relations = module.embed.out_features
    queries_of = _query_layer(module, module.queries.weight.unflatten(0, (2 * heads, -1)), precision)
    position = _identity(module.keys.in_features, module.keys.weight)[-2:]
    weight = torch.cat([module.keys.weight, module.embed.weight, position])
    project = Dense([weight[:, :-2]], None, precision)
    of_coordinates = module.coordinates @ weight[:, -2:].T

    def features(entities: Tensor) -> Tensor:
        projected = project(entities.flatten(0, 1)).unflatten(0, entities.shape[:2]) + of_coordinates
        keys, values = projected.split([module.keys.out_features, relations + 2], 2)
        found = attend(queries_of(entities), keys, values).mT
        embedded, places = found.split([relations, 2], 1)
        differences = torch.sub(*embedded.chunk(2, 2)).flatten(1)
        return torch.cat([differences, places.flatten(1)], 1) if module.positions else differences

    # A head of the module puts out x1, y1, x2, y2 after its relations, where `features` has x1, x2, y1, y2.
    def absorb(weight: Tensor) -> Tensor:
        of_relations, of_places = weight.unflatten(1, (heads, -1)).mT.tensor_split([relations], 1)
        return torch.cat([of_relations, of_places[:, ::2], of_places[:, 1::2]], 1).flatten(1)

    return Folded(features, absorb)


def _identity(size: int, like: Tensor) -> Tensor:
    return torch.eye(size, dtype=like.dtype, device=like.device)


def _query_layer(module: PrediNet, weight: Tensor, precision: Precision) -> Callable[[Tensor], Tensor]:
    """The function from entities to PrediNet's queries, given its weights as [2 * heads, size, inputs].

    The entities' coordinates are constant, so they become a bias. All heads' first queries come before their second
    ones, and that axis is the inner one in memory. The features then come in the same order.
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
