"""The best chance of a clean success, a player that attains it, and the exact chance of any other policy."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sattl.episodes.labelling import Labeller, Labelling
from sattl.episodes.tasks import compiled_tasks
from sattl.errors import LimitError, SattlError, require_whole
from sattl.guarantees.environment import Model, labelled_model
from sattl.guarantees.product import WON, Process, TaskProduct
from sattl.guarantees.reachability import Floats, Subset, maximise
from sattl.machines.catalogue import Specification, is_specification
from sattl.machines.rules import RuleKeywords, Rules

# From some states of a model, the machine's state beside each and its mask, to an action or to the chance of each.
TabularPolicy = Callable[[list[int], list[int], Subset], Iterable[ArrayLike]]

MAX_HORIZON = 1_000_000
MAX_STAGE_BYTES = 1_000_000_000  # of what is kept for each state at each step within a horizon

_MOST_ERROR = 1e-6
_ROUNDING = 1e-4  # by which a policy's chances may miss 1, as those in single precision do
_TIE = 1e-14  # by which a choice must be better, to replace the one that is best with a step less


class Answer(NamedTuple):
    """The greatest chance of winning a process, give or take `error`, and a policy that attains it."""

    probability: float
    error: float
    stages: list[NDArray]  # each state's choice with 1 step left, with 2, and so on. The last holds for any more.


class OptimalPlayer:
    """Plays a `Solution`'s policy. It follows the task by itself, so it must see every step of an episode."""

    def __init__(self, product: TaskProduct, stages: list[NDArray], horizon: int | None) -> None:
        self._model = product.model
        self._machine = product.machine
        self._rows = product.rows
        self._stages = stages
        self._horizon = horizon
        self.reset()

    def reset(self) -> None:
        """Begin an episode."""
        self._task_state = self._machine.start
        self._steps = 0
        self._guess = 0

    def act(self, observation: Any, deterministic: bool = True) -> int:
        """The best action.

        Args:
            observation: the environment's or `TaskWrapper`'s. The action is for the same, so only the wrapper's
                carries a guess.
            deterministic: makes no difference, since the policy is.
        """
        mdp = self._model.mdp
        is_wrapped = isinstance(observation, Mapping)
        given = np.asarray(observation.get("observation") if is_wrapped else observation)
        state = require_whole("a state of the model", given.item() if given.size == 1 else given, 0, mdp.states - 1)
        if self._steps:
            label = self._model.label_of(state)
            self._task_state, _ = self._machine.kernel.follow(self._task_state, label, False, False, self._guess)
        left = max((self._horizon or 1) - self._steps, 1)
        self._steps += 1
        row = self._rows.get(self._task_state)  # there is none once the task is won or lost
        choice = 0 if row is None else self._stages[min(left, len(self._stages)) - 1].item(row * mdp.states + state)
        self._guess, action = divmod(choice, mdp.actions)
        return choice if is_wrapped else action


@dataclass(frozen=True)
class Solution:
    """What `solve` finds.

    Attributes:
        probability: the greatest chance of a clean success.
        error: the most by which that can be wrong. It is never above 1e-6.
        states: how many pairs of a state of the model and one of the task can be reached.
        policy: a player that attains it, with `reset()` and `act(observation)`.
    """

    probability: float
    error: float
    states: int
    policy: OptimalPlayer


def solve(
    env: gymnasium.Env | None,
    formula: Specification,
    labeller: Labeller,
    horizon: int | None = None,
    *,
    model: Model | None = None,
    **rules: Unpack[RuleKeywords],
) -> Solution:
    """The greatest chance that any policy has of finishing a task with no violation, and a policy that attains it.

    For a task that never ends, it is the chance of satisfying it for ever.

    Args:
        env: a Gymnasium environment with a finite model in `P` and `initial_state_distrib`, as the toy-text ones have.
            It is never stepped.
        formula: one task, as `Monitor` takes it.
        labeller: as for `TaskWrapper`. It is called once for each state, as its observation.
        horizon: the steps after which time is up. With None it never is, whatever the environment's own time limit.
        model: an `Mdp`, or a table, in place of `P`. With an `Mdp`, `env` may be None.
        rules: as for `Monitor`.

    Returns:
        A `Solution`, with `probability`, `error`, `states` and `policy`.
    """
    if not is_specification(formula):
        raise SattlError(f"solve takes one task, as text or as a parser returns it, not {type(formula).__name__}")
    checked = Rules.of(None, rules)
    machine = compiled_tasks(formula, checked).listed[0].machine
    labelling = Labelling(labeller, checked.labels)
    labelling.expect(machine.atoms)
    product = TaskProduct(labelled_model(env, labelling, model), machine)
    product.require_horizon_fits(horizon)
    probability, error, stages = best_chance(product.process, horizon)
    return Solution(probability, error, len(product.process.reachable), OptimalPlayer(product, stages, horizon))


