/* Primitives on a stored masked example: values x, where NaN is missing, and confidences alpha. */
#pragma once

#include "dispatch.h"

enum { SCO_CERTAIN, SCO_BOOLEAN, SCO_FLOAT32, SCO_FLOAT64 };

typedef struct {
    const void *x, *alpha; /* alpha is not read if its kind is SCO_CERTAIN */
    ptrdiff_t count;
    int single, kind;
} Entries;

typedef struct {
    /* |scale * alpha * (w - x + offset)|^2. offset may be NULL. */
    double (*squared_distance)(const Entries *e, const double *w, const double *offset, double scale);
    /* Sets out = alpha^2 * (w - x), and gives |alpha * (w - x)|^2. */
    double (*pull)(const Entries *e, const double *w, double *out);
    /* curvature += c * alpha^2 and gradient += c * alpha^2 * (w - x). */
    void (*add_moments)(const Entries *e, const double *w, double c, double *curvature,
                        double *gradient);
} ConfidenceKernels;

DECLARE_FAMILY(ConfidenceKernels)
