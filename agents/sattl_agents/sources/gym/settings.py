"""The settings for a user's own environment."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from sattl.limits import MAX_STATES
from sattl.logic.labels import as_label
from sattl_agents.tables import Count, Group, Weight, as_tuple


def _as_labels(value: Any) -> Any:
    if not isinstance(value, list | tuple | set | frozenset):
        return value
    labels = [tuple(sorted(as_label(label))) for label in value]
    return tuple(labels if isinstance(value, list | tuple) else sorted(labels))


class GymSettings(Group):
    """On your own environment"""

    env: str | None = None
    """A Gymnasium id, or module:function that makes an environment. It needs a formula, or atoms."""
    labeller: str | None = None
    """module:function that says which atoms hold. By default they are info["propositions"]."""
    atoms: Annotated[tuple[str, ...] | None, BeforeValidator(as_tuple)] = None
    """The names that formulas may use. With no formula, the agent learns to follow any. Repeatable."""
    labels: Annotated[tuple[tuple[str, ...], ...] | None, BeforeValidator(_as_labels)] = None  # if atoms hold together
    max_tasks: Count = 8
    """With a sampler of SATTL: the most atomic tasks in a formula."""
    finish: Literal["auto", "first", "end"] = "auto"
    """When LTLf is finished: at the first step that satisfies it, or by its verdict at the end."""
    max_states: Count = MAX_STATES
    """Refuse a formula whose automaton is larger."""
    time_limit: Count | None = None
    """Truncate episodes after this many steps. By default the environment's own limit, or else 1,000."""
    stop_at_violation: bool = True
    """End a training episode at its first violation."""
    novelty_bonus: Weight = 0.005
    """In training, what a step earns for an observation like none before. It falls to 0 over the run."""
    add_base_reward: bool = False
    """Add the environment's own reward to the task's."""
