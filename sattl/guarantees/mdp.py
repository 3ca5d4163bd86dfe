"""A finite model of an environment."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from sattl.errors import LimitError, SattlError, require_whole

MAX_PRODUCT_STATES = 5_000_000  # of a model, times those of its task
MAX_PRODUCT_TRANSITIONS = 50_000_000

_ROUNDING = 1e-6  # by which a distribution's sum may miss 1
_TABLE = "transitions[state][action] must list (chance, next state, reward, terminated), as FrozenLake's P does"

TransitionTable = Mapping[int, Any] | Sequence[Any]  # as `P`


class Mdp:
    """A Markov decision process, whose states and actions are numbered from 0. A state is what the agent observes.

    Args:
        transitions: either a table such as `P` in Gymnasium's toy-text environments, in which
            `transitions[state][action]` lists `(chance, next state, reward, terminated)`; or, for each action, a NumPy
            or SciPy matrix [state, next state] of chances.
        start: the first state, or each state's chance of being that.
        terminal: states that end the episode when they are entered.

    Attributes:
        states, actions: how many it has of each.
        matrix: a CSR array of chances. Row `state * actions + action` has the next state's column, or `states` more
            than that if the step ends the episode.
        start: each state's chance of being the first.
    """

    def __init__(
        self, transitions: TransitionTable | NDArray, start: ArrayLike = 0, terminal: Iterable[int] = ()
    ) -> None:
        if not isinstance(transitions, Mapping | Sequence | np.ndarray) or not len(transitions):
            raise SattlError(f"{_TABLE}, or be a matrix for each action")
        if isinstance(transitions, Mapping) or not (sparse.issparse(transitions[0]) or _is_matrix(transitions[0])):
            self.states, self.actions, matrix = _read_table(transitions)
        else:
            self.states, self.actions, matrix = _read_matrices(transitions)
        if not isinstance(terminal, Iterable):
            raise SattlError(f"terminal must list states, not be {terminal!r}")
        is_terminal = np.zeros(2 * self.states, bool)
        is_terminal[[require_whole("a terminal state", state, 0, self.states - 1) for state in terminal]] = True
        matrix.indices[is_terminal[matrix.indices]] += self.states
        matrix.eliminate_zeros()
        self.matrix = matrix
        self.start = _start_chances(start, self.states)
        self._normalise()

    def can(self, state: int, action: int, after: int, terminated: bool) -> bool:
        """Whether taking `action` in `state` can lead to the state `after`, with the episode `terminated` or not."""
        row = state * self.actions + action
        begin, end = self.matrix.indptr[row : row + 2].tolist()
        return 0 <= after < self.states and after + self.states * terminated in self.matrix.indices[begin:end].tolist()

    def _normalise(self) -> None:
        """Refuse what is no distribution. A state in which no episode ever acts needs none."""
        matrix = self.matrix
        if not (matrix.data >= 0).all():
            raise SattlError(f"the model has a chance of {matrix.data[~(matrix.data >= 0)][0]}")
        is_entered = np.zeros(2 * self.states, bool)
        is_entered[matrix.indices] = True
        acts = np.repeat(is_entered[: self.states] | (self.start > 0), self.actions)
        sums = matrix @ np.ones(2 * self.states)
        for row in np.flatnonzero(acts & (np.abs(sums - 1) > _ROUNDING))[:1].tolist():
            state, action = divmod(row, self.actions)
            raise SattlError(f"in state {state}, the chances of action {action} add up to {sums[row]:g}, and not to 1")
        matrix.data /= np.repeat(sums, np.diff(matrix.indptr))

    def __repr__(self) -> str:
        return f"<Mdp of {self.states:,} states and {self.actions:,} actions>"


def require_within_limits(states: int, transitions: int, what: str = "the model") -> None:
    """Refuse a model or a product that is too large to solve."""
    if states > MAX_PRODUCT_STATES or transitions > MAX_PRODUCT_TRANSITIONS:
        raise LimitError(
            f"{what} has more than {MAX_PRODUCT_STATES:,} states or {MAX_PRODUCT_TRANSITIONS:,} transitions, which is "
            "the limit. Use a coarser model or a smaller task."
        )


def _is_matrix(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 2


def _read_table(table: Any) -> tuple[int, int, sparse.csr_array]:
    states = len(table)
    require_within_limits(states, 0)
    try:
        by_state = [table[state] for state in range(states)]
        actions = max(map(len, by_state))
        listed = [row[action] if len(row) else () for row in by_state for action in range(actions)]
        bounds = np.cumsum([0, *map(len, listed)])
    except (LookupError, TypeError) as error:
        raise SattlError(f"{_TABLE}. States and actions count from 0, and each state has every action.") from error
    require_within_limits(states, bounds[-1])
    try:
        fields = ((chance, after, ends) for outcomes in listed for chance, after, _, ends in outcomes)
        chances, targets, terminated = np.fromiter(fields, (float, 3), bounds[-1]).T
    except (ValueError, TypeError) as error:
        raise SattlError(_TABLE) from error
    if not actions:
        raise SattlError("the model has no actions")
    for wrong in targets[~((targets >= 0) & (targets < states) & (targets == np.round(targets)))][:1]:
        raise SattlError(f"the model leads to state {wrong:g}, but its states are 0 to {states - 1}")
    columns = (targets + states * (terminated != 0)).astype(np.int32)
    matrix = sparse.csr_array((chances.copy(), columns, bounds.astype(np.int32)), (states * actions, 2 * states))
    return states, actions, matrix


def _read_matrices(matrices: Any) -> tuple[int, int, sparse.csr_array]:
    states = matrices[0].shape[0]
    shapes = [getattr(matrix, "shape", None) for matrix in matrices]
    if not states or set(shapes) != {(states, states)}:
        raise SattlError(f"each action needs a matrix [state, next state], but their shapes are {shapes[:8]}")
    counts = [one.nnz if sparse.issparse(one) else int(np.count_nonzero(one)) for one in matrices]
    require_within_limits(states, sum(counts))
    by_action = sparse.vstack([sparse.csr_array(matrix, dtype=float) for matrix in matrices], "csr")
    rows = by_action[np.arange(by_action.shape[0]).reshape(-1, states).T.ravel()]
    arrays = (rows.data, rows.indices.astype(np.int32, copy=False), rows.indptr.astype(np.int32, copy=False))
    return states, len(matrices), sparse.csr_array(arrays, (rows.shape[0], 2 * states))


def _start_chances(start: ArrayLike, states: int) -> NDArray[np.float64]:
    if isinstance(start, Integral):
        return (np.arange(states) == require_whole("start", start, 0, states - 1)).astype(float)
    chances = np.asarray(start)
    is_vector = chances.shape == (states,) and chances.dtype.kind in "biuf"
    if not (is_vector and (chances >= 0).all() and abs(chances.sum() - 1) <= _ROUNDING):
        raise SattlError(f"start must be a state, or a chance for each of the {states:,} states, which add up to 1")
    return chances / chances.sum(dtype=float)
