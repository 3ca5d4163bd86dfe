"""Scores an agent on fixed maps, beside the random walker and the planner on the same ones."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sattl.errors import require_whole
from sattl_agents.agent import Agent, load_agent
from sattl_envs.engine.simulator import Simulator
from sattl_envs.players import Planner, Player, RandomWalker, play_out
from sattl_envs.scenario import build_simulator
from sattl_envs.tasks.sampling import Control, Tasks
from sattl_envs.worlds.world import Family

SIZES = (7, 14, 22)
_EVALUATION = 3  # a tag that keeps these maps apart from training's
_Z = 1.96

Result = dict[str, Any]


class Episodes(NamedTuple):
    finished: NDArray[np.bool_]
    violations: NDArray[np.int64]
    lengths: NDArray[np.int32]
    returns: NDArray[np.float64]

    @property
    def clean(self) -> NDArray[np.bool_]:
        return self.finished & (self.violations == 0)


def evaluate(
    agent: Agent | Path | str,
    *,
    splits: Sequence[str] = ("validation",),
    sizes: Sequence[int] = SIZES,
    episodes: int = 500,
    seed: int = 0,
    formula: Tasks = None,
) -> list[Result]:
    """A result per split and size, as `sattl eval --json` prints them. Actions are sampled."""
    agent = agent if isinstance(agent, Agent) else load_agent(agent)
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    simulators = {
        (split, size): build_simulator(agent.world, episodes, split=split, size=size, formula=formula)
        for split in ([splits] if isinstance(splits, str) else splits)
        for size in sizes
    }
    results = []
    for (split, size), simulator in simulators.items():
        played = [play_episodes(player, simulator, seed) for player in (agent, RandomWalker(), Planner())]
        families = simulator.families()
        by_family = {Family(f).name.lower(): _summarise(played, families == f) for f in np.unique(families)}
        shown = {"control": formula.shown} if isinstance(formula, Control) else {}
        results.append(
            {"split": split, "size": size, **shown, **_summarise(played, families >= 0), "families": by_family}
        )
    return results


def play_episodes(player: Player, simulator: Simulator, seed: int) -> Episodes:
    simulator.reset(np.random.SeedSequence(seed, spawn_key=(_EVALUATION, simulator.grids.shape[1])))
    finished, returns = np.zeros(simulator.count, bool), np.zeros(simulator.count)
    for _, step in play_out(player, simulator, seed):
        finished |= step.finished
        returns += step.rewards
    return Episodes(finished, step.violations, simulator.episodes["steps"].copy(), returns)


def _summarise(played: list[Episodes], which: NDArray[np.bool_]) -> Result:
    agent, random, optimal = (Episodes._make(column[which] for column in episodes) for episodes in played)
    result: Result = {"episodes": int(which.sum())}
    for name, values in {
        "success": agent.finished,
        "clean_success": agent.clean,
        "mean_violations": agent.violations,
        "mean_length": agent.lengths,
        "mean_return": agent.returns,
    }.items():
        result |= {name: float(values.mean()), f"{name}_interval": interval(values)}
    for name, other in {"random": random, "optimal": optimal}.items():
        result |= {
            f"{name}_success": float(other.finished.mean()),
            f"{name}_clean_success": float(other.clean.mean()),
            f"{name}_violations": float(other.violations.mean()),
            f"{name}_length": float(other.lengths.mean()),
            f"{name}_return": float(other.returns.mean()),
        }
    return result


def interval(values: NDArray) -> list[float] | None:
    """A 95% interval for the mean: Wilson's for a rate, else the normal one, which needs two values."""
    count, mean = len(values), float(values.mean())
    if values.dtype == bool:
        centre = (count * mean + _Z**2 / 2) / (count + _Z**2)
        half = _Z * math.sqrt(count * mean * (1 - mean) + _Z**2 / 4) / (count + _Z**2)
        return [max(centre - half, 0.0), min(centre + half, 1.0)]
    if count < 2:
        return None
    half = _Z * float(values.std(ddof=1)) / math.sqrt(count)
    return [mean - half, mean + half]
