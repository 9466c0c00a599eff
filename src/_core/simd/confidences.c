#include "confidences.h"

#include "vector.h"

typedef struct { vec alpha, residual; } Entry; /* both 0 where nothing is observed */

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
    if (kind <= SCO_BOOLEAN) return (Entry){keep(seen, splat(1)), keep(seen, residual)};
    const vec alpha = load(e->alpha, i, live, kind == SCO_FLOAT32);
    return (Entry){keep(seen, alpha), keep(seen, alpha * residual)};
}

INLINE vec times_alpha(Entry e, vec v, int kind) { return kind <= SCO_BOOLEAN ? v : e.alpha * v; }

/* Calls an INLINE kernel with the kind of alpha and the type of x as constants. */
#define BY_STORAGE(e, kernel, ...)                                                         \
    (e->kind == SCO_CERTAIN   ? SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_CERTAIN) \
     : e->kind == SCO_BOOLEAN ? SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_BOOLEAN) \
     : e->kind == SCO_FLOAT32 ? SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_FLOAT32) \
                              : SPECIALISE(e->single, kernel, *e, __VA_ARGS__, SCO_FLOAT64))

INLINE double squared_distance_as(Entries e, const double *w, const double *offset, double scale,
                                  int kind, int single) {
    sums s = {0};
    EACH_VECTOR(e.count,
        const vec r = scale * entry(&e, w, offset, i, live, kind, single).residual;
        s.part[k] += r * r;);
    return total(s);
}

static double squared_distance(const Entries *e, const double *w, const double *offset,
                               double scale) {
    return BY_STORAGE(e, squared_distance_as, w, offset, scale);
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

INLINE void add_moments_as(Entries e, const double *w, double c, double *curvature,
                           double *gradient, int kind, int single) {
    EACH_VECTOR(e.count,
        const Entry at = entry(&e, w, NULL, i, live, kind, single);
        const vec weight = times_alpha(at, splat(c), kind);
        store(curvature, i, live, 0, load(curvature, i, live, 0) + weight * at.alpha);
        store(gradient, i, live, 0, load(gradient, i, live, 0) + weight * at.residual););
}

static void add_moments(const Entries *e, const double *w, double c, double *curvature,
                        double *gradient) {
    BY_STORAGE(e, add_moments_as, w, c, curvature, gradient);
}

DEFINE_FAMILY(ConfidenceKernels) = {squared_distance, pull, add_moments};
