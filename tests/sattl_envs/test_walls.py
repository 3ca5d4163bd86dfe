import json

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage

import sattl
from sattl_envs import Composite
from sattl_envs.planning.planner import shortest_plan
from sattl_envs.players import ActionRng, play_out
from sattl_envs.worlds.grid.walkers import Searcher
from tests.support.maps import GRIDS, WALL, Map, open_grid

worlds = pytest.mark.parametrize("world", GRIDS)
kinds = pytest.mark.parametrize("walls", ["rooms", "maze"])


def begun(world, count, formula=None, **options):
    batch = open_grid(world, count, formula, **options)
    batch.reset(0)
    return batch, [batch.snapshot(env) for env in range(count)]


@worlds
@kinds
@pytest.mark.parametrize("size", [5, 6, 11, 22, 64])
def test_every_cell_is_within_reach_and_every_task_has_a_clean_route(world, walls, size):
    for snapshot in begun(world, 2000 // size**2 + 2, size=size, walls=walls)[1]:
        is_open, found = snapshot.grid != WALL, Map(snapshot)
        assert ndimage.label(is_open)[1] == 1 and is_open.sum() == is_open[1:-1, 1:-1].sum() < (size - 2) ** 2
        assert is_open[found.start[:2]] and found.has_route(found.start, found.formula)


@worlds
@kinds
def test_composite_maps_are_fair_from_every_entry(world, walls):
    for found in map(Map, begun(world, 12, Composite(depth=2, branching=2), size=9, walls=walls)[1]):
        assert all(found.has_route(pose, monitor.task) for pose, monitor in found.entries())


def test_size_11_has_four_rooms_and_four_doors_and_a_maze_has_no_loop():
    for snapshot in begun("minecraft", 30, size=11, walls="rooms")[1]:
        is_wall = snapshot.grid[1:-1, 1:-1] == WALL
        row, column = is_wall.sum(1).argmax(), is_wall.sum(0).argmax()
        assert (is_wall[row].sum(), is_wall[:, column].sum(), is_wall.sum()) == (7, 7, 13)
    for snapshot in begun("minecraft", 30, size=11, walls="maze")[1]:
        is_open = snapshot.grid != WALL
        passages = (is_open[1:] & is_open[:-1]).sum() + (is_open[:, 1:] & is_open[:, :-1]).sum()
        assert passages == is_open.sum() - 1


def test_each_episode_draws_one_of_several_kinds():
    snapshots = begun("minigrid", 300, size=11, walls=["none", "maze"])[1]
    counts = np.array([(snapshot.grid[1:-1, 1:-1] == WALL).sum() for snapshot in snapshots])
    assert set(counts) == {0, 32} and 0.4 < np.mean(counts == 0) < 0.6


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"walls": "room"}, "Did you mean 'rooms'"),
        ({"walls": True}, "kind of walls"),
        ({"walls": []}, "kind of walls"),
        ({"walls": "maze", "maps": "authors"}, "reserve no route"),
    ],
)
def test_wrong_walls_are_refused(options, cause):
    with pytest.raises(sattl.SattlError, match=cause):
        gym.make("sattl/Minecraft-v0", **options)


@worlds
@pytest.mark.parametrize(("walls", "formula"), [("none", None), ("rooms", None), ("maze", Composite(depth=2))])
def test_the_searcher_finishes_cleanly_and_no_sooner_than_the_planner(world, walls, formula):
    batch, snapshots = begun(world, 60, formula, size=11, walls=walls)
    fewest = np.array([len(shortest_plan(snapshot.product()).actions) for snapshot in snapshots])
    turns = list(play_out(Searcher(), batch, ActionRng(range(60))))
    steps = np.bincount(np.concatenate([turn.playing for turn in turns]))
    assert turns[-1].step.finished.all() and not turns[-1].step.violations.any()
    assert (fewest <= steps).all() and fewest.sum() < steps.sum() < 4 * fewest.sum()


@pytest.mark.trained
def test_a_run_is_scored_on_its_first_kind_of_walls_unless_told_another(cli, tmp_path):
    quick = ["--steps", 100, "--envs", 4, "--threads", 1, "--eval-episodes", 0]
    assert cli("train", "--walls", "maze", "--walls", "none", "--out", tmp_path, *quick).exit_code == 0
    for flags, expected in [([], "maze"), (["--walls", "rooms"], "rooms"), (["--walls", "none"], None)]:
        (result,) = json.loads(cli("eval", tmp_path, "--size", 7, "--episodes", 2, "--json", *flags).stdout)["results"]
        assert result.get("walls") == expected
    assert "walls are for minecraft" in cli("eval", "letters", "--walls", "maze").stderr
    found = json.loads(cli("audit", "planner", "F axe", "--walls", "rooms", "--episodes", 20, "--json").stdout)
    assert (found["episodes"], found["failures"]) == (20, 0)
