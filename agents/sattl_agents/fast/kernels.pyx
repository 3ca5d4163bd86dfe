"""Runs the C kernels over a batch, without the GIL.

Each function writes its results into arrays that the caller provides. `operations.py` gives every array its shape, and
says what is computed. `d_x` is the gradient of `x`, and where it may be None, that means that it is not wanted.
"""

import numpy as np

from libc.stdint cimport uint16_t
from libc.string cimport memcpy


cdef extern from "lstm.h" nogil:
    void lstm_row(int, const float*, const float*, float*, float*)
    void lstm_row_gradient(int, float*, const float*, const float*, const float*, float*)
    void from_bfloat16(int, const uint16_t*, float*)
    void to_bfloat16(int, const float*, uint16_t*)


cdef extern from "attention.h" nogil:
    ctypedef struct Matrix:
        float* data
        Py_ssize_t rows, columns, down, across

    void prefetch_matrix(Matrix)
    void attend_one(Matrix, Matrix, Matrix, Matrix, float*)
    void attend_one_gradient(Matrix, Matrix, Matrix, Matrix, Matrix, Matrix, Matrix, float*)
    void pool_one(Matrix, Matrix, Matrix, Matrix, Matrix, float*)
    void pool_one_gradient(Matrix, Matrix, Matrix, Matrix, Matrix, Matrix, Matrix, Matrix, float*)


ctypedef const float[:, :] Input
ctypedef float[:, ::1] Output

ctypedef fused Gate:
    float
    uint16_t  # the bits of a bfloat16


cdef struct Stack:  # of matrices, along two axes
    Matrix first
    Py_ssize_t[2] counts
    Py_ssize_t[2] strides


cdef Stack stack(array) except *:
    """An array of two to four axes as matrices. The axes that it lacks are put first. None gives NULL for data."""
    if array is None:
        return Stack(Matrix(NULL, 0, 0, 0, 0), [0, 0], [0, 0])
    cdef const float[:, :, :, :] view = array[(None,) * (4 - array.ndim)]
    outer, inner, down, across = [view.strides[axis] // <int>sizeof(float) for axis in range(4)]
    cdef Matrix first = Matrix(<float*>&view[0, 0, 0, 0], view.shape[2], view.shape[3], down, across)
    return Stack(first, [view.shape[0], view.shape[1]], [outer, inner])


cdef inline Matrix pick(Stack matrices, Py_ssize_t outer, Py_ssize_t inner) noexcept nogil:
    matrices.first.data += outer * matrices.strides[0] + inner * matrices.strides[1]
    return matrices.first


cdef inline Matrix fetch(Stack matrices, Py_ssize_t outer, Py_ssize_t inner) noexcept nogil:
    """As `pick`, and prefetches the next matrix, since the processor does not foresee rows that lie far apart."""
    if matrices.counts[0] > outer + 1:
        prefetch_matrix(pick(matrices, outer + 1, inner))
    elif matrices.counts[1] > inner + 1:
        prefetch_matrix(pick(matrices, outer, inner + 1))
    return pick(matrices, outer, inner)


cdef inline void load(int count, const Gate* stored, float* numbers) noexcept nogil:
    if Gate is float:
        memcpy(numbers, stored, count * sizeof(float))
    else:
        from_bfloat16(count, stored, numbers)


cdef inline void store(int count, const float* numbers, Gate* stored) noexcept nogil:
    if Gate is float:
        memcpy(stored, numbers, count * sizeof(float))
    else:
        to_bfloat16(count, numbers, stored)


def lstm(Gate[:, :] gates, Input cell, Output hidden, Output new_cell):
    """The pointwise part of an LSTM: fills `hidden` and `new_cell`."""
    cdef float[::1] numbers = np.empty(gates.shape[1], np.float32)
    cdef Py_ssize_t row
    with nogil:
        for row in range(cell.shape[0]):
            load(gates.shape[1], &gates[row, 0], &numbers[0])
            lstm_row(cell.shape[1], &numbers[0], &cell[row, 0], &hidden[row, 0], &new_cell[row, 0])


def lstm_gradient(Gate[:, :] gates, Input cell, Input d_hidden, Input d_new_cell, Gate[:, :] d_gates, Output d_cell):
    """Fills `d_gates` and `d_cell`."""
    cdef float[::1] numbers = np.empty(gates.shape[1], np.float32)
    cdef Py_ssize_t row
    with nogil:
        for row in range(cell.shape[0]):
            load(gates.shape[1], &gates[row, 0], &numbers[0])
            lstm_row_gradient(
                cell.shape[1], &numbers[0], &cell[row, 0], &d_hidden[row, 0], &d_new_cell[row, 0], &d_cell[row, 0]
            )
            store(gates.shape[1], &numbers[0], &d_gates[row, 0])


def attend(queries, keys, values, found, float[::1] scratch):
    """found = softmax(queries @ keys.mT) @ values, over one or two axes of batch."""
    cdef Stack q = stack(queries), k = stack(keys), v = stack(values), f = stack(found)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(q.counts[0]):
            for j in range(q.counts[1]):
                attend_one(fetch(q, i, j), fetch(k, i, j), fetch(v, i, j), fetch(f, i, j), &scratch[0])


def attend_gradient(queries, keys, values, d_found, d_queries, d_keys, d_values, float[::1] scratch):
    """Fills `d_queries`, and `d_keys` and `d_values` unless they are None."""
    cdef Stack q = stack(queries), k = stack(keys), v = stack(values)
    cdef Stack df = stack(d_found), dq = stack(d_queries), dk = stack(d_keys), dv = stack(d_values)
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(q.counts[0]):
            for j in range(q.counts[1]):
                attend_one_gradient(
                    fetch(q, i, j), fetch(k, i, j), fetch(v, i, j),
                    fetch(df, i, j), fetch(dq, i, j), fetch(dk, i, j), fetch(dv, i, j), &scratch[0],
                )


def pool(entities, forms, pooling, shares, pooled, float[::1] scratch):
    """Pooled self-attention: fills `pooled`, and `shares`, which has each entity's weight in it."""
    cdef Stack e = stack(entities), s = stack(shares), p = stack(pooled)
    cdef Matrix form = stack(forms).first, weights = stack(pooling).first
    cdef Py_ssize_t row
    with nogil:
        for row in range(e.counts[1]):
            pool_one(pick(e, 0, row), form, weights, pick(s, 0, row), pick(p, 0, row), &scratch[0])


def pool_gradient(entities, forms, pooling, shares, d_pooled, d_entities, d_forms, d_pooling, float[::1] scratch):
    """Fills `d_entities` unless it is None, and adds to `d_forms` and `d_pooling`."""
    cdef Stack e = stack(entities), s = stack(shares), dp = stack(d_pooled), de = stack(d_entities)
    cdef Matrix form = stack(forms).first, weights = stack(pooling).first
    cdef Matrix d_form = stack(d_forms).first, d_weights = stack(d_pooling).first
    cdef Py_ssize_t row
    with nogil:
        for row in range(e.counts[1]):
            pool_one_gradient(
                pick(e, 0, row), form, weights, pick(s, 0, row), pick(dp, 0, row),
                pick(de, 0, row), d_form, d_weights, &scratch[0],
            )
