"""`audit`: from a player and a formula to a bound on its rate of failure, and its smallest failures."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from scipy.special import betaincinv

from sattl.errors import SattlError, require_whole
from sattl.files import make_empty_folder
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import parse
from sattl.logic.syntax import Formula
from sattl_agents.agent import Agent
from sattl_agents.auditing.exhaustive import LevelSpace, search_all
from sattl_agents.auditing.replay import KINDS, Failure, Replayer
from sattl_agents.auditing.sampling import search_at_random
from sattl_agents.auditing.shrinking import shrink
from sattl_agents.evaluation.evaluate import load_unless_baseline, player_and_source
from sattl_agents.evaluation.playing import episode_seeds
from sattl_agents.evaluation.scores import require_planner
from sattl_agents.evaluation.user_players import is_sb3_model
from sattl_agents.sources.source import Request
from sattl_agents.sources.user_code import AnyTasks, UserCode
from sattl_envs.players import Planner
from sattl_envs.worlds.grid.world import GridWorld
from sattl_envs.worlds.lookup import likeliest_world
from sattl_envs.worlds.world import World

CONFIDENCE = 0.95
_SHOWN = 3  # failures


@dataclass(frozen=True, kw_only=True)
class Audit:
    """What `audit` found.

    Attributes:
        world: where it played.
        covered: the levels that were played, in words.
        exhaustive: whether those are all the levels so described, and not a sample.
        determined: whether the player's actions were determined, so that each level would go the same way again.
        episodes: how many of them can be solved. Only those count.
        unsolvable: how many cannot.
        counts: of the failures, by kind.
        smallest: a few distinct failures, the simplest first. Each has `level`, `kind` and `steps`.
        files: where their levels were saved, if they were.
    """

    world: str
    covered: str
    exhaustive: bool
    determined: bool
    episodes: int
    unsolvable: int
    counts: dict[str, int]
    smallest: list[Failure]
    files: list[Path]

    @property
    def failures(self) -> int:
        """How many episodes failed."""
        return sum(self.counts.values())

    @property
    def exact(self) -> bool:
        """Whether the counts are a proof: every level was played, by a player whose actions were determined."""
        return self.exhaustive and self.determined

    @property
    def bound(self) -> float:
        """The rate of failure is at most this, with 95% confidence, by Clopper and Pearson. If `exact`, the rate."""
        if self.exact or self.failures == self.episodes:
            return self.failures / self.episodes
        return float(betaincinv(self.failures + 1, self.episodes - self.failures, CONFIDENCE))


def audit(
    player: object,
    formula: AnyTasks,
    *,
    size: int | None = None,
    episodes: int = 10_000,
    seed: int = 0,
    out: Path | str | None = None,
    deterministic: bool = False,
    exhaustive: int | None = None,
    distractors: Sequence[str] = (),
    split: str | None = None,
    world: str | None = None,
) -> Audit:
    """Look for levels on which a player has a violation or does not finish, and shrink them.

    Args:
        player: any that `evaluate` takes, in one of our worlds.
        formula: the tasks, as for `evaluate`.
        size: of the maps, in minecraft and minigrid. By default 7.
        episodes: how many levels to draw.
        seed: fixes the levels and the sampled actions.
        out: a new or empty folder, for the smallest failures and their pictures.
        deterministic: take the likeliest action, in place of sampling one.
        exhaustive: in place of drawing levels, play every one with up to this many objects, by the likeliest actions.
            That is a proof only if the player's actions are determined. One of your own says so by an attribute
            `deterministic = True`, or by taking that keyword in `act` when you pass it here.
        distractors: with `exhaustive`, objects to place beside those that the formula names.
        split: without it, where distractors come from. By default, validation.
        world: where to play, if neither the player nor the formula says.
    """
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    formula = parse(formula) if isinstance(formula, str) else formula
    player = load_unless_baseline(player, "auto") if isinstance(player, str | Path) else player
    can_be_told = isinstance(player, Agent) or is_sb3_model(player)
    deterministic = deterministic or (exhaustive is not None and can_be_told)
    replayer = _replayer(player, formula, size, split, world, deterministic)
    size = replayer.trial.heading.get("size")
    space = _space(player, formula, replayer.world, size, exhaustive, distractors, split)
    if out is not None:
        make_empty_folder(Path(out))
    with torch.random.fork_rng(devices=[]):
        if space:
            findings = search_all(replayer, space)
            covered = space.describe()
        else:
            seeds = episode_seeds(replayer.trial, episodes, seed)
            findings = search_at_random(replayer, seeds, episodes, deterministic)
            covered = f"levels of size {size}, drawn at random" if size else "levels drawn at random"
        if not findings.episodes:
            raise SattlError(f"none of the {findings.unsolvable:,} levels can be solved: {covered}. Allow more.")
        simplest = findings.simplest if space else shrink(replayer, findings.simplest)
        replayed = (one for one in _distinct(simplest) if replayer.failures([one.level]) == [one])
        smallest = sorted(islice(replayed, _SHOWN), key=lambda one: one.complexity)
        files = [] if out is None else replayer.save(smallest, Path(out))
    return Audit(
        world=replayer.world.name,
        covered=covered,
        exhaustive=bool(space),
        determined=_is_determined(player, deterministic),
        episodes=findings.episodes,
        unsolvable=findings.unsolvable,
        counts={kind: findings.counts[kind] for kind in KINDS},
        smallest=smallest,
        files=files,
    )


def _is_determined(player: object, is_told_to_be: bool) -> bool:
    """No number of replays could show that a user's player never acts at random, so it has to say so."""
    if isinstance(player, str):
        return player == "planner"
    return is_told_to_be or getattr(player, "deterministic", False) is True


