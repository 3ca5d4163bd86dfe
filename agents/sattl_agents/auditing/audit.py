"""`audit`: from a player and a formula to a bound on its rate of failure, and its smallest failures."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from scipy.special import betaincinv

from sattl.display.notebook import html_image, html_link, html_text
from sattl.display.words import count
from sattl.errors import SattlError, require_whole
from sattl.files import make_empty_folder
from sattl.logic.languages import AnyFormula
from sattl.logic.parser import parse
from sattl_agents.agent import Agent
from sattl_agents.auditing.exhaustive import LevelSpace, search_all
from sattl_agents.auditing.replay import Failure, Replayer, replay_episodes
from sattl_agents.auditing.sampling import Findings, Kept, failed_episodes, failed_levels, search_at_random
from sattl_agents.auditing.shrinking import shrink
from sattl_agents.devices import forked_generators
from sattl_agents.evaluation.evaluate import load_unless_baseline, player_and_source
from sattl_agents.evaluation.scores import require_planner
from sattl_agents.evaluation.user_players import is_sb3_model
from sattl_agents.sources.source import Request
from sattl_agents.sources.user_code import AnyTasks, GivenEnv, GivenLabeller, UserCode
from sattl_envs.actions import as_plain
from sattl_envs.failures import KINDS, FailedEpisode
from sattl_envs.players import Planner
from sattl_envs.worlds.grid.world import GridWorld
from sattl_envs.worlds.gymnasium import GymnasiumWorld
from sattl_envs.worlds.lookup import likeliest_world
from sattl_envs.worlds.world import World

CONFIDENCE = 0.95
_SHOWN = 3  # failures


@dataclass(frozen=True, kw_only=True)
class Audit:
    """What `audit` found. `str` gives it in words, and a notebook also shows its smallest failures.

    Attributes:
        world: where it played.
        covered: the levels that were played, in words.
        exhaustive: whether those are all the levels so described, and not a sample.
        determined: whether the player's actions were determined, so that each level would go the same way again.
        episodes: how many of them can be solved. Only those count.
        unsolvable: how many cannot.
        counts: of the failures, by kind.
        smallest: a few distinct failures, the simplest first. Each has `kind` and `steps`; and a `level` or, on your
            own environment, a `seed` and `actions`.
        files: where they were saved, if they were.
    """

    world: str
    covered: str
    exhaustive: bool
    determined: bool
    episodes: int
    unsolvable: int
    counts: dict[str, int]
    smallest: list[Failure] | list[FailedEpisode]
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

    @property
    def pages(self) -> list[Path | None]:
        """For each of `smallest`, the web page on which to step through it, if one was saved."""
        pages = [file.with_suffix(".html") for file in self.files]
        return [page if page.exists() else None for page in pages] or [None] * len(self.smallest)

    def __str__(self) -> str:
        left_out = f" That leaves out {self.unsolvable:,} that cannot be solved." if self.unsolvable else ""
        played = f"Played {count(self.episodes, 'episode')} in {self.world}: {self.covered}.{left_out}"
        kinds = ", ".join(f"{number:,} {kind}" for kind, number in self.counts.items() if number)
        found = f"{count(self.failures, 'failure')} ({kinds})." if self.failures else "No failure."
        if not self.exact:
            found += f" With 95% confidence, the rate of failure is at most {100 * self.bound:.3g}%."
        elif not self.failures:
            found += " That is a proof for these levels, and for no others."
        return f"{played}\n{found}"

    def _repr_html_(self) -> str:
        parts = list(map(html_text, str(self).splitlines()))
        failures: Sequence[Failure | FailedEpisode] = self.smallest
        for failure, page in zip(failures, self.pages, strict=True):
            parts.append(html_text(describe_failure(failure)))
            if page:
                kind = "png" if isinstance(failure, Failure) else "gif"
                parts.append(html_image(page.with_suffix(f".{kind}").read_bytes(), kind, "The failure", width=760))
                parts.append(html_link(page, "Step through it"))
            elif isinstance(failure, Failure):
                parts.append(failure.level._repr_html_())
        return "".join(parts)


def describe_failure(failure: Failure | FailedEpisode) -> str:
    """What went wrong and when, as a line. That of a level is to be followed by the level."""
    when = f"{'A violation at' if failure.kind == 'violation' else 'No finish by'} step {failure.steps:,}"
    return f"{when}:" if isinstance(failure, Failure) else f"{when}, from the seed {failure.seed}."


def audit(
    player: object,
    formula: AnyTasks,
    *,
    size: int | None = None,
    walls: str | None = None,
    episodes: int = 10_000,
    seed: int = 0,
    out: Path | str | None = None,
    deterministic: bool = False,
    exhaustive: int | None = None,
    distractors: Sequence[str] = (),
    split: str | None = None,
    world: str | None = None,
    env: GivenEnv = None,
    labeller: GivenLabeller = None,
    **settings: Any,
) -> Audit:
    """Look for episodes in which a player has a violation or does not finish. In our worlds, shrink their levels.

    Args:
        player: any that `evaluate` takes.
        formula: the tasks, as for `evaluate`.
        size: of the maps, in minecraft and minigrid. By default 7.
        walls: within those maps, as for `evaluate`.
        episodes: how many to draw.
        seed: fixes the episodes and the sampled actions.
        out: a new or empty folder, for the smallest failures, with a picture and a web page of each.
        deterministic: take the likeliest action, in place of sampling one.
        exhaustive: in place of drawing levels, play every one with up to this many objects, by the likeliest actions.
            That is a proof only if the player's actions are determined. One of your own says so by an attribute
            `deterministic = True`, or by taking that keyword in `act` when you pass it here.
        distractors: with `exhaustive`, objects to place beside those that the formula names.
        split: without it, where distractors come from. By default, validation.
        world: where to play, if neither the player nor the formula says.
        env, labeller: your own environment, as for `train`.
        settings: for a player that is not ours, such settings of `train` as `atoms` and `time_limit`.
    """
    require_whole("episodes", episodes, 1)
    require_whole("seed", seed, 0, 2**63 - 1)
    formula = parse(formula) if isinstance(formula, str) else formula
    player = load_unless_baseline(player, "auto") if isinstance(player, str | Path) else player
    can_be_told = isinstance(player, Agent) or is_sb3_model(player)
    deterministic = deterministic or (exhaustive is not None and can_be_told)
    request = Request(None if split is None else [split], None if size is None else [size], formula, walls)
    replayer = _replayer(player, request, world, deterministic, UserCode(env, labeller), settings)
    size = replayer.trial.heading.get("size")
    space = _space(player, formula, replayer.world, size, exhaustive, distractors, split or walls)
    folder = None if out is None else Path(out)
    if folder:
        make_empty_folder(folder)
    with forked_generators():
        if isinstance(replayer.world, GymnasiumWorld):
            found = _audit_environment(replayer, replayer.world, episodes, seed, folder)
        else:
            found = _audit_levels(replayer, space, episodes, seed, deterministic, folder)
    covered, findings, smallest, files = found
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


class _Found(NamedTuple):
    """The parts of an `Audit` that depend on the kind of world."""

    covered: str
    findings: Findings
    smallest: list[Failure] | list[FailedEpisode]
    files: list[Path]


def _audit_levels(
    replayer: Replayer, space: LevelSpace | None, episodes: int, seed: int, deterministic: bool, folder: Path | None
) -> _Found:
    """In one of our worlds: every level of `space` or, without one, drawn levels whose failures are then shrunk."""
    if space:
        findings = search_all(replayer, space)
        covered = space.describe()
    else:
        findings = search_at_random(replayer, episodes, seed, partial(failed_levels, replayer, deterministic))
        size = replayer.trial.heading.get("size")
        covered = f"levels of size {size}, drawn at random" if size else "levels drawn at random"
    if not findings.episodes:
        raise SattlError(f"none of the {findings.unsolvable:,} levels can be solved: {covered}. Allow more.")
    simplest = findings.simplest if space else shrink(replayer, findings.simplest)
    replayed = (one for one in _distinct(simplest, _look_of_level) if replayer.failures([one.level]) == [one])
    smallest = sorted(islice(replayed, _SHOWN), key=lambda one: one.complexity)
    return _Found(covered, findings, smallest, replayer.save(smallest, folder) if folder else [])


def _audit_environment(
    replayer: Replayer, world: GymnasiumWorld, episodes: int, seed: int, folder: Path | None
) -> _Found:
    """On a user's environment: drawn episodes, of whose failures the shortest are kept."""
    findings = search_at_random(replayer, episodes, seed, partial(failed_episodes, replayer))
    smallest = sorted(_distinct(findings.simplest, _look_of_episode)[:_SHOWN], key=lambda one: one.complexity)
    return _Found("seeds drawn at random", findings, smallest, replay_episodes(world, smallest, folder))


