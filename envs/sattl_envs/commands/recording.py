"""Plays one episode for `sattl run`, in a grid world or in an arena."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sattl.errors import SattlError
from sattl_envs.arenas import find_arena
from sattl_envs.arenas.env import ArenaEnv
from sattl_envs.dice import Dice
from sattl_envs.levels.grids import load_levels
from sattl_envs.levels.level import Level
from sattl_envs.players import Planner, RandomWalker, play_out
from sattl_envs.rendering.picture import draw_frame
from sattl_envs.rendering.text import draw_text
from sattl_envs.scenario import Misfits, build_simulator, notice_misfits
from sattl_envs.tasks.sampling import fixed_shape
from sattl_envs.worlds.world import Bytes


class Recording(NamedTuple):
    start: str  # the map, as text
    steps: list[dict[str, Any]]
    frames: list[Bytes]
    finished: bool
    timed_out: bool


def record_grid(
    player: Any, world: str, formula: Any, dice: Dice, most_frames: int, level: Level | None, **scenario: Any
) -> Recording:
    """Without a level, the dice's seed chooses the map."""
    misfits: Misfits = "allow" if getattr(player, "window", 1) else "refuse"
    if level:
        simulator = build_simulator(world, 1)
        load_levels(simulator, np.zeros(1, np.intp), [replace(level, formula=formula)])
        notice_misfits([fixed_shape(simulator.world, "train", formula)], misfits)
    else:
        scenario.setdefault("size", 10)
        simulator = build_simulator(world, 1, formula=formula, misfits=misfits, **scenario)
        simulator.reset([dice.seed])
    found, before = simulator.world, simulator.snapshot(0)
    start, steps = draw_text(before), list[dict[str, Any]]()
    frames, trail = [draw_frame(before, simulator.observe()[0])] if most_frames else [], [before.position]
    for actions, step in play_out(player, simulator, dice):
        after = simulator.snapshot(0)
        steps.append(
            {
                "task": before.instruction,
                "action": found.actions[actions[0]],
                "label": [found.objects[step.objects[0]]] if step.objects[0] >= 0 else [],
                "reward": float(step.rewards[0]),
                "completed": bool(after.episode["completed"] > before.episode["completed"]),
                "violation": bool(after.episode["violations"] > before.episode["violations"]),
            }
        )
        if len(frames) < most_frames:
            trail.append(after.position)
            frames.append(draw_frame(after, step.observations[0], [entry["reward"] for entry in steps], trail))
        before = after
    return Recording(start, steps, frames, before.finished, bool(step.truncated[0]))


def record_arena(
    player: Any, world: str, formula: Any, dice: Dice, most_frames: int, level: Level | None, **scenario: Any
) -> Recording:
    if scenario:
        raise SattlError(f"--{min(scenario)} is for minecraft and minigrid. Leave it out for {world}.")
    env, arena = ArenaEnv(world, formula=formula, render_mode="ansi"), find_arena(world)
    observation, before = env.reset(seed=dice.seed, options={"level": level})
    start, env.render_mode = env.render(), "rgb_array"
    act, label = _actor(player, env, dice), None
    steps, frames = list[dict[str, Any]](), [env.render()] if most_frames else []
    while True:
        action = act(observation, label)
        observation, reward, terminated, truncated, info = env.step(action)
        label, violation = info["propositions"], info["violations"] > before["violations"]
        steps.append(
            {
                "task": before["task"],
                "action": action.tolist() if arena.continuous else arena.actions[action],
                "label": sorted(label),
                "reward": reward,
                "completed": info["completed"] > before["completed"],
                "violation": violation,
            }
        )
        if len(frames) < most_frames:
            frames.append(env.render())
        if terminated or truncated:
            return Recording(start, steps, frames, info["finished"], truncated)
        before = info


def _actor(player: Any, env: ArenaEnv, dice: Dice) -> Callable[[Any, Any], Any]:
    if isinstance(player, RandomWalker):
        walker = RandomWalker(env.action_space, replays=True)
        walker.begin(None, dice)
        return lambda *_: walker.play(None, np.zeros(1, np.intp), np.zeros(1, bool))[0]
    if isinstance(player, Planner):
        if not (plan := env.plan()).finished:
            raise SattlError("no way on this map finishes the formula in time. Try another --seed or --level.")
        actions = iter(np.array(plan.actions))
        return lambda *_: next(actions)
    return player.follow(env.formula, dice)
