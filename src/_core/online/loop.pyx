"""The online loop: play, suffer the loss, check, step. A round happens wholly or not at all."""

import time

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.time cimport perf_counter
from libc.math cimport INFINITY, isfinite, log1p
from libc.stdint cimport uint64_t
from libc.string cimport memset

from sco._core.arrays cimport doubles, elements, is_single, optional_doubles, writable_doubles
from sco._core.masked.generator cimport random_word
from sco._core.online.feeds cimport (
    Cursor, Feed, RowFeed, Scores, measure_finite, prefetch_items, upcoming,
)
from sco._core.online.iterate cimport Gradient, Iterate, Move, Sums
from sco._core.online.pace cimport (
    RANDOM, SCHEDULE, Average, Progress, Round, Rule, Settings, average_share, book, choose_step,
    euclidean_gradient, is_sound, open_round, regret_with,
)
from sco._core.online.scaled cimport Scaled
from sco._core.online.steady cimport Course, play_steadily
from sco._core.parts.norms cimport dense_row
from sco._core.rows cimport Rows, fetch
from sco._core.runtime cimport check_interrupt

cnp.import_array()

cdef extern from "Python.h":
    bint has_type "Py_IS_TYPE"(PyObject*, PyTypeObject*) noexcept nogil

cdef dict RULES = {"constant": 0, "schedule": 1, "1/√t": 2, "1/t": 3, "adaptive": 4, "free": 5}
cdef dict AVERAGES = {"uniform": 0, "linear": 1, "tail": 2, "random": 3, "last": 4}
cdef tuple NUMPY_REALS = (np.floating, np.integer)

cdef enum:
    WORK_PER_INTERRUPT_CHECK = 1 << 23
    SCHEDULE_BLOCK = 4096
    FIGURES = 3  # a round's record: loss, seconds and regret bound, and perhaps the point