def _is_determined(player: object, is_told_to_be: bool) -> bool:
    """No number of replays could show that a user's player never acts at random, so it has to say so."""
    if isinstance(player, str):
        return player == "planner"
    return is_told_to_be or getattr(player, "deterministic", False) is True


def _replayer(
    given: object,
    request: Request,
    world: str | None,
    deterministic: bool,
    code: UserCode,
    settings: dict[str, Any],
) -> Replayer:
    """What plays the user's player, in the world that the arguments name or else that the formula's atoms suggest."""
    formula = request.formula
    says_where = world or code.env or hasattr(given, "world") or hasattr(given, "observation_space")
    if not says_where and (atoms := getattr(formula, "atoms", None)) is not None:
        world = likeliest_world(atoms)
    player, source = player_and_source(given, formula, code, deterministic, world, **settings)
    if isinstance(player, Planner):
        require_planner(source.world)
        player = Planner(shortest=True)  # the best return may take a violation
    if source.audited_size and not request.sizes:
        request = request._replace(sizes=[source.audited_size])
    (trial,) = source.trials(request)
    return Replayer(player, source.world, trial)


def _space(
    player: object,
    formula: AnyTasks,
    world: World,
    size: Any,
    most: int | None,
    distractors: Sequence[str],
    how_drawn: str | None,
) -> LevelSpace | None:
    """The levels of an exhaustive audit with up to `most` objects, or None if levels are to be drawn."""
    if most is None:
        if distractors:
            raise SattlError("distractors needs exhaustive as well. Drawn levels have those of a split.")
        return None
    if not isinstance(world, GridWorld) or not isinstance(formula, AnyFormula):
        raise SattlError("an exhaustive audit is of one formula, in minecraft or minigrid")
    if how_drawn or (isinstance(player, str) and player == "random"):
        raise SattlError(
            "an exhaustive audit draws nothing at random, so it takes no split, no walls and no random walker"
        )
    names = [distractors] if isinstance(distractors, str) else distractors
    return LevelSpace.of(world, formula, size, require_whole("exhaustive", most, 0), names)


def _distinct(failures: list[Kept], look: Callable[[Kept], Hashable]) -> list[Kept]:
    """The simplest of each kind, then the next simplest. Those that have the same `look` count as one."""
    alike: dict[Hashable, Kept] = {}
    for failure in sorted(failures, key=lambda one: one.complexity):
        alike.setdefault(look(failure), failure)
    ordered = list(alike.values())
    firsts = list({failure.kind: failure for failure in reversed(ordered)}.values())
    return [*firsts, *(one for one in ordered if one not in firsts)]


def _look_of_level(failure: Failure) -> Hashable:
    """What two failures share if their levels look alike from the agent."""
    level = failure.level
    row, column, heading = level.start or (0, 0, 0)
    around = frozenset((r - row, c - column, name) for (r, c), name in level.objects.items())
    return failure.kind, level.size, level.places, heading, around


def _look_of_episode(failure: FailedEpisode) -> Hashable:
    """What two failures share if they are the same episode, from different seeds."""
    return failure.kind, failure.checksum, str(as_plain(failure.actions))
