"""What holds for every source and every algorithm."""

from contextlib import closing

import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import data_equivalence
from torch.testing import assert_close

from sattl_agents.algorithms.catalogue import ALGORITHMS
from sattl_agents.algorithms.schedules import phase_at
from sattl_agents.settings import Settings
from sattl_agents.sources.catalogue import SOURCES, build_source
from sattl_agents.sources.given import split_settings
from tests.support.corridor import THERE_AND_BACK, Corridor
from tests.support.learners import collect, cuda, learner, same_weights, update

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
algorithms = pytest.mark.parametrize("algorithm", ALGORITHMS)


def source_of(example):
    values, given = split_settings(EXAMPLES[example])
    return build_source(Settings.of(**values), given)


def walk(source, seeds, training, steps):
    """Every environment takes the same actions."""
    source.spaces.action.seed(0)
    with closing(source.open(len(seeds), training)) as batch:
        batch.reset(np.array(seeds, np.uint64) << 40)
        batch.schedule(0)
        for _ in range(steps):
            step = batch.step(np.array([source.spaces.action.sample()] * len(seeds)))
            assert np.array_equal(batch.observe(), step.observations)
            yield step


def test_the_examples_cover_every_source():
    assert {type(source_of(example)) for example in EXAMPLES} == set(SOURCES)


@sources
def test_an_episode_depends_on_its_seed_alone(example):
    together, alone = (list(walk(source_of(example), seeds, True, 40)) for seeds in ([1, 2, 3], [3]))
    assert sum(step.ended[0] for step in alone) >= 2
    for one, other in zip(together, alone, strict=True):
        assert all(
            np.array_equal(getattr(one, name)[2], getattr(other, name)[0])
            for name in ("observations", "rewards", "ended")
        )


@sources
def test_in_evaluation_an_episode_ends_once_on_trainings_final_observation(example):
    source, timed_out = source_of(example), 0
    training, scoring = (list(walk(source, range(8), *mode)) for mode in ((True, 80), (False, 1010)))
    for env in range(8):
        (last,) = [time for time, step in enumerate(scoring) if step.ended[env]]
        assert not any(step.rewards[env] for step in scoring[last + 1 :])
        first = next(time for time, step in enumerate(training) if step.ended[env])
        if training[first].truncated[env] and not training[first].terminated[env]:
            timed_out += 1
            seen = training[first].final_observations[[env]], scoring[first].observations[[env]]
            assert data_equivalence(*map(source.spaces.from_rows, seen), exact=True)
    assert timed_out


@sources
def test_rows_become_observations_and_back(example):
    source = source_of(example)
    rows = next(walk(source, range(3), True, 1)).observations
    again, single = source.spaces.to_rows(source.spaces.from_rows(rows))
    assert np.array_equal(again, rows[:, :40] if example == "grid follower" else rows) and not single


@sources
@algorithms
@pytest.mark.parametrize("recurrent", [False, True])
def test_updates_are_seeded_and_log_their_parts(example, algorithm, recurrent):
    first, again, other = (
        update(learner(**EXAMPLES[example], algorithm=algorithm, recurrent=recurrent, seed=seed), 2)
        for seed in (0, 0, 1)
    )
    assert same_weights(first.network.state_dict(), again.network.state_dict())
    assert not same_weights(first.network.state_dict(), other.network.state_dict())
    assert first.totals.keys() >= {"loss", "policy_loss", "value_loss", "entropy", "grad_norm", "explained_variance"}
    names = example == "minigrid" or bool(first.settings.window)
    assert ("approx_kl" in first.totals, "naming_loss" in first.totals) == (algorithm == "ppo", names)


@sources
@pytest.mark.parametrize("recurrent", [False, True])
def test_before_it_moves_ppo_replays_exactly_what_was_played(example, recurrent):
    trained = learner(**EXAMPLES[example], algorithm="ppo", recurrent=recurrent, normalize_advantages=False)
    with torch.no_grad():
        collect(trained, 3)
        rollout, _ = collect(trained, 20)
    pieces = trained.algorithm.digest(rollout, None)
    terms = trained.algorithm.terms(
        pieces.take(np.arange(len(pieces.states))[::-1].copy()), phase_at(trained.settings, 0, 0, 0)
    )
    assert pieces.actions.shape[:2] == ((10, 16) if recurrent else (1, 160))
    assert_close([terms["approx_kl"].item(), terms["clip_fraction"].item()], [0.0, 0.0], atol=1e-6, rtol=0)
    assert terms["value_loss"].item() == pytest.approx(pieces.advantages.square().mean().item(), rel=1e-4)


def test_ppos_objective_is_clipped_only_where_that_is_the_worse():
    trained = learner(**THERE_AND_BACK, envs=2, normalize_advantages=False)
    with torch.no_grad():
        pieces = trained.algorithm.digest(collect(trained, 2)[0], None)
    ratios, advantages = torch.tensor([[2, 2, 0.5, 0.5]]), torch.tensor([[1.0, -1, 1, -1]])
    pieces = pieces._replace(log_probs=pieces.log_probs - ratios.log(), advantages=advantages)
    terms = trained.algorithm.terms(pieces, phase_at(trained.settings, 0, 0, 0))
    assert terms["policy_loss"].item() == pytest.approx(-(1.2 - 2 + 0.5 - 0.8) / 4, abs=1e-5)


@algorithms
@pytest.mark.parametrize("example", ["gymnasium", "continuous", "grid follower", "zones", "own follower"])
@pytest.mark.usefixtures("meta_device")
def test_on_another_device_nothing_mixes_with_the_cpu(algorithm, example, monkeypatch):
    """Meta tensors have no values, so any other read of one, and any mixing with CPU tensors, raises."""
    for module in ("training.collector", "algorithms.optimiser"):
        monkeypatch.setattr(f"sattl_agents.{module}.fetch", lambda t: torch.ones(t.shape, dtype=t.dtype).numpy())
    trained = update(learner("meta", **EXAMPLES[example], algorithm=algorithm, net="mlp-lg", recurrent=True))
    assert all(parameter.grad.is_meta for parameter in trained.network.parameters())


@cuda
@sources
@algorithms
def test_on_cuda(example, algorithm):
    assert update(learner("cuda", **EXAMPLES[example], algorithm=algorithm), 2).is_sound()
