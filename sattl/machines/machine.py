"""The interface of whatever pays rewards."""

from collections.abc import Iterable
from typing import Any

from sattl.display.drawing import Drawing
from sattl.display.notebook import MOST_LISTED, html_automaton
from sattl.errors import LimitError, SattlError, suggestion
from sattl.logic.labels import as_labels, every_label
from sattl.logic.ltlf import Ltlf
from sattl.logic.syntax import Task
from sattl.machines.kernel import Kernel
from sattl.machines.rewards import Rewards
from sattl.machines.rules import Rules
from sattl.machines.steps import Step
from sattl.machines.table import Table, tabulate

_MOST_DRAWN_ATOMS = 7


class Machine:
    """A formula or a reward machine, compiled under some rules. It holds no run, so it can be shared.

    A state is an integer that means something only to its machine.

    Attributes:
        source: what it was compiled from.
        atoms: the names that it reads, in the order in which arrays of labels give them.
        start: the first state.
        guesses: how many a step can take. Only a machine that is not deterministic has any.
        rewards: what it pays, or None for a reward machine.
        is_infinite: whether its task is over infinite traces. A run then satisfies it if it is finished, or if
            `accepting` steps never stop coming.
        stop_chance: that with which a `Runner` ends an episode at an accepting step.
    """

    rewards: Rewards | None = None
    is_infinite = False
    stop_chance = 0.0

    def __init__(self, source: Any, rules: Rules, kernel: Kernel) -> None:
        self.source = source
        self.rules = rules
        self.kernel = kernel
        self.atoms = tuple(kernel.columns)
        self.start = kernel.start_state
        self.guesses = kernel.guesses
        if rules.labels is not None:
            possible = sorted(frozenset().union(*rules.labels))
            for atom in sorted(set(self.atoms).difference(possible)):
                raise SattlError(
                    f"no label has the atom {atom!r}, so it could never hold. {suggestion(atom, possible)}"
                )

    def step(
        self,
        state: int,
        label: Iterable[str],
        end: bool = False,
        truncated: bool = False,
        info: Any = None,
        guess: int = 0,
    ) -> tuple[int, Step]:
        """The next state and the `Step`.

        Args:
            state: any of this machine's.
            label, end, truncated, info, guess: as for `Monitor.step`.
        """
        after, outcome = self.kernel.follow(state, label, end, truncated, guess)
        return after, self.kernel.price(outcome, state, after, info)

    def preview(self, state: int, label: Iterable[str]) -> tuple[int, Step]:
        """A `step` from `state` on `label`, within an episode, with no shaping and no calls of reward functions."""
        after, outcome = self.kernel.follow(state, label, False, False)
        return after, self.kernel.steps[outcome]

    def distance(self, state: int) -> int:
        """How far `state` is from finishing, and 0 once the run is over. Shaping pays for lessening it."""
        return self.kernel.distance(state)

    def tabulate(self, labels: Iterable[Iterable[str]], max_states: int | None = None) -> Table:
        """What each of `labels` does, in every state that they and any guesses can reach.

        Args:
            labels: those that a world can give.
            max_states: refuses a larger table. By default, the machine's own limit.
        """
        if self.kernel.functions:
            raise SattlError("this machine's reward functions read the environment, so no table can hold them")
        return tabulate(self.kernel, list(as_labels(labels)), max_states or self.rules.max_states, self.is_infinite)

    def task(self, state: int) -> Task | None:
        """The atomic task to show an agent in `state`, if the machine has such and the run is not over."""
        return None

    def owed(self, state: int) -> Ltlf | None:
        """What the steps after `state` must satisfy, if the machine keeps that as a formula."""
        return None

    def describe(self, state: int) -> str:
        """What is to be done in `state`, as text; nothing once the run is over."""
        raise NotImplementedError

    def describe_step(self, state: int, label: Iterable[str], end: bool) -> str:
        """What a step from `state` on `label` completed or violated, as text. `end` says if it is the last."""
        return self.describe(state)

    @property
    def fingerprint(self) -> bytes:
        """Tells machines apart, and is the same in every process."""
        raise NotImplementedError

    def drawing(self, state: int | None = None) -> Drawing:
        """Its states, and edges with their guards and rewards. `state` is marked. A large machine is refused."""
        if self.kernel.functions:
            return self.source.drawing()
        if self.rules.labels is not None:
            labels = list(dict.fromkeys(label.intersection(self.atoms) for label in as_labels(self.rules.labels)))
        elif len(self.atoms) <= _MOST_DRAWN_ATOMS:
            labels = every_label(self.atoms)
        else:
            raise LimitError(f"a machine of more than {_MOST_DRAWN_ATOMS} atoms is not drawn. Use sattl compile.")
        return self.tabulate(labels, MOST_LISTED).drawing(labels, state)

    def _repr_html_(self) -> str:
        return html_automaton(repr(self)[1:-1], self.drawing)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.source, self.rules)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.source!r}>"
