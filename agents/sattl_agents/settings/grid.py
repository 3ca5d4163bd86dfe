"""The settings of minecraft and minigrid."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sattl.errors import SattlError
from sattl_agents.settings.network import Whose
from sattl_agents.settings.tables import Count, Weight, as_listed
from sattl_agents.settings.worlds import WorldSettings
from sattl_envs.worlds.grid.engine.board import MAX_SIZE
from sattl_envs.worlds.grid.grid import TRAINING_SIZES

WallKind = Literal["none", "rooms", "maze"]


class GridSettings(WorldSettings):
    """In minecraft and minigrid"""

    scope = "is for our worlds minecraft and minigrid"

    preset: Literal["default", "paper", "authors", "predinet"] = "default"
    """The defaults of the other settings: ours, the paper's text, its authors' code, or ours for its networks."""
    split: Literal["train", "pretrain"] = "train"
    """The objects to train on. pretrain has reach tasks only."""
    maps: Whose = "default"
    """In minecraft, authors crowds the objects round the agent, and reserves no route. Scores are on such maps too."""
    walls: Annotated[tuple[WallKind, ...], BeforeValidator(as_listed), Field(min_length=1)] = ("none",)
    """Within the maps: none, rooms or maze. Repeat it to draw from several. Scores are on the first."""
    mix: Whose = "default"
    """The shares of the families of tasks. authors has 45% follow, 40% avoid and 15% escape. Scores do too."""
    rewards: Whose = "default"
    """In training, authors also charges a step's cost at a goal and at a violation."""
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
    cnn: Whose = "default"
    """In minecraft, authors has 16, 32 and 1 channels, a last ReLU, and pixels from 0 to 1."""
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
        if self.world != "minecraft" and "authors" in (self.preset, self.maps, self.cnn):
            raise SattlError("the authors' preset, maps and cnn are for minecraft alone")
        if self.spread and self.cnn == "authors":
            raise SattlError("spread needs features below 0, which the authors' cnn cannot give. Add cnn = default.")
        if self.window and self.spread:
            raise SattlError("spread is for networks that read instructions. Remove it, or window.")
        return self
