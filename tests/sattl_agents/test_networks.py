import numpy as np
import pytest
import torch
from torch.testing import assert_close

import sattl
import sattl_agents
from sattl_agents.networks import catalogue
from sattl_agents.policy import Policy
from sattl_envs.worlds import WORLDS
from tests.support.learners import (
    GRIDS,
    NETS,
    ended_episodes,
    entities,
    gradients,
    learner,
    observations,
    same_weights,
    update,
)

worlds = pytest.mark.parametrize("world", GRIDS)


@pytest.mark.parametrize(("world", "net"), [("minecraft", "mlp"), ("minigrid", "mlp"), ("minecraft", "match")])
def test_pixels_and_tiles_give_equal_outputs_and_gradients(world, net):
    trained, rows = learner(world=world, net=net), observations(world)
    cnn = trained.network.encoder.cnn.double()
    tiles = rows[:, 15 * (world == "minigrid") :].reshape(5, -1, 5)
    by_pixels = cnn(torch.from_numpy(WORLDS[world].pixels(tiles)))
    by_tiles = cnn(trained.network.encoder.atlas).flatten(1)[torch.from_numpy(tiles).long()]
    assert_close((by_pixels, gradients(cnn, by_pixels)), (by_tiles, gradients(cnn, by_tiles)))


@worlds
@pytest.mark.parametrize("net", ["match-lg", "predinet-lg"])
def test_an_index_is_used_only_to_find_its_image(world, net):
    trained, rows = update(learner(world=world, net=net)), observations(world)
    order = np.random.default_rng(0).permutation(len(trained.network.encoder.atlas))
    shuffled, first = rows.copy(), 15 * (world == "minigrid")
    shuffled[:, first:] = np.argsort(order)[rows[:, first:]]
    state = torch.zeros(5, trained.network.state_size)
    expected = Policy(trained.network)(rows, state)
    trained.network.encoder.atlas = trained.network.encoder.atlas[order]
    assert_close(expected, Policy(trained.network)(shuffled, state))


@worlds
def test_held_out_tiles_never_touch_training(world, monkeypatch):
    expected = update(learner(world=world), 5).network.state_dict()
    atlas, rng = WORLDS[world].atlas.copy(), np.random.default_rng(0)
    held_out = sorted(set(range(len(atlas))) - set(WORLDS[world].tiles_in("train")))
    atlas[held_out] = rng.integers(256, size=atlas[held_out].shape)
    monkeypatch.setattr(WORLDS[world], "atlas", atlas)
    assert len(held_out) == {"minecraft": 35, "minigrid": 12}[world]
    assert same_weights(update(learner(world=world), 5).network.state_dict(), expected)


@worlds
@pytest.mark.parametrize("net", [net for net in NETS if net.endswith("-lg")])
@pytest.mark.parametrize("sees_task", [False, True])
def test_the_instruction_reaches_the_policy_through_the_latent_goal_alone(world, net, sees_task):
    trained, rows = learner(world=world, net=net, state_sees_task=sees_task), observations(world, 8)
    rows[:, 15:] = rows[0, 15:]
    network, states = trained.network.double(), []  # the task starts out faint in some
    network.core.state.register_forward_hook(lambda module, inputs, output: states.append(output))
    act = lambda: network(*entities(network, rows), network.fresh_state(8))[0]  # noqa: E731
    varies = lambda output: not torch.allclose(output, output[0], atol=1e-13, rtol=0)  # noqa: E731
    assert varies(act())
    assert varies(states[0]) == sees_task
    if net != "brim-lg" and not sees_task:
        network.core.bottleneck.weight.data.zero_()
        assert not varies(act())


@pytest.mark.parametrize(
    "net", [pytest.param(net, marks=pytest.mark.slow) if net in ("rn-lg", "mha-lg") else net for net in NETS]
)
def test_every_network_learns_a_trivial_task(net):
    """Find the ball on a map of nine cells, within eight steps. Each part of the two slow ones is in a quick one."""
    task = {"world": "minigrid", "formula": "F red_ball", "size": 5, "envs": 32, "cut": 8}
    rate = 0.001 if "brim" in net else 0.01 if net.startswith("rn") else 0.003
    trained = learner(net=net, **task, learning_rate=rate, brim_units=12)

    def success():
        totals = ended_episodes(update(trained, 15))
        return totals["success"] / totals["episodes"]

    assert success() < 0.45  # a random walker has about 0.3
    assert any(success() > 0.55 for _ in range(25))


def test_a_module_can_be_plugged_in(tmp_path, monkeypatch):
    class Mean(sattl_agents.CentralModule):
        def __init__(self, entities, settings):
            super().__init__(entities, settings)
            self.outputs = entities.features + 2

        def forward(self, entities):
            return self.located(entities).mean(1)

    monkeypatch.setattr(catalogue, "MODULES", dict(catalogue.MODULES))
    sattl_agents.register_module("mean", Mean)
    sattl_agents.train(tmp_path / "run", net="mean-lg", steps=50, envs=4, eval_episodes=0)
    assert isinstance(sattl_agents.load_agent(tmp_path / "run").network.core.state, Mean)
    with pytest.raises(sattl.SattlError, match="taken"):
        sattl_agents.register_module("mlp", Mean)
