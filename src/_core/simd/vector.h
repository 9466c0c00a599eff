/* Vectors of float64 at the instruction set's own width.
 *
 * Element i of a sum always goes to accumulator i % BLOCK, and the accumulators are added in one
 * fixed order, so every width gives the same bits. */
#pragma once

#include <string.h>

#include "dispatch.h"

#if defined(__AVX512F__)
#define WIDTH 8
#elif defined(__AVX2__)
#define WIDTH 4
#else
#define WIDTH 2
#endif
#if defined(__SSE2__)
#include <immintrin.h>
#endif

#define BLOCK 16
#define PER_BLOCK (BLOCK / WIDTH)
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

typedef double vec __attribute__((vector_size(8 * WIDTH)));
typedef float floats __attribute__((vector_size(4 * WIDTH)));
typedef int64_t flags __attribute__((vector_size(8 * WIDTH))); /* a comparison: 0 or -1 a lane */
typedef struct { vec part[PER_BLOCK]; } sums;

/* Runs the body for each vector of an array. It sees i, the first element; k, the accumulator; and
 * live, the number of lanes inside the array, which is the constant WIDTH except at the very end. */
#define EACH_VECTOR(count, ...)                                                \
    do {                                                                       \
        ptrdiff_t base_ = 0;                                                   \
        for (; base_ + BLOCK <= (count); base_ += BLOCK) {                     \
            UNROLL for (int k = 0; k < PER_BLOCK; k++) {                       \
                const ptrdiff_t i = base_ + k * WIDTH;                         \
                const int live = WIDTH;                                        \
                __VA_ARGS__                                                    \
            }                                                                  \
        }                                                                      \
        UNROLL for (int k = 0; k < PER_BLOCK; k++) {                           \
            const ptrdiff_t i = base_ + k * WIDTH;                             \
            if (i >= (count)) break;                                           \
            const int live = (count) - i < WIDTH ? (int)((count) - i) : WIDTH; \
            __VA_ARGS__                                                        \
        }                                                                      \
    } while (0)

/* Calls an INLINE kernel with its last argument as a constant, so that each case is compiled. */
#define SPECIALISE(flag, kernel, ...) ((flag) ? kernel(__VA_ARGS__, 1) : kernel(__VA_ARGS__, 0))

INLINE vec splat(double value) { return value - (vec){0}; }
#if WIDTH == 2 && defined(__SSE2__)
/* GCC 12 crashes on the portable form at -O1. */
INLINE vec keep(flags where, vec v) { return _mm_and_pd((vec)where, v); }
#else
INLINE vec keep(flags where, vec v) { return (vec)(where & (flags)v); }
#endif
INLINE vec choose(flags where, vec yes, vec no) {
    return (vec)((where & (flags)yes) | (~where & (flags)no));
}
INLINE vec magnitude(vec v) { return (vec)((flags)v & INT64_MAX); }

INLINE flags first_lanes(int live) {
    flags lane;
    UNROLL for (int j = 0; j < WIDTH; j++) lane[j] = j;
    return lane < live;
}

/* larger and smaller give b where either is NaN. */
#if WIDTH == 8
INLINE vec widen(floats v) { return _mm512_cvtps_pd(v); }
INLINE vec larger(vec a, vec b) { return _mm512_max_pd(a, b); }
INLINE vec smaller(vec a, vec b) { return _mm512_min_pd(a, b); }
INLINE vec load_end(const void *p, ptrdiff_t i, int live, int single) {
    const __mmask8 inside = (__mmask8)((1u << live) - 1);
    return single ? widen(_mm256_maskz_loadu_ps(inside, (const float *)p + i))
                  : (vec)_mm512_maskz_loadu_pd(inside, (const double *)p + i);
}
#elif WIDTH == 4
INLINE vec widen(floats v) { return _mm256_cvtps_pd(v); }
INLINE vec larger(vec a, vec b) { return _mm256_max_pd(a, b); }
INLINE vec smaller(vec a, vec b) { return _mm256_min_pd(a, b); }
INLINE vec load_end(const void *p, ptrdiff_t i, int live, int single) {
    const __m128i inside = _mm_cmpgt_epi32(_mm_set1_epi32(live), _mm_setr_epi32(0, 1, 2, 3));
    return single ? widen(_mm_maskload_ps((const float *)p + i, inside))
                  : (vec)_mm256_maskload_pd((const double *)p + i, (__m256i)first_lanes(live));
}
#else
INLINE vec widen(floats v) { return __builtin_convertvector(v, vec); }
INLINE vec larger(vec a, vec b) { return choose(a > b, a, b); }
INLINE vec smaller(vec a, vec b) { return choose(a < b, a, b); }
INLINE vec load_end(const void *p, ptrdiff_t i, int live, int single) {
    (void)live;
    return (vec){single ? ((const float *)p)[i] : ((const double *)p)[i], 0};
}
#endif

/* Elements i to i + live of a float32 (single) or float64 array; the other lanes are 0. */
INLINE vec load(const void *p, ptrdiff_t i, int live, int single) {
    if (live < WIDTH) return load_end(p, i, live, single);
    if (single) {
        floats narrow;
        memcpy(&narrow, (const float *)p + i, sizeof narrow);
        return widen(narrow);
    }
    vec v;
    memcpy(&v, (const double *)p + i, sizeof v);
    return v;
}

INLINE void store(void *p, ptrdiff_t i, int live, int single, vec v) {
    if (live < WIDTH) {
        UNROLL for (int j = 0; j < WIDTH - 1; j++) {
            if (j >= live) break;
            if (single) ((float *)p)[i + j] = (float)v[j];
            else ((double *)p)[i + j] = v[j];
        }
    } else if (single) {
        const floats narrow = __builtin_convertvector(v, floats);
        memcpy((float *)p + i, &narrow, sizeof narrow);
    } else {
        memcpy((double *)p + i, &v, sizeof v);
    }
}

/* Adds the upper half onto the lower until one number is left. */
INLINE double total(sums s) {
    UNROLL for (int half = PER_BLOCK / 2; half; half /= 2)
        UNROLL for (int k = 0; k < half; k++) s.part[k] += s.part[k + half];
    const vec v = s.part[0];
#if WIDTH == 8
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
#elif WIDTH == 4
    return (v[0] + v[2]) + (v[1] + v[3]);
#else
    return v[0] + v[1];
#endif
}
