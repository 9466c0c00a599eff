# Step rules, averaging weights, and the sums from which regret is bounded.

from libc.math cimport INFINITY, fabs, log1p, sqrt

from sco._core.online.iterate cimport Gradient, Move, Sums


cdef enum:
    WARM_UP = 64


cdef enum Rule:
    CONSTANT, SCHEDULE, INVERSE_ROOT, INVERSE, ADAPTIVE, FREE


cdef enum Average:
    UNIFORM, LINEAR, TAIL, RANDOM, LAST


cdef struct Settings:
    Rule rule
    Average average
    bint lazy, diagonal, intercept
    bint watches_loss, watches_swing  # for the two ways in which a fixed step diverges
    double size  # the rule's constant
    double l1, l2, curvature
    double first_intercept, first_size  # of w_1: its last entry, and its squared length with it
    double near, far  # the largest Bregman distance to W from w_1, and from any point
    Py_ssize_t dim, horizon


cdef struct Progress:
    Py_ssize_t rounds, next_pick, shuffles
    double losses, weights, gradients, shares  # sums; the third is of squared dual norms
    double tail  # log1p of it belongs to `losses`: a product saves a logarithm in each round
    double step, reach  # the last step above 0; the "free" rule's distance
    double loss_scale, swing  # as in a Round
    double stale_gradients, stale_travel  # where that rule looks at its sums again
    double intercept, intercept_total, intercept_squares, intercept_reach
    # Regret is at most near·opening + far·widening + noise + lag. Before the examples are known,
    # L²·exposure bounds the noise.
    double opening, widening, noise, exposure, lag, weight, roots
    bint weighted, linearised


# A round that may yet be refused. Its loss is loss + log1p(tail), and all are weighted.
cdef struct Round:
    double weight, loss, tail, sparsity  # the last is the ℓ1 term, without the weight
    double gradient  # its squared dual norm
    double step, reach  # the reach is −1 unless the "free" rule has looked at its sums
    double loss_scale  # the largest square of a label or of w_1's score
    double swing  # how much L2 has magnified w, by steps that overshoot 0


cdef inline double average_share(const Settings* settings, Py_ssize_t t) noexcept nogil:
    if settings.average == UNIFORM:
        return 1
    if settings.average == LINEAR:
        return t
    return settings.average == TAIL and t > settings.horizon // 2


cdef inline double joined(double tail, double other) noexcept nogil:
    """(1 + tail)(1 + other) − 1, with no digit of a small one lost."""
    return tail + other + tail * other


cdef inline double first_reach(const Settings* settings, double guess) noexcept nogil:
    """The guess, loss over gradient, is how far the tangent takes to reach 0.

    It has the data's own scale, so no rounds are spent on growing from an arbitrary small distance.
    A first point other than 0 may be good already, and then the losses are only noise.
    """
    cdef double unit = 1 + sqrt(settings.first_size)
    return min(fabs(guess), unit) / (8 if settings.first_size else 1) or 1e-4 * unit


cdef inline double free_reach(
    const Settings* settings, const Progress* past, Round this, double travelled
) noexcept nogil:
    """The farthest that w has gone from w_1, but at least a guess from the first few losses."""
    cdef double reach, guess
    cdef double total = past.gradients + this.gradient, t = past.rounds + 1
    if settings.diagonal:
        travelled /= settings.dim
    reach = sqrt(travelled) if travelled > past.reach * past.reach else past.reach
    if total > 0 and (t <= WARM_UP or reach == 0):
        guess = past.losses + this.loss + log1p(joined(past.tail, this.tail))
        guess = first_reach(settings, guess / sqrt(t * total))
        reach = max(reach, guess / (8 if settings.diagonal else 1))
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
    const Settings* settings, Progress* past, const Move* move, double slope, double loss
) noexcept nogil:
    """The "free" rule gives it a reach of its own, since its column is unlike all the others."""
    cdef double step = move.step
    past.intercept_total += move.share * past.intercept
    if settings.rule != FREE and not settings.diagonal:
        past.intercept = move.carry * past.intercept - step * slope
        return
    past.intercept_squares += slope * slope
    if not past.intercept_squares > 0:
        return
    if settings.rule == FREE:
        step = past.intercept_reach or first_reach(settings, loss / slope)
        step = max(step, fabs(past.intercept - settings.first_intercept))
        past.intercept_reach = step
    past.intercept -= step * slope / sqrt(past.intercept_squares)


