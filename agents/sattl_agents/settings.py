"""Everything that decides a run, typed and checked on creation."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from sattl.errors import SattlError, require_known
from sattl_agents.presets import PRESETS
from sattl_agents.tables import Count, checked, layered
from sattl_envs.engine.records import MAX_SIDE
from sattl_envs.tasks.sampling import Composite, Tasks
from sattl_envs.worlds import WORLDS
from sattl_envs.worlds.world import TRAINING_SIZES

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
DEFAULT_MINUTES = 5.0


class Settings(BaseModel):
    """Make one with `Settings.of(...)`, which also applies the preset."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    world: str = "minecraft"
    """minecraft or minigrid."""
    net: str = "match-lg"
    """mlp, rn, mha, predinet, match or brim, with -lg for latent goals; or resbrim."""
    steps: Count | None = None
    """Train for this many environment steps."""
    minutes: Annotated[float, Field(gt=0)] | None = None
    """Train for this long. With no budget given, 5 minutes."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Seeds the weights, the maps and the actions."""
    preset: Literal["default", "paper", "predinet"] = "default"
    """The defaults of the other settings: ours, the paper's protocol, or a recipe by which its networks learn."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """auto takes a GPU if there is one."""
    threads: Count | None = None
    """CPU threads. By default, one per core, up to 4."""
    eval_episodes: Annotated[int, Field(ge=0)] = 500
    """Validation maps per size at the end. 0 skips them."""

    split: Literal["train", "pretrain"] = "train"
    """The objects to train on. pretrain has reach tasks only."""
    formula: str | None = None
    """Train on this formula alone."""
    depth: Count | None = None
    """Train on sampled formulas with this many tasks in sequence."""
    branching: Count = 1
    """With depth: the options at each stage."""
    atomic: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """With depth: the share of episodes that have one atomic task instead."""
    size: int | None = None
    """Train on maps of this size alone, in place of the world's curriculum."""
    largest: Annotated[int, Field(gt=max(TRAINING_SIZES), le=MAX_SIDE)] | None = None
    """Also train on larger maps, up to this size. From a quarter of the run on, half of the maps are such."""
    cut: Annotated[int, Field(ge=0, le=10**6)] = 40
    """End training episodes after this many steps per task. 0 keeps the world's horizon."""
    final_cut: Annotated[int, Field(ge=0, le=10**6)] = 120
    """What the cut grows to by the end, unless this is smaller."""

    envs: Count | None = None
    """Environments stepped together. By default 512 on a CPU (32 for rn) and 2,048 on a GPU."""
    rollout: Count = 6
    """Steps per environment between updates."""
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    """Adam's learning rate at the start."""
    schedule: Literal["linear", "constant", "paper"] = "linear"
    """linear falls to 0. paper keeps 3/4 from 30M steps, and 1/2 from 55M."""
    discount: Share = 0.9
    """The discount factor."""
    gae_lambda: Share = 0.5
    """Lambda of generalised advantage estimation."""
    entropy: Weight = 0.04
    """The weight of the entropy bonus at the start."""
    final_entropy: Weight = 0.02
    """What that weight falls to by the end, unless this is larger."""
    value_weight: Weight = 0.5
    """The weight of the value loss."""
    grounding_weight: Weight = 1.0
    """The weight of the loss by which match learns objects' names in MiniGrid."""
    max_grad_norm: Weight = 1.0
    """Clip gradients to this norm. 0 does not clip."""
    normalize_advantages: bool = True
    """Give each batch's advantages mean 0 and variance 1."""
    curiosity: Weight = 0.0
    """In training, pay this for each cell that comes into view for the first time."""
    teacher: str | None = None
    """Imitate this agent, a run's folder or a world's name, in place of learning from rewards."""

    encoder: str | None = None
    """Take the tile encoder from this run, and freeze it."""
    pretrain: Weight = 0.0
    """Without encoder: first pretrain one on reach tasks, for this share of the budget on top."""
    spread: bool = False
    """Without encoder or pretrain: space the objects evenly in Minecraft's one tile feature, and freeze that."""
    gentle: bool = False
    """Start with small LSTM inputs, and PrediNets that attend by position."""
    standardize: bool = True
    """Give tile features mean 0 and variance 1 over the training tiles."""

    memory: Count = 128
    """Units in each LSTM."""
    bottleneck: Count = 16
    """The size of the latent goal."""
    state_module: str | None = None
    """The central module that makes L_s, if not the one that net names."""
    state_sees_task: bool = False
    """Show the instruction to the module that makes L_s too."""
    subtract: bool = True
    """PrediNet subtracts its two entities. Otherwise a dense layer joins them (noSub)."""
    positions: bool = True
    """PrediNet outputs its entities' coordinates. Otherwise it does not (noPos)."""
    outputs: Count = 640
    """Outputs of mlp and rn."""
    hidden: Count = 256
    """Hidden units of rn."""
    heads: Count = 32
    """Heads of mha and predinet."""
    key_size: Count = 16
    """Key size of mha and predinet."""
    value_size: Count = 20
    """Value size of mha."""
    relations: Count = 16
    """Relations per head of predinet."""
    brim_units: Count = 50
    """Units in each of BRIM's modules."""

    @classmethod
    def of(cls, **given: Any) -> Self:
        preset = PRESETS.get(str(given.get("preset")))
        values = layered(preset(given) if preset else {}, given)
        if values.get("steps") is None and values.get("minutes") is None:
            values["minutes"] = DEFAULT_MINUTES
        return checked(cls, values)

    def changed(self, **changes: Any) -> Self:
        return self.of(**{**self.model_dump(), **changes})

    @property
    def tasks(self) -> Tasks:
        if self.depth is None:
            return self.formula
        return Composite(depth=self.depth, branching=self.branching, atomic=self.atomic)

    @property
    def frozen_encoder(self) -> bool:
        return bool(self.encoder or self.pretrain or self.spread)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require_known("world", self.world, WORLDS)
        for one, other in (("steps", "minutes"), ("formula", "depth"), ("size", "largest")):
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise SattlError(f"give {one} or {other}, not both")
        if self.teacher and self.curiosity:
            raise SattlError("curiosity is a reward, and a run with a teacher uses none. Remove one.")
        if (self.branching > 1 or self.atomic) and self.depth is None:
            raise SattlError(f"{'atomic' if self.atomic else 'branching'} needs depth as well")
        return self