cdef class Loop:
    """Subclasses supply `_use`, `_step`, `_failure` and `_reserve`, for all that is not hot."""

    cdef Settings settings
    cdef public Progress _progress
    cdef public Iterate _iterate
    cdef public RowFeed _row_feed  # if set, `step` needs no Python
    cdef public str _sparse_layout  # the one for sparse rows of that feed
    cdef public str _layout  # the iterate's; none is made until an example shows which suits
    cdef public double _seconds
    cdef double last_loss, last_tail
    cdef readonly object _plan, _log
    cdef bint euclidean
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
        settings.watches_loss, settings.watches_swing = plan.loss_may_diverge, plan.l2_may_diverge
        self._plan, settings.intercept = plan, plan.intercept
        self.euclidean, self.seed = plan.dual_norm == 2, plan.seed & 0xFFFFFFFFFFFFFFFF
        self._progress.next_pick, self._layout = 1, ""

    def step(self, x, y=None):
        """Play one round on the example (x, y), and return the loss suffered."""
        cdef Gradient g
        cdef RowFeed feed = self._row_feed
        cdef Rows rows = None
        if not (
            feed is not None
            and (y is not None) == feed.labelled
            and (y is None or isinstance(y, (float, int)) or isinstance(y, NUMPY_REALS))
        ):
            return self._step(x, y)
        if not is_row(x, feed.columns):
            rows = sparse_row(x, feed.columns)
            if rows is None:
                return self._step(x, y)
        memset(&g, 0, sizeof(g))
        if y is not None:
            g.label = y
        self.enter()
        try:
            if rows is None:
                self.begin_dense(x, feed.columns, &g)
            else:
                self.begin_round(self._sparse_layout)
                fetch(rows, 0, &g.row)
            feed.assess(self._iterate, self._progress.intercept, self._progress.rounds, &g)
            self.end_round(&g)
        finally:
            self.holder = 0
        return self.loss()

    def _step_gradient(self, gradient):
        cdef Gradient g
        cdef Py_ssize_t dim = self.settings.dim
        memset(&g, 0, sizeof(g))
        cdef bint intercept = self.settings.intercept
        cdef const double* entries = doubles(gradient, dim + intercept)
        self.enter()
        try:
            self.begin_dense(gradient, dim, &g)
            measure_finite(self._iterate, self._progress.rounds, &g)
            g.slope, g.intercept = 1, entries[dim] if intercept else 0
            g.value = g.inner + g.intercept * self._progress.intercept
            g.label = INFINITY  # from here on, no label tells how large a loss may be
            self.end_round(&g)
            self._progress.linearised = True
        finally:
            self.holder = 0
        return self.loss()

    def _consume(self, Feed feed not None, weights, Py_ssize_t epochs, bint shuffle):
        """Plays the feed's examples, but for those of weight 0. The caller holds the loop."""
        cdef const double* weight = optional_doubles(weights, feed.n)
        cdef Cursor cursor = Cursor(NULL, 0, feed.n)
        cdef Py_ssize_t epoch
        if self._iterate is None or feed.dim != self._iterate.dim:
            raise ValueError("the iterate does not fit these examples")
        order = None
        cdef bint complete = weights is None or weights.all()
        if not complete:
            order = np.flatnonzero(weights)
        elif shuffle:
            order = cnp.PyArray_EMPTY(1, <cnp.npy_intp*>&feed.n, cnp.NPY_INTP, False)
        if order is not None:
            cursor.count = len(order)
            cursor.order = <const Py_ssize_t*>elements(order, cnp.NPY_INTP, cursor.count)
        self.make_room(<double>cursor.count * epochs)
        with nogil:
            for epoch in range(epochs if cursor.count else 0):
                if shuffle:
                    self.permute(<Py_ssize_t*>cursor.order, cursor.count, complete and not epoch)
                play_pass(self, feed, cursor, weight)

    @property
    def _loss(self):
        return self.loss()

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
        mean_loss = (past.losses + log1p(past.tail)) / past.rounds
        return past.rounds, mean_loss, past.step, regret, past.shares

    def _prior_regret(self, double lipschitz):
        """The regret bound for any examples that steep, or None if it would not fit the run."""
        cdef Progress* past = &self._progress
        if past.weighted or past.linearised:
            return None
        return regret_with(&self.settings, past, lipschitz * lipschitz * past.exposure)

    def _adopt_log(self, log):
        self.log_rows, self.log_width = log.shape
        if self.log_width not in (FIGURES, FIGURES + self.settings.dim + self.settings.intercept):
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
    cdef int begin_round(self, str layout) except -1:
        if self._layout != layout:
            self._use(layout)
        self.make_room(1)
        return self.fill_schedule()

    @cython.final
    cdef int begin_dense(self, cnp.ndarray x, Py_ssize_t count, Gradient* g) except -1:
        self.begin_round("dense")
        g.row = dense_row(<double*>cnp.PyArray_DATA(x), count, self._iterate.row_kernels)
        g.row.single, g.ahead = is_single(x), g.row.values
        return 0

    @cython.final
    cdef inline int end_round(self, const Gradient* g) except -1:
        return play(self, g, 1, self._progress.rounds)

    @cython.final
    cdef bint can_be_steady(self, Feed feed) noexcept nogil:
        return (
            has_type(<PyObject*>feed, <PyTypeObject*>Scores)
            and has_type(<PyObject*>self._iterate, <PyTypeObject*>Scaled)
            and not (self.log_width or self.settings.lazy or self._iterate.anchor != NULL)
            and feed.n > 1  # the loss of a lone example may be asked for
        )

    @cython.final
    cdef Py_ssize_t play_stretch(
        self, Scores feed, Cursor cursor, const double* weights
    ) noexcept nogil:
        """Plays steadily until the loop has something to do. Gives the position reached."""
        cdef Progress* past = &self._progress
        cdef Py_ssize_t reached, cost = feed.rows.borrowed.stored // feed.n + 64
        cdef Py_ssize_t most = min(
            cursor.count - cursor.position, 1 + WORK_PER_INTERRUPT_CHECK // cost
        )
        if self.settings.rule == SCHEDULE:
            most = min(most, self.steps_to - past.rounds)
        if self.settings.average == RANDOM:
            most = min(most, past.next_pick - past.rounds - 1)
        reached = play_steadily(
            Course(&self.settings, past, weights, self.scheduled()), <Scaled>self._iterate, feed,
            cursor, cursor.position + most,
        )
        self.work += (reached - cursor.position) * cost
        return reached

    @cython.final
    cdef inline const double* scheduled(self) noexcept nogil:
        if self.steps == NULL:
            return NULL
        return self.steps + (self._progress.rounds - self.steps_from)

    @cython.final
    cdef inline double loss(self) noexcept nogil:
        """Of the last round that `play` played."""
        return self.last_loss + log1p(self.last_tail) if self.last_tail else self.last_loss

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
    cdef int permute(self, Py_ssize_t* order, Py_ssize_t count, bint blank) except -1 nogil:
        """Shuffles the order or, if that is blank, all the rows."""
        cdef uint64_t key = random_word(self.seed, self._progress.shuffles + 1)
        cdef Py_ssize_t k, other
        for k in range(count):
            if blank:
                order[k] = k
            other = min(<Py_ssize_t>(uniform(key, k) * (k + 1)), k)
            order[k], order[other] = order[other], order[k]
            if (k + 1) % (WORK_PER_INTERRUPT_CHECK // 32) == 0:
                check_interrupt()
        self._progress.shuffles += 1
        return 0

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
        if self.settings.intercept:
            point[self.settings.dim] = self._progress.intercept

    @cython.final
    cdef void log_figures(self) noexcept nogil:
        cdef double* row = self.log + (self._progress.rounds - 1) * self.log_width
        self._seconds = perf_counter() - self.started
        row[0], row[1] = self.loss(), self._seconds
        row[2] = regret_with(&self.settings, &self._progress, self._progress.noise)


cdef int play_pass(Loop loop, Feed feed, Cursor cursor, const double* weights) except -1 nogil:
    cdef Py_ssize_t i, start, cost = feed.cost + loop._iterate.cost + 64
    cdef Py_ssize_t retry = 0 if loop.can_be_steady(feed) else cursor.count
    cdef Gradient g
    memset(&g, 0, sizeof(g))
    while cursor.position < cursor.count:
        loop.fill_schedule()
        start = cursor.position
        if start >= retry:
            cursor.position = loop.play_stretch(<Scores>feed, cursor, weights)
            # Where eventful rounds come thick and fast, trying for a run only wastes time.
            retry = cursor.position + (0 if cursor.position - start > 2 else 16)
        if cursor.position == start:
            i = upcoming(&cursor, 0)
            feed.evaluate(loop._iterate, loop._progress.intercept, &cursor, &g)
            if weights != NULL:
                prefetch_items(weights, sizeof(double), &cursor)
            play(loop, &g, 1 if weights == NULL else weights[i], i)
            loop.work += g.row.count + cost
            cursor.position += 1
        if loop.work > WORK_PER_INTERRUPT_CHECK:
            loop.work = 0
            check_interrupt()
    return 0


cdef int play(Loop loop, const Gradient* g, double weight, Py_ssize_t i) except -1 nogil:
    cdef const Settings* settings = &loop.settings
    cdef const Sums* sums = &loop._iterate.sums
    cdef Progress* past = &loop._progress
    cdef Py_ssize_t t = past.rounds + 1
    cdef Round this
    cdef Move move
    open_round(
        &this, settings, sums, g, weight, settings.l1 * sums.absolute,
        euclidean_gradient(settings, sums, g) if loop.euclidean else loop._iterate.dual_squares(g),
    )
    choose_step(&this, settings, past, sums, loop.scheduled(), 0)
    move.step, move.weight = this.step, weight
    move.slope, move.l2 = weight * g.slope, weight * settings.l2
    move.l1 = settings.l1 * (past.weights + weight if settings.lazy else weight)
    move.carry = move.step / past.step if settings.lazy and past.step else 1
    if not (
        is_sound(&this, settings, past, sums, g)
        and isfinite(move.step * (move.l1 + move.l2) + move.carry)
    ):
        return loop.fail(i, this.loss + log1p(this.tail), this.step)

    move.share = average_share(settings, t)
    move.shares = past.shares + move.share
    if loop.log_width > FIGURES:
        loop.log_point()
    if settings.average == RANDOM and t == past.next_pick:
        loop.pick(t)
        move.shares = 1
    loop._iterate.advance(g, &move)
    book(&this, settings, past, sums, g, &move)
    loop.last_loss, loop.last_tail = this.loss, this.tail
    if loop.log_width:
        loop.log_figures()
    return 0


cdef inline double uniform(uint64_t key, Py_ssize_t counter) noexcept nogil:
    return <Py_ssize_t>(random_word(key, counter) >> 11) * 2.0**-53


cdef Rows sparse_row(x, Py_ssize_t count):
    """x as the core borrows it, if it is one CSR row that needs no conversion."""
    if getattr(x, "format", None) != "csr" or x.shape != (1, count):
        return None
    try:
        return Rows.__new__(Rows, x)
    except TypeError:
        return None


cdef inline bint is_row(x, Py_ssize_t count) noexcept:
    return (
        cnp.PyArray_CheckExact(x)
        and cnp.PyArray_NDIM(<cnp.ndarray>x) == 1
        and cnp.PyArray_DIM(<cnp.ndarray>x, 0) == count
        and cnp.PyArray_TYPE(<cnp.ndarray>x) in (cnp.NPY_FLOAT64, cnp.NPY_FLOAT32)
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>x)
    )
