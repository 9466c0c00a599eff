#include "steps.h"

#include <math.h>

#include "elementary.h"

typedef double pair __attribute__((vector_size(16), aligned(8)));

/* `total` of each, in fewer instructions. */
INLINE Products two_totals(sums inner, sums squares) {
    typedef union { sums whole; pair pairs[BLOCK / 2]; } split;
    split a = {inner}, b = {squares};
    UNROLL for (int half = PER_BLOCK / 2; half; half /= 2)
        UNROLL for (int k = 0; k < half; k++)
            a.whole.part[k] += a.whole.part[k + half], b.whole.part[k] += b.whole.part[k + half];
    UNROLL for (int half = WIDTH / 4; half; half /= 2)
        UNROLL for (int k = 0; k < half; k++)
            a.pairs[k] += a.pairs[k + half], b.pairs[k] += b.pairs[k + half];
    return (Products){a.pairs[0][0] + a.pairs[0][1], b.pairs[0][0] + b.pairs[0][1]};
}

/* The square of a float32 is exact, so fusing the two operations changes no bit. */
INLINE vec add_square(vec sum, vec x, int single) {
#if WIDTH == 8
    if (single) return _mm512_fmadd_pd(x, x, sum);
#elif WIDTH == 4
    if (single) return _mm256_fmadd_pd(x, x, sum);
#endif
    return sum + x * x;
}

/* v and u are padded to whole vectors, so their last one needs no mask. */
INLINE Products sweep(double *v, double *u, double a, double b, const void *x, const void *next,
                      const char *ahead, ptrdiff_t count, int moves, int paired, int measures,
                      int single) {
    const int size = single ? 4 : 8;
    sums inner = {0}, squares = {0};
    EACH_VECTOR(count,
        vec value = load(v, i, WIDTH, 0);
        if (moves) {
            const vec entry = load(x, i, live, single);
            store(v, i, WIDTH, 0, value += a * entry);
            if (paired) store(u, i, WIDTH, 0, load(u, i, WIDTH, 0) + b * entry);
        }
        if (measures) {
            if (k * WIDTH * size % 64 == 0) __builtin_prefetch(ahead + i * size);
            const vec entry = load(next, i, live, single);
            inner.part[k] += value * entry;
            squares.part[k] = add_square(squares.part[k], entry, single);
        });
    /* A masked load waits for all the lines under it, those of its idle lanes too. */
    if (measures) __builtin_prefetch(ahead + (count + WIDTH - 1) / WIDTH * WIDTH * size - 1);
    return two_totals(inner, squares);
}

static Products measure(const double *v, const void *x, ptrdiff_t count, int single,
                        const void *ahead) {
    return SPECIALISE(single, sweep, (double *)v, 0, 0, 0, 0, x, ahead, count, 0, 0, 1);
}

static void move(double *v, double *u, double a, double b, const void *x, ptrdiff_t count,
                 int single) {
    if (u) SPECIALISE(single, sweep, v, u, a, b, x, 0, 0, count, 1, 1, 0);
    else SPECIALISE(single, sweep, v, u, a, b, x, 0, 0, count, 1, 0, 0);
}

static Products move_and_measure(double *v, double *u, double a, double b, const void *x,
                                 ptrdiff_t count, int single, const void *next, const void *ahead) {
    if (u) return SPECIALISE(single, sweep, v, u, a, b, x, next, ahead, count, 1, 1, 1);
    return SPECIALISE(single, sweep, v, u, a, b, x, next, ahead, count, 1, 0, 1);
}

INLINE ptrdiff_t column(const void *indices, ptrdiff_t k, int wide) {
    return wide ? ((const int64_t *)indices)[k] : ((const int32_t *)indices)[k];
}

INLINE double value(const void *x, ptrdiff_t k, int single) {
    return single ? ((const float *)x)[k] : ((const double *)x)[k];
}

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define SPECIALISE_TWO(first, second, kernel, ...) \
    ((first) ? SPECIALISE(second, kernel, __VA_ARGS__, 1) : SPECIALISE(second, kernel, __VA_ARGS__, 0))

