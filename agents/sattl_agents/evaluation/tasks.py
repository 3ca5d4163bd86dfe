"""From the options of `sattl eval`, or of a study's evaluation, to the tasks that are scored."""

from typing import Any

from sattl.errors import SattlError
from sattl_envs.tasks.sampling import CONTROLS, Composite, Control


def tasks_to_score(formula: Any, depth: int | None, branching: int | None, control: bool) -> list[Any]:
    """Each is a `formula` for `evaluate`."""
    if (formula is not None) + (depth is not None) + control > 1:
        raise SattlError("give only one of formula, depth and control")
    if branching is not None and depth is None:
        raise SattlError("branching needs depth as well")
    if depth is not None:
        return [Composite(depth=depth, branching=1 if branching is None else branching)]
    return list(map(Control, CONTROLS)) if control else [formula]
