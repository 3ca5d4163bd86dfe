/* Dot-product attention for one observation, in the processor's cache. Its weights are never kept, since to compute
   them again takes less time. d_x is the gradient of x, and one whose data is NULL is not wanted. */

#include "matrices.h"

/* Begins to fetch a matrix that will be needed next, if its rows are contiguous. */
static void prefetch_matrix(Matrix m) {
    for (ptrdiff_t i = 0; m.data && m.across == 1 && i < m.rows; i++)
        for (ptrdiff_t j = 0; j < m.columns; j += 16) PREFETCH(&AT(m, i, j));
}

/* The weights have a row for each key and a column for each query. */
static Matrix attention_weights(Matrix queries, Matrix keys, float *scratch) {
    Matrix weights = packed(scratch, keys.rows, queries.rows);
    multiply(weights, keys, transposed(queries), 0);
    softmax(weights);
    return weights;
}

/* found = softmax(queries keys') values. Here and in its gradient, `scratch` has room for 2 * keys * queries. */
static void attend_one(Matrix queries, Matrix keys, Matrix values, Matrix found, float *scratch) {
    multiply(found, transposed(attention_weights(queries, keys, scratch)), values, 0);
}

static void attend_one_gradient(Matrix queries, Matrix keys, Matrix values, Matrix d_found, Matrix d_queries,
                                Matrix d_keys, Matrix d_values, float *scratch) {
    Matrix weights = attention_weights(queries, keys, scratch);
    Matrix d_scores = packed(scratch + keys.rows * queries.rows, keys.rows, queries.rows);
    multiply(d_scores, values, transposed(d_found), 0);
    softmax_gradient(weights, d_scores);
    multiply(d_queries, transposed(d_scores), keys, 0);
    if (d_keys.data) multiply(d_keys, d_scores, queries, 0);
    if (d_values.data) multiply(d_values, weights, d_found, 0);
}

/* Pooled self-attention. Every matrix is packed, and the heads are the inner axis of all but the entities:
   `forms` is [width, width * heads], `pooling` and `shares` [entities, heads], and `pooled` [width, heads].
   `scratch` has room for 2 * entities * (width + 1) * heads. */

/* Adds one entity's attention, as pooled, to the shares. */
ALWAYS void share_block(ptrdiff_t first, int width, Matrix shares, Matrix weights, const float *pooling) {
    for (ptrdiff_t at = first; at < weights.rows * weights.down; at += weights.down)
        VECTORISED for (int j = 0; j < width; j++) shares.data[at + j] += pooling[first + j] * weights.data[at + j];
}

/* Back through that and the softmax: the weights become the gradient of their scores. */
ALWAYS void share_gradient_block(ptrdiff_t first, int width, Matrix d_shares, Matrix weights, const float *pooling,
                                 float *d_pooling) {
    float mean[LANES] = {0};
    for (ptrdiff_t at = first; at < weights.rows * weights.down; at += weights.down)
        VECTORISED for (int j = 0; j < width; j++) mean[j] += weights.data[at + j] * d_shares.data[at + j];
    for (ptrdiff_t at = first; at < weights.rows * weights.down; at += weights.down)
        VECTORISED for (int j = 0; j < width; j++) weights.data[at + j] *= pooling[first + j] * (d_shares.data[at + j] - mean[j]);
    for (int j = 0; j < width; j++) d_pooling[first + j] += mean[j];
}

WIDE static void pool_one(Matrix entities, Matrix forms, Matrix pooling, Matrix shares, Matrix pooled, float *scratch) {
    ptrdiff_t count = entities.rows, heads = pooling.columns;
    Matrix queries = packed(scratch + count * heads, count, forms.columns);
    multiply(queries, entities, forms, 0);
    memset(shares.data, 0, count * heads * sizeof(float));
    for (ptrdiff_t i = 0; i < count; i++) {
        Matrix query = transposed(packed(&AT(queries, i, 0), entities.columns, heads));
        Matrix weights = attention_weights(query, entities, scratch);
        BY_BLOCKS(heads, share_block, shares, weights, &AT(pooling, i, 0));
    }
    multiply(pooled, transposed(entities), shares, 0);
}

/* It adds to the gradients of the forms and of the pooling. */
WIDE static void pool_one_gradient(Matrix entities, Matrix forms, Matrix pooling, Matrix shares, Matrix d_pooled,
                                   Matrix d_entities, Matrix d_forms, Matrix d_pooling, float *scratch) {
    ptrdiff_t count = entities.rows, width = entities.columns, heads = pooling.columns, size = count * heads;
    Matrix d_shares = packed(scratch + size, count, heads);
    Matrix queries = packed(scratch + 2 * size, count, forms.columns);
    Matrix d_queries = packed(queries.data + width * size, count, forms.columns);
    multiply(queries, entities, forms, 0);
    multiply(d_shares, entities, d_pooled, 0);
    if (d_entities.data) multiply(d_entities, shares, transposed(d_pooled), 0);
    for (ptrdiff_t i = 0; i < count; i++) {
        Matrix query = transposed(packed(&AT(queries, i, 0), width, heads));
        Matrix d_scores = attention_weights(query, entities, scratch);
        BY_BLOCKS(heads, share_gradient_block, d_shares, d_scores, &AT(pooling, i, 0), &AT(d_pooling, i, 0));
        multiply(packed(&AT(d_queries, i, 0), width, heads), transposed(entities), d_scores, 0);
        if (d_entities.data) multiply(d_entities, d_scores, query, 1);
    }
    multiply(d_forms, transposed(entities), d_queries, 1);
    if (d_entities.data) multiply(d_entities, d_queries, transposed(forms), 1);
}
