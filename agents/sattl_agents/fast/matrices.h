/* Products and softmax for matrices so small that a call to BLAS would cost more than its arithmetic. */
#pragma once

#include "vectors.h"

enum { LANES = 32, ROWS = 4, DEPTH = 128 }; /* ROWS x LANES results fit in registers, and DEPTH x LANES in the cache */

typedef struct {
    float *data;
    ptrdiff_t rows, columns;
    ptrdiff_t down, across; /* from one row, and from one column, to the next */
} Matrix;

#define AT(matrix, row, column) (matrix).data[(row) * (matrix).down + (column) * (matrix).across]

ALWAYS Matrix packed(float *data, ptrdiff_t rows, ptrdiff_t columns) { return (Matrix){data, rows, columns, columns, 1}; }
ALWAYS Matrix transposed(Matrix m) { return (Matrix){m.data, m.columns, m.rows, m.across, m.down}; }

ALWAYS ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }

ALWAYS Matrix part(Matrix m, ptrdiff_t row, ptrdiff_t rows, ptrdiff_t column, ptrdiff_t columns) {
    return (Matrix){&AT(m, row, column), least(rows, m.rows - row), least(columns, m.columns - column), m.down, m.across};
}

ALWAYS void copy(Matrix to, Matrix from) {
    for (ptrdiff_t i = 0; i < from.rows; i++)
        for (ptrdiff_t j = 0; j < from.columns; j++) AT(to, i, j) = AT(from, i, j);
}

/* For an `out` and a `b` with LANES contiguous columns. Past the last row, that row is done again. */
ALWAYS void multiply_block(Matrix out, Matrix a, Matrix b, int add) {
    for (ptrdiff_t top = 0; top < out.rows; top += ROWS) {
        float sums[ROWS][LANES], *rows[ROWS], *weights[ROWS];
        UNROLLED for (int i = 0; i < ROWS; i++) {
            rows[i] = &AT(out, least(top + i, out.rows - 1), 0), weights[i] = &AT(a, least(top + i, out.rows - 1), 0);
            VECTORISED for (int j = 0; j < LANES; j++) sums[i][j] = add ? rows[i][j] : 0;
        }
        ptrdiff_t k = 0;
        do {
            UNROLLED for (int i = 0; i < ROWS; i++)
                VECTORISED for (int j = 0; j < LANES; j++) sums[i][j] += weights[i][k * a.across] * b.data[k * b.down + j];
        } while (++k < a.columns);
        UNROLLED for (int i = 0; i < ROWS; i++)
            VECTORISED for (int j = 0; j < LANES; j++) rows[i][j] = sums[i][j];
    }
}

/* For at most LANES columns and DEPTH terms, with any strides: by way of copies that suit `multiply_block`. */
ALWAYS void multiply_copies(Matrix out, Matrix a, Matrix b, int add) {
    float terms[DEPTH * LANES], results[DEPTH * LANES];
    memset(terms, 0, b.rows * LANES * sizeof(float));
    copy(packed(terms, b.rows, LANES), b);
    for (ptrdiff_t top = 0; top < out.rows; top += DEPTH) {
        Matrix rows = part(out, top, DEPTH, 0, LANES);
        multiply_block(packed(results, rows.rows, LANES), part(a, top, DEPTH, 0, DEPTH), packed(terms, b.rows, LANES), 0);
        for (ptrdiff_t i = 0; i < rows.rows; i++)
            for (ptrdiff_t j = 0; j < rows.columns; j++) AT(rows, i, j) = results[i * LANES + j] + (add ? AT(rows, i, j) : 0);
    }
}

/* out = a b, or with `add`, out += a b. It is fastest where a long axis of `out` is contiguous in its factor too. */
WIDE static void multiply(Matrix out, Matrix a, Matrix b, int add) {
    if (out.down == 1 && a.down == 1 && out.rows >= LANES) {
        Matrix left = transposed(b);
        out = transposed(out), b = transposed(a), a = left;
    }
    for (ptrdiff_t first = 0; first < out.columns; first += LANES) {
        Matrix block = part(out, 0, out.rows, first, LANES);
        if (block.columns < LANES || out.across != 1 || b.across != 1)
            for (ptrdiff_t k = 0; k < b.rows; k += DEPTH)
                multiply_copies(block, part(a, 0, a.rows, k, DEPTH), part(b, k, DEPTH, first, LANES), add || k);
        else if (add) /* each of these is compiled for its constant */
            multiply_block(block, a, part(b, 0, b.rows, first, LANES), 1);
        else
            multiply_block(block, a, part(b, 0, b.rows, first, LANES), 0);
    }
}

/* Runs `block` on each LANES columns of a packed matrix, so that the width is a constant for all but the last. */
#define BY_BLOCKS(columns, block, ...)                                                            \
    ptrdiff_t first = 0;                                                                          \
    for (; first + LANES <= (columns); first += LANES) block(first, LANES, __VA_ARGS__);          \
    if (first < (columns)) block(first, (int)((columns)-first), __VA_ARGS__)

ALWAYS void softmax_block(ptrdiff_t first, int width, Matrix scores) {
    float top[LANES], sum[LANES], *begin = scores.data + first, *end = begin + scores.rows * scores.down;
    for (int j = 0; j < width; j++) top[j] = begin[j], sum[j] = 0;
    for (float *row = begin; row < end; row += scores.down)
        VECTORISED for (int j = 0; j < width; j++) top[j] = row[j] > top[j] ? row[j] : top[j];
    for (float *row = begin; row < end; row += scores.down)
        VECTORISED for (int j = 0; j < width; j++) sum[j] += row[j] = exponential(row[j] - top[j]);
    for (int j = 0; j < width; j++) sum[j] = 1 / sum[j];
    for (float *row = begin; row < end; row += scores.down)
        VECTORISED for (int j = 0; j < width; j++) row[j] *= sum[j];
}

/* Of each column of a packed matrix, in place. */
WIDE static void softmax(Matrix scores) { BY_BLOCKS(scores.columns, softmax_block, scores); }

ALWAYS void softmax_gradient_block(ptrdiff_t first, int width, Matrix weights, Matrix gradient) {
    float mean[LANES] = {0};
    const float *p = weights.data + first;
    float *d = gradient.data + first;
    for (ptrdiff_t at = 0; at < weights.rows * weights.down; at += weights.down)
        VECTORISED for (int j = 0; j < width; j++) mean[j] += p[at + j] * d[at + j];
    for (ptrdiff_t at = 0; at < weights.rows * weights.down; at += weights.down)
        VECTORISED for (int j = 0; j < width; j++) d[at + j] = p[at + j] * (d[at + j] - mean[j]);
}

/* Turns the gradient of softmax's results, `weights`, into that of its scores. */
WIDE static void softmax_gradient(Matrix weights, Matrix gradient) {
    BY_BLOCKS(weights.columns, softmax_gradient_block, weights, gradient);
}
