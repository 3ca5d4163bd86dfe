"""Other people's environments in which followers are scored, each with formulas that no agent is trained on.

The defaults were chosen in the first three, on other formulas. The other four were picked beforehand, and left out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Key, Lava
from minigrid.minigrid_env import MiniGridEnv


class Problem(NamedTuple):
    env: Callable[[], gym.Env]
    labeller: Callable[[Any, Any, Any], Any]
    atoms: list[str]
    steps: int  # of training
    formulas: list[str]  # in LTLf


class Room(MiniGridEnv):
    """Five cells by five within the walls, with four objects and two cells of lava anywhere."""

    def __init__(self, **options: Any) -> None:
        super().__init__(MissionSpace(lambda: "none"), grid_size=7, max_steps=100, **options)
        self.action_space = gym.spaces.Discrete(3)

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        for thing in (Ball("red"), Ball("blue"), Key("green"), Box("yellow"), Lava(), Lava()):
            self.place_obj(thing)
        self.place_agent()


def in_the_room(env, observation, info):
    """Lava holds under the agent, and an object's colour while the agent faces it."""
    room = env.unwrapped
    if isinstance(room.grid.get(*room.agent_pos), Lava):
        return {"lava"}
    ahead = room.grid.get(*room.front_pos)
    return {ahead.color} if isinstance(ahead, Ball | Key | Box) else set()


DISCS = {"north": 0.15j, "south": -0.15j, "east": 0.11, "west": -0.15}


def at_the_fingertip(env, observation, info):
    x, y, _ = env.unwrapped.get_body_com("fingertip")
    return {name: bool(abs(complex(x, y) - centre) < 0.04) for name, centre in DISCS.items()}


def on_the_lake(env, cell, info):
    is_hole = env.unwrapped.desc.flat[cell] == b"H"
    return {"a": cell == 7, "b": cell == 18, "c": cell == 39, "d": cell == 56, "hole": is_hole}


def boxing() -> gym.Env:
    """Atari's Boxing, from every third pixel of its grey screen."""
    gym.register_envs(__import__("ale_py"))
    env = gym.make("ALE/Boxing-v5", obs_type="grayscale", max_episode_steps=200)
    screen = gym.spaces.Box(0, 255, (70, 54), np.uint8)
    return gym.wrappers.TransformObservation(env, lambda pixels: pixels[::3, ::3], screen)


def in_the_ring(env, observation, info):
    """The corners of the ring, by the white boxer's place in the console's memory."""
    memory = env.unwrapped.ale.getRAM()
    x, y = int(memory[32]), int(memory[34])
    return {"nw": x < 45 and y < 20, "ne": x > 95 and y < 20, "sw": x < 45 and y > 70, "se": x > 95 and y > 70}


def in_the_four_rooms(env, observation, info):
    x, y = env.unwrapped.agent_pos
    return {"nw": x < 9 and y < 9, "ne": x > 9 and y < 9, "sw": x < 9 and y > 9, "se": x > 9 and y > 9}


def on_the_rail(env, observation, info):
    cart = observation[0]
    return {"far_left": cart < -0.75, "left": -0.5 < cart < -0.3, "right": 0.3 < cart < 0.5, "far_right": cart > 0.75}


def on_the_hill(env, observation, info):
    car = observation[0]
    return {"wall": car < -1.1, "slope": -0.95 < car < -0.85, "ledge": 0.0 < car < 0.1, "flag": car >= 0.5}


PROBLEMS = {
    "room": Problem(
        Room,
        in_the_room,
        ["red", "blue", "green", "yellow", "lava"],
        200_000,
        [
            "F red",
            "F(red & F green)",
            "F(blue & F(yellow & F red))",
            "F red & F blue & F green",
            "F yellow & G !red & G !lava",
            "(!blue U green) & F blue & G !lava",
        ],
    ),
    "reacher": Problem(
        lambda: gym.make("Reacher-v5", max_episode_steps=150),
        at_the_fingertip,
        list(DISCS),
        50_000,
        [
            "F west",
            "F(north & F south)",
            "F(south & F(west & F(north & F east)))",
            "F north & F south & F east",
            "F west & G !north",
            "F(north & F south) & G !east & G !west",
        ],
    ),
    "lake": Problem(
        lambda: gym.make("FrozenLake8x8-v1"),
        on_the_lake,
        ["a", "b", "c", "d", "hole"],
        500_000,
        [
            "F c",
            "F(a & F d)",
            "F(c & F(a & F d))",
            "F a & F c & F d",
            "F d & G !b & G !hole",
            "(!a U d) & F a & G !hole",
        ],
    ),
    "boxing": Problem(
        boxing,
        in_the_ring,
        ["nw", "ne", "sw", "se"],
        30_000,
        ["F se", "F(ne & F sw)", "F ne & F sw & F se", "F se & G !ne & G !sw"],
    ),
    "four-rooms": Problem(
        lambda: gym.make("MiniGrid-FourRooms-v0", max_steps=200),
        in_the_four_rooms,
        ["nw", "ne", "sw", "se"],
        200_000,
        ["F se", "F(nw & F ne)", "F nw & F se", "F(sw & (!nw U ne))"],
    ),
    "pole": Problem(
        lambda: gym.make("InvertedPendulum-v5", max_episode_steps=300),
        on_the_rail,
        ["far_left", "left", "right", "far_right"],
        100_000,
        ["F far_right", "F(left & F right)", "F far_left & F far_right", "F(right & F(left & F right)) & G !far_left"],
    ),
    "mountain": Problem(
        lambda: gym.make("MountainCar-v0"),
        on_the_hill,
        ["wall", "slope", "ledge", "flag"],
        200_000,
        ["F flag", "F(ledge & F wall)", "F wall & F flag", "F flag & G !wall"],
    ),
}