/* Runs the body for a sparse row of at least one group, with k, from 0, the start of the group, j
 * the place in it, and `entry` the values at `at` and after it. The last group ends with the row,
 * and what it repeats is 0: a loop over the remainder would mispredict on most rows. */
static const double FRESH[2 * CELL_GROUP] = {[CELL_GROUP] = 1, 1, 1, 1, 1, 1, 1, 1};
#define EACH_PAIR(count, ...)                                                               \
    do {                                                                                    \
        for (; k + CELL_GROUP < (count); k += CELL_GROUP)                                   \
            UNROLL for (int j = 0; j < CELL_GROUP; j += 2) {                                \
                const ptrdiff_t at = k + j;                                                 \
                const pair entry = {value(x, at, single), value(x, at + 1, single)};        \
                __VA_ARGS__                                                                 \
            }                                                                               \
        UNROLL for (int j = 0; j < CELL_GROUP; j += 2) {                                    \
            const ptrdiff_t at = (count) - CELL_GROUP + j;                                  \
            const pair entry = (pair){value(x, at, single), value(x, at + 1, single)} *     \
                               *(const pair *)(FRESH + (count) - k + j);                    \
            __VA_ARGS__                                                                     \
        }                                                                                   \
    } while (0)

/* The place is not checked and the array may be NULL, so the address is formed as an integer. */
INLINE void prefetch_item(const void *array, ptrdiff_t k, ptrdiff_t size) {
    __builtin_prefetch((const void *)((uintptr_t)array + (uintptr_t)k * size));
}

/* The k-th group of cells and of entries, or the last where there are fewer. */
INLINE void prefetch_group(const double *cells, ptrdiff_t stride, Coming coming, ptrdiff_t k,
                           int single, int wide) {
    const ptrdiff_t entry = MIN(k, coming.entry_count - 1);
    prefetch_item(coming.values, entry, single ? 4 : 8);
    prefetch_item(coming.indices, entry, wide ? 8 : 4);
    if (coming.column_count < CELL_GROUP) return;
    k = MIN(k, coming.column_count - CELL_GROUP);
    UNROLL for (int j = 0; j < CELL_GROUP; j++)
        prefetch_item(cells, column(coming.columns, k + j, wide), 8 * stride);
}

INLINE Products measure_cells_as(const double *cells, ptrdiff_t stride, const void *x,
                                 const void *indices, ptrdiff_t count, Coming coming, int single,
                                 int wide) {
    pair inner[2] = {0}, squares[2] = {0};
    Products sum = {0, 0};
    ptrdiff_t k = 0;
    if (count < CELL_GROUP) {
        for (ptrdiff_t j = 0; j < count; j++) {
            const double entry = value(x, j, single);
            sum.inner += entry * cells[column(indices, j, wide) * stride];
            sum.squares += entry * entry;
        }
    } else {
        EACH_PAIR(count,
            if (j == 0) prefetch_group(cells, stride, coming, k, single, wide);
            inner[j / 2 % 2] += entry * (pair){cells[column(indices, at, wide) * stride],
                                               cells[column(indices, at + 1, wide) * stride]};
            squares[j / 2 % 2] += entry * entry;);
        inner[0] += inner[1], squares[0] += squares[1], k += CELL_GROUP;
        sum = (Products){inner[0][0] + inner[0][1], squares[0][0] + squares[0][1]};
    }
    do prefetch_group(cells, stride, coming, k, single, wide);
    while ((k += CELL_GROUP) < coming.column_count || k < coming.entry_count);
    /* An entry at the very end may lie on one more line. */
    coming.column_count = 0;
    prefetch_group(cells, stride, coming, k, single, wide);
    return sum;
}

static Products measure_cells(const double *cells, ptrdiff_t stride, const void *x,
                              const void *indices, ptrdiff_t count, int single, int wide,
                              const Coming *coming) {
#define WITH_STRIDE(stride) \
    SPECIALISE_TWO(single, wide, measure_cells_as, cells, stride, x, indices, count, *coming)
    return stride == 1 ? WITH_STRIDE(1) : stride == 2 ? WITH_STRIDE(2) : WITH_STRIDE(stride);
}

INLINE void move_cell(double *cells, ptrdiff_t j, int paired, pair amounts, double entry) {
    if (paired) ((pair *)cells)[j] += amounts * entry;
    else cells[j] += amounts[0] * entry;
}

