/* Primitives on a block of rows, for the solvers' passes over the data. */
#pragma once

#include "dispatch.h"

enum { BLOCK_ROWS = 32 };

typedef struct {
    const void *values, *indices; /* indices is NULL in a dense row */
    ptrdiff_t count;
} Span;

/* `rows` is filled to the end, with copies of the last row if need be. */
typedef struct {
    Span rows[BLOCK_ROWS];
    ptrdiff_t numbers[BLOCK_ROWS], count, dim;
    int single, wide, scattered;
} Block;

/* The first two give 0 if they meet an index outside [0, dim). */
typedef struct {
    int (*scores)(const Block *block, const double *w, double *scores);
    /* out += the sum of factor * row. */
    int (*combine)(const Block *block, const double *factors, double *out);
    void (*logistic)(const double *scores, const double *labels, ptrdiff_t count, double *losses,
                     double *slopes);
    /* <x, v shrunken by the threshold, then clipped> */
    double (*shrunken_dot)(const double *v, const void *x, ptrdiff_t count, double threshold,
                           double low, double high, int single);
} SweepKernels;

DECLARE_FAMILY(SweepKernels)

/* Without the asm, GCC takes a caller that only prefetches to have no effect, and drops it. */
static inline void prefetch_bytes(const void *start, ptrdiff_t size) {
    const uintptr_t first = (uintptr_t)start;
    for (uintptr_t line = first & -64; line < first + size; line += 64)
        __builtin_prefetch((const void *)line);
    __asm__ volatile("");
}
