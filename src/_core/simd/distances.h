/* Primitives for l_p norms, and for the distances from w to a run of dense rows. */
#pragma once

#include "dispatch.h"

typedef struct {
    const double *w, *shares;
    const void *values; /* count x dim, float32 if single */
    ptrdiff_t count, dim;
    int single;
    double p;
    /* A row's subgradient is its factor times the slopes sign(r) |r|^(p - 1) of its residuals r. */
    double *lengths, *factors;
    double *slopes; /* count x dim + 8 of them, kept unless p is 1, 2 or inf */
} Run;

/* Curvature is unbounded at a residual of 0 for p < 2, so none counts as less than this share. */
#define LEAST_RESIDUAL 1e-30

typedef struct { double sum, rate; } PowerSum;

typedef struct {
    /* out = sign(y) |y|^(p - 1) for y = x / unit and p > 1; out may be x or NULL. Gives the sum of
     * |y|^p. */
    double (*powers)(double *out, const void *x, double unit, double p, ptrdiff_t count,
                     int single);
    /* Sets the lengths and factors. The length is NaN where it is 0, or where its powers are out of
     * the range of floats. */
    void (*measure)(const Run *run);
    /* Adds the shares of the subgradients to gradient and, unless it is NULL, of the subgradients
     * over the residuals to curvature. Rows with no length are skipped. It spoils the factors. */
    void (*pull)(const Run *run, double *gradient, double *curvature);
    /* Solves x + mu x^(p - 1) = v for each size x. Gives the sum of x^p, and its rate of fall in
     * log mu. */
    PowerSum (*shrink)(double *x, const double *log_v, ptrdiff_t count, double log_mu, double p);
} DistanceKernels;

DECLARE_FAMILY(DistanceKernels)
