#include "confidences.h"

#include "vector.h"

typedef struct { flags seen; vec alpha, residual; } Entry; /* all 0 where nothing is observed */

INLINE flags load_booleans(const uint8_t *p, int live) {
    uint64_t bytes = 0;
    if (live == WIDTH) memcpy(&bytes, p, WIDTH);
    else for (int j = 0; j < live; j++) bytes |= (uint64_t)p[j] << 8 * j;
    flags own_byte;
    UNROLL for (int j = 0; j < WIDTH; j++) own_byte[j] = (int64_t)((uint64_t)0xFF << 8 * j);
    return (own_byte & (int64_t)bytes) != 0;
}

INLINE Entry entry(const Entries *e, const double *w, const double *offset, ptrdiff_t i, int live,
                   int kind, int single) {
    const vec x = load(e->x, i, live, single);
    vec residual = load(w, i, live, 0) - x;
    if (offset) residual += load(offset, i, live, 0);
    flags seen = x == x;
    if (kind == SCO_BOOLEAN) seen &= load_booleans((const uint8_t *)e->alpha + i, live);
    if (kind <= SCO_BOOLEAN) return (Entry){seen, keep(seen, splat(1)), keep(seen, residual)};
    const vec alpha = load(e->alpha, i, live, kind == SCO_FLOAT32);
    return (Entry){seen, keep(seen, alpha), keep(seen, alpha * residual)};
}

INLINE vec times_alpha(Entry e, vec v, int kind) { return kind <= SCO_BOOLEAN ? v : e.alpha * v; }

/* Calls an INLINE kernel with the kind of alpha and the type of x as constants. */
#define BY_STORAGE(e, kernel, ...)                                                         \
    (e->kind == SCO_CERTAIN   ? SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_CERTAIN) \
     : e->kind == SCO_BOOLEAN ? SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_BOOLEAN) \
     : e->kind == SCO_FLOAT32 ? SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_FLOAT32) \
                              : SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_FLOAT64))

INLINE void next_row(Entries *e, int kind, int single) {
    const int alpha_size = kind == SCO_BOOLEAN ? 1 : kind == SCO_FLOAT32 ? 4 : 8;
    e->x = (const char *)e->x + e->x_step * (single ? 4 : 8);
    if (kind != SCO_CERTAIN) e->alpha = (const char *)e->alpha + e->count * alpha_size;
}

INLINE void add_distances_as(Entries e, const double *w, const double *offset, double scale,
                             double *out, int kind, int single) {
    for (ptrdiff_t row = 0; row < e.rows; row++, next_row(&e, kind, single)) {
        sums s = {0};
        EACH_VECTOR(e.count,
            const vec r = scale * entry(&e, w, offset, i, live, kind, single).residual;
            s.part[k] += r * r;);
        out[row] += total(s);
    }
}

static void add_distances(const Entries *e, const double *w, const double *offset, double scale,
                          double *out) {
    BY_STORAGE(e, add_distances_as, w, offset, scale, out);
}

INLINE double pull_as(Entries e, const double *w, double *out, int kind, int single) {
    sums s = {0};
    EACH_VECTOR(e.count,
        const Entry at = entry(&e, w, NULL, i, live, kind, single);
        s.part[k] += at.residual * at.residual;
        store(out, i, live, 0, times_alpha(at, at.residual, kind)););
    return total(s);
}

static double pull(const Entries *e, const double *w, double *out) {
    return BY_STORAGE(e, pull_as, w, out);
}

INLINE void add_moments_as(Entries e, const double *restrict w, const double *restrict c,
                           double *restrict curvature, double *restrict gradient, int kind,
                           int single) {
    EACH_VECTOR(e.count,
        vec a = load(curvature, i, live, 0), g = load(gradient, i, live, 0);
        Entries example = e;
        for (ptrdiff_t row = 0; row < e.rows; row++, next_row(&example, kind, single)) {
            __builtin_prefetch((const char *)example.x + i * (single ? 4 : 8) + 512);
            const Entry at = entry(&example, w, NULL, i, live, kind, single);
            const vec weight = times_alpha(at, splat(c[row]), kind);
            a += kind <= SCO_BOOLEAN ? keep(at.seen, weight) : weight * at.alpha;
            g += weight * at.residual;
        }
        store(curvature, i, live, 0, a);
        store(gradient, i, live, 0, g););
}

static void add_moments(const Entries *e, const double *w, const double *c, double *curvature,
                        double *gradient) {
    BY_STORAGE(e, add_moments_as, w, c, curvature, gradient);
}

INLINE void cover_as(Entries e, double *restrict low, double *restrict high, int single) {
    EACH_VECTOR(e.count,
        vec least = load(low, i, live, 0), most = load(high, i, live, 0);
        for (ptrdiff_t row = 0; row < e.rows; row++) {
            const vec x = load(e.x, row * e.x_step + i, live, single);
            least = smaller(x, least);
            most = larger(x, most);
        }
        store(low, i, live, 0, least);
        store(high, i, live, 0, most););
}

static void cover(const Entries *e, double *low, double *high) {
    SPECIALISE(e->single, cover_as, *e, low, high);
}

DEFINE_FAMILY(ConfidenceKernels) = {add_distances, pull, add_moments, cover};
