/* The symmetric matrix product behind the solvers' Hessians and their factorisations. */
#pragma once

#include "dispatch.h"

enum { STRIP = 16, MAX_DEPTH = 128 };

/* Entry (k, j) is values[k * down + j * across], for k < depth <= MAX_DEPTH and j < size. */
typedef struct {
    const double *values;
    ptrdiff_t depth, size, down, across;
} Panel;

typedef struct {
    /* Copies the panel into depth * (size + STRIP) numbers, in strips of columns. */
    void (*pack)(const Panel *panel, double *packed);
    /* out[i * stride + j] += sign * <column i, column j>, for i <= j and j in the strip that starts
     * at `first`. Entries just below the diagonal change too. */
    void (*multiply)(const Panel *panel, const double *packed, ptrdiff_t first, double sign,
                     double *out, ptrdiff_t stride);
} ProductKernels;

DECLARE_FAMILY(ProductKernels)
