"""The settings of each kind of world."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sattl.errors import SattlError
from sattl.limits import MAX_STATES
from sattl.logic.labels import as_label
from sattl_agents.settings.tables import Count, Group, Weight, as_tuple
from sattl_envs.worlds.grid.engine.board import MAX_SIZE
from sattl_envs.worlds.grid.grid import TRAINING_SIZES


class WorldSettings(Group):
    """The world and its tasks"""

    world: str | None = "minecraft"
    """minecraft, minigrid, letters, flatworld or zones. For any other environment, see env."""
    formula: Annotated[str | tuple[str, ...] | None, BeforeValidator(as_tuple)] = None
    """Train on this formula alone. Repeat it for a list to draw from."""
    ltlf: Literal["spot", "ltlf2dfa"] | None = None
    """The formula is LTLf in this dialect."""
    window: Annotated[int, Field(ge=1, le=8)] | None = None
    """Train an agent that follows any formula, and reads this many tasks ahead. Some worlds have no other kind."""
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


class GridSettings(WorldSettings):
    """In minecraft and minigrid"""

    scope = "is for our worlds minecraft and minigrid"

    preset: Literal["default", "paper", "predinet"] = "default"
    """The defaults of the other settings: ours, the paper's protocol, or a recipe by which its networks learn."""
    split: Literal["train", "pretrain"] = "train"
    """The objects to train on. pretrain has reach tasks only."""
    depth: Count | None = None
    """Train on sampled formulas with this many tasks in sequence."""
    branching: Count = 1
    """With depth: the options at each stage."""
    atomic: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """With depth: the share of episodes that have one atomic task instead."""
    generated: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """With window: the share of episodes that have a generated LTLf formula instead."""
    size: int | None = None
    """Train on maps of this size alone, in place of the world's curriculum."""
    largest: Annotated[int, Field(gt=max(TRAINING_SIZES), le=MAX_SIZE)] | None = None
    """Also train on larger maps, up to this size. From a quarter of the run on, half of the maps are such."""
    cut: Annotated[int, Field(ge=0, le=10**6)] = 40
    """End training episodes after this many steps per task. 0 keeps the world's horizon."""
    final_cut: Annotated[int, Field(ge=0, le=10**6)] = 120
    """What the cut grows to by the end, unless this is smaller."""
    curiosity: Weight = 0.0
    """In training, pay this for each cell that comes into view for the first time."""
    bump_cost: Weight = 0.0
    """In training, what it costs to walk into a wall."""
    grounding_weight: Weight = 1.0
    """The weight of the loss by which match learns objects' names in MiniGrid."""
    teacher: str | None = None
    """Imitate this agent, a run's folder or a world's name, in place of learning from rewards."""
    encoder: str | None = None
    """Take the tile encoder from this run, and freeze it."""
    pretrain: Weight = 0.0
    """Without encoder: first pretrain one on reach tasks, for this share of the budget on top."""
    spread: bool = False
    """Without encoder or pretrain: set the encoder so that the objects lie evenly apart, and freeze it."""
    standardize: bool = True
    """Give tile features mean 0 and variance 1 over the training tiles."""

    @property
    def frozen_encoder(self) -> bool:
        """Whether the tile encoder is set before training, and then left as it is."""
        return bool(self.encoder or self.pretrain or self.spread)

    @model_validator(mode="after")
    def _check_tasks(self) -> Self:
        has_formula = self.formula is not None or self.formula_object is not None
        if has_formula and self.depth is not None:
            raise SattlError("give formula or depth, not both")
        self.refuse_both("size", "largest")
        if (self.branching > 1 or self.atomic) and self.depth is None:
            raise SattlError(f"{'atomic' if self.atomic else 'branching'} needs depth as well")
        if self.generated and (has_formula or not self.window):
            raise SattlError("generated needs window as well, and no formula")
        if self.window and self.spread:
            raise SattlError("spread is for networks that read instructions. Remove it, or window.")
        return self


class SimulatedSettings(WorldSettings):
    """Rewards, outside minecraft and minigrid"""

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


class FollowerSettings(SimulatedSettings):
    """Agents that follow any formula, outside minecraft and minigrid"""

    scope = "is for agents that follow any formula. It needs env as well as window, or a world such as letters"

    hold: Annotated[int, Field(ge=1, le=100)] = 1
    """In training, take each action this many times, or until its task ends. That counts as one step."""
    patience: Count | None = None
    """In training, give up a task after this many steps. Some that are drawn cannot be done."""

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


def _as_labels(value: Any) -> Any:
    if not isinstance(value, list | tuple | set | frozenset):
        return value
    labels = [tuple(sorted(as_label(label))) for label in value]
    return tuple(labels if isinstance(value, list | tuple) else sorted(labels))


class EnvFollowerSettings(EnvSettings, FollowerSettings):
    """On your own environment, for agents that follow any formula"""

    scope = "needs env as well, and is for agents that follow any formula"

    labels: Annotated[tuple[tuple[str, ...], ...] | None, BeforeValidator(_as_labels)] = None  # if atoms hold together
