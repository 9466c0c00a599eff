"""The online loop: play, suffer the loss, check, step. A round happens wholly or not at all."""

import time

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.time cimport perf_counter
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memset

from sco._core.arrays cimport doubles, elements, is_single, optional_doubles, writable_doubles
from sco._core.masked.generator cimport random_word
from sco._core.online.feeds cimport (
    Cursor, Feed, RowFeed, Scores, dense_values, fetch_example, measure_finite, score, upcoming
)
from sco._core.online.iterate cimport Gradient, Iterate, Move, multiply, set_products
from sco._core.online.kernels cimport prefetch_far
from sco._core.online.pace cimport (
    FREE, RANDOM, SCHEDULE, Average, Progress, Rule, Settings, account, account_diagonal,
    average_share, free_reach, hold_step, regret_with, step_intercept, step_size,
)
from sco._core.online.scaled cimport Following, Scaled, advance_scaled
from sco._core.parts.norms cimport dense_row
from sco._core.runtime cimport check_interrupt

cnp.import_array()

cdef dict RULES = {"constant": 0, "schedule": 1, "1/√t": 2, "1/t": 3, "adaptive": 4, "free": 5}
cdef dict AVERAGES = {"uniform": 0, "linear": 1, "tail": 2, "random": 3, "last": 4}
cdef tuple NUMPY_REALS = (np.floating, np.integer)

cdef enum:
    WORK_PER_INTERRUPT_CHECK = 1 << 23
    SCHEDULE_BLOCK = 4096
    FIGURES = 3  # a round's record: loss, seconds and regret bound, and perhaps the point

# Squares stay below this, which leaves room for the lazy scale.
cdef double LARGEST_SQUARE = 1e260
# A loss this far above the squares of the labels, and of w_1's scores, comes from divergence.
cdef double RUNAWAY = 1e20

# Rounds are compiled twice: for any feed and iterate, and, with no call between their parts, for
# the commonest pair, `Scores` and `Scaled`.
ctypedef fused Player:
    Scaled
    Iterate


