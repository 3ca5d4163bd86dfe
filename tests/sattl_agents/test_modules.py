"""Each module against its equations, one entity and one head at a time."""

import pytest
import torch
from torch.testing import assert_close

from sattl_agents.encoders import matching
from sattl_agents.networks.brim import BrimLayer
from sattl_agents.networks.catalogue import MODULES
from sattl_agents.networks.entities import Entities
from sattl_agents.settings.network import NetworkSettings
from sattl_envs.worlds import WORLDS
from tests.support.learners import GRIDS, NARROW, entities, learner, observations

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
def test_central_modules(equations, options, monkeypatch):
    monkeypatch.setattr("sattl_agents.networks.rn._AT_ONCE_ON_CPU", 1)  # so that it takes the batch in parts
    module = MODULES[equations.__name__](Entities(COUNT, FEATURES), NetworkSettings(**NARROW, **options))
    batch = torch.randn(3, COUNT, FEATURES)
    assert_close(module(batch), torch.stack([equations(module, items) for items in batch]))
    assert module(batch).shape == (3, module.outputs)


@pytest.mark.parametrize("name", ["mlp", "rn", "mha", "predinet"])
def test_the_papers_modules_have_640_outputs(name):
    assert MODULES[name](Entities(40, 1), NetworkSettings())(torch.randn(2, 40, 1)).shape == (2, 640)


@pytest.mark.parametrize("name", GRIDS)
def test_to_a_match_encoder_that_knows_its_tiles_a_cell_means_only_its_place_in_the_task(name, monkeypatch):
    world, network = WORLDS[name], learner(world=name).network
    network.encoder.kind.weight.data.zero_()
    if world.vocabulary:
        names = torch.zeros(len(world.atlas), 2, len(world.vocabulary))
        for thing in world.objects:
            names[world.tile(thing), [0, 1], list(world.spell(thing))] = 1
        monkeypatch.setattr(matching, "name_tiles", lambda *_: names.flatten(1))
    else:
        network.encoder.log_sharpness.data.fill_(6)

    def meanings(text, things):
        row = observations(name, 1, formula=text.format(*things))
        row[0, 15 : 15 + len(things)] = list(map(world.tile, things))
        return entities(network, row)[0][0, : len(things)]

    first, second = world.objects[:5], world.objects[-5:]
    avoid = meanings("-{} U (+{} | +{})", first)
    assert_close(avoid, meanings("-{} U (+{} | +{})", second), atol=1e-3, rtol=0)  # whatever the objects
    hazard, goal, other_goal, idle, other_idle = avoid
    assert_close((goal, idle), (other_goal, other_idle), atol=1e-3, rtol=0)
    paving, _, _, off_it, _ = meanings("+{} U (+{} | +{})", first)
    assert torch.pdist(torch.stack([0 * idle, hazard - idle, goal - idle, paving - off_it])).min() > 0.05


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
