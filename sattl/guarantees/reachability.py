"""The greatest chance of reaching a goal in a Markov decision process, between two bounds.

Value iteration gives only a lower bound, and cannot tell when it is near. An upper bound comes down to meet it once
each end component, in which a policy could stay for ever, is merged into one state. That is interval iteration (Haddad
and Monmege 2014; Brázdil et al. 2014). It runs here on one strongly connected component at a time, from the last to the
first. Where it is slow, policy iteration gives both bounds instead.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import bicgstab, splu

from sattl.guarantees.graph import MdpGraph

Subset = NDArray[np.bool_]  # of states or of choices
Ints = NDArray[np.int32]
Floats = NDArray[np.float64]

_GAP = 1e-8  # between the bounds, at which iteration stops
_MARGIN = 1e-14  # more than rounding can add to a value, or take from it, in one step
_SWEEPS = 300  # of a component, before policy iteration takes over
_KRYLOV_STEPS = 50  # after which a linear system is factorised instead
_LEAST_FOR_KRYLOV = 2000  # states
_DIAGONAL_PIVOTS = {  # SuperLU's settings. A diagonally dominant matrix needs no others, and then fills in less.
    "permc_spec": "MMD_AT_PLUS_A",
    "diag_pivot_thresh": 0,
    "relax": 1,
    "panel_size": 1,
    "options": {"SymmetricMode": True},
}
_MOST_POLICIES = 1000
_LEAST_GAIN = 1e-10  # by which a policy must beat the last, for a first search to go on
_HOPELESS = 1e-5  # a gap at which the search for an upper bound is given up
_ALIKE = 1e-11  # values that are this near may be merged for an upper bound
_NEVER, _SURELY, _SINKS = range(3)  # the first two states of a graph made here, whose values are 0 and 1


class Optimum(NamedTuple):
    """Per state, bounds on the greatest chance, and a choice by which a policy attains the lower one."""

    lower: Floats
    upper: Floats
    choices: Ints  # -1 where no choice matters


def maximise(graph: MdpGraph, roots: Subset, goals: Subset, accepting: Subset | None = None) -> Optimum:
    """The best chance of reaching one of the `goals`, or else of taking `accepting` choices infinitely often.

    It is found for the states that the `roots` lead to. The others are given 0.
    """
    every = np.ones(len(graph.owners), bool)
    reachable = graph.components(every, roots) >= 0
    playing = (reachable & ~goals)[graph.owners]
    groups, inside = end_components(graph, playing)

    # A policy can stay in an end component and take each of its choices again and again.
    recurring = graph.best(np.where(inside & (False if accepting is None else accepting), 0, -np.inf))
    targets = goals | (recurring >= 0)
    is_won = np.isin(groups, groups[targets])
    is_open = (graph.approach(playing, targets) >= 0) & ~is_won
    nodes = np.where(is_won, _SURELY, _NEVER).astype(np.int32)
    nodes[is_open] = _SINKS + np.unique(groups[is_open], return_inverse=True)[1]
    quotient, origins = _merged(graph, nodes, is_open[graph.owners] & ~inside)

    # With no end components left, to keep from losing is to win.
    certain = quotient.avoiding(np.ones(len(origins), bool), np.arange(quotient.size) == _NEVER)
    bounds = np.tile([0.0, 1.0], (quotient.size, 1))
    bounds[_NEVER] = 0
    bounds[_SURELY] = bounds[quotient.owners[certain]] = 1
    unsettled = bounds[:, 0] < bounds[:, 1]
    _settle(quotient, unsettled, bounds)

    best = inside.copy()
    best[origins[certain]] = True
    best[origins[quotient.best(quotient.matrix @ bounds[:, 0])[unsettled]]] = True
    choices = np.maximum(graph.approach(best, targets), recurring)
    return Optimum(bounds[nodes, 0], bounds[nodes, 1], choices)


def end_components(graph: MdpGraph, allowed: Subset) -> tuple[Ints, Subset]:
    """The maximal end components under the `allowed` choices: a number per state, and the choices that stay inside.

    A state that is in none has a number of its own. See Baier and Katoen, Principles of Model Checking, section 10.6.3.
    """
    everywhere = np.ones(graph.size, bool)
    while True:
        groups = graph.components(allowed, everywhere)
        staying = allowed & graph.staying(groups)
        if np.array_equal(staying, allowed):
            return groups, allowed
        allowed = graph.avoiding(staying, np.bincount(graph.owners[staying], minlength=graph.size) == 0)


def _merged(graph: MdpGraph, nodes: Ints, kept: Subset) -> tuple[MdpGraph, NDArray[np.intp]]:
    """The graph in which each state has become its node, and which of the `kept` choices each of its own is.

    A choice stands for taking it until it leaves its node, so one that never would is dropped.
    """
    origins = np.flatnonzero(kept & ~graph.staying(nodes))
    origins = origins[np.argsort(nodes[graph.owners[origins]], kind="stable")]
    owners = nodes[graph.owners[origins]]
    size = max(int(nodes.max()) + 1, _SINKS)
    rows = graph.matrix[origins]
    matrix = sparse.csr_array((rows.data, nodes[rows.indices], rows.indptr), shape=(len(origins), size))
    del rows
    matrix.data[matrix.indices == np.repeat(owners, np.diff(matrix.indptr))] = 0
    matrix.eliminate_zeros()
    matrix.data /= np.repeat(matrix @ np.ones(size), np.diff(matrix.indptr))
    return MdpGraph(matrix, np.searchsorted(owners, np.arange(size + 1))), origins


def _settle(graph: MdpGraph, unsettled: Subset, bounds: Floats) -> None:
    """Bring together the `bounds` of the `unsettled` states of a graph that has no end components and no self-loops."""
    components = graph.components(unsettled[graph.owners], unsettled)
    states = np.flatnonzero(unsettled).astype(np.int32)
    states = states[np.argsort(components[states], kind="stable")]
    sizes = np.bincount(components[states])[components[states]]

    # One sweep settles a whole run of components that are single states.
    groups = np.where(sizes > 1, components[states], -1)
    edges = [*np.flatnonzero(np.diff(groups, prepend=-2)).tolist(), len(states)]
    widest = 0.0
    for begin, end in pairwise(edges):
        members = states[begin:end]
        is_cyclic = groups[begin] >= 0
        wanted = widest + _GAP / len(edges)  # a gap is inherited from the components that follow
        gap = graph.tighten(members, bounds, _MARGIN, wanted, _SWEEPS if is_cyclic else 1)
        if is_cyclic and gap > wanted:
            _settle_by_policies(graph, members, bounds, wanted)
            gap = float(np.diff(bounds[members]).max())
        widest = max(widest, gap)


def _settle_by_policies(graph: MdpGraph, members: Ints, bounds: Floats, wanted: float) -> None:
    """Tighten the `bounds` of one component, whose `members` are in ascending order, by policy iteration.

    A policy can linger for ages among states of nearly one value, and an upper bound would collect its margin at each
    step. To merge such states takes that away, and cannot lower their value. It can raise it, so both ways are tried.
    """
    cautious, hopeful = (_component(graph, members, bounds[:, side]) for side in range(2))
    lower, upper = (np.append([0.0, 1.0], bounds[members, side]) for side in range(2))
    for least_gain in (_LEAST_GAIN, 0):
        lower = np.maximum(lower, _lower_bound(cautious, lower, least_gain))
        for merged, nodes in (_without_plateaus(hopeful, lower), (hopeful, np.arange(hopeful.size))):
            estimate = np.zeros(merged.size)
            estimate[nodes] = lower
            upper = np.minimum(upper, _upper_bound(merged, estimate, wanted + _HOPELESS)[nodes])
            bounds[members] = np.column_stack([lower, upper])[_SINKS:]
            if (upper - lower).max() <= wanted + _GAP:
                return


def _without_plateaus(graph: MdpGraph, values: Floats) -> tuple[MdpGraph, Ints]:
    """Merge neighbours of nearly one value, and the end components that this makes. Also gives each state's node."""
    choices, targets = graph.matrix.nonzero()
    sources = graph.owners[choices]
    is_level = (targets >= _SINKS) & (np.abs(values[sources] - values[targets]) < _ALIKE)
    links = sparse.csr_array((np.ones(is_level.sum()), (sources[is_level], targets[is_level])), (graph.size,) * 2)
    _, numbers = connected_components(links[_SINKS:, _SINKS:], directed=False)
    plateaus = _as_nodes(numbers)
    level, origins = _merged(graph, plateaus, np.ones(len(graph.owners), bool))
    groups, inside = end_components(level, np.ones(len(origins), bool))
    nodes = _as_nodes(groups[_SINKS:])
    return _merged(level, nodes, ~inside)[0], nodes[plateaus]


