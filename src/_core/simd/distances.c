#include "distances.h"

#include <math.h>

#include "elementary.h"
#include "reductions.h"

enum { SUM, SQUARES, LARGEST, POWERS };
/* Logarithms are taken this many at a time, as two short loops overlap better than one long one. */
#define STRETCH 256

#define BY_NORM(kernel, ...)                                                    \
    (run->p == 1          ? SPECIALISE(run->single, kernel, __VA_ARGS__, SUM)     \
     : run->p == 2        ? SPECIALISE(run->single, kernel, __VA_ARGS__, SQUARES) \
     : run->p == INFINITY ? SPECIALISE(run->single, kernel, __VA_ARGS__, LARGEST) \
                          : SPECIALISE(run->single, kernel, __VA_ARGS__, POWERS))

INLINE vec signed_as(vec size, vec y) {
    return keep(y != 0, (vec)((flags)size | ((flags)y & INT64_MIN)));
}

INLINE double powers_as(double *out, const void *x, double unit, double p, ptrdiff_t count,
                        int single) {
    sums s = {0};
    vec scaled[STRETCH / WIDTH], logs[STRETCH / WIDTH];
    for (ptrdiff_t start = 0; start < count; start += STRETCH) {
        const ptrdiff_t some = count - start < STRETCH ? count - start : STRETCH;
        EACH_VECTOR(some,
            const vec y = scaled[i / WIDTH] = load(x, start + i, live, single) / unit;
            logs[i / WIDTH] = (p - 1) * logarithm(magnitude(y)););
        EACH_VECTOR(some,
            const vec y = scaled[i / WIDTH], slope = signed_as(exponential(logs[i / WIDTH]), y);
            if (out) store(out, start + i, live, 0, slope);
            s.part[k] += slope * y;);
    }
    return total(s);
}

static double powers(double *out, const void *x, double unit, double p, ptrdiff_t count,
                     int single) {
    return SPECIALISE(single, powers_as, out, x, unit, p, count);
}

INLINE vec residual(const Run *run, ptrdiff_t row, ptrdiff_t i, int live, int single) {
    return load(run->w, i, live, 0) - load(run->values, row * run->dim + i, live, single);
}

INLINE double largest_residual(const Run *run, ptrdiff_t row, int single) {
    sums top = {0}, faults = {0};
    EACH_VECTOR(run->dim,
        const vec r = residual(run, row, i, live, single);
        top.part[k] = larger(magnitude(r), top.part[k]);
        faults.part[k] += r * 0;);
    return largest_lane(top) + total(faults);
}

INLINE double power_sum(const Run *run, ptrdiff_t row, int norm, int single) {
    sums s = {0};
    EACH_VECTOR(run->dim,
        const vec r = residual(run, row, i, live, single);
        s.part[k] += norm == SUM       ? magnitude(r)
                     : norm == SQUARES ? r * r
                                       : r * load(run->slopes, row * run->dim + i, live, 0););
    return total(s);
}

INLINE void measure_as(const Run run, int norm, int single) {
    if (norm == POWERS) {
        /* Whole vectors are stored, and the next row overwrites what spills over. */
        for (ptrdiff_t row = 0; row < run.count; row++)
            EACH_VECTOR(run.dim,
                const vec r = residual(&run, row, i, live, single);
                store(run.slopes, row * run.dim + i, WIDTH, 0, r););
        powers(run.slopes, run.slopes, 1, run.p, run.count * run.dim, 0);
    }
    for (ptrdiff_t row = 0; row < run.count; row++)
        run.lengths[row] = norm == LARGEST ? largest_residual(&run, row, single)
                                           : power_sum(&run, row, norm, single);
    EACH_VECTOR(run.count,
        const vec sum = load(run.lengths, i, live, 0);
        const flags safe = (sum > 1e-280) & (sum < 1e280);
        vec length = norm == POWERS ? exponential(logarithm(sum) / run.p) : sum;
        if (norm == SQUARES) UNROLL for (int j = 0; j < WIDTH; j++) length[j] = sqrt(sum[j]);
        store(run.lengths, i, live, 0, choose(safe, length, splat(NAN)));
        store(run.factors, i, live, 0, keep(safe, length / sum)););
}

static void measure(const Run *run) { BY_NORM(measure_as, *run); }

/* Equal residuals share the subgradient of the largest one. */
INLINE void share_among_ties(const Run *run, int single) {
    for (ptrdiff_t row = 0; row < run->count; row++) {
        sums ties = {0};
        EACH_VECTOR(run->dim,
            const vec size = magnitude(residual(run, row, i, live, single));
            ties.part[k] += keep(size == run->lengths[row], splat(1)););
        if (run->factors[row] != 0) run->factors[row] /= total(ties);
    }
}

INLINE void pull_as(const Run run, double *gradient, double *curvature, int norm, int single) {
    const double steepest = norm == POWERS && curvature ? pow(LEAST_RESIDUAL, run.p - 2) : 0;
    if (norm == LARGEST) share_among_ties(&run, single);
    EACH_VECTOR(run.dim,
        vec slopes = {0}, bends = {0};
        for (ptrdiff_t row = 0; row < run.count; row++) {
            const double factor = run.factors[row], length = run.lengths[row];
            if (factor == 0) continue;
            const vec r = residual(&run, row, i, live, single);
            const vec sign = signed_as(splat(1), r);
            const vec slope = norm == SQUARES  ? r
                              : norm == POWERS ? load(run.slopes, row * run.dim + i, live, 0)
                              : norm == SUM    ? sign
                                               : keep(magnitude(r) == length, sign);
            slopes += factor * slope;
            if (norm == SQUARES) bends += factor;
            if (norm == POWERS && curvature)
                bends += choose(magnitude(r) > LEAST_RESIDUAL * length, factor * slope / r,
                                splat(run.shares[row] * steepest / length));
        }
        store(gradient, i, live, 0, load(gradient, i, live, 0) + slopes);
        if (curvature) store(curvature, i, live, 0, load(curvature, i, live, 0) + bends););
}

static void pull(const Run *run, double *gradient, double *curvature) {
    for (ptrdiff_t row = 0; row < run->count; row++) run->factors[row] *= run->shares[row];
    BY_NORM(pull_as, *run, gradient, curvature);
}

/* The equation is convex in log x, so Newton's method falls to the root from above. Each lane stops
 * by itself, so that the bits do not depend on the width. */
static PowerSum shrink(double *x, const double *log_v, ptrdiff_t count, double log_mu, double p) {
    sums sum = {0}, rate = {0};
    EACH_VECTOR(count,
        const flags positive = first_lanes(live) & (load(log_v, i, live, 0) > -INFINITY);
        const vec level = keep(positive, load(log_v, i, live, 0));
        vec log_x = smaller(level, (level - log_mu) / (p - 1)), share = {0};
        for (flags moving = positive; any_lane(moving);) {
            const vec first = exponential(log_x - level);
            share = choose(moving, exponential(log_mu + (p - 1) * log_x - level), share);
            const vec step = keep(moving, (first + share - 1) / (first + (p - 1) * share));
            log_x -= step;
            moving = step > 1e-9 * (1 + magnitude(log_x));
        }
        const vec power = keep(positive, exponential(p * log_x));
        store(x, i, live, 0, keep(positive, exponential(log_x)));
        sum.part[k] += power;
        rate.part[k] += p * power * share / (1 + (p - 2) * share););
    return (PowerSum){total(sum), total(rate)};
}

DEFINE_FAMILY(DistanceKernels) = {powers, measure, pull, shrink};
