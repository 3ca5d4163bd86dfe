"""Plays one episode for `sattl run`, in a grid world or in an arena."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sattl.errors import SattlError
from sattl_envs.arenas import find_arena
from sattl_envs.arenas.env import ArenaEnv
from sattl_envs.players import Planner, RandomWalker, play_out
from sattl_envs.rendering.picture import draw_frame
from sattl_envs.rendering.text import draw_text
from sattl_envs.scenario import build_simulator
from sattl_envs.worlds.world import Bytes


class Recording(NamedTuple):
    start: str  # the map, as text
    steps: list[dict[str, Any]]
    frames: list[Bytes]
    finished: bool
    timed_out: bool


def record_grid(player: Any, world: str, formula: Any, seed: int, most_frames: int, **scenario: Any) -> Recording:
    follows = getattr(player, "window", 1)
    simulator = build_simulator(world, 1, formula=formula, misfits="allow" if follows else "refuse", **scenario)
    simulator.reset([seed])
    found, before = simulator.world, simulator.snapshot(0)
    start, steps = draw_text(before), list[dict[str, Any]]()
    frames = [draw_frame(before, simulator.observe()[0])] if most_frames else []
    for actions, step in play_out(player, simulator, seed):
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
            frames.append(draw_frame(after, step.observations[0], [entry["reward"] for entry in steps]))
        before = after
    return Recording(start, steps, frames, before.finished, bool(step.truncated[0]))


def record_arena(player: Any, world: str, formula: Any, seed: int, most_frames: int, **scenario: Any) -> Recording:
    if scenario:
        raise SattlError(f"--{min(scenario)} is for minecraft and minigrid. Leave it out for {world}.")
    env, arena = ArenaEnv(world, formula=formula, render_mode="ansi"), find_arena(world)
    observation, before = env.reset(seed=seed)
    start, env.render_mode = env.render(), "rgb_array"
    act, label = _actor(player, env, seed), None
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


def _actor(player: Any, env: ArenaEnv, seed: int) -> Callable[[Any, Any], Any]:
    if isinstance(player, RandomWalker):
        env.action_space.seed(seed)
        return lambda *_: env.action_space.sample()
    if isinstance(player, Planner):
        if not (plan := env.plan()).finished:
            raise SattlError("no way on this map finishes the formula in time. Try another --seed.")
        actions = iter(np.array(plan.actions))
        return lambda *_: next(actions)
    return player.agent.follow(env.formula, seed=seed).act
