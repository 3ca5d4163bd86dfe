/* Pointwise parts of the networks in one pass over memory, in loops that compilers vectorise.
   They are C, not Cython, for `restrict` and for a copy compiled for AVX2. */

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define WIDE __attribute__((target_clones("arch=x86-64-v3", "default")))
#define ALWAYS static inline __attribute__((always_inline))
#else
#define WIDE
#define ALWAYS static inline
#endif

/* exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, to about one part in 10^7. libm's would not vectorise. */
ALWAYS float exponential(float x) {
    x = x < -30.0f ? -30.0f : x; /* far enough from zero that no denormal arises downstream */
    x = x > 30.0f ? 30.0f : x;
    float shifted = x * 1.44269504f + 12582912.0f; /* adding 1.5 * 2^23 leaves n in the low bits */
    float n = shifted - 12582912.0f, r = x - n * 0.693359375f + n * 2.12194440e-4f, power;
    uint32_t bits;
    memcpy(&bits, &shifted, 4);
    bits = (bits + 127) << 23;
    memcpy(&power, &bits, 4);
    return power * (1 + r * (1 + r * (1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)))))));
}

ALWAYS float logistic(float x) { return 1 / (1 + exponential(-x)); }

/* One row of an LSTM. `gates` are PyTorch's input, forget, candidate and output, before their
   activations. `kept` gets them after, and tanh of the new cell. */
WIDE static void lstm_row(ptrdiff_t n, const float *__restrict gates, const float *__restrict cell,
                          float *__restrict kept, float *__restrict hidden, float *__restrict new_cell) {
    for (ptrdiff_t j = 0; j < 2 * n; j++) kept[j] = logistic(gates[j]);
    for (ptrdiff_t j = 2 * n; j < 3 * n; j++) kept[j] = 2 * logistic(2 * gates[j]) - 1;
    for (ptrdiff_t j = 3 * n; j < 4 * n; j++) kept[j] = logistic(gates[j]);
    for (ptrdiff_t j = 0; j < n; j++) new_cell[j] = kept[n + j] * cell[j] + kept[j] * kept[2 * n + j];
    for (ptrdiff_t j = 0; j < n; j++) kept[4 * n + j] = 2 * logistic(2 * new_cell[j]) - 1;
    for (ptrdiff_t j = 0; j < n; j++) hidden[j] = kept[3 * n + j] * kept[4 * n + j];
}

WIDE static void lstm_row_gradient(ptrdiff_t n, const float *__restrict kept, const float *__restrict cell,
                                   const float *__restrict d_hidden, const float *__restrict d_new_cell,
                                   float *__restrict d_gates, float *__restrict d_cell) {
    const float *in = kept, *forget = kept + n, *candidate = kept + 2 * n, *out = kept + 3 * n, *squashed = kept + 4 * n;
    for (ptrdiff_t j = 0; j < n; j++) d_cell[j] = d_new_cell[j] + d_hidden[j] * out[j] * (1 - squashed[j] * squashed[j]);
    for (ptrdiff_t j = 0; j < n; j++) d_gates[j] = d_cell[j] * candidate[j] * in[j] * (1 - in[j]);
    for (ptrdiff_t j = 0; j < n; j++) d_gates[n + j] = d_cell[j] * cell[j] * forget[j] * (1 - forget[j]);
    for (ptrdiff_t j = 0; j < n; j++) d_gates[2 * n + j] = d_cell[j] * in[j] * (1 - candidate[j] * candidate[j]);
    for (ptrdiff_t j = 0; j < n; j++) d_gates[3 * n + j] = d_hidden[j] * squashed[j] * out[j] * (1 - out[j]);
    for (ptrdiff_t j = 0; j < n; j++) d_cell[j] *= forget[j];
}

/* PrediNet's attention for one observation whose n entities are rows of three numbers. `queries` and
   `found` hold three rows of m. `kept` gets each query's top score, and the inverse of its sum. */
WIDE static void attend_row(ptrdiff_t n, ptrdiff_t m, const float *__restrict entities, const float *__restrict queries,
                            float *__restrict kept, float *__restrict found) {
    const float *q0 = queries, *q1 = queries + m, *q2 = queries + 2 * m;
    for (ptrdiff_t j = 0; j < m; j++) kept[j] = -3e38f, kept[m + j] = found[j] = found[m + j] = found[2 * m + j] = 0;
    for (const float *e = entities; e < entities + 3 * n; e += 3)
        for (ptrdiff_t j = 0; j < m; j++) {
            float score = q0[j] * e[0] + q1[j] * e[1] + q2[j] * e[2];
            kept[j] = score > kept[j] ? score : kept[j];
        }
    for (const float *e = entities; e < entities + 3 * n; e += 3)
#pragma omp simd
        for (ptrdiff_t j = 0; j < m; j++) {
            float weight = exponential(q0[j] * e[0] + q1[j] * e[1] + q2[j] * e[2] - kept[j]);
            kept[m + j] += weight;
            found[j] += weight * e[0], found[m + j] += weight * e[1], found[2 * m + j] += weight * e[2];
        }
    for (ptrdiff_t j = 0; j < m; j++) kept[m + j] = 1 / kept[m + j];
    for (ptrdiff_t k = 0; k < 3; k++)
        for (ptrdiff_t j = 0; j < m; j++) found[k * m + j] *= kept[m + j];
}

/* Only an entity's first number has a gradient: the other two are its coordinates. */
WIDE static void attend_row_gradient(ptrdiff_t n, ptrdiff_t m, const float *__restrict entities, const float *__restrict queries,
                                     const float *__restrict kept, const float *__restrict found,
                                     const float *__restrict d_found, float *__restrict d_features,
                                     float *__restrict d_queries) {
    const float *q0 = queries, *q1 = queries + m, *q2 = queries + 2 * m;
    memset(d_queries, 0, 3 * m * sizeof(float));
    for (ptrdiff_t i = 0; i < n; i++) {
        float e0 = entities[3 * i], e1 = entities[3 * i + 1], e2 = entities[3 * i + 2], sum = 0;
#pragma omp simd reduction(+ : sum)
        for (ptrdiff_t j = 0; j < m; j++) {
            float weight = exponential(q0[j] * e0 + q1[j] * e1 + q2[j] * e2 - kept[j]) * kept[m + j];
            float d_score = weight * (d_found[j] * (e0 - found[j]) + d_found[m + j] * (e1 - found[m + j]) +
                                      d_found[2 * m + j] * (e2 - found[2 * m + j]));
            d_queries[j] += d_score * e0, d_queries[m + j] += d_score * e1, d_queries[2 * m + j] += d_score * e2;
            sum += weight * d_found[j] + d_score * q0[j];
        }
        d_features[i] = sum;
    }
}