cdef class Loop:
    """Subclasses supply `_use`, `_step`, `_failure` and `_reserve`, for all that is not hot."""

    cdef Settings settings
    cdef public Progress _progress
    cdef public Iterate _iterate
    cdef public RowFeed _row_feed  # if set, `step` needs no Python
    cdef public bint _dense  # whether the iterate takes dense rows
    cdef public double _seconds
    cdef readonly double _loss
    cdef readonly object _plan, _log
    cdef bint intercept, watches, euclidean
    cdef uint64_t seed
    cdef long holder
    cdef double started
    cdef double* log
    cdef Py_ssize_t log_rows, log_width
    cdef const double* steps
    cdef object steps_owner
    cdef Py_ssize_t steps_from, steps_to
    cdef Py_ssize_t work  # since the last check for Ctrl-C

    def __init__(self, plan):
        cdef Settings* settings = &self.settings
        settings.rule, settings.average = <Rule>RULES[plan.rule], <Average>AVERAGES[plan.average]
        settings.lazy, settings.diagonal, settings.size = plan.lazy, plan.diagonal, plan.size
        settings.l1, settings.l2, settings.curvature = plan.l1, plan.l2, plan.curvature
        settings.near, settings.far = plan.near, plan.far
        self._progress.intercept = settings.first_intercept = plan.first_intercept
        settings.first_size = (<double>plan.first_length) ** 2 + settings.first_intercept**2
        settings.dim, settings.horizon = plan.dim, min(plan.horizon or 0, 1 << 62)
        self._plan, self.intercept, self.watches = plan, plan.intercept, plan.may_diverge
        self.euclidean, self.seed = plan.dual_norm == 2, plan.seed & 0xFFFFFFFFFFFFFFFF
        self._progress.next_pick = 1

    def step(self, x, y=None):
        """Play one round on the example (x, y), and return the loss suffered."""
        cdef Gradient g
        cdef RowFeed feed = self._row_feed
        if not (
            feed is not None
            and (y is not None) == feed.labelled
            and (y is None or isinstance(y, (float, int)) or isinstance(y, NUMPY_REALS))
            and is_row(x, feed.columns)
        ):
            return self._step(x, y)
        memset(&g, 0, sizeof(g))
        if y is not None:
            g.label = y
        self.enter()
        try:
            self.begin_round(x, feed.columns, &g)
            feed.assess(self._iterate, self._progress.intercept, self._progress.rounds, &g)
            self.end_round(&g)
        finally:
            self.holder = 0
        return self._loss

    def _step_gradient(self, gradient):
        cdef Gradient g
        cdef Py_ssize_t dim = self.settings.dim
        memset(&g, 0, sizeof(g))
        cdef const double* entries = doubles(gradient, dim + self.intercept)
        self.enter()
        try:
            self.begin_round(gradient, dim, &g)
            measure_finite(self._iterate, self._progress.rounds, &g)
            g.slope, g.intercept = 1, entries[dim] if self.intercept else 0
            g.value = g.label = g.inner + g.intercept * self._progress.intercept
            self.end_round(&g)
            self._progress.linearised = True
        finally:
            self.holder = 0
        return self._loss

    def _consume(self, Feed feed not None, weights, Py_ssize_t epochs, bint shuffle):
        """Plays the feed's examples, but for those of weight 0. The caller holds the loop."""
        cdef const double* weight = optional_doubles(weights, feed.n)
        cdef Cursor cursor = Cursor(NULL, 0, feed.n)
        cdef Py_ssize_t _epoch
        cdef Iterate iterate = self._iterate
        cdef bint common = type(feed) is Scores and type(iterate) is Scaled
        if iterate is None or feed.dim != iterate.dim:
            raise ValueError("the iterate does not fit these examples")
        order = None
        if weights is not None and not weights.all():
            order = np.flatnonzero(weights)
        elif shuffle:
            order = cnp.PyArray_Arange(0, feed.n, 1, cnp.NPY_INTP)
        if order is not None:
            cursor.count = len(order)
            cursor.order = <const Py_ssize_t*>elements(order, cnp.NPY_INTP, cursor.count)
        self.make_room(<double>cursor.count * epochs)
        with nogil:
            for _epoch in range(epochs if cursor.count else 0):
                if shuffle:
                    self.permute(<Py_ssize_t*>cursor.order, cursor.count)
                if common:
                    play_pass[Scaled](self, <Scaled>iterate, feed, cursor, weight)
                else:
                    play_pass[Iterate](self, iterate, feed, cursor, weight)

    def __enter__(self):
        self.enter()

    def __exit__(self, *_error):
        self.holder = 0

    def _summary(self):
        """(rounds, mean loss, last step, regret bound, the average's total weight)."""
        cdef Progress* past = &self._progress
        if not past.rounds:
            return 0, None, None, None, 0.0
        regret = regret_with(&self.settings, past, past.noise)
        return past.rounds, past.losses / past.rounds, past.step, regret, past.shares

    def _prior_regret(self, double lipschitz):
        """The regret bound for any examples that steep, or None if it would not fit the run."""
        cdef Progress* past = &self._progress
        if past.weighted or past.linearised:
            return None
        return regret_with(&self.settings, past, lipschitz * lipschitz * past.exposure)

    def _adopt_log(self, log):
        self.log_rows, self.log_width = log.shape
        if self.log_width not in (FIGURES, FIGURES + self.settings.dim + self.intercept):
            raise ValueError("the record has the wrong width")
        self.log, self._log = writable_doubles(log, log.size), log

    @cython.final
    cdef int enter(self) except -1:
        """Waits for other threads. The GIL makes the test and the claim one action."""
        cdef long me = PyThread_get_thread_ident()
        while self.holder:
            if self.holder == me:
                raise RuntimeError("a stream cannot be used from inside one of its own rounds")
            time.sleep(1e-4)
        self.holder = me
        return 0

    @cython.final
    cdef int make_room(self, double rounds) except -1:
        if self.log_width:
            if self._progress.rounds + rounds > self.log_rows:
                self._reserve(self._progress.rounds + int(rounds))
            self.started = perf_counter() - self._seconds
        return 0

    @cython.final
    cdef int begin_round(self, cnp.ndarray x, Py_ssize_t count, Gradient* g) except -1:
        if not self._dense:
            self._use("dense")
        self.make_room(1)
        self.fill_schedule()
        g.row = dense_row(<double*>cnp.PyArray_DATA(x), count, self._iterate.row_kernels)
        g.row.single, g.ahead = is_single(x), g.row.values
        return 0

    @cython.final
    cdef inline int end_round(self, const Gradient* g) except -1:
        return play[Iterate](self, self._iterate, g, 1, self._progress.rounds, NULL)

    @cython.final
    cdef inline int fill_schedule(self) except -1 nogil:
        if self.settings.rule == SCHEDULE and self._progress.rounds >= self.steps_to:
            with gil:
                self.call_schedule()
        return 0

    @cython.final
    cdef int call_schedule(self) except -1:
        # Blocks start at fixed rounds, so no chunking changes what the function is called with.
        cdef Py_ssize_t done = self._progress.rounds, horizon = self.settings.horizon
        cdef Py_ssize_t start = done - done % SCHEDULE_BLOCK, stop = start + SCHEDULE_BLOCK
        if done < horizon:
            stop = min(stop, horizon)
        steps = self._plan.steps(start, stop)
        self.steps, self.steps_owner = doubles(steps, stop - start), steps
        self.steps_from, self.steps_to = start, stop
        return 0

    @cython.final
    cdef void permute(self, Py_ssize_t* order, Py_ssize_t count) noexcept nogil:
        self._progress.shuffles += 1
        cdef uint64_t key = random_word(self.seed, self._progress.shuffles)
        cdef Py_ssize_t k, other
        for k in range(1, count):
            other = min(<Py_ssize_t>(uniform(key, k) * (k + 1)), k)
            order[k], order[other] = order[other], order[k]

    @cython.final
    cdef int fail(self, Py_ssize_t i, double loss, double step) except -1 nogil:
        with gil:
            raise self._failure(i, self._progress.rounds + 1, loss, step)

    @cython.final
    cdef void pick(self, Py_ssize_t t) noexcept nogil:
        """Keeps w_t. A later round s replaces it with chance 1/s; draws the first that does."""
        cdef Progress* past = &self._progress
        self._iterate.remember()
        past.intercept_total = past.intercept
        past.next_pick = <Py_ssize_t>min(t / (1 - uniform(random_word(self.seed, 0), t)), 4e18) + 1

    @cython.final
    cdef void log_point(self) noexcept nogil:
        cdef double* point = self.log + self._progress.rounds * self.log_width + FIGURES
        self._iterate.read(point)
        self._iterate.confine(point)
        if self.intercept:
            point[self.settings.dim] = self._progress.intercept

    @cython.final
    cdef void log_figures(self) noexcept nogil:
        cdef double* row = self.log + (self._progress.rounds - 1) * self.log_width
        self._seconds = perf_counter() - self.started
        row[0], row[1] = self._loss, self._seconds
        row[2] = regret_with(&self.settings, &self._progress, self._progress.noise)


