/* Primitives on one row. x is float32 if single, else float64; indices are 64-bit if wide. */
#pragma once

#include "dispatch.h"

typedef struct {
    double (*dot)(const double *w, const void *x, ptrdiff_t count, int single);
    double (*squared_norm)(const void *x, ptrdiff_t count, int single);
    /* w += scale * x */
    void (*add_scaled)(double *w, double scale, const void *x, ptrdiff_t count, int single);
    /* Whether the indices rise strictly and lie in [0, dim). */
    int (*ordered)(const void *indices, ptrdiff_t count, ptrdiff_t dim, int wide);
} RowKernels;

DECLARE_FAMILY(RowKernels)
