"""The settings for a user's own environment."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from sattl.limits import MAX_STATES
from sattl_agents.tables import Count, Group, Weight, as_tuple


class GymSettings(Group):
    """On your own environment"""

    env: str | None = None
    """A Gymnasium id, or module:function that makes an environment. It needs a formula."""
    labeller: str | None = None
    """module:function that says which atoms hold. By default they are info["propositions"]."""
    atoms: Annotated[tuple[str, ...] | None, BeforeValidator(as_tuple)] = None
    """With a sampler or a list of formulas: the names that they may use. Repeatable."""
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
    failure_cost: Weight = 0.0
    """What a violation or a failure costs in training. Finishing pays 1."""
    step_cost: Weight = 0.0
    """What any other step costs in training."""
    progress_bonus: Weight = 1.0
    """In training, the most that an episode earns by coming nearer to finishing. It falls to 0 over the run."""
    novelty_bonus: Weight = 0.005
    """In training, what a step earns for an observation like none before. It too falls to 0."""
    add_base_reward: bool = False
    """Add the environment's own reward to the task's."""
