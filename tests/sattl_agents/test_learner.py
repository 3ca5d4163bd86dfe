import numpy as np
import pytest
import torch
from torch.testing import assert_close

import sattl_agents
from sattl_agents.algorithms import optimiser
from sattl_agents.algorithms.rollout import Rollout, estimate_advantages
from sattl_agents.encoders import tiles
from sattl_agents.policy import Policy
from sattl_agents.recipe import Recipe
from sattl_agents.sources.catalogue import build_source
from sattl_agents.training import collector
from sattl_agents.training.learner import Learner
from sattl_agents.training.start import fit_to_machine
from sattl_envs.worlds import WORLDS
from tests.support.learners import (
    GRIDS,
    NETS,
    collect,
    cuda,
    learner,
    observations,
    recipe_and_source,
    same_weights,
    update,
)


def test_advantages_by_hand():
    rewards, values, next_values, continuing = torch.tensor([[0.0, 1, -1], [1, 2, 3], [2, 0, 4], [1, 0, 1]])[..., None]
    rollout = Rollout._make([None] * len(Rollout._fields))._replace(
        values=values, rewards=rewards, next_values=next_values, continuing=continuing
    )
    # The errors are 0 + 0.5 * 2 - 1 = 0, then 1 - 2 = -1, then -1 + 0.5 * 4 - 3 = -2.
    assert estimate_advantages(rollout, discount=0.5, gae_lambda=0.5).flatten().tolist() == [-0.25, -1, -2]


def test_targets_at_a_time_out_and_at_termination():
    trained = learner(formula="F axe", size=5, envs=64, cut=1)
    trained.network.value.weight.data.zero_()
    trained.network.value.bias.data.fill_(2)
    rollout = collect(trained, 3)[0]
    targets = estimate_advantages(rollout, 0.99, 0.9) + 2
    assert set(targets.flatten().round(decimals=4).tolist()) == set(torch.tensor([1.93, 1.0]).tolist())
    assert ((targets > 1.5) == (rollout.rewards < 0)).all()


def test_a_time_out_bootstraps_from_the_final_observation_with_its_memory():
    cut, uncut = (learner(formula="F end", cut=cut, size=7) for cut in (2, 0))
    assert_close(collect(cut, 2)[0].next_values[1], collect(uncut, 3)[0].values[2].detach())


def test_memory_restarts_per_environment_and_per_task():
    trained = learner(formula="F axe ; F key", size=5, envs=200, cut=0)
    collect(trained, 4)[0]
    paid = collect(trained, 1)[0].rewards[0] == 1
    assert 0 < paid.sum() < 200
    assert torch.equal(~trained.collectors[0].state.any(1), paid)


def test_names_come_from_the_labels():
    world, trained = WORLDS["minigrid"], learner(world="minigrid", envs=64)
    heard = np.argwhere(collect(trained, 30)[0].targets.numpy()).tolist()
    names = [(0, 0), None, None, *map(world.spell, world.objects)]
    assert len(heard) > 100
    assert all(column in (names[tile][0], len(world.vocabulary) + names[tile][1]) for tile, column in heard)


def test_text_is_read_once_per_instruction():
    trained, read = learner(world="minigrid", net="mlp", formula="F end", cut=0), []
    trained.network.encoder.lstm.register_forward_hook(lambda module, inputs, output: read.append(len(inputs[0])))
    collect(trained, 10)[0]
    assert read == [8]


def test_actions_are_sampled_from_the_policy():
    actions = learner().network.policy.sample(
        torch.tensor([0.1, 0.2, 0.7]).log().expand(20_000, 3), torch.Generator().manual_seed(0)
    )
    assert (actions.bincount() / 20_000).tolist() == pytest.approx([0.1, 0.2, 0.7], abs=0.01)


def test_threads_are_deterministic_and_seeds_differ():
    first, again, other = (update(learner(envs=256, threads=2, seed=seed), 3) for seed in (0, 0, 1))
    assert len(first.collectors) == 2
    assert same_weights(first.network.state_dict(), again.network.state_dict())
    assert not same_weights(first.network.state_dict(), other.network.state_dict())


