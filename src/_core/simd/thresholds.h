/* Primitives for cutting a vector off at a level. They see x = |v| if sizes, else x = v.
 * A level is the unrounded sum coarse + fine, so it can lie between neighbouring floats. */
#pragma once

#include "dispatch.h"

typedef struct { double coarse, fine; } Level;
typedef struct { double largest, sum; } Survey;
typedef struct { double sum, count; } Excess;

typedef struct {
    Survey (*survey)(const double *v, ptrdiff_t count, int sizes);
    /* The same for |v|, which is float32 if single. */
    Survey (*survey_sizes)(const void *v, ptrdiff_t count, int single);
    /* The sum and number of the positive x - level. */
    Excess (*excess)(const double *v, ptrdiff_t count, Level level, int sizes);
    /* w = max(x - level, 0), with v's signs if sizes. w may be v. */
    void (*cut)(double *w, const double *v, ptrdiff_t count, Level level, int sizes);
    /* Adds the excess over high to above (NaN if v is not finite), and copies each x in (low, high]
     * to kept, which has room for count + 8. Returns how many it copied. */
    ptrdiff_t (*sift)(const double *v, ptrdiff_t count, double low, double high, Excess *above,
                      double *kept, int sizes);
    /* w = v held to [low, high], which are vectors if each, else numbers. 0 if v is not finite. */
    int (*clip)(double *w, const double *v, ptrdiff_t count, const double *low, const double *high,
                int each);
    /* w = factor * v */
    void (*rescale)(double *w, const double *v, ptrdiff_t count, double factor);
} ThresholdKernels;

DECLARE_FAMILY(ThresholdKernels)
