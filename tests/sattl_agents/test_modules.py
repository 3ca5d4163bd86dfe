"""Each module against its equations, one entity and one head at a time."""

import pytest
import torch
from torch.testing import assert_close

from sattl_agents.networks.brim import BrimLayer
from sattl_agents.networks.catalogue import MODULES
from sattl_agents.networks.entities import Entities
from sattl_agents.settings import Settings
from sattl_envs.worlds import WORLDS
from tests.support.learners import NARROW, entities, learner, observations

COUNT, FEATURES, HEADS = 7, 2, NARROW["heads"]


def located(items):
    return [torch.cat([item, torch.tensor([i % 5 / 5, i // 5 / 5])]) for i, item in enumerate(items)]


def attend(query, keys, values, scale=1.0):
    weights = torch.stack([query @ key * scale for key in keys]).softmax(0)
    return sum(weight * value for weight, value in zip(weights, values, strict=True))


def mlp(module, items):
    return module.layer(torch.cat(list(items))).relu()


def match(module, items):
    return module.layer(torch.cat([item.relu() for item in items])).relu()


def rn(module, items):
    pairs = [torch.cat([a, b]) for a in located(items) for b in located(items)]
    return sum(module.second(module.first(pair).relu()).relu() for pair in pairs) / len(pairs)


def mha(module, items):
    output = []
    for head in range(HEADS):
        queries, keys, values = (
            [layer(x).chunk(HEADS)[head] for x in located(items)]
            for layer in (module.queries, module.keys, module.values)
        )
        results = [attend(query, keys, values, NARROW["key_size"] ** -0.5) for query in queries]
        output.append(sum(weight * result for weight, result in zip(module.pooling[head, 0], results, strict=True)))
    return torch.cat(output)


def predinet(module, items):
    items, output = located(items), []
    queries = module.queries(torch.cat(items)).chunk(2 * HEADS)
    for head in range(HEADS):
        a, b = (attend(query, list(map(module.keys, items)), items) for query in queries[2 * head : 2 * head + 2])
        embedded = module.embed(a), module.embed(b)
        output.append(module.join(torch.cat(embedded)) if module.join else embedded[0] - embedded[1])
        output += [a[-2:], b[-2:]] if module.positions else []
    return torch.cat(output)


@pytest.mark.parametrize(
    ("equations", "options"),
    [
        (mlp, {}),
        (match, {}),
        (rn, {}),
        (mha, {}),
        (predinet, {}),
        (predinet, {"subtract": False}),
        (predinet, {"positions": False}),
    ],
)
def test_central_modules(equations, options):
    module = MODULES[equations.__name__](Entities(COUNT, FEATURES), Settings.of(**NARROW, **options))
    batch = torch.randn(3, COUNT, FEATURES)
    assert_close(module(batch), torch.stack([equations(module, items) for items in batch]))
    assert module(batch).shape == (3, module.outputs)


@pytest.mark.parametrize("name", ["mlp", "rn", "mha", "predinet"])
def test_the_papers_modules_have_640_outputs(name):
    assert MODULES[name](Entities(40, 1), Settings.of())(torch.randn(2, 40, 1)).shape == (2, 640)


@pytest.mark.parametrize("world", WORLDS)
def test_the_match_encoder(world):
    trained, (row,) = learner(world=world), observations(world, 1, seed=3).tolist()
    encoder, signs = trained.network.encoder, WORLDS[world].signs
    features = encoder.cnn(trained.network.encoder.atlas).flatten(1)
    if world == "minecraft":
        operator = lambda at: encoder.operator(features[row[at]])  # noqa: E731

        def similarity(tile, at):
            return torch.exp(
                encoder.log_sharpness.exp() * (torch.cosine_similarity(features[tile], features[row[at + 1]], 0) - 1)
            )
    else:
        operator = lambda at: encoder.operator.weight[row[at]]  # noqa: E731

        def similarity(tile, at):
            colour = encoder.colour((trained.network.encoder.atlas[tile].amax((0, 1)).float() - 160) / 16).softmax(0)
            return colour[row[at + 1]] * encoder.shape(features[tile]).softmax(0)[row[at + 2]]

    task = encoder.task_meaning(torch.cat([operator(at) for at in (*signs, signs[1] - 1, signs[3] - 1)]))
    expected = [
        task
        + encoder.kind_meaning(encoder.kind(features[tile]))
        + sum(2 * similarity(tile, at) * operator(at) @ encoder.literal_meaning[i // 2] for i, at in enumerate(signs))
        for tile in row[15:]
    ]
    assert_close(entities(trained.network, [row])[0][0], torch.stack(expected), atol=1e-4, rtol=1e-4)


def test_a_brim_layer():
    layer = BrimLayer([3, 4], units=5)
    inputs, hidden, cell = [torch.randn(1, 3), torch.randn(1, 4)], torch.randn(1, 6, 5), torch.randn(1, 6, 5)
    keys = [torch.zeros(64), *(key(x[0]) for key, x in zip(layer.keys, inputs, strict=True))]
    values = [torch.zeros(20), *(value(x[0]) for value, x in zip(layer.values, inputs, strict=True))]
    queries = [hidden[0, m] @ layer.queries.weight[m] for m in range(6)]
    active = sorted(range(6), key=lambda m: attend(queries[m], keys, [1, 0, 0], 1 / 8))[:4]
    states, cells = list(hidden[0]), list(cell[0])
    for m in active:
        gates = (
            torch.cat([attend(queries[m], keys, values, 1 / 8), states[m]]) @ layer.gates.weight[m] + layer.gate_bias[m]
        )
        enter, forget, candidate, leave = gates.chunk(4)
        cells[m] = forget.sigmoid() * cells[m] + enter.sigmoid() * candidate.tanh()
        states[m] = leave.sigmoid() * cells[m].tanh()
    expected = list(states)
    for m in active:
        part = lambda maps, head: [(states[k] @ maps.weight[k]).chunk(4)[head] for k in range(6)]  # noqa: E731
        reads = [
            attend(
                part(layer.exchange_queries, h)[m],
                part(layer.exchange_keys, h),
                part(layer.exchange_values, h),
                32**-0.5,
            )
            for h in range(4)
        ]
        expected[m] = states[m] + torch.cat(reads) @ layer.exchange_output.weight[m]

    new_hidden, new_cell, mask = layer(inputs, hidden.requires_grad_(), cell)
    assert_close((new_hidden[0], new_cell[0]), (torch.stack(expected), torch.stack(cells)))
    idle = ~mask[0, :, 0]
    assert idle.sum() == 2
    assert torch.equal(new_hidden[0, idle], hidden[0, idle])
    assert torch.equal(new_cell[0, idle], cell[0, idle])
    (gradient,) = torch.autograd.grad(new_hidden[0, ~idle].sum(), hidden)
    assert gradient[0].any(1).tolist() == (~idle).tolist()
