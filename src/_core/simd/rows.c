#include "rows.h"

#include "vector.h"

INLINE double dot_as(const double *w, const void *x, ptrdiff_t count, int single) {
    sums s = {0};
    EACH_VECTOR(count, s.part[k] += load(w, i, live, 0) * load(x, i, live, single););
    return total(s);
}

static double dot(const double *w, const void *x, ptrdiff_t count, int single) {
    return SPECIALISE(single, dot_as, w, x, count);
}

INLINE double squared_norm_as(const void *x, ptrdiff_t count, int single) {
    sums s = {0};
    EACH_VECTOR(count, const vec v = load(x, i, live, single); s.part[k] += v * v;);
    return total(s);
}

static double squared_norm(const void *x, ptrdiff_t count, int single) {
    return SPECIALISE(single, squared_norm_as, x, count);
}

INLINE void add_scaled_as(double *w, double scale, const void *x, ptrdiff_t count, int single) {
    EACH_VECTOR(count,
        store(w, i, live, 0, load(w, i, live, 0) + scale * load(x, i, live, single)););
}

static void add_scaled(double *w, double scale, const void *x, ptrdiff_t count, int single) {
    SPECIALISE(single, add_scaled_as, w, scale, x, count);
}

INLINE int any_bit(flags bits) {
#if WIDTH == 8
    return _mm512_test_epi64_mask((__m512i)bits, (__m512i)bits) != 0;
#elif WIDTH == 4
    return !_mm256_testz_si256((__m256i)bits, (__m256i)bits);
#else
    return (bits[0] | bits[1]) != 0;
#endif
}

/* Compares a vector of indices with their successors at a time. The last may overlap the others. */
#define RETURN_ORDERED(T)                                                              \
    typedef T run __attribute__((vector_size(8 * WIDTH), aligned(sizeof(T))));         \
    const T *at = indices;                                                             \
    const ptrdiff_t lanes = sizeof(run) / sizeof(T), last = count - 1 - lanes;         \
    int falls = 0;                                                                     \
    if (last < 0) {                                                                    \
        for (ptrdiff_t j = 1; j < count && !falls; j++) falls = at[j] <= at[j - 1];    \
    } else {                                                                           \
        run fallen = *(const run *)(at + last + 1) <= *(const run *)(at + last);       \
        for (ptrdiff_t j = 0; j < last; j += lanes)                                    \
            fallen |= *(const run *)(at + j + 1) <= *(const run *)(at + j);            \
        falls = any_bit((flags)fallen);                                                \
    }                                                                                  \
    return !falls && at[0] >= 0 && at[count - 1] < dim;

static int ordered(const void *indices, ptrdiff_t count, ptrdiff_t dim, int wide) {
    if (count == 0) return 1;
    if (wide) { RETURN_ORDERED(int64_t) }
    RETURN_ORDERED(int32_t)
}

DEFINE_FAMILY(RowKernels) = {dot, squared_norm, add_scaled, ordered};
