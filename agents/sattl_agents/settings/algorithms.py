"""The settings of each kind of algorithm."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sattl.errors import SattlError
from sattl_agents.settings.tables import Count, Group, Share, Weight

MAX_ENVS = 1 << 17
MAX_ROLLOUT = 1 << 16
MAX_UPDATE = 1 << 22  # their product
MAX_EPISODIC_ENVS = 128  # a checkpoint holds about a megabyte for each


class AlgorithmSettings(Group):
    """Learning"""

    algorithm: str = "a2c"
    """a2c, ppo, or episodic, which is A2C as the paper's authors ran it."""
    envs: Annotated[int, Field(ge=1, le=MAX_ENVS)] | None = None
    """Environments stepped together. By default 512, or 32 for rn."""
    rollout: Annotated[int, Field(ge=1, le=MAX_ROLLOUT)] = 6
    """Steps per environment between updates."""
    learning_rate: Annotated[float, Field(gt=0)] = 2e-3
    """Adam's learning rate at the start."""
    schedule: Literal["linear", "constant", "paper", "authors"] = "linear"
    """linear falls to 0. paper keeps 3/4 from 30M steps, and 1/2 from 55M; authors from 30M and 50M."""
    discount: Share = 0.9
    """The discount factor."""
    max_grad_norm: Weight = 1.0
    """Clip gradients to this norm. 0 does not clip."""
    precision: Literal["auto", "float32", "bfloat16"] = "float32"
    """Of the large products in training. auto is bfloat16 on a CPU that has it, and the grid worlds' default."""

    def learning_rate_at(self, steps: int, progress: float) -> float:
        """The rate after so many steps, which have spent the share `progress` of the budget."""
        factors = {
            "linear": 1 - progress,
            "constant": 1.0,
            "paper": 1.0 if steps < 30_000_000 else 0.75 if steps < 55_000_000 else 0.5,
            "authors": 1.0 if steps < 30_000_000 else 0.75 if steps < 50_000_000 else 0.5,
        }
        return self.learning_rate * factors[self.schedule]

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if (self.envs or 1) * self.rollout > MAX_UPDATE:
            raise SattlError(f"envs times rollout can be at most {MAX_UPDATE:,}. Lower one.")
        return self


class ActorCriticSettings(AlgorithmSettings):
    """Learning, by a2c and ppo"""

    scope = "is for a2c and ppo"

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
    normalize_advantages: bool = True
    """Give each batch's advantages mean 0 and variance 1."""

    def entropy_at(self, progress: float) -> float:
        """The weight of the entropy bonus once the share `progress` of the budget is spent."""
        return self.entropy + progress * min(self.final_entropy - self.entropy, 0)


class PpoSettings(ActorCriticSettings):
    """Learning, by ppo"""

    scope = "is for ppo"

    epochs: Count = 4
    """Passes over each rollout."""
    minibatches: Count = 4
    """The parts of each pass."""
    clip: Annotated[float, Field(gt=0)] = 0.2
    """How far from 1 the ratio of probabilities may go."""


class EpisodicSettings(ActorCriticSettings):
    """Learning, by episodic"""

    scope = "is for the algorithm episodic"

    equal_episodes: bool = True
    """Every episode weighs the same, so a step of a short one weighs more. Otherwise every step weighs the same."""
    summed_entropy: bool = True
    """The entropy term is the cross-entropy from the uniform policy, summed over steps. Otherwise the mean entropy."""
    biased_targets: bool = True
    """Time-outs are terminal, returns mix in the present value, and the policy's loss also trains the values."""

    @model_validator(mode="after")
    def _check_envs(self) -> Self:
        if not self.envs or self.envs > MAX_EPISODIC_ENVS:
            raise SattlError(f"episodic keeps whole episodes, so give it envs of at most {MAX_EPISODIC_ENVS}")
        return self
