/* The pointwise part of an LSTM, for one row of n units. Nothing is kept for the gradient: to compute the
   activations again takes less time than to store and fetch them. */

#include "vectors.h"

ALWAYS float logistic(float x) { return 1 / (1 + exponential(x < -30.0f ? 30.0f : -x)); }
ALWAYS float fast_tanh(float x) { return 2 * logistic(2 * x) - 1; }

/* `gates` are PyTorch's input, forget, candidate and output, before their activations. */
WIDE static void lstm_row(ptrdiff_t n, const float *gates, const float *cell, float *hidden, float *new_cell) {
    VECTORISED for (ptrdiff_t j = 0; j < n; j++)
        new_cell[j] = logistic(gates[n + j]) * cell[j] + logistic(gates[j]) * fast_tanh(gates[2 * n + j]);
    VECTORISED for (ptrdiff_t j = 0; j < n; j++) hidden[j] = logistic(gates[3 * n + j]) * fast_tanh(new_cell[j]);
}

/* It replaces the gates by their gradient. */
WIDE static void lstm_row_gradient(ptrdiff_t n, float *gates, const float *cell, const float *d_hidden,
                                   const float *d_new_cell, float *d_cell) {
    VECTORISED for (ptrdiff_t j = 0; j < 2 * n; j++) gates[j] = logistic(gates[j]);
    VECTORISED for (ptrdiff_t j = 2 * n; j < 3 * n; j++) gates[j] = fast_tanh(gates[j]), gates[n + j] = logistic(gates[n + j]);
    VECTORISED for (ptrdiff_t j = 0; j < n; j++) {
        float in = gates[j], forget = gates[n + j], candidate = gates[2 * n + j], out = gates[3 * n + j];
        float squashed = fast_tanh(forget * cell[j] + in * candidate);
        float d = d_new_cell[j] + d_hidden[j] * out * (1 - squashed * squashed);
        gates[j] = d * candidate * in * (1 - in);
        gates[n + j] = d * cell[j] * forget * (1 - forget);
        gates[2 * n + j] = d * in * (1 - candidate * candidate);
        gates[3 * n + j] = d_hidden[j] * squashed * out * (1 - out);
        d_cell[j] = d * forget;
    }
}

/* A bfloat16 is the upper half of a float. */
WIDE static void from_bfloat16(ptrdiff_t n, const uint16_t *from, float *to) {
    VECTORISED for (ptrdiff_t j = 0; j < n; j++) to[j] = as_float((uint32_t)from[j] << 16);
}

WIDE static void to_bfloat16(ptrdiff_t n, const float *from, uint16_t *to) {
    VECTORISED for (ptrdiff_t j = 0; j < n; j++) to[j] = from[j] == from[j] ? (as_bits(from[j]) + 0x8000) >> 16 : 0x7FC0;
}
