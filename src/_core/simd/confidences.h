/* Primitives on stored masked examples: values x, where NaN is missing, and confidences alpha. */
#pragma once

#include "dispatch.h"

enum { SCO_CERTAIN, SCO_BOOLEAN, SCO_FLOAT32, SCO_FLOAT64 };

typedef struct {
    const void *x, *alpha; /* alpha is not read if its kind is SCO_CERTAIN */
    ptrdiff_t count;
    int single, kind;
    ptrdiff_t rows, x_step; /* x_step is count, or 0 where the rows share one x */
} Entries;

typedef struct {
    /* out[row] += |scale * alpha * (w - x + offset)|^2. offset may be NULL. */
    void (*add_distances)(const Entries *e, const double *w, const double *offset, double scale,
                          double *out);
    /* For the first row, sets out = alpha^2 * (w - x), and gives |alpha * (w - x)|^2. */
    double (*pull)(const Entries *e, const double *w, double *out);
    /* Row by row, curvature += c[row] * alpha^2 and gradient += c[row] * alpha^2 * (w - x). */
    void (*add_moments)(const Entries *e, const double *w, const double *c, double *curvature,
                        double *gradient);
    /* Widens each column's range to hold its values of x. */
    void (*cover)(const Entries *e, double *low, double *high);
} ConfidenceKernels;

DECLARE_FAMILY(ConfidenceKernels)
