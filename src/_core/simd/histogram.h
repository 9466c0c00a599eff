/* A histogram of y = ||w - center| - noise| * scale that keeps 16 moments a bin. */
#pragma once

#include "dispatch.h"

#define SCO_MOMENTS 16
/* Bin 2k + side holds the y whose exponent and first mantissa bit read k; side is 1 where
 * |w - center| < noise. Bin 0 counts the y that are zero or subnormal. */
#define SCO_BINS 8192

typedef struct {
    double *moments; /* per bin, the sums of the powers of y's position in it, from -1 to 1 */
    int low, high;   /* the bins in use, besides 0 */
} Histogram;

typedef struct {
    /* Adds the differences, each y below noise * scale being kept below `edge`. */
    void (*add)(Histogram *h, const double *differences, ptrdiff_t count, double noise, double scale,
                double edge);
} HistogramKernels;

DECLARE_FAMILY(HistogramKernels)
