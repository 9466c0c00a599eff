#include "sweeps.h"

#include "elementary.h"

#define GROUP 4
#define EACH_OF_GROUP UNROLL for (int r = 0; r < GROUP; r++)
#define ENTRIES_AHEAD 384
#define BYTES_AHEAD 8192

INLINE void prefetch_at(const void *start, ptrdiff_t offset) {
    __builtin_prefetch((const void *)((uintptr_t)start + offset));
}

/* Vector k of EACH_VECTOR in a dense row. The processor's own prefetching is half as fast. */
INLINE vec stream(const void *x, ptrdiff_t i, int k, int live, ptrdiff_t lead, int single) {
    const int size = single ? 4 : 8;
    if (k * WIDTH * size % 64 == 0) prefetch_at(x, i * size + lead);
    return load(x, i, live, single);
}

/* Runs the body for each entry x, in column j, of a dense row that is too short for vectors. */
#define NARROW 6
#define EACH_OF_NARROW(i, ...)                                                         \
    UNROLL for (int j = 0; j < NARROW; j++) {                                          \
        if (j >= dim) break;                                                           \
        const void *row = block->rows[i].values;                                       \
        const double x = single ? ((const float *)row)[j] : ((const double *)row)[j];  \
        __VA_ARGS__                                                                    \
    }

INLINE int narrow_scores(const Block *block, const double *w, double *scores, int single) {
    const ptrdiff_t dim = block->dim;
    for (ptrdiff_t i = 0; i < block->count; i++) {
        double score = 0;
        EACH_OF_NARROW(i, score += w[j] * x;)
        scores[i] = score;
    }
    return 1;
}

INLINE int narrow_combine(const Block *block, const double *factors, double *out, int single) {
    const ptrdiff_t dim = block->dim;
    double sum[NARROW] = {0};
    for (ptrdiff_t i = 0; i < block->count; i++) EACH_OF_NARROW(i, sum[j] += factors[i] * x;)
    UNROLL for (int j = 0; j < NARROW; j++) if (j < dim) out[j] += sum[j];
    return 1;
}

INLINE int dense_scores(const Block *block, const double *w, double *scores, int single) {
    if (block->dim <= NARROW) return narrow_scores(block, w, scores, single);
    const ptrdiff_t lead = block->scattered ? 0 : BYTES_AHEAD;
    for (ptrdiff_t row = 0; row < block->count; row++) {
        const void *x = block->rows[row].values;
        sums s = {0};
        EACH_VECTOR(block->dim,
            s.part[k] += load(w, i, live, 0) * stream(x, i, k, live, lead, single););
        scores[row] = total(s);
    }
    return 1;
}

/* Four rows at a time, which share the loads and stores of `out`. */
INLINE int dense_combine(const Block *block, const double *factors, double *out, int single) {
    const ptrdiff_t dim = block->dim;
    if (dim <= NARROW) return narrow_combine(block, factors, out, single);
    const ptrdiff_t lead = block->scattered ? 0 : BYTES_AHEAD;
    for (ptrdiff_t first = 0; first < block->count; first += GROUP) {
        const void *x[GROUP];
        double factor[GROUP];
        EACH_OF_GROUP x[r] = block->rows[first + r].values;
        EACH_OF_GROUP factor[r] = first + r < block->count ? factors[first + r] : 0;
        EACH_VECTOR(dim,
            vec v = load(out, i, live, 0);
            EACH_OF_GROUP v += factor[r] * stream(x[r], i, k, live, lead, single);
            store(out, i, live, 0, v););
    }
    return 1;
}

#define AT_ENTRY(row, k, ...)                                           \
    {                                                                   \
        const size_t j = wide ? ((const int64_t *)row.indices)[k]       \
                              : ((const int32_t *)row.indices)[k];      \
        const double x = single ? ((const float *)row.values)[k]        \
                                : ((const double *)row.values)[k];      \
        if (j >= dim) return 0;                                         \
        __VA_ARGS__                                                     \
    }

/* Runs the body for each entry x of row i, in column j. r is its place in a group. */
#define EACH_ENTRY(i, ...)                                                  \
    const Span row = block->rows[i];                                        \
    const size_t dim = block->dim;                                          \
    const ptrdiff_t lead = block->scattered ? 0 : ENTRIES_AHEAD;            \
    ptrdiff_t k = 0;                                                        \
    for (; k + GROUP <= row.count; k += GROUP) {                            \
        prefetch_at(row.values, (k + lead) * (single ? 4 : 8));             \
        prefetch_at(row.indices, (k + lead) * (wide ? 8 : 4));              \
        EACH_OF_GROUP AT_ENTRY(row, k + r, __VA_ARGS__)                     \
    }                                                                       \
    EACH_OF_GROUP {                                                         \
        if (k + r >= row.count) break;                                      \
        AT_ENTRY(row, k + r, __VA_ARGS__)                                   \
    }

INLINE int sparse_scores(const Block *block, const double *w, double *scores, int wide,
                         int single) {
    for (ptrdiff_t i = 0; i < block->count; i++) {
        double s[GROUP] = {0};
        EACH_ENTRY(i, s[r] += w[j] * x;)
        scores[i] = (s[0] + s[1]) + (s[2] + s[3]);
    }
    return 1;
}

INLINE int sparse_combine(const Block *block, const double *factors, double *out, int wide,
                          int single) {
    for (ptrdiff_t i = 0; i < block->count; i++) {
        const double factor = factors[i];
        if (factor == 0) continue;
        EACH_ENTRY(i, out[j] += factor * x;)
    }
    return 1;
}

#define BY_STORAGE(kernel, ...)                                                        \
    (!block->rows[0].indices ? SPECIALISE(block->single, dense_##kernel, __VA_ARGS__)  \
     : block->wide ? SPECIALISE(block->single, sparse_##kernel, __VA_ARGS__, 1)        \
                   : SPECIALISE(block->single, sparse_##kernel, __VA_ARGS__, 0))

static int scores(const Block *block, const double *w, double *out) {
    return BY_STORAGE(scores, block, w, out);
}

static int combine(const Block *block, const double *factors, double *out) {
    return BY_STORAGE(combine, block, factors, out);
}

static void logistic(const double *scores, const double *labels, ptrdiff_t count, double *losses,
                     double *slopes) {
    EACH_VECTOR(count,
        const vec y = load(labels, i, live, 0), margin = y * load(scores, i, live, 0);
        const vec tail = exponential(-magnitude(margin)), sum = 1 + tail, inverse = 1 / sum;
        const vec log1p = logarithm(sum) + (tail - (sum - 1)) * inverse;
        store(slopes, i, live, 0, -y * choose(margin > 0, tail, splat(1)) * inverse);
        store(losses, i, live, 0, larger(-margin, splat(0)) + log1p););
}

INLINE double shrunken_dot_as(const double *v, const void *x, ptrdiff_t count, double threshold,
                              double low, double high, int single) {
    sums s = {0};
    EACH_VECTOR(count,
        const vec entry = load(v, i, live, 0);
        const vec shrunken = entry - smaller(larger(entry, splat(-threshold)), splat(threshold));
        s.part[k] += smaller(splat(high), larger(splat(low), shrunken)) * load(x, i, live, single););
    return total(s);
}

static double shrunken_dot(const double *v, const void *x, ptrdiff_t count, double threshold,
                           double low, double high, int single) {
    return SPECIALISE(single, shrunken_dot_as, v, x, count, threshold, low, high);
}

DEFINE_FAMILY(SweepKernels) = {scores, combine, logistic, shrunken_dot};
