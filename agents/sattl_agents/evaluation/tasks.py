"""From the options of `sattl eval`, or of a study's evaluation, to the tasks that are scored."""

from typing import Any

from sattl.errors import SattlError
from sattl.routes.generation import Generated
from sattl_agents.sources.user_code import AnyTasks
from sattl_envs.worlds.grid.tasks.families import PAPERS_CONTROLS, Composite, Control


def controls_to_score(control: bool, swapped: bool) -> list[Control]:
    """The paper's three instructions, or the true one and the swapped one, or all four."""
    shown = [*(PAPERS_CONTROLS if control else ()), *(("true", "swapped") if swapped else ())]
    return list(map(Control, dict.fromkeys(shown)))


def tasks_to_score(
    formula: AnyTasks,
    depth: int | None,
    branching: int | None,
    controls: list[Control],
    generated: int | None,
    each: bool,
    infinite: bool = False,
) -> list[AnyTasks]:
    """The tasks that some options ask for. Each is a `formula` for `evaluate`, and has results of its own.

    `infinite` says that the generated ones are to be LTL.
    """
    if sum(value is not None for value in (formula, depth, generated)) + bool(controls) > 1:
        raise SattlError("give only one of formula, depth, generated, and control or swapped")
    if branching is not None and depth is None:
        raise SattlError("branching needs depth as well")
    if each and not formula:
        raise SattlError("each needs formulas or levels as well")
    if depth is not None:
        return [Composite(depth=depth, branching=1 if branching is None else branching)]
    if generated is not None:
        return [Generated(count=generated, infinite=infinite)]
    if controls:
        return [*controls]
    return formula if each and isinstance(formula, list) else [formula]


def named_by_formula(results: list[dict[str, Any]], formula: AnyTasks, each: bool) -> list[dict[str, Any]]:
    """The results, each with its formula's text if formulas are scored apart."""
    return [{"formula": str(formula)} | result for result in results] if each else results


def split_label(result: dict[str, Any]) -> str:
    """A result's split as a table shows it. It says so if a given formula's objects are another split's."""
    split = result.get("split", "")
    return f"{result['objects']} objects, {split} distractors" if "objects" in result else split
