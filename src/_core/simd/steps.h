/* Primitives of one online step. x is float32 if single; indices are 64-bit if wide. */
#pragma once

#include "dispatch.h"

typedef struct { double inner, squares; } Products; /* <v, x> and <x, x> */

/* Values stored as keys: each moved away from 0 by `level`, but for those that are 0. The sum of
 * the points played is totals + played * key - discount * sign(key). The rest are the sums of 1,
 * |value| and value^2 over the values that are not 0. */
typedef struct { double level, played, discount, count, size, mass; } Tally;

/* w becomes keep * w + amount * x, moved towards 0 by the threshold, and then into the box, whose
 * bounds are NULL or at multiples of bound_stride, 0 or 1. Before that, totals += share * w. */
typedef struct {
    double share, keep, amount, threshold;
    const double *low, *high;
    ptrdiff_t bound_stride;
} Proximal;

typedef struct { double squares, absolute; } Sizes; /* the sums of w^2 and |w| */

enum { CELL_GROUP = 8 }; /* cells are prefetched this many at a time, or not at all */

/* What to prefetch while a sparse row is measured: the cells that a coming row names, and the
 * entries of a later one. Both are stored as that row is. */
typedef struct {
    const void *columns, *values, *indices;
    ptrdiff_t column_count, entry_count;
} Coming;

typedef struct {
    /* Meanwhile it prefetches `ahead`, a row of the same size. */
    Products (*measure)(const double *v, const void *x, ptrdiff_t count, int single,
                        const void *ahead);
    /* v += a * x, and u += b * x unless u is NULL. */
    void (*move)(double *v, double *u, double a, double b, const void *x, ptrdiff_t count,
                 int single);
    /* `move` along x and then `measure` of the row `next`, in one pass and to the same bits. */
    Products (*move_and_measure)(double *v, double *u, double a, double b, const void *x,
                                 ptrdiff_t count, int single, const void *next, const void *ahead);
    /* `measure` and `move` on cells of `stride` numbers, which begin with v and, if `paired`, u. */
    Products (*measure_cells)(const double *cells, ptrdiff_t stride, const void *x,
                              const void *indices, ptrdiff_t count, int single, int wide,
                              const Coming *coming);
    void (*move_cells)(double *cells, int paired, double a, double b, const void *x,
                       const void *indices, ptrdiff_t count, int single, int wide);
    /* out = x, moved towards 0 by `level`. This and `rekey` write whole vectors of up to 8. */
    void (*shrink)(double *out, const double *x, double level, ptrdiff_t count);
    /* Tallies a change from `keys` to `values`. Each value becomes its key, or 0 if that is not
     * above `floor`, and each old key becomes the change in its total. */
    void (*rekey)(Tally *tally, double *keys, double *values, double floor, ptrdiff_t count);
    /* A whole step in one pass. w and totals, which may be NULL, are padded to whole vectors. */
    Sizes (*descend)(const Proximal *step, double *w, double *totals, const void *x,
                     ptrdiff_t count, int single);
    /* out = a * out + b * w */
    void (*blend)(double *out, double a, const double *w, double b, ptrdiff_t count);
    /* The largest x, or |x|. */
    double (*largest)(const void *x, ptrdiff_t count, int single, int absolute);
    /* The sums of |w| and of (w - anchor)^2. */
    double (*absolute_sum)(const double *w, ptrdiff_t count);
    double (*squared_distance)(const double *w, const double *anchor, ptrdiff_t count);
    /* out = exp(x - shift). Gives its sum. */
    double (*exponentials)(double *out, const double *x, double shift, ptrdiff_t count);
    /* AdaGrad: roots = hypot(roots, g), then a proximal step of size step / roots. Gives the
     * growth of the sum of roots. */
    double (*adapt)(double *w, double *roots, const double *g, double step, double l1,
                    ptrdiff_t count);
} StepKernels;

DECLARE_FAMILY(StepKernels)
