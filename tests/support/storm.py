"""Storm, through PyPI's stormpy, as an outside check."""

import numpy as np
import stormpy
from scipy import sparse
from stormpy.datastructures import BitVector, SparseMatrixBuilder


def storm_model(matrix, first_choices, labels):
    """From a SciPy matrix [choice, state], each state's first choice, and by name the states in which it holds."""
    matrix = sparse.coo_array(sparse.csr_array(matrix).copy())
    matrix.sum_duplicates()
    choices, states = matrix.shape
    builder = SparseMatrixBuilder[float](choices, states, matrix.nnz, has_custom_row_grouping=True, row_groups=states)
    builder.add_next_values(matrix.row.tolist(), matrix.col.tolist(), matrix.data.tolist(), list(first_choices))
    labelling = stormpy.models.StateLabeling(states)
    for name, holding in labels.items():
        labelling.add_label(name)
        labelling.set_states(name, BitVector(states, list(holding)))
    return stormpy.models.SparseMdp[float](
        stormpy.developer.storage.SparseModelComponents[float](builder.build(), labelling)
    )


def storm_values(model, path_formula, precision=1e-8):
    """From a state to its greatest chance of a formula in PRISM's syntax, by one of Storm's sound methods."""
    settings = stormpy.environments.sound()
    settings.solver().min_max().precision = stormpy.Rational(precision)
    result = stormpy.model_checking(model, stormpy.parse_property(f"Pmax=? [{path_formula}]"), environment=settings)
    return result.get_value


def storm_chance(choices, start, labels, path_formula):
    """The greatest chance from `start`, where `choices[node]` lists each choice's (chance, next node, ...)."""
    places = {node: place for place, node in enumerate(choices)}
    listed = [choice for own in choices.values() for choice in own]
    rows, columns, chances = zip(
        *((row, places[after], chance) for row, choice in enumerate(listed) for chance, after, *_ in choice),
        strict=True,
    )
    matrix = sparse.coo_array((chances, (rows, columns)), (len(listed), len(places)))
    first = np.cumsum([0, *map(len, choices.values())])[:-1].tolist()
    numbered = {name: [places[node] for node in nodes] for name, nodes in (labels | {"init": start}).items()}
    values = storm_values(storm_model(matrix, first, numbered), path_formula)
    return sum(chance * values(places[node]) for node, chance in start.items())
