"""From a grid world's options to a batch. Everything is checked here, at construction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sattl.episodes.tasks import Tasks
from sattl.errors import LimitError, SattlError, require_known
from sattl.logic.languages import AnyFormula
from sattl.logic.parser import parse
from sattl.machines.graphs.reward_machine import RewardMachine
from sattl.machines.rules import Rules
from sattl.routes.generation import Generated
from sattl_envs.worlds.grid.batch import GridBatch, Unplaceable
from sattl_envs.worlds.grid.engine.board import Family, Walls
from sattl_envs.worlds.grid.grid import Grid, Sizes, require_weights, size_weights
from sattl_envs.worlds.grid.tasks import families as drawn
from sattl_envs.worlds.grid.tasks.families import FAMILIES, Composite, Control, Mixed, Shares, WorldsOwn
from sattl_envs.worlds.grid.tasks.shape import Shape
from sattl_envs.worlds.world import WorldTasks

Families = Sequence[str] | Mapping[str, float] | None

WALLS = {kind.name.lower(): kind for kind in Walls}


class _Site(NamedTuple):
    """The maps on which a formula is hardest to place."""

    size: int  # the smallest
    walls: tuple[Walls, ...]


def open_batch(
    world: Grid,
    count: int,
    formula: WorldTasks,
    rules: Rules,
    *,
    split: str = "train",
    size: Sizes = None,
    families: Families = None,
    walls: str | Sequence[str] = "none",
    **options: Any,
) -> GridBatch:
    """A batch of `count` environments. docs/worlds.md describes the arguments, and `options` go to `GridBatch`."""
    sizes = size_weights(size)
    site = _Site(min(sizes), _checked_walls(walls))
    require_known(f"{world.name} split", split, world.splits)
    tasks = None if isinstance(formula, WorldsOwn) else Tasks(formula, grid_formula)
    kinds = _checked_families(families, split, formula)
    make: Callable[..., GridBatch] = partial(
        GridBatch, world, sizes=sizes, walls=site.walls, count=count, rules=rules, **options
    )
    if tasks is None:
        return make(_shapes(world, split, formula, kinds, site))
    if tasks.sampler is None:
        shapes = _shapes(world, split, tasks.listed, kinds, site)
        return make(shapes, only_formula=tasks.listed[0] if tasks.is_single else None)
    first = _slotted_shape(world, split, site, parse("F s0"))  # the engine needs one before any is drawn
    return make([first], draw=partial(_draw, world, split, site, tasks))


def _checked_walls(walls: object) -> tuple[Walls, ...]:
    """The kinds to draw from, for the option `walls`."""
    names = walls if isinstance(walls, list | tuple) and walls else [walls]
    for name in names:
        require_known("kind of walls", name, WALLS)
    return tuple(kind for name, kind in WALLS.items() if name in names)


def _checked_families(families: Families, split: str, formula: object) -> Shares:
    """The families of atomic task to sample, from the option `families`. Those in a list keep their usual shares."""
    if families is None:
        families = ("reach",) if split == "pretrain" else tuple(FAMILIES)
    elif not isinstance(formula, Composite | Mixed | None):
        raise SattlError("families chooses among sampled tasks, so it cannot go with a given formula")
    if isinstance(families, str) or not isinstance(families, Sequence | Mapping) or not families:
        raise SattlError(
            f"families must be a list of some of {', '.join(FAMILIES)}, or a mapping from those to weights; "
            f"not {families!r}"
        )
    for name in families:
        require_known("family", name, FAMILIES)
    shares = families if isinstance(families, Mapping) else {name: FAMILIES[name][0] for name in families}
    require_weights("families", shares)
    return tuple((name, float(share)) for name, share in shares.items() if share)


@lru_cache(maxsize=32)
def _shapes(world: Grid, split: str, tasks: Any, families: Shares, site: _Site) -> list[Shape]:
    """What the engine draws from, for a `TaskFamily`, a `Generated`, a tuple of formulas, or None for atomic tasks."""
    if tasks is None:
        return drawn.atomic_shapes(world, split, families)
    if isinstance(tasks, Control):
        return [drawn.control_shape(world, split, tasks)]
    if isinstance(tasks, Composite):
        return drawn.composite_shapes(world, split, families, tasks, lambda shape: _fits(world, shape, site))
    if isinstance(tasks, Generated):
        return [_placeable(world, shape, site) for shape in drawn.generated_shapes(world, split, tasks)]
    if isinstance(tasks, Mixed):
        others, generated = (_shapes(world, split, part, families, site) for part in (tasks.tasks, tasks.generated))
        return drawn.weighed(others, 1 - tasks.share) + drawn.weighed(generated, tasks.share)
    return [_placeable(world, drawn.fixed_shape(world, split, formula), site) for formula in tasks]


def grid_formula(formula: object) -> AnyFormula:
    """The tree of one task that a grid world can make maps for. Anything else is refused."""
    if isinstance(formula, RewardMachine):
        raise SattlError(
            "minecraft and minigrid make their maps from a formula, and take no reward machine. "
            "Give SATTL, LTLf or LTL, or use another world or a wrapper."
        )
    if not isinstance(formula, AnyFormula | str):
        raise SattlError(
            "formula must be SATTL text, what parse, parse_ltlf or parse_ltl returns, a list of those, a function "
            f"that draws one, a Composite or a Generated; not {formula!r}"
        )
    return parse(formula) if isinstance(formula, str) else formula


def _draw(world: Grid, split: str, site: _Site, tasks: Tasks[AnyFormula], word: int) -> tuple[Shape, list[int]]:
    """Formulas that differ only in their objects share a shape, so that few are ever compiled."""
    slotted, tiles = drawn.over_slots(world, tasks.draw(word))
    return _slotted_shape(world, split, site, slotted), tiles


@lru_cache(maxsize=1024)
def _slotted_shape(world: Grid, split: str, site: _Site, formula: AnyFormula) -> Shape:
    return _placeable(world, drawn.slotted_shape(world, split, formula), site)


def _placeable(world: Grid, shape: Shape, site: _Site) -> Shape:
    """On fair maps if it can be, and otherwise on maps that can be solved."""
    try:
        for candidate in (shape, replace(shape, lenient=True)):
            if _fits(world, candidate, site):
                return candidate
    except LimitError as error:
        raise SattlError(f"the formula is too large for a world: {error}") from None
    raise SattlError(
        f"the formula cannot be placed: no map of size {site.size} was found on which it can be finished without "
        "a violation. Use a larger size, or fewer tasks."
    )


def _fits(world: Grid, shape: Shape, site: _Site) -> bool:
    """Whether maps come easily enough that a reset, which tries 25 times as long, will not fail."""
    if shape.family != Family.COMPOSITE:
        return True
    try:
        GridBatch(world, [shape], {site.size: 1.0}, count=8, walls=site.walls, attempts=200).reset(seed=0)
    except Unplaceable:
        return False
    return True
