"""Plays one episode for `sattl run`, in a grid world or in an arena."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sattl.errors import SattlError
from sattl_envs.arenas.game import Game
from sattl_envs.arenas.planner import plan_in_arena
from sattl_envs.dice import Dice
from sattl_envs.levels.grids import load_levels
from sattl_envs.levels.level import Level
from sattl_envs.players import Planner, RandomWalker, play_out
from sattl_envs.rendering.grids import moment_of
from sattl_envs.rendering.moments import Moment
from sattl_envs.scenario import Misfits, build_simulator, notice_misfits
from sattl_envs.tasks.sampling import fixed_shape


class Turn(NamedTuple):
    """A step, and the moment that it leads to. An episode's first has only that."""

    moment: Moment
    action: Any = None
    label: tuple[str, ...] = ()
    reward: float = 0.0
    timed_out: bool = False


def play_grid(
    player: Any, world: str, formula: Any, dice: Dice, level: Level | None, **scenario: Any
) -> Iterator[Turn]:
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
    yield Turn(moment_of(simulator, 0))
    for actions, step in play_out(player, simulator, dice):
        label = (simulator.world.objects[step.objects[0]],) if step.objects[0] >= 0 else ()
        action = simulator.world.actions[actions[0]]
        yield Turn(moment_of(simulator, 0), action, label, float(step.rewards[0]), bool(step.truncated[0]))


def play_arena(
    player: Any, world: str, formula: Any, dice: Dice, level: Level | None, **scenario: Any
) -> Iterator[Turn]:
    if scenario:
        raise SattlError(f"--{min(scenario)} is for minecraft and minigrid. Leave it out for {world}.")
    game, label = Game(world, 1, formula, None, "auto"), None
    game.reset([dice.seed], np.ones(1, bool), level)
    act = _actor(player, game, formula, dice)
    yield Turn(game.moment(0))
    while not game.ended[0]:
        action = act(game.observation(0), label)
        rewards, _, truncated = game.step([action])
        label = game.infos()["propositions"][0]
        named = action.tolist() if game.arena.continuous else game.arena.actions[action]
        yield Turn(game.moment(0), named, tuple(sorted(label)), float(rewards[0]), bool(truncated[0]))


def _actor(player: Any, game: Game, formula: Any, dice: Dice) -> Callable[[Any, Any], Any]:
    if isinstance(player, RandomWalker):
        walker = RandomWalker(game.arena.action_space(), replays=True)
        walker.begin(None, dice)
        return lambda *_: walker.play(None, np.zeros(1, np.intp), np.zeros(1, bool))[0]
    if isinstance(player, Planner):
        assert game.referee
        if not (plan := plan_in_arena(game.simulator, game.referee, 0)).finished:
            raise SattlError("no way on this map finishes the formula in time. Try another --seed or --level.")
        actions = iter(np.array(plan.actions))
        return lambda *_: next(actions)
    return player.follow(formula, dice)
