"""From the options of `sattl eval`, or of a study's evaluation, to the tasks that are scored."""

from typing import Any

from sattl.errors import SattlError
from sattl.routes.generation import Generated
from sattl_envs.worlds.grid.tasks.families import CONTROLS, Composite, Control


def tasks_to_score(
    formula: Any, depth: int | None, branching: int | None, control: bool, generated: int | None, each: bool
) -> list[Any]:
    """Each is a `formula` for `evaluate`."""
    if sum(value is not None for value in (formula, depth, generated)) + control > 1:
        raise SattlError("give only one of formula, depth, generated and control")
    if branching is not None and depth is None:
        raise SattlError("branching needs depth as well")
    if each and not formula:
        raise SattlError("each needs formulas as well")
    if depth is not None:
        return [Composite(depth=depth, branching=1 if branching is None else branching)]
    if generated is not None:
        return [Generated(count=generated)]
    return list(map(Control, CONTROLS)) if control else formula if each and isinstance(formula, list) else [formula]


def headed(results: list[dict[str, Any]], formula: Any, each: bool) -> list[dict[str, Any]]:
    """Where formulas are scored apart, each result names its own."""
    return [{"formula": str(formula)} | result for result in results] if each else results


def split_label(result: dict[str, Any]) -> str:
    """For people. A split does not choose the objects of a formula that is given."""
    split = result.get("split", "")
    return f"{result['objects']} objects, {split} distractors" if "objects" in result else split