cdef int play_pass(
    Loop loop, Player iterate, Feed feed, Cursor cursor, const double* weights
) except -1 nogil:
    cdef Py_ssize_t i, position, cost = feed.cost + iterate.cost + 64
    cdef Gradient g
    cdef Following following
    memset(&g, 0, sizeof(g))
    memset(&following, 0, sizeof(following))
    for position in range(cursor.count):
        cursor.position = position
        i = upcoming(&cursor, 0)
        loop.fill_schedule()
        if Player is Scaled:
            fetch_example(<Scores>feed, &cursor, i, 1, &g)
            if not following.measured:
                following.products = multiply(iterate, &g)
            set_products(iterate, &g, following.products)
            if g.row.indices == NULL:
                following.values, following.measured = dense_values(<Scores>feed, &cursor, 1), False
            else:
                (<Scores>feed).prefetch_rows(&cursor)
            score(<Scores>feed, iterate, loop._progress.intercept, i, &g)
        else:
            feed.evaluate(iterate, loop._progress.intercept, &cursor, &g)
        if weights != NULL:
            prefetch_far(weights + upcoming(&cursor, 16))
        play[Player](loop, iterate, &g, 1 if weights == NULL else weights[i], i, &following)
        loop.work += g.row.count + cost
        if loop.work > WORK_PER_INTERRUPT_CHECK:
            loop.work = 0
            check_interrupt()
    return 0


