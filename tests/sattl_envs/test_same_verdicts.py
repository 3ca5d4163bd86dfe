"""One trace gets one verdict: in a monitor, in both wrappers, and in every world."""

from dataclasses import replace
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import sattl
from sattl_envs import Level, WorldEnv
from sattl_envs.levels.level import Pose
from sattl_envs.worlds import WORLDS
from tests.support.arenas import STILL

ATOMS = {
    "minecraft": ("axe", "lava"),
    "minigrid": ("red_ball", "orange_lava"),
    "flatworld": ("blue", "yellow"),
    "zones": ("red", "green"),
    "zones-nm": ("red", "green"),
    "warehouse": ("region_a", "door"),
}
POINTS = {  # where a holds, where b does, where nothing does, and where the episode terminates
    "flatworld": {"a": (0, 0), "b": (-1, -1.2), "_": (1.5, 1.5), "!": (2.05, 0)},
    "zones": {"a": (2, 2), "b": (-2, -2), "_": (0, 0), "!": (3.4, 0)},
    "zones-nm": {"a": (2, 2), "b": (-2, -2), "_": (0, 0), "!": (3.4, 0)},
    "warehouse": {"a": (1, 2), "b": (6, 6), "_": (3, 5), "!": (6.7, 3)},
}
FINISHED = (True, False, 0)  # finished, failed, violations
FAILED = (False, True, 0)
OPEN = (False, False, 0)

# A step is a letter for its atom, or _ for none. The last is followed by . if time is then up, or by ! if the
# environment terminates. A task with braces is LTLf.
CASES = [
    ("G {a}", "aa", OPEN),
    ("G {a}", "aaa.", FINISHED),
    ("G {a}", "aa_", (False, True, 1)),
    ("F G {a}", "_aa", OPEN),
    ("F G {a}", "_aa.", FINISHED),
    ("F G {a}", "_a_.", FAILED),
    ("G F {a}", "_a_a", OPEN),
    ("G F {a}", "_a_!", FAILED),
    ("{a} U G {b}", "abb", OPEN),
    ("{a} U G {b}", "abb.", FINISHED),
    ("F[0:10] {a}", "__!", FAILED),
    ("F[0:10] {a}", "__a", FINISHED),
    ("F({a} & X F {b})", "a_", OPEN),
    ("F({a} & X F {b})", "a_b", FINISHED),
    ("F({a} & F[0:5] {b})", "a__", OPEN),
    ("F({a} & F[0:5] {b})", "a_!", FAILED),
    ("F({a} & F[0:5] {b})", "a__b", FINISHED),
    ("G -<b>", "__b.", (False, False, 1)),
    ("G -<b>", "___.", FINISHED),
    ("F {a} & G !{b}", "_a", FINISHED),
    ("G !{b}", "a_!", FINISHED),
    ("G({a} -> X {b})", "_a.", FINISHED),
]


class Scripted(gym.Env):
    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(1)

    def __init__(self, steps, ending):
        self.steps = steps
        self.ending = ending

    def reset(self, *, seed=None, options=None):
        self.left = list(self.steps)
        return 0, {}

    def step(self, action):
        label = set(self.left.pop(0)) - {"_"}
        ending = "" if self.left else self.ending
        return 0, 0.0, ending == "!", ending == ".", {"propositions": label}


def in_a_monitor(task, steps, ending):
    monitor = sattl.Monitor(task)
    env = Scripted(steps, ending)
    env.reset()
    for _, _, terminated, truncated, info in map(env.step, steps):
        step = monitor.step(info["propositions"], terminated, truncated)
        yield step._asdict() | {"violations": monitor.violations}


def in_the_wrapper(task, steps, ending):
    env = sattl.TaskWrapper(Scripted(steps, ending), task)
    env.reset()
    return [env.step(0)[4] for _ in steps]


