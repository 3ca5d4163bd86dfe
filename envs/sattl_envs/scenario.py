"""From an environment's arguments to a simulator. Everything is checked here, at construction."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from numbers import Real
from typing import Any, Literal

import numpy as np

from sattl.errors import LimitError, SattlError, SattlWarning, require_known, require_whole
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import parse
from sattl.logic.syntax import Formula
from sattl.machines.rewards import PAPER_REWARDS, Rewards
from sattl_envs.engine.board import MAX_SIZE, Family
from sattl_envs.engine.sampling import SamplingSimulator
from sattl_envs.engine.simulator import Simulator, Unplaceable
from sattl_envs.tasks import sampling
from sattl_envs.tasks.generated import Generated
from sattl_envs.tasks.instruction import too_wide
from sattl_envs.tasks.sampling import FAMILIES, Composite, Control, Mixed, Sampled, Sampler, Tasks
from sattl_envs.tasks.shape import Shape
from sattl_envs.worlds import find_world
from sattl_envs.worlds.world import TRAINING_SIZES, World

Sizes = int | Mapping[int, float] | None
Misfits = Literal["allow", "warn", "refuse"]  # for players that read no instruction, that may, and that read only it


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
    misfits: Misfits = "allow",
) -> Simulator:
    """`misfits` says what to do about a task that does not fit an instruction."""
    found, sizes = find_world(world), size_weights(size)
    require_known(f"{world} split", split, found.splits)
    if not callable(formula) and not isinstance(formula, Sampled):
        formula = tuple(map(_parsed, formula if isinstance(formula, list | tuple) else [formula]))
        if not formula:
            raise SattlError("the list of formulas is empty")
    if families is None:
        families = ["reach"] if split == "pretrain" else list(FAMILIES)
    elif not isinstance(formula, Composite | Mixed | None):
        raise SattlError("families chooses among sampled tasks, so it cannot go with a given formula")
    if isinstance(families, str) or not isinstance(families, Sequence) or not families:
        raise SattlError(f"families must be a list of some of {', '.join(FAMILIES)}, not {families!r}")
    for name in families:
        require_known("family", name, FAMILIES)
    if callable(formula):
        shape_of = partial(_slotted_shape, found, split, tuple(sizes), misfits)
        draw, blank = partial(_draw, found, formula), shape_of(parse("F s0"))
        return SamplingSimulator(found, draw, shape_of, blank, sizes, count, rewards=rewards, threads=threads)
    shapes = _shapes(found, split, formula, tuple(dict.fromkeys(families)), tuple(sizes))
    notice_misfits(shapes, misfits)
    return Simulator(found, shapes, sizes, count, rewards=rewards, threads=threads)


def size_weights(size: Sizes) -> dict[int, float]:
    if not isinstance(size, Mapping):
        return dict(TRAINING_SIZES) if size is None else {require_whole("size", size, 5, MAX_SIZE): 1.0}
    if not all(isinstance(w, Real) and 0 <= float(w) < math.inf for w in size.values()) or not any(size.values()):
        raise SattlError(f"the weights of sizes must be finite, at least 0 and not all 0, unlike {size!r}")
    return {require_whole("size", one, 5, MAX_SIZE): float(weight) for one, weight in size.items()}


@lru_cache(maxsize=32)
def _shapes(world: World, split: str, tasks: Any, families: tuple[str, ...], sizes: tuple[int, ...]) -> list[Shape]:
    if tasks is None:
        return sampling.atomic_shapes(world, split, families)
    if isinstance(tasks, Control):
        return [sampling.control_shape(world, split, tasks)]
    if isinstance(tasks, Composite):
        return sampling.composite_shapes(world, split, families, tasks, lambda shape: _fits(world, shape, sizes))
    if isinstance(tasks, Generated):
        return [_placeable(world, shape, sizes) for shape in sampling.generated_shapes(world, split, tasks)]
    if isinstance(tasks, Mixed):
        others, generated = (_shapes(world, split, part, families, sizes) for part in (tasks.tasks, tasks.generated))
        return sampling.weighed(others, 1 - tasks.share) + sampling.weighed(generated, tasks.share)
    return [_placeable(world, sampling.fixed_shape(world, split, formula), sizes) for formula in tasks]


def _parsed(formula: object) -> Formula | Ltlf:
    if not isinstance(formula, Formula | Ltlf | str):
        raise SattlError(
            "formula must be SATTL text, what parse or parse_ltlf returns, a list of those, a function that draws one, "
            f"a Composite or a Generated; not {formula!r}"
        )
    return parse(formula) if isinstance(formula, str) else formula


def _draw(world: World, sampler: Sampler, rng: np.random.Generator) -> tuple[Formula | Ltlf, list[int]]:
    return sampling.over_slots(world, _parsed(sampler(rng)))


@lru_cache(maxsize=1024)
def _slotted_shape(
    world: World, split: str, sizes: tuple[int, ...], misfits: Misfits, formula: Formula | Ltlf
) -> Shape:
    shape = _placeable(world, sampling.slotted_shape(world, split, formula), sizes)
    notice_misfits([shape], misfits)
    return shape


def notice_misfits(shapes: list[Shape], misfits: Misfits) -> None:
    """A choice that is shown in part can still be finished, so it is never refused."""
    if misfits == "allow":
        return
    wide = next((shape.too_wide for shape in shapes if shape.too_wide), None)
    if wide and misfits == "refuse":
        raise too_wide(wide)
    if wide or any(shape.hides_options for shape in shapes):
        what = (
            "a task is too wide for it, and leaves it blank" if wide else "it has no room for every option of a choice"
        )
        warnings.warn(
            f"the observation's instruction does not tell all: {what}. Agents that follow any formula need none.",
            SattlWarning,
            stacklevel=1,
        )


def _placeable(world: World, shape: Shape, sizes: tuple[int, ...]) -> Shape:
    """On fair maps if it can be, and otherwise on maps that can be solved."""
    try:
        for candidate in (shape, replace(shape, lenient=True)):
            if _fits(world, candidate, sizes):
                return candidate
    except LimitError as error:
        raise SattlError(f"the formula is too large for a world: {error}") from None
    raise SattlError(
        f"the formula cannot be placed: no map of size {min(sizes)} was found on which it can be finished without "
        "a violation. Use a larger size, or fewer tasks."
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