def test_the_papers_schedule_and_curriculum():
    paper = Recipe.of(preset="paper")
    learning = paper.algorithm
    assert (paper.run.steps, learning.envs * learning.rollout, paper.network.net) == (70_000_000, 512, "predinet-lg")
    rates = [learning.learning_rate_at(millions * 10**6, 0.5) for millions in (0, 29, 30, 55)]
    assert rates == pytest.approx([8e-5, 8e-5, 6e-5, 4e-5])
    brim, source = recipe_and_source(preset="paper", net="resbrim", world="minigrid")
    assert brim.run.steps == 50_000_000
    assert (brim.algorithm.learning_rate_at(45_000_000, 0.9), brim.algorithm.entropy_at(0.9)) == (3e-5, 0.001)
    assert [source.sizes_at(progress)[7] for progress in (0.39, 0.4)] == [0.7, 0.5]


@pytest.mark.parametrize(  # a world brings its encoder, of which match has its own
    ("world", "net"), [*(("minecraft", net) for net in NETS), *(("minigrid", net) for net in ("mlp-lg", "match-lg"))]
)
@pytest.mark.usefixtures("meta_device")
def test_on_another_device_only_small_arrays_cross_and_a_step_waits_once(world, net, monkeypatch):
    """Meta tensors have no values, so any other read of one, and any mixing with CPU tensors, raises."""
    fetched, sent, send = [], [], collector.send

    def fetch(tensor):
        fetched.append((tensor.device.type, tuple(tensor.shape)))
        return torch.full(tensor.shape, 2, dtype=tensor.dtype).numpy()

    for module in (collector, optimiser):
        monkeypatch.setattr(module, "fetch", fetch)
    monkeypatch.setattr(tiles, "send", lambda array, device: sent.append(array.nbytes) or send(array, device))
    trained = update(learner("meta", world=world, net=net, rollout=2, cut=1))
    assert fetched[:-1] == [("meta", (8,))] * 2
    assert fetched[-1] in (("meta", (6,)), ("meta", (7,)))  # the diagnostics
    assert max(sent) <= 3 * 8 * 40
    assert all(parameter.grad.is_meta for parameter in trained.network.parameters())


def test_a_gpu_gets_the_recipe_of_a_cpu_as_one_batch(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("sattl_agents.devices._compute_on_gpu", lambda: None)
    on_cpu, on_gpu = (fit_to_machine(Recipe.of(device=device, threads=4)) for device in ("cpu", "cuda"))
    assert on_gpu == on_cpu.changed(device="cuda", threads=1, precision="float32")
    assert [build_source(one.world, threads=one.run.threads).count_batches(512) for one in (on_cpu, on_gpu)] == [4, 1]


@pytest.mark.usefixtures("meta_device")
def test_the_largest_attention_keeps_under_two_gigabytes_for_its_gradient(monkeypatch):
    monkeypatch.setattr(collector, "fetch", lambda tensor: np.zeros(tensor.shape, int))
    (recipe, source), kept = recipe_and_source(net="mha-lg", envs=512), {}

    def keep(tensor):
        return kept.setdefault(id(tensor.untyped_storage()), tensor)

    with (
        Learner(recipe, source, torch.device("meta")) as trained,
        torch.autograd.graph.saved_tensors_hooks(keep, lambda x: x),
    ):
        trained.collect(0, 0)
    assert 5e8 < sum(tensor.untyped_storage().nbytes() for tensor in kept.values()) < 2e9


@cuda
@pytest.mark.parametrize("world", GRIDS)
@pytest.mark.parametrize("net", NETS)
def test_cuda_computes_what_the_cpu_does(world, net):
    outputs = []
    for device in ("cpu", "cuda"):
        trained = learner(device, world=world, net=net)
        trained.network.double()
        state = torch.zeros(5, trained.network.state_size, dtype=torch.float64, device=device)
        outputs.append(Policy(trained.network)(observations(world), state)[0].cpu())
    assert_close(*outputs)
    assert update(learner("cuda", world=world, net=net), 2).is_finite()
    assert update(learner("cuda", world=world, net=net, precision="bfloat16"), 2).is_finite()


@cuda
def test_a_checkpoint_moves_to_cuda_and_back(tmp_path):
    def stop(row):
        raise KeyboardInterrupt

    for first, second in (("cuda", "cpu"), ("cpu", "cuda")):
        with pytest.raises(KeyboardInterrupt):
            sattl_agents.train(tmp_path / first, steps=2000, envs=16, device=first, eval_episodes=4, on_progress=stop)
        assert sattl_agents.resume(tmp_path / first, device=second).network.policy.weight.device.type == second
