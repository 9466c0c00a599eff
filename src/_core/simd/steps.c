#include "steps.h"

#include <math.h>

#include "elementary.h"

typedef double pair __attribute__((vector_size(16), aligned(8)));

INLINE Products measure_as(const double *v, const void *x, ptrdiff_t count, const char *ahead,
                           int single) {
    const int size = single ? 4 : 8;
    sums inner = {0}, squares = {0};
    EACH_VECTOR(count,
        if (k * WIDTH * size % 64 == 0) __builtin_prefetch(ahead + i * size);
        const vec entry = load(x, i, live, single);
        inner.part[k] += load(v, i, live, 0) * entry;
        squares.part[k] += entry * entry;);
    __builtin_prefetch(ahead + count * size - 1);
    return (Products){total(inner), total(squares)};
}

static Products measure(const double *v, const void *x, ptrdiff_t count, int single,
                        const void *ahead) {
    return SPECIALISE(single, measure_as, v, x, count, ahead);
}

/* v and u are padded to whole vectors, so the last one needs no mask. */
INLINE void move_as(double *v, double *u, double a, double b, const void *x, ptrdiff_t count,
                    int paired, int single) {
    EACH_VECTOR(count,
        const vec entry = load(x, i, live, single);
        store(v, i, WIDTH, 0, load(v, i, WIDTH, 0) + a * entry);
        if (paired) store(u, i, WIDTH, 0, load(u, i, WIDTH, 0) + b * entry););
}

static void move(double *v, double *u, double a, double b, const void *x, ptrdiff_t count,
                 int single) {
    if (u) SPECIALISE(single, move_as, v, u, a, b, x, count, 1);
    else SPECIALISE(single, move_as, v, u, a, b, x, count, 0);
}

INLINE ptrdiff_t column(const void *indices, ptrdiff_t k, int wide) {
    return wide ? ((const int64_t *)indices)[k] : ((const int32_t *)indices)[k];
}

INLINE double value(const void *x, ptrdiff_t k, int single) {
    return single ? ((const float *)x)[k] : ((const double *)x)[k];
}

#define SPECIALISE_TWO(first, second, kernel, ...) \
    ((first) ? SPECIALISE(second, kernel, __VA_ARGS__, 1) : SPECIALISE(second, kernel, __VA_ARGS__, 0))

INLINE Products measure_cells_as(const double *cells, ptrdiff_t stride, const void *x,
                                 const void *indices, ptrdiff_t count, const void *ahead,
                                 ptrdiff_t ahead_count, int single, int wide) {
    /* The indices ahead are unchecked, so their addresses are formed as integers. */
    UNROLL for (ptrdiff_t k = 0; k < ahead_count; k++)
        __builtin_prefetch(
            (const void *)((uintptr_t)cells + (uintptr_t)column(ahead, k, wide) * 8 * stride));
    pair inner[2] = {0}, squares[2] = {0};
    ptrdiff_t k = 0;
    for (; k + 4 <= count; k += 4) {
        UNROLL for (int half = 0; half < 2; half++) {
            const ptrdiff_t at = k + 2 * half;
            const pair entry = {value(x, at, single), value(x, at + 1, single)};
            inner[half] += entry * (pair){cells[column(indices, at, wide) * stride],
                                          cells[column(indices, at + 1, wide) * stride]};
            squares[half] += entry * entry;
        }
    }
    inner[0] += inner[1], squares[0] += squares[1];
    Products sum = {inner[0][0] + inner[0][1], squares[0][0] + squares[0][1]};
    for (; k < count; k++) {
        const double entry = value(x, k, single);
        sum.inner += entry * cells[column(indices, k, wide) * stride];
        sum.squares += entry * entry;
    }
    return sum;
}

static Products measure_cells(const double *cells, ptrdiff_t stride, const void *x,
                              const void *indices, ptrdiff_t count, int single, int wide,
                              const void *ahead, ptrdiff_t ahead_count) {
    return SPECIALISE_TWO(single, wide, measure_cells_as, cells, stride, x, indices, count, ahead,
                          ahead_count);
}

INLINE void move_cells_as(double *cells, int paired, double a, double b, const void *x,
                          const void *indices, ptrdiff_t count, int single, int wide) {
    if (paired) {
        _Pragma("GCC unroll 4") for (ptrdiff_t k = 0; k < count; k++)
            ((pair *)cells)[column(indices, k, wide)] += (pair){a, b} * value(x, k, single);
    } else {
        _Pragma("GCC unroll 4") for (ptrdiff_t k = 0; k < count; k++)
            cells[column(indices, k, wide)] += a * value(x, k, single);
    }
}

