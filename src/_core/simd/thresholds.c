#include "thresholds.h"

#include <math.h>

#include "reductions.h"

/* Lanes past the end hold -inf, which is below every level. */
INLINE vec seen(vec v, int live, int sizes) {
    const vec x = sizes ? magnitude(v) : v;
    return live < WIDTH ? choose(first_lanes(live), x, splat(-INFINITY)) : x;
}

INLINE double true_lanes(flags tally) {
    int64_t count = 0;
    UNROLL for (int j = 0; j < WIDTH; j++) count -= tally[j];
    return (double)count;
}

INLINE Survey survey_as(const void *v, ptrdiff_t count, int single, int sizes) {
    sums s = {0}, top;
    UNROLL for (int k = 0; k < PER_BLOCK; k++) top.part[k] = splat(sizes ? 0 : -INFINITY);
    EACH_VECTOR(count,
        const vec x = load(v, i, live, single);
        s.part[k] += sizes ? magnitude(x) : x;
        top.part[k] = larger(seen(x, live, sizes), top.part[k]););
    return (Survey){largest_lane(top), total(s)};
}

static Survey survey(const double *v, ptrdiff_t count, int sizes) {
    return SPECIALISE(sizes, survey_as, v, count, 0);
}

static Survey survey_sizes(const void *v, ptrdiff_t count, int single) {
    return single ? survey_as(v, count, 1, 1) : survey(v, count, 1);
}

INLINE Excess excess_as(const double *v, ptrdiff_t count, Level level, int sizes) {
    sums s = {0};
    flags tally = {0};
    EACH_VECTOR(count,
        const vec x = seen(load(v, i, live, 0), live, sizes) - level.coarse;
        const flags over = x > level.fine;
        s.part[k] += keep(over, x);
        tally += over;);
    const double number = true_lanes(tally);
    return (Excess){total(s) - number * level.fine, number};
}

static Excess excess(const double *v, ptrdiff_t count, Level level, int sizes) {
    return SPECIALISE(sizes, excess_as, v, count, level);
}

INLINE void cut_as(double *w, const double *v, ptrdiff_t count, Level level, int sizes) {
    EACH_VECTOR(count,
        const vec given = load(v, i, live, 0);
        const vec x = seen(given, WIDTH, sizes) - level.coarse - level.fine;
        const vec result = sizes ? (vec)((flags)x | ((flags)given & INT64_MIN)) : x;
        store(w, i, live, 0, keep(~(x <= 0), result)););
}

static void cut(double *w, const double *v, ptrdiff_t count, Level level, int sizes) {
    SPECIALISE(sizes, cut_as, w, v, count, level);
}

/* Writes the chosen lanes side by side, without a branch, and gives their number. */
#if WIDTH == 4
INLINE int pack(double *out, vec x, flags chosen) {
#define PAIR(lane) ((2LL * (lane) + 1) << 32 | 2 * (lane))
#define ORDER(a, b, c) {PAIR(a), PAIR(b), PAIR(c), PAIR(3)}
    static const flags orders[8] = {
        ORDER(3, 3, 3), ORDER(0, 3, 3), ORDER(1, 3, 3), ORDER(0, 1, 3),
        ORDER(2, 3, 3), ORDER(0, 2, 3), ORDER(1, 2, 3), ORDER(0, 1, 2),
    };
    const int bits = _mm256_movemask_pd((vec)chosen);
    _mm256_storeu_ps((float *)out, _mm256_permutevar8x32_ps((__m256)x, (__m256i)orders[bits & 7]));
    return __builtin_popcount(bits);
}
#else
INLINE int pack(double *out, vec x, flags chosen) {
    int count = 0;
    UNROLL for (int j = 0; j < WIDTH; j++) {
        out[count] = x[j];
        count -= (int)chosen[j];
    }
    return count;
}
#endif

INLINE ptrdiff_t sift_as(const double *v, ptrdiff_t count, double low, double high, Excess *above,
                         double *kept, int sizes) {
    sums s = {0};
    flags tally = {0};
    ptrdiff_t filled = 0;
    EACH_VECTOR(count,
        if (k * WIDTH % 8 == 0) __builtin_prefetch(v + i + 256);
        const vec given = load(v, i, live, 0), x = seen(given, live, sizes);
        const flags over = x > high;
        s.part[k] += keep(over, x - high) + given * 0;
        tally += over;
        filled += pack(kept + filled, x, (x > low) & ~over););
    above->sum += total(s);
    above->count += true_lanes(tally);
    return filled;
}

static ptrdiff_t sift(const double *v, ptrdiff_t count, double low, double high, Excess *above,
                      double *kept, int sizes) {
    return SPECIALISE(sizes, sift_as, v, count, low, high, above, kept);
}

INLINE int clip_as(double *w, const double *v, ptrdiff_t count, const double *low,
                   const double *high, int each) {
    const vec lowest = splat(*low), highest = splat(*high);
    sums faults = {0};
    EACH_VECTOR(count,
        const vec given = load(v, i, live, 0);
        const vec raised = larger(each ? load(low, i, live, 0) : lowest, given);
        store(w, i, live, 0, smaller(each ? load(high, i, live, 0) : highest, raised));
        faults.part[k] += given * 0;);
    return total(faults) == 0;
}

static int clip(double *w, const double *v, ptrdiff_t count, const double *low, const double *high,
                int each) {
    return SPECIALISE(each, clip_as, w, v, count, low, high);
}

static void rescale(double *w, const double *v, ptrdiff_t count, double factor) {
    EACH_VECTOR(count, store(w, i, live, 0, factor * load(v, i, live, 0)););
}

DEFINE_FAMILY(ThresholdKernels) = {survey, survey_sizes, excess, cut, sift, clip, rescale};
