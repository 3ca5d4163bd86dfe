"""How a formula is turned into rewards."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self, TypedDict, get_args

from sattl.errors import SattlError, require_known, require_whole
from sattl.limits import MAX_STATES
from sattl.logic.labels import Label, as_labels
from sattl.machines.rewards import Rewards, Shaping

Finish = Literal["auto", "first", "end"]


class RuleKeywords(TypedDict, total=False):
    """The keywords for `Rules` that monitors and wrappers take beside `rewards`."""

    stop_at_violation: bool
    finish: Finish
    labels: Iterable[Iterable[str]] | None
    shaping: Shaping | None
    stop_chance: float
    max_states: int


@dataclass(frozen=True, kw_only=True)
class Rules:
    """All that a machine is compiled with, beside its formula.

    Args:
        rewards: by default the paper's for SATTL, and `Rewards.sparse()` for LTLf. LTL pays 1 at each accepting
            step, and nothing else. A reward machine has its own.
        stop_at_violation: a SATTL run fails at its first violation, as the other machines' runs always do.
        finish: when LTLf is finished: at the `first` step that satisfies it, or by its verdict at the `end`.
            With `auto`, it is finished once a goal is met and nothing is owed, and otherwise judged at the end.
        labels: every label that can occur. By default, any set of atoms can.
        shaping: adds potential-based shaping.
        stop_chance: that with which each accepting step of LTL ends the episode, in a wrapper or a world. So the best
            policy is that which satisfies the formula most often, and not that which accepts soonest.
        max_states: refuses a larger automaton.
    """

    rewards: Rewards | None = None
    stop_at_violation: bool = False
    finish: Finish = "auto"
    labels: Iterable[Label] | None = None
    shaping: Shaping | None = None
    stop_chance: float = 0.01
    max_states: int = MAX_STATES

    def __post_init__(self) -> None:
        if not isinstance(self.rewards, Rewards | None):
            raise SattlError(
                f"rewards must be a sattl.Rewards(goal=..., step=..., violation=...), not {self.rewards!r}"
            )
        if not isinstance(self.shaping, Shaping | None):
            raise SattlError(f"shaping must be a sattl.Shaping(discount=...), not {self.shaping!r}")
        require_known("finishing rule", self.finish, get_args(Finish))
        require_whole("max_states", self.max_states, 1)
        if not isinstance(self.stop_chance, Real) or not 0 <= self.stop_chance < 1:
            raise SattlError(f"stop_chance must be at least 0 and less than 1, not {self.stop_chance!r}")
        if self.labels is not None:
            object.__setattr__(self, "labels", frozenset(as_labels(self.labels)))
            if not self.labels:
                raise SattlError("labels must list what can hold at a step, such as [set(), {'key'}, {'door'}]")

    @classmethod
    def of(cls, rewards: Rewards | None, keywords: Mapping[str, Any]) -> Self:
        """The rules that a user's keywords give. A misspelt keyword is refused with a suggestion."""
        for name in keywords:
            require_known("argument", name, cls.__dataclass_fields__)
        return cls(rewards=rewards, **keywords)

    def require_no_finish(self, kind: str) -> None:
        """Refuse `finish` for a `kind` of task other than LTLf."""
        if self.finish != "auto":
            raise SattlError(f"finish={self.finish!r} is a rule for LTLf, and this is {kind}. Leave it out.")