INLINE void move_cells_as(double *cells, int paired, pair amounts, const void *x,
                          const void *indices, ptrdiff_t count, int single, int wide) {
    ptrdiff_t k = 0;
    if (count < CELL_GROUP) {
        for (; k < count; k++)
            move_cell(cells, column(indices, k, wide), paired, amounts, value(x, k, single));
        return;
    }
    EACH_PAIR(count,
        move_cell(cells, column(indices, at, wide), paired, amounts, entry[0]);
        move_cell(cells, column(indices, at + 1, wide), paired, amounts, entry[1]););
}

static void move_cells(double *cells, int paired, double a, double b, const void *x,
                       const void *indices, ptrdiff_t count, int single, int wide) {
    const pair amounts = {a, b};
    if (paired) SPECIALISE_TWO(single, wide, move_cells_as, cells, 1, amounts, x, indices, count);
    else SPECIALISE_TWO(single, wide, move_cells_as, cells, 0, amounts, x, indices, count);
}

INLINE vec shrunk(vec x, vec level) { return x - smaller(larger(x, -level), level); }

static void shrink(double *out, const double *x, double level, ptrdiff_t count) {
    EACH_VECTOR(count, store(out, i, WIDTH, 0, shrunk(load(x, i, live, 0), splat(level))););
}

INLINE vec with_sign(vec size, vec of) { return (vec)((flags)size | ((flags)of & INT64_MIN)); }

static void rekey(Tally *tally, double *keys, double *values, double floor, ptrdiff_t count) {
    const double level = tally->level, played = tally->played, discount = tally->discount;
    sums alive = {0}, size = {0}, mass = {0};
    EACH_VECTOR(count,
        const vec old = load(keys, i, live, 0), value = load(values, i, live, 0);
        const vec reach = magnitude(value) + level;
        const vec was = keep(old != 0, with_sign(splat(1), old));
        const vec now = keep((reach > floor) & (value != 0), with_sign(splat(1), value));
        const vec key = now * reach, before = old - was * level, after = key - now * level;
        store(values, i, WIDTH, 0, key);
        store(keys, i, WIDTH, 0, played * (old - key) - discount * (was - now));
        alive.part[k] += magnitude(now) - magnitude(was);
        size.part[k] += magnitude(after) - magnitude(before);
        mass.part[k] += (after - before) * (after + before););
    tally->count += total(alive), tally->size += total(size), tally->mass += total(mass);
}

INLINE Sizes descend_as(const Proximal p, double *w, double *totals, const void *x,
                        ptrdiff_t count, int single, int boxed) {
    sums squares = {0}, absolute = {0};
    EACH_VECTOR(count,
        vec value = load(w, i, WIDTH, 0);
        if (totals) store(totals, i, WIDTH, 0, load(totals, i, WIDTH, 0) + p.share * value);
        value = shrunk(p.keep * value + p.amount * load(x, i, live, single), splat(p.threshold));
        if (boxed) {
            value = larger(value, p.bound_stride ? load(p.low, i, live, 0) : splat(*p.low));
            value = smaller(value, p.bound_stride ? load(p.high, i, live, 0) : splat(*p.high));
            if (live < WIDTH) value = keep(first_lanes(live), value);
        }
        store(w, i, WIDTH, 0, value);
        squares.part[k] += value * value;
        absolute.part[k] += magnitude(value););
    const Products both = two_totals(squares, absolute);
    return (Sizes){both.inner, both.squares};
}

static Sizes descend(const Proximal *step, double *w, double *totals, const void *x,
                     ptrdiff_t count, int single) {
    return SPECIALISE_TWO(single, step->low != 0, descend_as, *step, w, totals, x, count);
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
        store(w, i, live, 0, shrunk(moved, limit));
        store(roots, i, live, 0, root);
        growth.part[k] += root - before;);
    return total(growth);
}

DEFINE_FAMILY(StepKernels) = {measure, move, move_and_measure, measure_cells, move_cells, shrink,
                              rekey, descend, blend, largest, absolute_sum, squared_distance,
                              exponentials, adapt};
