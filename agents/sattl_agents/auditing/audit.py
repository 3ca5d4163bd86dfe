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
from sattl_agents.agent import Agent, AgentPlayer
from sattl_agents.auditing.exhaustive import Space, search_all
from sattl_agents.auditing.sampling import search_at_random
from sattl_agents.auditing.saving import save_failures
from sattl_agents.auditing.shrinking import shrink
from sattl_agents.auditing.trying import KINDS, Bench, Failure
from sattl_agents.evaluation.evaluate import load_unless_yardstick, world_for
from sattl_agents.evaluation.players import as_guest
from sattl_agents.evaluation.playing import episode_seeds
from sattl_agents.sources.catalogue import build_source
from sattl_agents.sources.source import Request
from sattl_envs.atoms import likeliest_world
from sattl_envs.players import RandomWalker
from sattl_envs.worlds import WORLDS

CONFIDENCE, DEFAULT_SIZE = 0.95, 7
_SHOWN = 3  # failures


@dataclass(frozen=True, kw_only=True)
class Audit:
    """What `audit` found.

    Attributes:
        world: where it played.
        covered: the levels that were played, in words.
        exhaustive: whether those are all the levels so described, and not a sample.
        episodes: how many of them can be solved. Only those count.
        unsolvable: how many cannot.
        counts: of the failures, by kind.
        smallest: a few distinct failures, the simplest first. Each has `level`, `kind` and `steps`.
        files: where their levels were saved, if they were.
    """

    world: str
    covered: str
    exhaustive: bool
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
    def bound(self) -> float:
        """The rate of failure is at most this, with 95% confidence, by Clopper and Pearson. If exhaustive, the rate."""
        if self.exhaustive or self.failures == self.episodes:
            return self.failures / self.episodes
        return float(betaincinv(self.failures + 1, self.episodes - self.failures, CONFIDENCE))


def audit(
    player: Any,
    formula: Any,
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
        distractors: with `exhaustive`, objects to place beside those that the formula names.
        split: without it, where distractors come from. By default, validation.
        world: where to play, if neither the player nor the formula says.
    """
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    formula = parse(formula) if isinstance(formula, str) else formula
    player = load_unless_yardstick(player, "auto") if isinstance(player, str | Path) else player
    can_be_told = isinstance(player, Agent) or hasattr(player, "predict")
    deterministic = deterministic or (exhaustive is not None and can_be_told)
    bench, world = _bench(player, formula, size, split, world, deterministic)
    size = bench.trial.heading.get("size")
    space = _space(player, formula, world, size, exhaustive, distractors, split)
    if out is not None:
        make_empty_folder(Path(out))
    with torch.random.fork_rng(devices=[]):
        if space:
            findings, covered = search_all(bench, space, formula), space.describe()
        else:
            findings = search_at_random(bench, episode_seeds(bench.trial, episodes, seed), episodes, deterministic)
            covered = f"levels of size {size}, drawn at random" if size else "levels drawn at random"
        if not findings.episodes:
            raise SattlError(f"none of the {findings.unsolvable:,} levels can be solved: {covered}. Allow more.")
        simplest = findings.simplest if space else shrink(bench, findings.simplest, can_resize=world in WORLDS)
        replayed = (one for one in _distinct(simplest) if bench.failures([one.level]) == [one])
        smallest = sorted(islice(replayed, _SHOWN), key=lambda one: one.bulk)
        files = [] if out is None else save_failures(bench, smallest, Path(out))
    return Audit(
        world=world,
        covered=covered,
        exhaustive=bool(space),
        episodes=findings.episodes,
        unsolvable=findings.unsolvable,
        counts={kind: findings.counts[kind] for kind in KINDS},
        smallest=smallest,
        files=files,
    )


def _bench(
    given: Any, formula: Any, size: int | None, split: str | None, world: str | None, deterministic: bool
) -> tuple[Bench, str]:
    if isinstance(given, Agent):
        if given.world is None or world not in (None, given.world):
            raise SattlError(
                f"an audit is in one of our worlds, the agent's own; and this is for {given.settings.place}"
            )
        source = build_source(given.settings.changed(formula_object=None))
    else:
        is_silent = not (world or hasattr(given, "world") or hasattr(given, "observation_space"))
        source = world_for(given, likeliest_world(formula.atoms) if is_silent and hasattr(formula, "atoms") else world)
    world = source.settings.place
    size = DEFAULT_SIZE if size is None and world in WORLDS else size
    (trial,) = source.trials(Request(None if split is None else [split], None if size is None else [size], formula))
    player: Any
    if isinstance(given, Agent):
        player = AgentPlayer(given, deterministic)
    elif given == "planner":
        if not (player := trial.yardsticks.get("shortest") or trial.yardsticks.get("optimal")):
            raise SattlError(f"there is no planner for {world}: it needs to know a world's rules")
    elif given == "random":
        player = RandomWalker(source.spaces.action, replays=True)
    else:
        player = as_guest(given, source.spaces, deterministic)
    return Bench(player, trial, source.spaces.action), world


def _space(
    player: Any, formula: Any, world: str, size: Any, most: int | None, distractors: Sequence[str], split: str | None
) -> Space | None:
    if most is None:
        if distractors:
            raise SattlError("distractors needs exhaustive as well. Drawn levels have those of a split.")
        return None
    if world not in WORLDS or not isinstance(formula, Formula | Ltlf):
        raise SattlError("an exhaustive audit is of one formula, in minecraft or minigrid")
    if split or (isinstance(player, str) and player == "random"):
        raise SattlError("an exhaustive audit draws nothing at random, so it takes no split and no random walker")
    names = [distractors] if isinstance(distractors, str) else distractors
    return Space.of(WORLDS[world], formula, size, require_whole("exhaustive", most, 0), names)


def _distinct(failures: list[Failure]) -> list[Failure]:
    """The simplest of each kind, then the next simplest. Those that look alike from the agent count as one."""
    alike: dict[tuple, Failure] = {}
    for failure in sorted(failures, key=lambda one: one.bulk):
        level = failure.level
        row, column, heading = level.start or (0, 0, 0)
        around = frozenset((r - row, c - column, name) for (r, c), name in level.objects.items())
        alike.setdefault((failure.kind, level.size, level.places, heading, around), failure)
    ordered = list(alike.values())
    firsts = list({failure.kind: failure for failure in reversed(ordered)}.values())
    return [*firsts, *(one for one in ordered if one not in firsts)]
