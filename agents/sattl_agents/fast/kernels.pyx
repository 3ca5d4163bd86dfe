"""Runs kernels.h over a batch, without the GIL. `operations.py` gives every array its shape."""


cdef extern from "kernels.h" nogil:
    void lstm_row(int, const float*, const float*, float*, float*, float*)
    void lstm_row_gradient(int, const float*, const float*, const float*, const float*, float*, float*)
    void attend_row(int, int, const float*, const float*, float*, float*)
    void attend_row_gradient(
        int, int, const float*, const float*, const float*, const float*, const float*, float*, float*
    )


ctypedef const float[:, :] Given
ctypedef float[:, ::1] Made


def lstm(Given gates, Given cell, Made kept, Made hidden, Made new_cell):
    cdef Py_ssize_t row
    with nogil:
        for row in range(cell.shape[0]):
            lstm_row(cell.shape[1], &gates[row, 0], &cell[row, 0], &kept[row, 0], &hidden[row, 0], &new_cell[row, 0])


def lstm_gradient(Given kept, Given cell, Given d_hidden, Given d_new_cell, Made d_gates, Made d_cell):
    cdef Py_ssize_t row
    with nogil:
        for row in range(cell.shape[0]):
            lstm_row_gradient(
                cell.shape[1], &kept[row, 0], &cell[row, 0], &d_hidden[row, 0], &d_new_cell[row, 0],
                &d_gates[row, 0], &d_cell[row, 0],
            )


def attend(Given entities, Given queries, Made kept, Made found):
    cdef Py_ssize_t row
    cdef int count = entities.shape[1] // 3, asked = queries.shape[1] // 3
    with nogil:
        for row in range(entities.shape[0]):
            attend_row(count, asked, &entities[row, 0], &queries[row, 0], &kept[row, 0], &found[row, 0])


def attend_gradient(
    Given entities, Given queries, Given kept, Given found, Given d_found, Made d_features, Made d_queries
):
    cdef Py_ssize_t row
    with nogil:
        for row in range(entities.shape[0]):
            attend_row_gradient(
                entities.shape[1] // 3, queries.shape[1] // 3, &entities[row, 0], &queries[row, 0],
                &kept[row, 0], &found[row, 0], &d_found[row, 0], &d_features[row, 0], &d_queries[row, 0],
            )