cdef inline int play(
    Loop loop, Player iterate, const Gradient* g, double weight, Py_ssize_t i, Following* following
) except -1 nogil:
    cdef const Settings* settings = &loop.settings
    cdef Progress* past = &loop._progress
    cdef double squares = iterate.sums.squares, gradient, travelled, reach = -1, scale = 0
    cdef double loss = g.value + 0.5 * settings.l2 * squares, sparsity = 0
    cdef bint diagonal = Player is Iterate and settings.diagonal
    cdef Py_ssize_t t = past.rounds + 1
    cdef Move move

    if Player is Iterate:
        sparsity = settings.l1 * iterate.sums.absolute
        loss += sparsity
        move.l1 = settings.l1 * (past.weights + weight if settings.lazy else weight)
    loss *= weight
    if Player is Scaled or loop.euclidean:
        gradient = g.slope * (g.slope * g.squares + 2 * settings.l2 * g.inner)
        gradient += settings.l2 * settings.l2 * squares
    else:
        gradient = iterate.dual_squares(g)
    gradient = weight * weight * (abs(gradient) + g.intercept * g.intercept)

    if settings.rule == SCHEDULE:
        move.step = loop.steps[past.rounds - loop.steps_from]
    elif settings.rule == FREE:
        travelled = iterate.sums.travelled + (past.intercept - settings.first_intercept) ** 2
        move.step = past.step
        if not (past.gradients + gradient < past.stale_gradients and travelled < past.stale_travel):
            reach = free_reach(settings, past, loss, gradient, travelled)
            move.step = step_size(settings, past, weight, gradient, reach)
    else:
        move.step = step_size(settings, past, weight, gradient, 0)

    if loop.watches:
        scale = max(past.loss_scale, g.label**2 + settings.first_size * (g.squares + 1))
        if g.value > RUNAWAY * scale:
            return loop.fail(i, loss, move.step)
    if not (
        isfinite(past.losses + loss + past.gradients + gradient)
        and 0 <= move.step
        and move.step * (1 if diagonal else gradient) * move.step + squares < LARGEST_SQUARE
    ):
        return loop.fail(i, loss, move.step)

    move.slope, move.l2 = weight * g.slope, weight * settings.l2
    move.carry = move.step / past.step if settings.lazy and past.step else 1
    move.share = average_share(settings, t)
    move.shares = past.shares + move.share
    if loop.log_width > FIGURES:
        loop.log_point()
    if settings.average == RANDOM and t == past.next_pick:
        loop.pick(t)
        move.shares = 1
    if Player is Scaled:
        advance_scaled(iterate, g, &move, following)
    else:
        iterate.advance(g, &move)

    if loop.intercept:
        step_intercept(settings, past, &move, weight * g.intercept)
    if move.step == 0:
        past.noise += INFINITY if gradient else weight * sparsity
        past.exposure = INFINITY
    else:
        if diagonal:
            account_diagonal(past, move.step, iterate.sums.roots)
        else:
            account(settings, past, move.step, weight, gradient)
        past.step = move.step
    if weight != past.weight:
        # The ℓ1 term acts on the next point, so its regret lags by one round.
        past.lag += (weight - past.weight) * sparsity
        past.weight, past.weighted = weight, past.weighted or weight != 1
    past.rounds, past.shares, past.loss_scale = t, move.shares, scale
    past.losses += loss
    past.weights += weight
    past.gradients += gradient
    if reach >= 0:
        hold_step(settings, past, reach)
    loop._loss = loss
    if loop.log_width:
        loop.log_figures()
    return 0


cdef inline double uniform(uint64_t key, Py_ssize_t counter) noexcept nogil:
    return <Py_ssize_t>(random_word(key, counter) >> 11) * 2.0**-53


cdef inline bint is_row(x, Py_ssize_t count) noexcept:
    return (
        cnp.PyArray_CheckExact(x)
        and cnp.PyArray_NDIM(<cnp.ndarray>x) == 1
        and cnp.PyArray_DIM(<cnp.ndarray>x, 0) == count
        and cnp.PyArray_TYPE(<cnp.ndarray>x) in (cnp.NPY_FLOAT64, cnp.NPY_FLOAT32)
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>x)
    )
