"""What holds for every algorithm, on every kind of source that it serves."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from sattl_agents.algorithms.algorithm import Phase
from sattl_agents.algorithms.catalogue import ALGORITHMS
from tests.support.corridor import THERE_AND_BACK, Corridor
from tests.support.learners import collect, cuda, learner, same_weights, update

START = Phase(learning_rate=2e-3, progress=0, seed=(0, 0))
ROUND_TRIP = "F red_ball & F red_key"
EXAMPLES = {
    "minecraft": {"formula": "F axe", "size": 5, "cut": 6},
    "minigrid": {"world": "minigrid", "formula": ["F red_ball", "F red_key"], "size": 5, "cut": 6},
    "sampled": {"formula": lambda rng: f"F {rng.choice(['axe', 'key'])}", "size": 5, "cut": 6},
    "gymnasium": THERE_AND_BACK,
    "continuous": THERE_AND_BACK | {"env": lambda: Corridor("dict", continuous=True)},
    "grid follower": {"world": "minigrid", "window": 2, "formula": ROUND_TRIP, "ltlf": "spot", "size": 5, "cut": 6},
    "letters": {"world": "letters", "window": 2, "formula": "F a ; F b", "patience": 6},
    "zones": {"world": "zones", "formula": "F red", "hold": 1, "patience": 6},
    "own follower": {"env": Corridor, "atoms": ["left", "right"], "formula": "F left ; F right", "window": 2},
}
sources = pytest.mark.parametrize("example", EXAMPLES)
algorithms = pytest.mark.parametrize("algorithm", sorted(ALGORITHMS.keys() - {"episodic", "replay"}))
replayable = pytest.mark.parametrize("example", ["gymnasium", "continuous", "letters", "zones", "own follower"])


def brief(algorithm):
    """An algorithm's settings, with the fewest passes and parts of which there are several."""
    return {"algorithm": algorithm} | ({"epochs": 2, "minibatches": 2} if algorithm == "ppo" else {})


@sources
@algorithms
@pytest.mark.parametrize("recurrent", [False, True])
def test_updates_are_seeded_and_log_their_parts(example, algorithm, recurrent):
    first, again, other = (
        update(learner(**EXAMPLES[example], **brief(algorithm), recurrent=recurrent, seed=seed), 2)
        for seed in (0, 0, 1)
    )
    assert same_weights(first.network.state_dict(), again.network.state_dict())
    assert not same_weights(first.network.state_dict(), other.network.state_dict())
    assert first.totals.keys() >= {"loss", "policy_loss", "value_loss", "entropy", "grad_norm", "explained_variance"}
    names = example == "minigrid" or bool(first.recipe.world.window)
    assert ("approx_kl" in first.totals, "naming_loss" in first.totals) == (algorithm == "ppo", names)


@replayable
@pytest.mark.parametrize("recurrent", [False, True])
def test_so_are_those_of_replay(example, recurrent):
    settings = EXAMPLES[example] | {"algorithm": "replay", "recurrent": recurrent, "pieces": 4}
    first, again, other = (update(learner(**settings, seed=seed), 2) for seed in (0, 0, 1))
    assert same_weights(first.network.state_dict(), again.network.state_dict())
    assert not same_weights(first.network.state_dict(), other.network.state_dict())
    assert first.totals.keys() >= {"loss", "value", "discount", "grad_norm"} and first.is_finite()


@cuda
@replayable
def test_replay_on_cuda(example):
    assert update(learner("cuda", **EXAMPLES[example], algorithm="replay"), 2).is_finite()


@sources
@pytest.mark.parametrize("recurrent", [False, True])
def test_before_it_moves_ppo_replays_exactly_what_was_played(example, recurrent):
    trained = learner(**EXAMPLES[example], algorithm="ppo", recurrent=recurrent, normalize_advantages=False)
    with torch.no_grad():
        collect(trained, 3)
        rollout, _ = collect(trained, 20)
    pieces = trained.algorithm.digest(rollout, None)
    terms = trained.algorithm.terms(pieces.take(np.arange(len(pieces.states))[::-1].copy()), START)
    assert pieces.actions.shape[:2] == ((10, 16) if recurrent else (1, 160))
    assert_close([terms["approx_kl"].item(), terms["clip_fraction"].item()], [0.0, 0.0], atol=1e-6, rtol=0)
    assert terms["value_loss"].item() == pytest.approx(pieces.advantages.square().mean().item(), rel=1e-4)


def test_ppos_objective_is_clipped_only_where_that_is_the_worse():
    trained = learner(**THERE_AND_BACK, envs=2, normalize_advantages=False)
    with torch.no_grad():
        pieces = trained.algorithm.digest(collect(trained, 2)[0], None)
    ratios, advantages = torch.tensor([[2, 2, 0.5, 0.5]]), torch.tensor([[1.0, -1, 1, -1]])
    pieces = pieces._replace(log_probs=pieces.log_probs - ratios.log(), advantages=advantages)
    terms = trained.algorithm.terms(pieces, START)
    assert terms["policy_loss"].item() == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4, abs=1e-5)


@algorithms
@pytest.mark.parametrize("example", ["gymnasium", "continuous", "grid follower", "zones", "own follower"])
@pytest.mark.usefixtures("meta_device")
def test_on_another_device_nothing_mixes_with_the_cpu(algorithm, example, monkeypatch):
    """Meta tensors have no values, so any other read of one, and any mixing with CPU tensors, raises."""
    for module in ("training.collector", "algorithms.optimiser"):
        monkeypatch.setattr(f"sattl_agents.{module}.fetch", lambda t: torch.ones(t.shape, dtype=t.dtype).numpy())
    trained = update(learner("meta", **EXAMPLES[example], **brief(algorithm), net="mlp-lg", recurrent=True))
    assert all(parameter.grad.is_meta for parameter in trained.network.parameters())


@cuda
@sources
@algorithms
def test_on_cuda(example, algorithm):
    assert update(learner("cuda", **EXAMPLES[example], algorithm=algorithm), 2).is_finite()
