"""The maps and the mix of tasks of the paper's authors, and the walker that never reads an instruction."""

import gymnasium as gym
import numpy as np
import pytest

from sattl.errors import SattlError
from sattl_envs import Control
from sattl_envs.players import ActionRng, play_out
from sattl_envs.worlds.grid.engine.board import FLOOR, PADDING
from sattl_envs.worlds.grid.tasks.families import CONTROLS
from sattl_envs.worlds.grid.walkers import BlindWalker
from tests.support.maps import GRIDS, Map, open_grid


def authors_maps(formula, size, count=200):
    batch = open_grid("minecraft", count, formula, maps="authors", size=size)
    batch.reset(0)
    return [Map(batch.snapshot(env)) for env in range(count)]


def cells_of(maps, name):
    return {cell for one in maps for cell in np.ndindex(one.size, one.size) if name in one.label(cell)}


def square(side):
    return {(row + 1, column + 1) for row, column in np.ndindex(side, side)}


def test_an_avoid_map_crowds_its_objects_round_the_agent():
    maps = authors_maps("-lava U axe", 7)
    assert {one.start[:2] for one in maps} == cells_of(maps, "lava") == square(3)
    assert cells_of(maps, "mud") <= square(3)
    assert cells_of(maps, "axe") == square(4)
    beside = [sum("lava" in one.label(one.move(one.start, action)) for action in one.actions) for one in maps]
    assert np.mean(beside) == pytest.approx(1.7, abs=0.15)
    assert max(one.count(["axe"]) for one in maps) > 1
    assert not all(one.has_route(one.start, one.formula) for one in maps)


@pytest.mark.parametrize("size", [5, 8])
@pytest.mark.parametrize("formula", ["F axe", "soil U axe", "F -lava"])
def test_its_other_maps_can_be_finished_cleanly(formula, size):
    assert all(one.has_route(one.start, one.formula) for one in authors_maps(formula, size, 30))


def test_an_escapes_exits_are_objects():
    maps = authors_maps("F -lava", 7, 30)
    assert {one.count(one.world.objects) for one in maps} == {25}
    assert {one.count(["lava"]) for one in maps} == {23, 24}


def test_families_take_weights():
    batch = open_grid("minecraft", 2000, families={"reach": 0, "escape": 1, "avoid": 3})
    batch.reset(0)
    assert set(batch.families()) == {"escape", "avoid"}
    assert np.mean(batch.families() == "avoid") == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("MiniGrid", {"maps": "authors"}, "kind of minigrid map"),
        ("Minecraft", {"families": {"avoid": -1}}, "weights of families"),
        ("Minecraft", {"families": {"avoid": "a"}}, "weights of families"),
        ("Minecraft", {"families": {"dodge": 1}}, "family"),
    ],
)
def test_bad_options_are_refused(world, options, message):
    with pytest.raises(SattlError, match=message):
        gym.make(f"sattl/{world}-v0", **options)


def walk(batch):
    return np.array([turn.actions.copy() for turn in play_out(BlindWalker(), batch, ActionRng(range(batch.count)))])


@pytest.mark.parametrize("world", GRIDS)
def test_the_blind_walker_finishes_every_task(world):
    batch = open_grid(world, 50, size={7: 1, 14: 1})
    batch.reset(0)
    walk(batch)
    assert batch.episodes["completed"].all()


def test_it_acts_alike_whatever_instruction_is_shown():
    walks = []
    for shown in CONTROLS:
        batch = open_grid("minecraft", 20, Control(shown))
        batch.reset(0)
        walks.append(walk(batch).tolist())
    assert all(walked == walks[0] for walked in walks)


def path_on(*rows):
    """On a map of 7x7 cells within the wall, with the agent at `a`, its goal at `x`, and mud at `m`."""
    world = GRIDS["minecraft"]
    cells = np.array([list(row.ljust(7, ".")) for row in (*rows, *[""] * 7)[:7]])
    tiles = np.select([cells == "x", cells == "m"], [world.tile("axe"), world.tile("mud")], FLOOR)
    batch = open_grid("minecraft", 1, "F axe", size=9)
    batch.reset(0)
    inside = slice(PADDING + 1, PADDING + 8)
    batch.grids[0].reshape(9 + 2 * PADDING, -1)[inside, inside] = tiles
    row, column = np.argwhere(cells == "a")[0] + PADDING + 1
    batch.episodes["cell"] = row * (9 + 2 * PADDING) + column
    return [world.actions[action] for action in walk(batch)[:, 0]]


def test_it_goes_round_the_floor_to_a_new_kind_of_object():
    assert path_on("a.x", "mmm") == ["down", "right", "right", "up"]


def test_it_does_not_see_past_an_agents_view():
    assert path_on("", "", "", "x..a")[0] == path_on("", "", "", "...a..x")[0]