def _as_nodes(groups: Ints) -> Ints:
    """The nodes of the two sinks, and then those of the other states, given the number of each one's group."""
    return np.append([_NEVER, _SURELY], _SINKS + np.unique(groups, return_inverse=True)[1]).astype(np.int32)


def _component(graph: MdpGraph, members: Ints, values: Floats) -> MdpGraph:
    """The graph of some states alone, after the two sinks. To leave for another state is to win with its value."""
    counts = graph.first[members + 1] - graph.first[members]
    first = np.concatenate([np.zeros(_SINKS + 1, int), np.cumsum(counts)])
    rows = graph.matrix[np.repeat(graph.first[members] - first[_SINKS:-1], counts) + np.arange(first[-1])]
    places = np.searchsorted(members, rows.indices).clip(max=len(members) - 1)
    is_member = members[places] == rows.indices

    def weighted(weights: NDArray) -> sparse.csr_array:
        return sparse.csr_array((rows.data * weights, places, rows.indptr), shape=(first[-1], len(members)))

    outcomes = (1 - values[rows.indices], values[rows.indices])
    leaving = np.column_stack([weighted(~is_member * outcome).sum(1) for outcome in outcomes])
    matrix = sparse.hstack([sparse.csr_array(leaving), weighted(is_member)], "csr")
    matrix.eliminate_zeros()
    return MdpGraph(matrix, first)


