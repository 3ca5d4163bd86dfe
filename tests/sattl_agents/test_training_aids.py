"""What training can add to plain A2C: a teacher, curiosity, larger maps, and other starting weights."""

import shutil

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import sattl
import sattl_agents
from sattl_agents.encoders import spreading
from sattl_agents.policy import Policy
from sattl_agents.sources.bonuses import Curiosity
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.grid.engine.board import AGENT
from tests.support.learners import GRIDS, SMALL, collect, learner, observations, recipe_and_source, same_weights, update


def test_a_teacher_with_the_pupils_weights_advises_what_the_pupil_does(tmp_path):
    """So it sees the same observations and actions, and its memory restarts at the same steps."""
    teacher = sattl_agents.train(tmp_path / "teacher", steps=100, **SMALL)
    pupil = learner(teacher=str(tmp_path / "teacher"), depth=2, size=7, envs=64, cut=4)
    pupil.network.load_state_dict(teacher.network.state_dict())
    for _ in range(3):
        rollout = collect(pupil, 5)[0]
        assert_close(pupil.algorithm.advise(rollout), rollout.scores.softmax(2).detach())


def test_a_pupil_learns_from_its_teacher_and_not_from_rewards():
    pupil = learner(teacher="minecraft", net="mlp", formula="F axe", size=5, envs=64, learning_rate=0.01)
    value_before = pupil.network.value.weight.clone()
    first = update(pupil, 5).totals["loss"]
    update(pupil, 80).totals.clear()
    assert update(pupil, 5).totals["loss"] < 0.7 * first
    assert torch.equal(pupil.network.value.weight, value_before)


def test_an_unfit_teacher_is_refused_and_a_lost_one_is_named(tmp_path):
    def stop(row):
        raise KeyboardInterrupt

    sattl_agents.train(tmp_path / "teacher", steps=100, **SMALL)
    with pytest.raises(sattl.SattlError, match="trained in minecraft"):
        sattl_agents.train(tmp_path / "a", world="minigrid", teacher=str(tmp_path / "teacher"), **SMALL)
    with pytest.raises(KeyboardInterrupt):
        sattl_agents.train(tmp_path / "b", steps=500, teacher=str(tmp_path / "teacher"), on_progress=stop, **SMALL)
    with pytest.raises(sattl.SattlError, match="unfinished"):
        sattl_agents.train(tmp_path / "c", teacher=str(tmp_path / "b"), **SMALL)
    shutil.rmtree(tmp_path / "teacher")
    with pytest.raises(sattl.SattlError, match="teacher"):
        sattl_agents.resume(tmp_path / "b")
    assert sattl_agents.load_agent(tmp_path / "b").settings.teacher


@pytest.mark.parametrize("world", GRIDS)
def test_curiosity_counts_the_new_cells_within_the_wall(world):
    batch, rng = WORLDS[world].open(30, size={7: 1, 12: 1}), np.random.default_rng(0)
    batch.cut = 15
    batch.reset(0)

    def visible(env):
        snapshot = batch.snapshot(env)
        down, right = [(-2, 0), (0, 2), (2, 0), (0, -2)][snapshot.heading] if world == "minigrid" else (0, 0)
        row, column = snapshot.position
        inner = range(1, snapshot.size - 1)
        return {(r, c) for r in inner for c in inner if max(abs(r - row - down), abs(c - column - right)) <= 2}

    curiosity, seen, total = Curiosity(batch, weight=1), [visible(env) for env in range(30)], 0
    curiosity.begin()
    for _ in range(40):
        step = batch.step(rng.integers(len(batch.world.actions), size=30))
        batch.reset(None, step.ended)
        going_on = ~(step.finished | step.truncated)
        expected = [len(visible(env) - seen[env]) * going_on[env] for env in range(30)]
        seen = [visible(env) | (seen[env] if going_on[env] else set()) for env in range(30)]
        assert curiosity.pay(step).tolist() == expected
        tiles, view = np.take_along_axis(batch.grids, batch.cells_in_view()[0], 1), batch.observe()[:, 15:]
        assert ((tiles == view) | (view == AGENT)).all()
        total += sum(expected)
    assert total > 100


def test_curiosity_is_paid_in_training_but_not_reported():
    (plain, totals), (curious, curious_totals) = (
        collect(learner(size=14, cut=5, curiosity=bonus), 10) for bonus in (0.0, 0.5)
    )
    assert totals == curious_totals
    assert set((curious.rewards - plain.rewards).round(decimals=4).flatten().tolist()) <= {0, 0.5, 1, 1.5, 2, 2.5}
    assert (curious.rewards - plain.rewards).max() == pytest.approx(2.5)