def policy_chance(
    product: TaskProduct, policy: TabularPolicy, count: int, horizon: int | None, allowed: Subset | None = None
) -> float:
    """The chance of a clean success under a policy that has no memory.

    Args:
        count: how many actions the policy has, with their guesses.
        allowed: [state of the product, choice]: what a shield allows. It takes the first of those for any other.
    """
    product.require_horizon_fits(horizon)
    process = product.process
    meant = product.choices_of(count)
    allowed = np.ones((len(process.reachable), process.width), bool) if allowed is None else allowed[process.reachable]
    rows, states = np.divmod(process.reachable, product.model.mdp.states)
    machine_states = list(product.rows)
    answers = policy(states.tolist(), [machine_states[row] for row in rows.tolist()], allowed[:, meant])
    chances = np.array([_as_distribution(answer, count) for answer in answers])
    places, actions = chances.nonzero()
    choices = np.where(allowed[places, meant[actions]], meant[actions], allowed.argmax(1)[places])
    return best_chance(process.under(process.reachable[places], choices, chances[places, actions]), horizon).probability


def _as_distribution(answer: ArrayLike, count: int) -> Floats:
    """The chance of each of `count` actions, given those or one action."""
    given = np.asarray(answer)
    if given.size == 1 and given.dtype.kind in "iu" and 0 <= given.item() < count:
        return np.eye(1, count, given.item())[0]
    if given.size == count and given.dtype.kind in "biuf" and given.min() >= 0 and abs(given.sum() - 1) < _ROUNDING:
        return given.ravel() / given.sum(dtype=float)
    raise SattlError(f"the policy must give an action from 0 to {count - 1}, or the chance of each, not {answer!r}")


def best_chance(process: Process, horizon: int | None) -> Answer:
    """The greatest chance of winning, within `horizon` steps if that is not None."""
    if horizon is not None:
        return _within(process, require_horizon(horizon, process, np.min_scalar_type(process.width).itemsize))
    optimum = maximise(process.graph, process.start > 0, process.only(WON), process.accepting)
    lower, upper = (float(np.average(bound, weights=process.start)) for bound in (optimum.lower, optimum.upper))
    if upper - lower > 2 * _MOST_ERROR:
        raise LimitError(
            f"the chance is between {lower:.7f} and {upper:.7f}, and floating point can tell no more: it turns on "
            "episodes of tens of millions of steps. Give a horizon."
        )
    middle = round((lower + upper) / 2, 12)
    return Answer(middle, max(upper - middle, middle - lower), [optimum.choices[:WON].clip(0) % process.width])


def require_horizon(horizon: int, process: Process, item_bytes: int) -> int:
    """Refuse a horizon for each of whose steps there is no room to keep `item_bytes` for each state."""
    most = min(MAX_HORIZON, MAX_STAGE_BYTES // (item_bytes * process.size))
    if require_whole("horizon", horizon, 1) > most:
        raise LimitError(f"with {process.size:,} states, the limit is {most:,} steps. Give a shorter horizon, or none.")
    return int(horizon)


def _within(process: Process, horizon: int) -> Answer:
    """Backward induction. A choice is kept while it is as good as any, so that the policy does not idle."""
    offsets = np.arange(process.size) * process.width
    choices = np.zeros(process.size, np.min_scalar_type(process.width))
    values = process.only(WON).astype(float)
    stages = []
    for left in range(1, horizon + 1):
        worth = process.won_at_time_out if left == 1 else process.matrix @ values
        best = worth.reshape(process.size, -1).argmax(1)
        is_better = worth[offsets + best] > worth[offsets + choices] * (1 + _TIE)
        choices = np.where(is_better, best.astype(choices.dtype), choices)
        stages.append(choices)
        chosen = worth[offsets + choices].clip(max=1)
        if left > 1 and np.array_equal(chosen, values[:WON]):
            break
        values[:WON] = chosen
    return Answer(float(np.average(values, weights=process.start)), 2 * _TIE * horizon, stages)
