"""Our MiniGrid beside a twin built on the real package's environment class."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Key, WorldObj
from minigrid.minigrid_env import MiniGridEnv

import sattl
from sattl_envs import Composite
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.minigrid import COLOURS
from sattl_envs.worlds.minigrid_tiles import paint

WORLD = WORLDS["minigrid"]


class Thing(WorldObj):
    def __init__(self, name):  # the base class would refuse our colours and shapes
        self.name, (self.color, self.type) = name, name.split("_")

    def can_overlap(self):
        return True

    def encode(self):
        return 100 + WORLD.objects.index(self.name), 0, 0

    def render(self, image):
        stock = {"ball": Ball, "box": Box, "key": Key}
        if self.type in stock and self.color in list(COLOURS)[:6]:
            stock[self.type](self.color).render(image)
        else:
            paint(image, self.type, COLOURS[self.color])


class Twin(MiniGridEnv):
    def __init__(self, snapshot):
        mission = MissionSpace(mission_func=lambda: "")
        super().__init__(mission, grid_size=snapshot.size, max_steps=10**6, see_through_walls=True, agent_view_size=5)
        self.snapshot = snapshot

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        for (row, column), tile in np.ndenumerate(self.snapshot.grid):
            if tile >= 3:
                self.grid.set(column, row, Thing(WORLD.objects[tile - 3]))
        self.agent_pos, self.agent_dir = self.snapshot.position[::-1], (self.snapshot.heading - 1) % 4


@pytest.mark.parametrize(
    "arguments", [{}, {"split": "validation"}, {"split": "novel", "formula": Composite(depth=2)}], ids=str
)
def test_step_by_step_and_pixel_by_pixel(arguments):
    env, rng = gym.make("sattl/MiniGrid-v0", observation="pixels", **arguments), np.random.default_rng(0)
    for seed in range(12):
        observation, _ = env.reset(seed=seed)
        twin, monitor = Twin(env.unwrapped._batch.snapshot(0)), sattl.Monitor(env.unwrapped.formula)
        twin.reset()
        for action in rng.choice(3, 50, p=[0.2, 0.2, 0.6]):
            assert (observation["image"] == twin.get_pov_render(8)).all()
            if not monitor.finished:
                observation, reward, terminated, _, _ = env.step(action)
                twin.step(action)
                under = twin.grid.get(*twin.agent_pos)
                assert monitor.step([under.name] if under else [])[:2] == (reward, terminated)


@pytest.mark.parametrize(("world", "tiles"), [("minigrid", 3 + 88), ("minecraft", 3 + 55 + 7)])
def test_all_tiles_look_different(world, tiles):
    assert len({tile.tobytes() for tile in WORLDS[world].atlas}) == tiles


def test_stock_environments_are_left_alone():
    code = """
import copy, gymnasium, minigrid.core.constants as tables
from minigrid.core.grid import Grid
state = lambda: repr(({k: v for k, v in vars(tables).items() if k.isupper()}, Grid.tile_cache))
before = state()
import sattl_envs
env = gymnasium.make("sattl/MiniGrid-v0", observation="pixels", render_mode="rgb_array")
env.reset(), env.step(2), env.render()
assert state() == before
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