static void move_cells(double *cells, int paired, double a, double b, const void *x,
                       const void *indices, ptrdiff_t count, int single, int wide) {
    SPECIALISE_TWO(single, wide, move_cells_as, cells, paired, a, b, x, indices, count);
}

static void blend(double *out, double a, const double *w, double b, ptrdiff_t count) {
    EACH_VECTOR(count,
        store(out, i, live, 0, a * load(out, i, live, 0) + b * load(w, i, live, 0)););
}

INLINE double largest_as(const void *x, ptrdiff_t count, int single, int absolute) {
    vec top[PER_BLOCK];
    UNROLL for (int k = 0; k < PER_BLOCK; k++) top[k] = splat(absolute ? 0 : -INFINITY);
    EACH_VECTOR(count,
        const vec entry = load(x, i, live, single);
        top[k] = larger(top[k],
                        absolute ? magnitude(entry) : choose(first_lanes(live), entry, top[k])););
    UNROLL for (int k = 1; k < PER_BLOCK; k++) top[0] = larger(top[0], top[k]);
    double result = top[0][0];
    UNROLL for (int j = 1; j < WIDTH; j++) result = top[0][j] > result ? top[0][j] : result;
    return result;
}

static double largest(const void *x, ptrdiff_t count, int single, int absolute) {
    return SPECIALISE_TWO(single, absolute, largest_as, x, count);
}

static double absolute_sum(const double *w, ptrdiff_t count) {
    sums s = {0};
    EACH_VECTOR(count, s.part[k] += magnitude(load(w, i, live, 0)););
    return total(s);
}

static double squared_distance(const double *w, const double *anchor, ptrdiff_t count) {
    sums s = {0};
    EACH_VECTOR(count,
        const vec apart = load(w, i, live, 0) - load(anchor, i, live, 0);
        s.part[k] += apart * apart;);
    return total(s);
}

static double exponentials(double *out, const double *x, double shift, ptrdiff_t count) {
    sums s = {0};
    EACH_VECTOR(count,
        const vec result = keep(first_lanes(live), exponential(load(x, i, live, 0) - shift));
        store(out, i, live, 0, result);
        s.part[k] += result;);
    return total(s);
}

/* Logarithms, then exponentials: two short chains overlap far better than one long one. */
#define STRETCH 256
INLINE double powers_as(double *out, const char *x, double factor, double q, ptrdiff_t count,
                        int single) {
    sums s = {0};
    vec logs[STRETCH / WIDTH];
    for (; count > 0; count -= STRETCH, out += STRETCH, x += STRETCH * (single ? 4 : 8)) {
        const ptrdiff_t some = count < STRETCH ? count : STRETCH;
        EACH_VECTOR(some,
            logs[i / WIDTH] = (q - 1) * logarithm(magnitude(factor * load(x, i, live, single))););
        EACH_VECTOR(some,
            const vec y = factor * load(x, i, live, single);
            const vec result = (vec)((flags)exponential(logs[i / WIDTH]) | ((flags)y & INT64_MIN));
            store(out, i, live, 0, result);
            s.part[k] += result * y;);
    }
    return total(s);
}

static double powers(double *out, const void *x, double factor, double q, ptrdiff_t count,
                     int single) {
    return SPECIALISE(single, powers_as, out, x, factor, q, count);
}

INLINE vec square_root(vec v) {
    UNROLL for (int j = 0; j < WIDTH; j++) v[j] = sqrt(v[j]);
    return v;
}

static double adapt(double *w, double *roots, const double *g, double step, double l1,
                    ptrdiff_t count) {
    sums growth = {0};
    EACH_VECTOR(count,
        const vec slope = load(g, i, live, 0), before = load(roots, i, live, 0);
        const vec root = square_root(before * before + slope * slope);
        /* Where no gradient has come yet the step is boundless: only l1 acts, and fully. */
        const vec size = step / larger(root, splat(1e-170)), limit = keep(splat(l1) > 0, size * l1);
        const vec moved = load(w, i, live, 0) - keep(root > 0, size * slope);
        store(w, i, live, 0, moved - smaller(larger(moved, -limit), limit));
        store(roots, i, live, 0, root);
        growth.part[k] += root - before;);
    return total(growth);
}

DEFINE_FAMILY(StepKernels) = {measure,      move,    measure_cells, move_cells,
                              blend,        largest, absolute_sum,  squared_distance,
                              exponentials, powers,  adapt};
