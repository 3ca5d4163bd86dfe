"""The settings that every world has, and those of the simulated worlds and of a user's environment."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sattl.errors import SattlError
from sattl.limits import MAX_STATES
from sattl.logic.labels import as_label
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl_agents.settings.tables import Count, Group, Weight, as_listed, as_tuple

# Values of `formula_object` that are no type's name.
SAMPLER = "sampler"
READS_THE_ENVIRONMENT = "reward machine with functions"


class WorldSettings(Group):
    """The world and its tasks"""

    world: str | None = "minecraft"
    """minecraft, minigrid, letters, flatworld, zones, zones-nm or warehouse. For any other environment, see env."""
    formula: Annotated[str | tuple[str, ...] | None, BeforeValidator(as_tuple)] = None
    """Train on this formula alone. Repeat it for a list to draw from."""
    ltlf: Literal["spot", "ltlf2dfa", "ltl"] | None = None
    """The formula is LTLf in this dialect. With ltl, it is LTL, over infinite traces."""
    window: Annotated[int, Field(ge=1, le=8)] | None = None
    """Train an agent that follows any formula, and reads this many tasks ahead. Some worlds have no other kind."""
    lasting_memory: bool = False
    """A new task restarts only the memory of the latent goal, and not all of it. With window, that is the default."""
    formula_object: str | None = None  # the type of a formula that was given in Python and has no text

    @property
    def place(self) -> str:
        """The name of the world or of the environment."""
        return self.world or ""

    @model_validator(mode="after")
    def _check_formula(self) -> Self:
        if self.ltlf and self.formula is None:
            raise SattlError("ltlf says how to read the formula, but none is given")
        return self


def _as_pairs(value: Any) -> Any:
    if isinstance(value, Mapping):
        return tuple(f"{key}={kind}" for key, kind in value.items())
    return as_listed(value)


def _as_ranges(value: Any) -> Any:
    """One pair of numbers, or a list of pairs."""
    if not isinstance(value, list | tuple) or not value:
        return value
    return tuple(map(as_tuple, value)) if isinstance(value[0], list | tuple) else (tuple(value),)


class SimulatedSettings(WorldSettings):
    """Rewards and spaces, outside minecraft and minigrid"""

    scope = "needs env as well, or a world other than minecraft and minigrid"

    failure_cost: Weight = 0.0
    """What a violation or a failure costs in training. Finishing pays 1."""
    step_cost: Weight = 0.0
    """What any other step costs in training."""
    progress_bonus: Weight = 1.0
    """In training, the most that an episode earns by coming nearer to finishing. It falls to 0 over the run."""
    finish: Literal["auto", "first", "end"] = "auto"
    """When LTLf is finished: at the first step that satisfies it, or by its verdict at the end."""
    max_states: Count = MAX_STATES
    """Refuse a formula whose automaton is larger."""
    read_as: Annotated[tuple[str, ...], BeforeValidator(_as_pairs)] = ()
    """KEY=KIND: read a key of the observation as numbers, bits, codes, a grid or a picture. Repeatable."""
    action_range: Annotated[tuple[tuple[float, float], ...] | None, BeforeValidator(_as_ranges)] = None

    @property
    def kinds(self) -> dict[str, str]:
        """`read_as`, by key."""
        return {key: kind for key, _, kind in (pair.rpartition("=") for pair in self.read_as)}

    @property
    def rewards(self) -> Rewards:
        """What training pays: 1 for finishing, and for a task that others follow what any step does."""
        step = 0.0 - self.step_cost
        failure = 0.0 - self.failure_cost
        return Rewards(step=step, subgoal=step, violation=failure, failure=failure)

    def rules(self, stop_at_violation: bool = False) -> Rules:
        """Those by which its tasks are compiled."""
        return Rules(finish=self.finish, max_states=self.max_states, stop_at_violation=stop_at_violation)

    @model_validator(mode="after")
    def _check_spaces(self) -> Self:
        for pair in self.read_as:
            if "=" not in pair:
                raise SattlError(f"read_as takes KEY=KIND, as in observation={pair}")
        if any(low > high for low, high in self.action_range or ()):
            raise SattlError("each action_range is a least number and then a greatest")
        return self


class FollowerSettings(SimulatedSettings):
    """Agents that follow any formula, outside minecraft and minigrid"""

    scope = "is for agents that follow any formula. It needs env as well as window, or a world such as letters"

    hold: Annotated[int, Field(ge=1, le=100)] = 1
    """In training, take each action this many times, or until its task ends. That counts as one step."""
    patience: Count | None = None
    """In training, give up a task after this many steps. Some that are drawn cannot be done."""
    staying_reward: Weight = 0.05
    """In training, what each step of a task of staying pays. By default 1 less the discount. With 0, it has none."""
    foresight: bool = False
    """Keep later goals within reach, even those past the window. That is the default on your own environment."""
    combinations: bool = False
    """Train on Boolean combinations of atoms, and share what is learned of an atom among the labels that have it."""
    curriculum: bool = False
    """Prefer tasks whose goals are reached about half of the time, which finds and practises rare labels."""
    atom_bonus: Weight = 0.0
    """In training, what it earns to come one atom nearer to a goal. It falls to 0 by half time."""

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if not self.window:
            raise SattlError(f"agents in {self.place} follow any formula, so they need a window")
        return self


class EnvSettings(SimulatedSettings):
    """On your own environment"""

    scope = "needs env as well"

    env: str | None = None
    """A Gymnasium id, or module:function that makes an environment. It needs a formula, or atoms."""
    labeller: str | None = None
    """module:function that says which atoms hold. By default they are info["propositions"]."""
    atoms: Annotated[tuple[str, ...] | None, BeforeValidator(as_tuple)] = None
    """The names that formulas may use. With no formula, the agent learns to follow any. Repeatable."""
    time_limit: Count | None = None
    """Truncate episodes after this many steps, in place of the environment's own limit. With neither, 1,000."""

    @property
    def place(self) -> str:
        return self.env or ""

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        self.refuse_both("world", "env")
        return self


class EnvTaskSettings(EnvSettings):
    """On your own environment, under given formulas"""

    scope = "needs env as well as a formula, and has no effect on an agent that follows any formula"

    max_tasks: Count = 8
    """With a sampler of SATTL: the most atomic tasks in a formula."""
    stop_at_violation: bool = True
    """End a training episode at its first violation."""
    novelty_bonus: Weight = 0.005
    """In training, what a step earns for an observation like none before. It falls to 0 over the run."""
    add_base_reward: bool = False
    """Add the environment's own reward to the task's."""
    shield: bool = False
    """Forbid each action after which a violation or a failure cannot be avoided. It needs a finite model."""
    risk: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The chance of a violation or a failure in an episode that the shield allows."""


def _as_labels(value: Any) -> Any:
    if not isinstance(value, list | tuple | set | frozenset):
        return value
    labels = [tuple(sorted(as_label(label))) for label in value]
    return tuple(labels if isinstance(value, list | tuple) else sorted(labels))


class EnvFollowerSettings(EnvSettings, FollowerSettings):
    """On your own environment, for agents that follow any formula"""

    scope = "needs env as well, and is for agents that follow any formula"

    labels: Annotated[tuple[tuple[str, ...], ...] | None, BeforeValidator(_as_labels)] = None  # if atoms hold together