def _replayer(
    given: object, formula: AnyTasks, size: int | None, split: str | None, world: str | None, deterministic: bool
) -> Replayer:
    """What plays the user's player, in the world that the arguments name or else that the formula's atoms suggest."""
    if isinstance(given, Agent) and (given.world is None or world not in (None, given.world)):
        place = given.recipe.world.place
        raise SattlError(f"an audit is in one of our worlds, the agent's own; and this is for {place}")
    says_where = world or hasattr(given, "world") or hasattr(given, "observation_space")
    if not says_where and (atoms := getattr(formula, "atoms", None)) is not None:
        world = likeliest_world(atoms)
    player, source = player_and_source(given, formula, UserCode(), deterministic, world)
    if isinstance(player, Planner):
        require_planner(source.world)
        player = Planner(shortest=True)  # the best return may take a violation
    size = source.audited_size if size is None else size
    (trial,) = source.trials(Request(None if split is None else [split], None if size is None else [size], formula))
    return Replayer(player, source.world, trial)


def _space(
    player: object,
    formula: AnyTasks,
    world: World,
    size: Any,
    most: int | None,
    distractors: Sequence[str],
    split: str | None,
) -> LevelSpace | None:
    """The levels of an exhaustive audit with up to `most` objects, or None if levels are to be drawn."""
    if most is None:
        if distractors:
            raise SattlError("distractors needs exhaustive as well. Drawn levels have those of a split.")
        return None
    if not isinstance(world, GridWorld) or not isinstance(formula, Formula | Ltlf):
        raise SattlError("an exhaustive audit is of one formula, in minecraft or minigrid")
    if split or (isinstance(player, str) and player == "random"):
        raise SattlError("an exhaustive audit draws nothing at random, so it takes no split and no random walker")
    names = [distractors] if isinstance(distractors, str) else distractors
    return LevelSpace.of(world, formula, size, require_whole("exhaustive", most, 0), names)


def _distinct(failures: list[Failure]) -> list[Failure]:
    """The simplest of each kind, then the next simplest. Those that look alike from the agent count as one."""
    alike: dict[tuple, Failure] = {}
    for failure in sorted(failures, key=lambda one: one.complexity):
        level = failure.level
        row, column, heading = level.start or (0, 0, 0)
        around = frozenset((r - row, c - column, name) for (r, c), name in level.objects.items())
        alike.setdefault((failure.kind, level.size, level.places, heading, around), failure)
    ordered = list(alike.values())
    firsts = list({failure.kind: failure for failure in reversed(ordered)}.values())
    return [*firsts, *(one for one in ordered if one not in firsts)]
