# Step rules, averaging weights, and the sums from which regret is bounded.

from libc.math cimport INFINITY, fabs, sqrt

from sco._core.online.iterate cimport Move


cdef enum:
    WARM_UP = 64


cdef enum Rule:
    CONSTANT, SCHEDULE, INVERSE_ROOT, INVERSE, ADAPTIVE, FREE


cdef enum Average:
    UNIFORM, LINEAR, TAIL, RANDOM, LAST


cdef struct Settings:
    Rule rule
    Average average
    bint lazy, diagonal
    double size  # the rule's constant
    double l1, l2, curvature
    double first_intercept, first_size  # of w_1: its last entry, and its squared length with it
    double near, far  # the largest Bregman distance to W from w_1, and from any point
    Py_ssize_t dim, horizon


cdef struct Progress:
    Py_ssize_t rounds, next_pick, shuffles
    double losses, weights, gradients, shares  # sums; the third is of squared dual norms
    double step, reach, loss_scale  # the last step above 0; the "free" rule's distance
    double stale_gradients, stale_travel  # where that rule looks at its sums again
    double intercept, intercept_total, intercept_root
    # Regret is at most near·opening + far·widening + noise + lag. Before the examples are known,
    # L²·exposure bounds the noise.
    double opening, widening, noise, exposure, lag, weight, roots
    bint weighted, linearised


cdef inline double average_share(const Settings* settings, Py_ssize_t t) noexcept nogil:
    if settings.average == UNIFORM:
        return 1
    if settings.average == LINEAR:
        return t
    return settings.average == TAIL and t > settings.horizon // 2


cdef inline double free_reach(
    const Settings* settings, const Progress* past, double loss, double gradient, double travelled
) noexcept nogil:
    """The farthest that w has gone from w_1, but at least a guess from the first few losses.

    The guess, loss over gradient, is how far the tangent takes to reach 0. It has the data's own
    scale, so no rounds are spent on growing from an arbitrary small distance.
    """
    cdef double reach, guess, unit
    cdef double total = past.gradients + gradient, t = past.rounds + 1
    if settings.diagonal:
        travelled /= settings.dim
    reach = sqrt(travelled) if travelled > past.reach * past.reach else past.reach
    if total > 0 and (t <= WARM_UP or reach == 0):
        unit = 1 + sqrt(settings.first_size)
        guess = fabs(past.losses + loss) / sqrt(t * total) or 1e-4 * unit
        reach = max(reach, min(guess, unit) / (8 if settings.diagonal else 1))
    return reach


cdef inline void hold_step(const Settings* settings, Progress* past, double reach) noexcept nogil:
    """The "free" step stays until a sum behind it grows by 1/64, so most rounds skip its roots."""
    past.reach = reach
    if past.rounds >= WARM_UP and reach and past.gradients:
        past.stale_gradients = past.gradients * (65.0 / 64)
        past.stale_travel = reach * reach * (65.0 / 64) * (settings.dim if settings.diagonal else 1)


cdef inline double step_size(
    const Settings* settings, const Progress* past, double weight, double gradient, double reach
) noexcept nogil:
    if settings.rule == CONSTANT:
        return settings.size
    if settings.rule == INVERSE:
        return settings.size / (past.weights + weight)
    if settings.rule == INVERSE_ROOT:
        return settings.size / sqrt(past.rounds + 1)
    if settings.diagonal:
        return reach
    gradient += past.gradients
    return (reach if settings.rule == FREE else settings.size) / sqrt(gradient) if gradient else 0


cdef inline void account(
    const Settings* settings, Progress* past, double step, double weight, double gradient
) noexcept nogil:
    """Adds a round to the regret of mirror descent, which telescopes but for changes of step."""
    cdef double stiffness, growth, effective = step
    if step != past.step:
        stiffness = 1 / step
        growth = stiffness - weight * settings.curvature - (1 / past.step if past.step else 0)
        if growth > 1e-14 * stiffness:
            if past.step:
                past.widening += growth
            else:
                past.opening = growth
        if settings.lazy and past.step:
            effective = past.step if step < past.step else INFINITY
    past.noise += 0.5 * effective * gradient
    past.exposure += 0.5 * effective


cdef inline void account_diagonal(Progress* past, double step, double roots) noexcept nogil:
    """The same for AdaGrad, where `roots` is Σ_j √(Σ_t g_tj²)."""
    cdef double growth = roots - past.roots
    past.widening += growth / step
    if step < past.step:
        past.widening += past.roots * (1 / step - 1 / past.step)
    past.noise += step * growth
    past.roots = roots


cdef inline void step_intercept(
    const Settings* settings, Progress* past, const Move* move, double slope
) noexcept nogil:
    past.intercept_total += move.share * past.intercept
    if settings.diagonal and slope:
        past.intercept_root = sqrt(past.intercept_root**2 + slope**2)
        slope = slope / past.intercept_root if past.intercept_root else 0
    past.intercept = move.carry * past.intercept - move.step * slope


cdef inline double regret_with(
    const Settings* settings, const Progress* past, double noise
) noexcept nogil:
    cdef double total = noise + past.lag
    if past.opening:
        total += settings.near * past.opening
    if past.widening:
        total += settings.far * past.widening
    return total / past.rounds if total == total else INFINITY