cdef inline double euclidean_gradient(
    const Settings* settings, const Sums* sums, const Gradient* g
) noexcept nogil:
    """‖slope·row + l2·w‖²."""
    cdef double l2 = settings.l2
    cdef double rest = g.slope * (2 * l2 * g.inner) + l2 * l2 * sums.squares
    return fabs(g.slope * g.squares * g.slope + rest)


cdef inline void open_round(
    Round* this, const Settings* settings, const Sums* sums, const Gradient* g, double weight,
    double sparsity, double gradient,
) noexcept nogil:
    this.weight, this.sparsity, this.tail, this.gradient = weight, sparsity, g.tail, gradient
    this.loss = g.value + 0.5 * settings.l2 * sums.squares
    if sparsity:
        this.loss += sparsity
    if settings.intercept and settings.rule != FREE:
        this.gradient += g.intercept * g.intercept
    if weight != 1:
        this.loss, this.tail = weight * (this.loss + log1p(g.tail) if g.tail else this.loss), 0
        this.gradient *= weight * weight


cdef inline void choose_step(
    Round* this, const Settings* settings, const Progress* past, const Sums* sums,
    const double* schedule, Py_ssize_t place,
) noexcept nogil:
    this.reach = -1
    if settings.rule == FREE:
        if (
            this.gradient < past.stale_gradients - past.gradients
            and sums.travelled < past.stale_travel
        ):
            this.step = past.step
            return
        this.reach = free_reach(settings, past, this[0], sums.travelled)
    if settings.rule == SCHEDULE:
        this.step = schedule[place]
    else:
        this.step = step_size(settings, past, this.weight, this.gradient, this.reach)


cdef inline bint is_sound(
    Round* this, const Settings* settings, const Progress* past, const Sums* sums, const Gradient* g
) noexcept nogil:
    """Whether the run does not diverge, and its squares leave room for the lazy scale."""
    cdef double size, growth, step = this.step
    this.loss_scale = this.swing = 0
    if settings.watches_loss:
        this.loss_scale = max(past.loss_scale, g.label**2 + settings.first_size * (g.squares + 1))
        if g.value > 1e20 * this.loss_scale:
            return False
    if settings.watches_swing and sums.squares:
        this.swing = max(past.swing, 1) * fabs(1 - step * this.weight * settings.l2)
        if this.swing > 1e10:
            return False
    size = sums.squares + step * step if settings.diagonal else sums.squares
    if settings.intercept:
        size += past.intercept * past.intercept
    # One sum, which is finite if all is well, with the parts that are known last added last. The
    # slope stands in for a row whose square underflows.
    size = 1e40 * size + past.gradients + fabs(past.losses + this.loss)
    growth = 1 if settings.diagonal else 1 + 1e40 * step * step
    size += 1e160 * (step * this.weight) * fabs(g.slope)
    return size + growth * this.gradient < INFINITY


cdef inline void book(
    const Round* this, const Settings* settings, Progress* past, const Sums* sums,
    const Gradient* g, const Move* move,
) noexcept nogil:
    """Adds a round to the sums, and steps the intercept."""
    cdef double weight = this.weight
    if settings.intercept:
        step_intercept(settings, past, move, weight * g.intercept, this.loss + this.tail)
    if not this.step > 0:
        past.noise += INFINITY if this.gradient else weight * this.sparsity
        past.exposure = INFINITY
    else:
        if settings.diagonal:
            account_diagonal(past, this.step, sums.roots)
        else:
            account(settings, past, this.step, weight, this.gradient)
        past.step = this.step
    if weight != past.weight:
        # The ℓ1 term acts on the next point, so its regret lags by one round.
        past.lag += (weight - past.weight) * this.sparsity
        past.weight, past.weighted = weight, past.weighted or weight != 1
    past.rounds, past.shares = past.rounds + 1, move.shares
    if settings.watches_loss:
        past.loss_scale = this.loss_scale
    if settings.watches_swing:
        past.swing = this.swing
    past.losses += this.loss
    past.weights += weight
    past.gradients += this.gradient
    if this.tail > 0:
        past.tail = joined(past.tail, this.tail)
        if past.tail > 1e200:
            past.losses, past.tail = past.losses + log1p(past.tail), 0
    if this.reach >= 0:
        hold_step(settings, past, this.reach)


cdef inline double regret_with(
    const Settings* settings, const Progress* past, double noise
) noexcept nogil:
    cdef double total = noise + past.lag
    if past.opening:
        total += settings.near * past.opening
    if past.widening:
        total += settings.far * past.widening
    return total / past.rounds if total == total else INFINITY