def in_the_vector_wrapper(task, steps, ending):
    envs = sattl.VectorTaskWrapper(gym.vector.SyncVectorEnv([partial(Scripted, steps, ending)]), task)
    envs.reset()
    return [{key: values[0] for key, values in envs.step([0])[4].items()} for _ in steps]


def along_a_row(name, task, steps, ending):
    """The agent walks east over a cell for each step."""
    world = type(WORLDS[name])()
    horizon = len(steps) if ending else 50
    objects = dict(zip("ab_", (*ATOMS.get(name, "ab"), "."), strict=True))
    row = (".", *map(objects.get, steps))
    if name == "letters":
        world.horizon = horizon
        level = Level(world=name, cells=((*row, *"......")[:7], *[(".",) * 7] * 6), start=Pose(0, 0))
    else:
        world.horizon = lambda size: horizon
        wall = ("#",) * (len(row) + 2)
        level = Level(world=name, cells=(wall, ("#", *row, "#"), wall), start=Pose(1, 1, 1 if world.turns else None))
    env = WorldEnv(world, formula=["F a"] if name == "letters" else None)
    env.reset(options={"level": replace(level, formula=task)})
    east = world.actions.index("forward" if name == "minigrid" else "right")
    return [env.step(east)[4] for _ in steps]


def from_point_to_point(name, task, steps, ending):
    """The agent is put down at a point for each step, and stands still there."""
    world = type(WORLDS[name])()
    world.horizon = len(steps) if ending == "." else 50
    env = WorldEnv(world, formula=task)
    env.reset(seed=0)
    state = env._batch.simulator.states[0]
    if name.startswith("zones"):
        state[:16] = [*POINTS[name]["a"] * 2, *POINTS[name]["b"] * 2, *(2, -2) * 4]
    position = state if name == "flatworld" else state[16:18]
    for step in steps[:-1] + ending if ending == "!" else steps:
        position[:] = POINTS[name][step]
        yield env.step(STILL[name])[4]


PLAYS = {
    "monitor": in_a_monitor,
    "wrapper": in_the_wrapper,
    "vector wrapper": in_the_vector_wrapper,
    **{name: partial(from_point_to_point if name in POINTS else along_a_row, name) for name in WORLDS},
}


@pytest.mark.parametrize(
    ("place", "template", "script", "expected"),
    [
        (place, *case)
        for place in PLAYS
        for case in CASES
        if "!" not in case[1] or place in POINTS or place not in WORLDS  # no agent can die on a grid
    ],
)
def test_the_verdict_comes_at_the_last_step_and_no_sooner(place, template, script, expected):
    a, b = ATOMS.get(place, "ab")
    task = sattl.parse_ltlf(template.format(a=a, b=b)) if "{" in template else sattl.parse(template.replace("<b>", b))
    steps = script.rstrip(".!")
    infos = PLAYS[place](task, steps, script[len(steps) :])
    verdicts = [(info["finished"], info["failed"], info["violations"]) for info in infos]
    assert verdicts == [OPEN] * (len(steps) - 1) + [expected]


@pytest.mark.parametrize(("name", "step"), {"minecraft": -0.05, "letters": -0.05, "flatworld": 0, "zones": 0}.items())
def test_a_step_costs_nothing_where_the_agent_can_die(name, step):
    env = WorldEnv(name, formula=f"F {WORLDS[name].atoms[0]} ; F {WORLDS[name].atoms[1]}")
    env.reset(seed=0)
    _, reward, _, _, info = env.step(np.zeros(env.action_space.shape, env.action_space.dtype))
    assert (reward, info["completed"]) == (step, 0)


@pytest.mark.parametrize("name", WORLDS)
def test_an_atom_that_can_never_hold_is_refused(name):
    atom = max(WORLDS[name].atoms, key=len)
    with pytest.raises(sattl.SattlError, match=f"Did you mean '{atom}'"):
        WorldEnv(name, formula=f'G -"{atom.upper()}"')
