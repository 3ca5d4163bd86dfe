"""Everything that decides a run, typed and checked on creation.

The settings come in groups, and each part of the trainer takes only its own. Outside, they are one flat list.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from sattl.errors import SattlError
from sattl.limits import MAX_THREADS
from sattl_agents.networks.names import NetworkName, parse_name
from sattl_agents.presets import defaults_for
from sattl_agents.sources.grid.settings import GridSettings
from sattl_agents.sources.gym.settings import GymSettings
from sattl_agents.tables import Count, Group, Share, Weight, as_tuple, checked, layered
from sattl_envs.arenas import ARENAS

DEFAULT_MINUTES = 5.0
MAX_ENVS, MAX_ROLLOUT, MAX_UPDATE = 1 << 17, 1 << 16, 1 << 22  # the last is their product

Width = Annotated[int, Field(ge=1, le=8192)]  # of a layer


class RunSettings(Group):
    """The run"""

    steps: Count | None = None
    """Train for this many environment steps."""
    minutes: Annotated[float, Field(gt=0)] | None = None
    """Train for this long. With no budget given, 5 minutes."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Seeds the weights, the maps and the actions."""
    preset: Literal["default", "paper", "predinet"] = "default"
    """The defaults of the other settings: ours, the paper's protocol, or a recipe by which its networks learn."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """auto means CUDA if there is such a GPU, and otherwise the CPU."""
    threads: Annotated[int, Field(ge=1, le=MAX_THREADS)] | None = None
    """CPU threads, or processes for your own environment. By default, one per core, up to 4. A GPU needs one."""
    eval_episodes: Annotated[int, Field(ge=0)] = 500
    """Episodes to score at the end; in our worlds, validation maps per size. 0 skips them."""


class TaskSettings(Group):
    """The tasks"""

    world: str | None = "minecraft"
    """minecraft, minigrid, letters, flatworld or zones. For any other environment, see env."""
    formula: Annotated[str | tuple[str, ...] | None, BeforeValidator(as_tuple)] = None
    """Train on this formula alone. Repeat it for a list to draw from."""
    ltlf: Literal["spot", "ltlf2dfa"] | None = None
    """The formula is LTLf in this dialect."""
    window: Annotated[int, Field(ge=1, le=8)] | None = None
    """Train an agent that follows any formula, and reads this many tasks ahead. Some worlds have no other kind."""
    formula_object: str | None = None  # the type of a formula that was given in Python and has no text


class RewardSettings(Group):
    """Rewards, outside minecraft and minigrid"""

    failure_cost: Weight = 0.0
    """What a violation or a failure costs in training. Finishing pays 1."""
    step_cost: Weight = 0.0
    """What any other step costs in training."""
    progress_bonus: Weight = 1.0
    """In training, the most that an episode earns by coming nearer to finishing. It falls to 0 over the run."""
    hold: Annotated[int, Field(ge=1, le=100)] = 1
    """With window: in training, take each action this many times, or until its task ends. That counts as one step."""
    patience: Count | None = None
    """With window: in training, give up a task after this many steps. Some that are drawn cannot be done."""


class AlgorithmSettings(Group):
    """Learning"""

    algorithm: str = "a2c"
    """a2c or ppo."""
    envs: Annotated[int, Field(ge=1, le=MAX_ENVS)] | None = None
    """Environments stepped together. By default 512, or 32 for rn."""
    rollout: Annotated[int, Field(ge=1, le=MAX_ROLLOUT)] = 6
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
    overshoot: Weight = 0.0
    """The weight of a loss on mean actions that lie past their bounds, where sampling no longer explores."""
    max_grad_norm: Weight = 1.0
    """Clip gradients to this norm. 0 does not clip."""
    normalize_advantages: bool = True
    """Give each batch's advantages mean 0 and variance 1."""
    precision: Literal["float32", "bfloat16"] = "float32"
    """Of the large products in training. bfloat16 is the faster on a processor that has it built in."""
    epochs: Count = 4
    """ppo: passes over each rollout."""
    minibatches: Count = 4
    """ppo: the parts of each pass."""
    clip: Annotated[float, Field(gt=0)] = 0.2
    """ppo: how far from 1 the ratio of probabilities may go."""


