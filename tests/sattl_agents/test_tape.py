"""Replayed updates equal those that are run in full: with a stand-in for CUDA's graphs and, given a GPU, with them."""

import pytest
import torch
from torch.testing import assert_close

from sattl_agents import tape
from sattl_agents.algorithms.a2c import A2C
from sattl_agents.algorithms.catalogue import ALGORITHMS
from tests.support.graphs import imitate_cuda
from tests.support.learners import NETS, cuda, learner
from tests.support.sources import EXAMPLES

PROGRESS = (0, 0.2, 0.4, 0.6)  # at which the updates are made, so that the schedules move


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=cuda)])
def device(request, monkeypatch):
    if request.param == "cpu":
        imitate_cuda(monkeypatch)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    return request.param


def trained(device, **settings):
    """The learner, and what each of its updates logged and left in memory."""
    history = []
    with learner(device, learning_rate=1e-5, **settings) as one:
        for progress in PROGRESS:
            one.totals.clear()
            one.update(progress)
            history.append((dict(one.totals), [collector.state.clone() for collector in one.collectors]))
    return one, history


def assert_replays_what_it_would_run(device, monkeypatch, **settings):
    replaying, replayed = trained(device, **settings)
    monkeypatch.setattr(tape, "_MOST_RECORDINGS", 0)
    running, run = trained(device, **settings)
    assert replaying.tape._recordings and not running.tape._recordings
    assert_close(replayed, run, atol=2e-4, rtol=2e-3)
    gradients = ([weight.grad for weight in one.network.parameters()] for one in (replaying, running))
    assert_close(*gradients, atol=2e-4, rtol=2e-3)


@pytest.mark.parametrize("world", ["minecraft", "minigrid"])
@pytest.mark.parametrize("net", [net for net in NETS if net.endswith("-lg")])
def test_every_network(device, monkeypatch, world, net):
    assert_replays_what_it_would_run(device, monkeypatch, world=world, net=net, cut=3, final_cut=3, rollout=2)


@pytest.mark.parametrize("example", EXAMPLES)
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_source_and_algorithm(device, monkeypatch, example, algorithm):
    passes = {"epochs": 2, "minibatches": 2} if algorithm == "ppo" else {}
    settings = EXAMPLES[example] | passes | {"algorithm": algorithm, "recurrent": True, "rollout": 3}
    assert_replays_what_it_would_run(device, monkeypatch, **settings)


def test_several_batches_as_in_a_run_begun_on_a_cpu(device, monkeypatch):
    monkeypatch.setattr("sattl_agents.training.learner.ThreadPoolExecutor.map", staticmethod(map))
    assert_replays_what_it_would_run(device, monkeypatch, envs=256, threads=2, rollout=2)


def test_a_number_that_changes_between_updates_is_noticed(device, monkeypatch):
    class Unruly(A2C):
        def digest(self, rollout, phase):
            return super().digest(rollout, phase._replace(entropy=phase.seed[1] / 100))

    monkeypatch.setitem(ALGORITHMS, "a2c", Unruly)
    with pytest.raises(AssertionError, match="not close"):
        assert_replays_what_it_would_run(device, monkeypatch)


def test_an_algorithm_is_recorded_only_if_it_says_that_it_can_be(device, monkeypatch):
    monkeypatch.setattr(A2C, "recordable", False)
    assert not trained(device)[0].tape.records
