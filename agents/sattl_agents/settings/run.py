"""The settings that belong to no world, algorithm or network."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from sattl.limits import MAX_THREADS
from sattl_agents.settings.tables import Count, Group


class RunSettings(Group):
    """The run"""

    steps: Count | None = None
    """Train for this many environment steps."""
    minutes: Annotated[float, Field(gt=0)] | None = None
    """Train for this long. With no budget given, 5 minutes."""
    seed: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """Seeds the weights, the maps and the actions."""
    init: str | None = None
    """Begin with this trained agent, a run's folder or a world's name. Settings that are not given are its own."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """auto means CUDA if there is such a GPU, and otherwise the CPU."""
    threads: Annotated[int, Field(ge=1, le=MAX_THREADS)] | None = None
    """CPU threads, or processes for your own environment. By default, one per core, up to 4. A GPU needs one."""
    eval_episodes: Annotated[int, Field(ge=0)] = 500
    """Episodes to score at the end; in our worlds, validation maps per size. 0 skips them."""

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        self.refuse_both("steps", "minutes")
        return self