def _lower_bound(graph: MdpGraph, estimate: Floats, least_gain: float) -> Floats:
    """The values of a good policy that is charged a margin at each step; or zeros, if they fail their check.

    With no end components, values that some step in each state does not lower are a lower bound. That is checked, so
    the bound does not rest on the linear solver. The search stops at a policy that gains less than `least_gain`.
    """
    bound = np.zeros(graph.size)
    for values, best_step in _policy_iteration(graph, estimate, -_MARGIN):
        if (best_step >= values[_SINKS:]).all():
            bound = values
        if np.abs(values - estimate).max() < least_gain:
            break
        estimate = values
    return bound


def _upper_bound(graph: MdpGraph, estimate: Floats, most_gap: float) -> Floats:
    """The values of the best policy that is paid a margin at each step; or ones, if they fail their check.

    Values that no step raises are an upper bound. The search gives up once they are `most_gap` above the `estimate`.
    """
    for values, best_step in _policy_iteration(graph, estimate, 2 * _MARGIN):
        if (best_step <= values[_SINKS:]).all():
            return values
        if (values - estimate).max() > most_gap:
            break
    return np.ones(graph.size)


def _policy_iteration(graph: MdpGraph, values: Floats, bonus: float) -> Iterator[tuple[Floats, Floats]]:
    """The values of ever better policies, from an estimate, in a process that pays `bonus` at each step.

    Beside each it gives, for the states after the sinks, the most that one step on those values is worth without it.
    """
    policy = graph.best(graph.matrix @ values)
    nearing = graph.approach(np.ones(len(graph.owners), bool), np.arange(graph.size) == _SURELY)
    policy = np.where((values == 0) & (nearing >= 0), nearing, policy)[_SINKS:]
    winning = graph.matrix @ (np.arange(graph.size) == _SURELY)
    staying = graph.matrix[:, _SINKS:]
    # The margin on the diagonal keeps the system regular, even if the policy all but never leaves.
    diagonal = sparse.eye_array(len(policy), format="csr") * (1 + _MARGIN / 2)
    solver = _LinearSolver(len(policy))
    for _ in range(_MOST_POLICIES):
        values = np.append([0, 1], solver.solve(diagonal - staying[policy], winning[policy] + bonus, values[_SINKS:]))
        worth = graph.matrix @ values
        best = graph.best(worth)[_SINKS:]
        yield values, worth[best]
        is_better = worth[best] > worth[policy] + _MARGIN / 2
        if not is_better.any():
            return
        policy[is_better] = best[is_better]


class _LinearSolver:
    """Solves one policy's equations after another, down to rounding.

    Where states mix quickly, factors would be dense and BiCGSTAB needs few steps. On a grid or a chain it is the other
    way round. So a large system tries BiCGSTAB, until that first fails.
    """

    def __init__(self, size: int) -> None:
        self._iterates = size >= _LEAST_FOR_KRYLOV

    def solve(self, system: sparse.csr_array, constants: Floats, estimate: Floats) -> Floats:
        factors = None
        for _ in range(4):  # of iterative refinement
            residual = constants - system @ estimate
            scale = np.abs(residual).max()
            if scale < _MARGIN / 8:
                break
            if self._iterates:
                correction, status = bicgstab(system, residual / scale, rtol=1e-6, maxiter=_KRYLOV_STEPS)
                self._iterates = status == 0
            if not self._iterates:
                factors = factors or splu(system.tocsc(), **_DIAGONAL_PIVOTS)
                correction = factors.solve(residual / scale)
            estimate = estimate + scale * correction
        return estimate
