/* What lets loops be vectorised. The kernels are C, not Cython, for copies of each WIDE function compiled for
   AVX2 and AVX-512, of which the processor's own is chosen at start. Other compilers than GCC and Clang get plain C99,
   with no pragma, since MSVC reads `_Pragma` only under a flag that setuptools does not pass. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12
#define WIDE __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#define ALWAYS static inline __attribute__((always_inline))
#else
#define WIDE
#define ALWAYS static inline
#endif

#ifdef __GNUC__
#define PREFETCH(address) __builtin_prefetch(address)
#define VECTORISED _Pragma("omp simd")
#define UNROLLED _Pragma("GCC unroll 4")
#else
#define PREFETCH(address) (void)0
#define VECTORISED
#define UNROLLED
#endif

typedef union {
    float number;
    uint32_t bits;
} Word;

ALWAYS uint32_t as_bits(float x) { return (Word){.number = x}.bits; }
ALWAYS float as_float(uint32_t x) { return (Word){.bits = x}.number; }

/* For x below 88. exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, to about one part in 10^7. libm's would not vectorise. */
ALWAYS float exponential(float x) {
    x = x < -30.0f ? -30.0f : x; /* far enough from zero that no denormal arises downstream */
    float shifted = x * 1.44269504f + 12582912.0f; /* adding 1.5 * 2^23 leaves n in the low bits */
    float n = shifted - 12582912.0f, r = x - n * 0.693359375f + n * 2.12194440e-4f;
    float power = as_float((as_bits(shifted) + 127) << 23);
    return power * (1 + r * (1 + r * (1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720)))))));
}