def test_larger_maps_come_in_gradually():
    _, source = recipe_and_source(largest=14)
    for progress, share in ((0, 0), (0.125, 1 / 3), (0.25, 0.5), (0.9, 0.5)):
        sizes = source.sizes_at(progress)
        assert sum(sizes[side] for side in range(11, 15)) / sum(sizes.values()) == pytest.approx(share)
    trained = learner(largest=14, envs=100, cut=1, final_cut=1)
    trained.update(0.5)
    assert set(trained.collectors[0].batch.batch.episodes["size"].tolist()) == set(range(7, 15))


@pytest.mark.parametrize("world", GRIDS)
@pytest.mark.parametrize("standardize", [False, True])
def test_spread_never_looks_at_held_out_tiles(world, standardize, monkeypatch):
    monkeypatch.setattr(spreading, "_WORD_FITTING_STEPS", 5)
    clean, noisy = (learner(world=world, net="mlp", spread=True, standardize=standardize).network.encoder for _ in "ab")
    noisy.atlas[np.setdiff1d(range(len(noisy.atlas)), WORLDS[world].tiles_in("train"))] = 7
    for encoder in (clean, noisy):
        spreading.spread(encoder, WORLDS[world], "train")
    assert same_weights(clean.state_dict(), noisy.state_dict())


def test_spread_gives_a_word_and_a_tile_of_its_kind_the_same_point(monkeypatch):
    monkeypatch.setattr(spreading, "_WORD_FITTING_STEPS", 600)
    world, encoder = WORLDS["minigrid"], learner(world="minigrid", preset="predinet").network.encoder
    spreading.spread(encoder, world, "train")
    rows = torch.from_numpy(observations("minigrid", 1, formula="-red_ball U blue_box")).long()
    (goal, safety), table = encoder.read(rows[:, :15])[0], encoder.tabulate(encoder.atlas)
    named = torch.stack([safety[2:6], goal[8:12].roll(2)])  # the goal's words come last first
    assert named.view(4, 2).norm(dim=1).tolist() == pytest.approx([2] * 4, abs=0.01)
    nearest = torch.cdist(named, table[:, :4]).argmin(1).tolist()
    assert nearest == [world.tile("red_ball"), world.tile("blue_box")]


@pytest.mark.parametrize("standardize", [False, True])
def test_spread_spaces_minecrafts_objects_evenly(standardize):
    encoder = learner(net="mlp", standardize=standardize).network.encoder
    spreading.spread(encoder, WORLDS["minecraft"], "train")
    features = encoder.tabulate(encoder.atlas).flatten().detach()
    objects = features[3:23].sort().values
    assert objects.diff().min() > 0.9 * objects.diff().max() > 0.05
    assert features[[0, 1, 2, *range(58, 65)]].abs().min() > objects.abs().max()


def test_the_predinet_preset_keeps_the_papers_network_and_freezes_its_encoder(tmp_path):
    shapes = [
        {name: tensor.shape for name, tensor in learner(preset=preset).network.state_dict().items()}
        for preset in ("paper", "predinet")
    ]
    assert shapes[0] == shapes[1]
    short, long = (
        sattl_agents.train(tmp_path / str(steps), preset="predinet", steps=steps, **SMALL).network for steps in (1, 500)
    )
    assert same_weights(short.encoder.state_dict(), long.encoder.state_dict())
    assert not same_weights(short.core.state_dict(), long.core.state_dict())
    assert Policy(long).reader.table[0].item() == pytest.approx(-2.6, abs=0.01)
    keys = short.core.goal.module.keys.weight.abs().mean(0)
    assert keys[0] < 0.1 * keys[1]


def test_the_preset_freezes_minigrids_reader_too(tmp_path, monkeypatch):
    monkeypatch.setattr(spreading, "_WORD_FITTING_STEPS", 5)
    short, long = (
        sattl_agents.train(tmp_path / str(steps), world="minigrid", preset="predinet", steps=steps, **SMALL).network
        for steps in (1, 200)
    )
    assert same_weights(short.encoder.state_dict(), long.encoder.state_dict())


def test_the_preset_spreads_only_where_that_applies():
    assert not learner(preset="predinet", net="match").recipe.world.spread
    with pytest.raises(sattl.SattlError, match="has its own"):
        learner(preset="predinet", net="match", spread=True)


def test_a_bump_costs_in_training_but_is_not_reported():
    (plain, totals), (charged, charged_totals) = (collect(learner(size=5, bump_cost=cost), 30) for cost in (0.0, 0.5))
    views = plain.observations[..., 15:]
    walls_ahead = np.take_along_axis(views[..., [7, 13, 17, 11]], plain.actions.numpy()[..., None], 2)[..., 0] == 1
    assert totals == charged_totals and walls_ahead.any()
    assert (plain.rewards - charged.rewards).numpy() == pytest.approx(0.5 * (walls_ahead & plain.remembering.numpy()))
