"""From an environment's arguments to a simulator. Everything is checked here, at construction."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import numpy as np

from sattl.errors import LimitError, SattlError, require_known, require_whole
from sattl.logic.parser import as_formula, parse
from sattl.logic.syntax import Formula
from sattl.machines.rewards import PAPER_REWARDS, Rewards
from sattl_envs.engine.records import MAX_SIDE
from sattl_envs.engine.sampling import SamplingSimulator
from sattl_envs.engine.simulator import Simulator, Unplaceable
from sattl_envs.tasks import sampling
from sattl_envs.tasks.sampling import FAMILIES, Composite, Control, Sampler, Tasks
from sattl_envs.tasks.shape import Shape
from sattl_envs.worlds import find_world
from sattl_envs.worlds.world import TRAINING_SIZES, Family, World

Sizes = int | Mapping[int, float] | None


def build_simulator(
    world: str,
    count: int,
    *,
    split: str = "train",
    size: Sizes = None,
    formula: Tasks = None,
    families: Sequence[str] | None = None,
    rewards: Rewards = PAPER_REWARDS,
    threads: int = 1,
) -> Simulator:
    found, sizes = find_world(world), size_weights(size)
    require_known(f"{world} split", split, found.splits)
    formula = tuple(formula) if isinstance(formula, list) else formula
    if not callable(formula) and not isinstance(formula, Composite | Control | None):
        formula = tuple(map(_parsed, formula)) if isinstance(formula, tuple) else (_parsed(formula),)
        if not formula:
            raise SattlError("the list of formulas is empty")
    if families is None:
        families = ["reach"] if split == "pretrain" else list(FAMILIES)
    elif not isinstance(formula, Composite | None):
        raise SattlError("families chooses among sampled tasks, so it cannot go with a given formula")
    if isinstance(families, str) or not isinstance(families, Sequence) or not families:
        raise SattlError(f"families must be a list of some of {', '.join(FAMILIES)}, not {families!r}")
    for name in families:
        require_known("family", name, FAMILIES)
    if callable(formula):
        shape_of = partial(_slotted_shape, found, split, tuple(sizes))
        draw, blank = partial(_draw, found, formula), shape_of(parse("F s0"))
        return SamplingSimulator(found, draw, shape_of, blank, sizes, count, rewards=rewards, threads=threads)
    shapes = _shapes(found, split, formula, tuple(dict.fromkeys(families)), tuple(sizes))
    return Simulator(found, shapes, sizes, count, rewards=rewards, threads=threads)


def size_weights(size: Sizes) -> dict[int, float]:
    if not isinstance(size, Mapping):
        return dict(TRAINING_SIZES) if size is None else {require_whole("size", size, 5, MAX_SIDE): 1.0}
    if not all(isinstance(w, Real) and 0 <= float(w) < math.inf for w in size.values()) or not any(size.values()):
        raise SattlError(f"the weights of sizes must be finite, at least 0 and not all 0, unlike {size!r}")
    return {require_whole("size", side, 5, MAX_SIDE): float(weight) for side, weight in size.items()}


@lru_cache(maxsize=32)
def _shapes(world: World, split: str, tasks: Any, families: tuple[str, ...], sizes: tuple[int, ...]) -> list[Shape]:
    if tasks is None:
        return sampling.atomic_shapes(world, split, families)
    if isinstance(tasks, Control):
        return [sampling.control_shape(world, split, tasks)]
    if isinstance(tasks, Composite):
        return sampling.composite_shapes(world, split, families, tasks, lambda shape: _fits(world, shape, sizes))
    return [_placeable(world, sampling.fixed_shape(world, split, formula), sizes) for formula in tasks]


def _parsed(formula: object) -> Formula:
    if not isinstance(formula, Formula | str):
        raise SattlError(
            "formula must be SATTL text, a parsed formula, a list of those, a function that draws one, or a Composite; "
            f"not {formula!r}"
        )
    return as_formula(formula)


def _draw(world: World, sampler: Sampler, rng: np.random.Generator) -> tuple[Formula, list[int]]:
    return sampling.over_slots(world, _parsed(sampler(rng)))


@lru_cache(maxsize=1024)
def _slotted_shape(world: World, split: str, sizes: tuple[int, ...], formula: Formula) -> Shape:
    return _placeable(world, sampling.slotted_shape(world, split, formula), sizes)


def _placeable(world: World, shape: Shape, sizes: tuple[int, ...]) -> Shape:
    try:
        if _fits(world, shape, sizes):
            return shape
    except LimitError as error:
        raise SattlError(f"the formula is too large for a world: {error}") from None
    raise SattlError(
        f"the formula cannot be placed: no map of size {min(sizes)} was found on which each task has a clean "
        "route from wherever the one before it ends. Use a larger size, or fewer tasks."
    )


def _fits(world: World, shape: Shape, sizes: tuple[int, ...]) -> bool:
    """Whether maps come easily enough that a reset, which tries 25 times as long, will not fail."""
    if shape.family != Family.COMPOSITE:
        return True
    try:
        Simulator(world, [shape], {min(sizes): 1.0}, count=8, attempts=200).reset(seed=0)
    except Unplaceable:
        return False
    return True
