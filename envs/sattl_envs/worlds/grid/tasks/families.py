"""The paper's families of tasks, and the other sets of shapes that a grid world draws its episodes from."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real

from sattl.errors import SattlError, require_known, require_whole
from sattl.logic.languages import AnyFormula
from sattl.logic.ltl import Ltl
from sattl.logic.ltlf import Ltlf
from sattl.logic.parser import parse
from sattl.logic.syntax import Task, rename
from sattl.routes.alphabet import Alphabet
from sattl.routes.generation import Generated
from sattl_envs.worlds.grid.engine.board import Family
from sattl_envs.worlds.grid.grid import Grid
from sattl_envs.worlds.grid.tasks.shape import LtlfShape, LtlShape, Shape, family_of, in_slots
from sattl_envs.worlds.world import TaskFamily

FAMILIES = {  # each family's share, and its equally likely forms
    "reach": (0.20, ["true U +a", "true U (+a | +b)"]),
    "escape": (0.10, ["true U -a", "true U (-a & -b)"]),
    "follow": (0.35, ["+a U +c", "+a U (+c | +d)", "(+a | +b) U +c", "(+a | +b) U (+c | +d)"]),
    "avoid": (0.35, ["-a U +b", "-a U (+b | +c)"]),
}
AUTHORS_SHARES = {"escape": 0.15, "follow": 0.45, "avoid": 0.40}  # in the code that the paper's authors released
CONTROLS = {"true": "-c U +p", "occluded": "true U +p", "deceptive": "+c U +p", "swapped": "-p U +c"}
PAPERS_CONTROLS = ("true", "occluded", "deceptive")  # in its Appendix E
_COMPOSITE_SHAPES = 128

Shares = tuple[tuple[str, float], ...]  # the families to sample, each with its weight


@dataclass(frozen=True, kw_only=True)
class Composite(TaskFamily):
    """Sampled formulas: `depth` stages in sequence, each a choice of `branching` atomic tasks.

    A share `atomic` of the episodes has one atomic task instead.
    """

    depth: int = 3
    branching: int = 1
    atomic: float = 0.0

    def __post_init__(self) -> None:
        require_whole("depth", self.depth, 1, 12)
        require_whole("branching", self.branching, 1, 4)
        if not isinstance(self.atomic, Real) or not 0 <= float(self.atomic) < 1:
            raise SattlError(f"atomic must be a share of at least 0 and below 1, not {self.atomic!r}")


@dataclass(frozen=True)
class Control(TaskFamily):
    """A test of whether an agent reads its instruction: rewards follow `-c U +p`, whatever it is shown.

    The paper's occluded and deceptive instructions change the task's form. The swapped one keeps the form, so an
    agent that cannot tell which object is named scores as it does with the true one.

    Args:
        shown: `true` for that task, `occluded` for `true U +p`, `deceptive` for `+c U +p`, or `swapped` for `-p U +c`.
    """

    shown: str

    def __post_init__(self) -> None:
        require_known("control", self.shown, CONTROLS)


@dataclass(frozen=True)
class Mixed(TaskFamily):
    """Other tasks, and generated formulas in a share of the episodes."""

    tasks: Composite | None
    generated: Generated
    share: float


WorldsOwn = TaskFamily | Generated | None  # tasks for which the engine binds the objects


def atomic_shapes(world: Grid, split: str, families: Shares) -> list[Shape]:
    """Every form of these families, weighted by their shares."""
    shapes = []
    for name, share in families:
        forms = FAMILIES[name][1]
        pool = world.pool(split, Family[name.upper()])
        for formula in map(parse, forms):
            shapes.append(Shape(formula, (pool,) * len(formula.atoms), pool, weight=share / len(forms)))
    return shapes


def control_shape(world: Grid, split: str, control: Control) -> Shape:
    """The one shape of a control experiment."""
    pool = world.pool(split, Family.AVOID)
    shown = parse(CONTROLS[control.shown])
    assert isinstance(shown, Task)
    return Shape(parse(CONTROLS["true"]), (pool, pool), pool, shown=shown)


def fixed_shape(world: Grid, split: str, formula: AnyFormula) -> Shape:
    """The shape of a formula that names its own objects."""
    _require_objects(world, formula)
    return _shape(formula, tuple((name,) for name in formula.atoms), world.pool(split, family_of(formula)))


def generated_shapes(world: Grid, split: str, generated: Generated) -> list[Shape]:
    """A formula gives its objects every role. So where a split has objects for every role, it keeps to those."""
    pool = world.pool(split, Family.COMPOSITE)
    objects = tuple(name for name in pool if name in world.pool(split, Family.REACH)) or pool
    formulas = generated.over(Alphabet.one_at_a_time(world.name, objects), brief=True)
    return [_shape(formula, (objects,) * len(formula.atoms), pool) for formula in formulas]


def weighed(shapes: list[Shape], total: float) -> list[Shape]:
    """The shapes, with their weights scaled to add up to `total`."""
    before = sum(shape.weight for shape in shapes)
    return [replace(shape, weight=total * shape.weight / before) for shape in shapes]


def over_slots(world: Grid, formula: AnyFormula) -> tuple[AnyFormula, list[int]]:
    """The formula with its objects renamed s0, s1 and so on, and their tiles."""
    _require_objects(world, formula)
    return in_slots(formula), list(map(world.tile, formula.atoms))


def slotted_shape(world: Grid, split: str, formula: AnyFormula) -> Shape:
    """The shape of a formula over slots, to which any objects can be bound."""
    return _shape(formula, (world.objects,) * len(formula.atoms), world.pool(split, family_of(formula)))


def _shape(formula: AnyFormula, pools: tuple[tuple[str, ...], ...], distractors: tuple[str, ...]) -> Shape:
    kind = LtlShape if isinstance(formula, Ltl) else LtlfShape if isinstance(formula, Ltlf) else Shape
    return kind(formula, pools, distractors)


def _require_objects(world: Grid, formula: AnyFormula) -> None:
    for name in formula.atoms:
        require_known(f"{world.name} object", name, world.objects)


def composite_shapes(
    world: Grid, split: str, families: Shares, composite: Composite, fits: Callable[[Shape], bool]
) -> list[Shape]:
    """A fixed pool of shapes, the same for every seed, of those that `fits` can lay out."""
    kinds = {name: share for name, share in families if name != "escape"}  # off its own maps, any step escapes
    if not kinds:
        raise SattlError("composite formulas are made of reach, follow and avoid tasks. Allow one of those.")
    drawn = _draw_composites(world, split, kinds, composite)
    shapes = list(islice(filter(fits, islice(drawn, 3 * _COMPOSITE_SHAPES)), _COMPOSITE_SHAPES))
    if len(shapes) < _COMPOSITE_SHAPES:
        raise SattlError(f"most formulas of {composite} cannot be placed. Use larger maps, or fewer tasks.")
    singles = atomic_shapes(world, split, families) if composite.atomic else []
    return shapes + weighed(singles, len(shapes) * composite.atomic / (1 - composite.atomic))


def _draw_composites(world: Grid, split: str, kinds: dict[str, float], composite: Composite) -> Iterator[Shape]:
    """Endless random shapes with the stages and choices of `composite`, made of tasks of these `kinds`."""
    rng = random.Random(0)
    while True:
        slots: dict[tuple[str, ...], list[str]] = {}  # per pool, from the least recently used
        pools: dict[str, tuple[str, ...]] = {}
        tasks = []
        for kind in rng.choices(list(kinds), list(kinds.values()), k=composite.depth * composite.branching):
            form = parse(rng.choices(FAMILIES[kind][1])[0])
            pool = world.pool(split, Family[kind.upper()])
            used = slots.setdefault(pool, [])
            names = {}
            for atom in form.atoms:  # small pools make tasks share objects; one is kept for distractors
                names[atom] = f"s{len(pools)}" if len(used) < min(len(pool) - 1, 19) else used.pop(0)
                used.append(names[atom])
                pools[names[atom]] = pool
            tasks.append(str(rename(form, names)))
        stages = (tasks[start : start + composite.branching] for start in range(0, len(tasks), composite.branching))
        formula = parse(" ; ".join(f"({' || '.join(stage)})" for stage in stages))
        yield Shape(formula, tuple(pools[slot] for slot in formula.atoms), pool)