class NetworkSettings(Group):
    """The network"""

    net: str = "match-lg"
    """mlp, rn, mha, predinet, match or brim, with -lg for latent goals; or resbrim."""
    recurrent: bool = True
    """Keep a memory of the episode. Otherwise a ReLU layer stands for each LSTM."""
    memory: Width = 128
    """Units in each LSTM."""
    gentle: bool = False
    """Start with small LSTM inputs, PrediNets that attend by position, and BRIMs that exchange little."""
    bottleneck: Width = 16
    """The size of the latent goal."""
    state_module: str | None = None
    """The central module that makes L_s, if not the one that net names."""
    state_sees_task: bool = False
    """Show the instruction to the module that makes L_s too."""
    subtract: bool = True
    """PrediNet subtracts its two entities. Otherwise a dense layer joins them (noSub)."""
    positions: bool = True
    """PrediNet outputs its entities' coordinates. Otherwise it does not (noPos)."""
    outputs: Width = 640
    """Outputs of mlp and rn."""
    hidden: Width = 256
    """Hidden units of rn."""
    heads: Width = 32
    """Heads of mha and predinet."""
    key_size: Width = 16
    """Key size of mha and predinet."""
    value_size: Width = 20
    """Value size of mha."""
    relations: Width = 16
    """Relations per head of predinet."""
    brim_units: Width = 50
    """Units in each of BRIM's modules."""
    features: Width = 64
    """Outside minecraft and minigrid: the features into which each key of the observation is encoded."""

    @property
    def name(self) -> NetworkName:
        return parse_name(self.net)


GROUPS = (RunSettings, TaskSettings, GridSettings, GymSettings, RewardSettings, AlgorithmSettings, NetworkSettings)


class Settings(
    NetworkSettings, AlgorithmSettings, RewardSettings, GymSettings, GridSettings, TaskSettings, RunSettings
):
    """Make one with `Settings.of(...)`, which also applies the preset."""

    @classmethod
    def of(cls, **given: Any) -> Self:
        values = layered(defaults_for(layered(given)), given)
        if values.get("steps") is None and values.get("minutes") is None:
            values["minutes"] = DEFAULT_MINUTES
        return checked(cls, values)

    def changed(self, **changes: Any) -> Self:
        return self.of(**{**self.model_dump(), **changes})

    def with_envs(self) -> Self:
        """With the default number of environments settled, since it is a part of the recipe."""
        slow = "rn" in (self.name.module, self.state_module)  # keep its updates to seconds
        return self.changed(envs=self.envs or (32 if slow else 512))

    @property
    def place(self) -> str:
        """The name of the world or of the environment."""
        return self.world or self.env or ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for one, other in (
            ("steps", "minutes"),
            ("formula", "depth"),
            ("formula_object", "depth"),
            ("size", "largest"),
            ("world", "env"),
        ):
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise SattlError(f"give {one.removesuffix('_object')} or {other}, not both")
        if (self.envs or 1) * self.rollout > MAX_UPDATE:
            raise SattlError(f"envs times rollout can be at most {MAX_UPDATE:,}. Lower one.")
        if not self.place:
            raise SattlError("give a world or an env")
        if self.teacher and (self.curiosity or self.algorithm != "a2c"):
            raise SattlError(
                "a teacher takes the place of the algorithm, and uses none of curiosity's rewards. Remove one."
            )
        if (self.branching > 1 or self.atomic) and self.depth is None:
            raise SattlError(f"{'atomic' if self.atomic else 'branching'} needs depth as well")
        if self.generated and (not self.window or self.formula or self.formula_object):
            raise SattlError("generated needs window as well, and no formula")
        if self.window and self.spread:
            raise SattlError("spread is for networks that read instructions. Remove it, or window.")
        if self.ltlf and self.formula is None:
            raise SattlError("ltlf says how to read the formula, but none is given")
        if not self.env:
            self._refuse_changes(list(GymSettings.model_fields), "needs env as well")
        if self.env or self.world in ARENAS:
            idle = [*GridSettings.model_fields, "preset"]
            self._refuse_changes(idle, f"is for our worlds minecraft and minigrid, and has no effect in {self.place}")
        else:
            idle = [*RewardSettings.model_fields, "features"]
            self._refuse_changes(idle, f"needs env as well, or another world than {self.place}")
        if self.world in ARENAS and not self.window:
            raise SattlError(f"agents in {self.world} follow any formula, so they need a window")
        if self.window:
            idle = ["max_tasks", "stop_at_violation", "novelty_bonus", "add_base_reward"]
            self._refuse_changes(idle, "has no effect on an agent that follows any formula")
        else:
            self._refuse_changes(["hold", "patience", "labels"], "is for agents that follow any formula. Give window.")
        if self.algorithm == "a2c":
            self._refuse_changes(["epochs", "minibatches", "clip"], "is for ppo, and has no effect on a2c")
        return self

    def _refuse_changes(self, names: list[str], reason: str) -> None:
        """A setting that silently did nothing would be reported as a result."""
        for name in names:
            if getattr(self, name) != Settings.model_fields[name].default:
                raise SattlError(f"{name} {reason}")
