"""Exact sparse Euclidean steps with L1, an ℓ1 ball, or L2 on a box around 0: O(non-zeros) each.

A threshold takes the same amount off every coordinate that is not 0. So a coordinate is stored as
a key, its value moved away from 0 by the `level`, which is the sum of the thresholds so far.
Raising the level shrinks them all, and a calendar names those that reach 0.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt

from sco._core.online.calendar cimport (
    Calendar, calendar_words, clear, day_of, file, last_end, most_days, page_start, words,
)
from sco._core.online.iterate cimport (
    Folding, Gradient, Move, in_range, live_column, multiply, play, set_products, span, worn,
)
from sco._core.online.kernels cimport Products
from sco._core.parts.domains cimport Ball, Box, L1Ball
from sco._core.rows cimport Row, column_of, value_of

cdef enum:
    VISITS = 8  # that filing a coordinate pays for; beyond them, the days are too long


# Sums over the values that are not 0, and what turns keys into values and totals.
cdef struct Tally:
    double level, played
    double discount  # the sum of the points played is totals + played·key − discount·sign(key)
    double count, size, mass  # of 1, |value| and value²
    double along, leaning  # of value·anchor and sign(value)·anchor


cdef struct Ledger:
    Tally tally
    double threshold  # of lazy steps: values = shrink(duals, threshold); −1 if not known
    Py_ssize_t visits  # what is left of those paid for


cdef inline double exceeds(double a, double b) noexcept nogil:
    """a > b, as 0 or 1 and without a branch."""
    return 0.5 - copysign(0.5, b - a)


cdef inline double sign(double key) noexcept nogil:
    return copysign(exceeds(fabs(key), 0), key)


cdef inline double shrink(double x, double threshold) noexcept nogil:
    return x - copysign(min(fabs(x), threshold), x)


@cython.final
cdef class Shrunk(Folding):
    """w = scale·shrink(keys, level), with the keys in `values`. Lazy steps take L1 alone."""

    cdef Ledger* ledger
    cdef Calendar* calendar
    cdef Py_ssize_t* due
    cdef double radius, l1_radius
    cdef Box box

    def __cinit__(self, _plan, domain, _sparse, w, total, duals):
        cdef Py_ssize_t j
        self.radius = (<Ball>domain).radius if isinstance(domain, Ball) else INFINITY
        self.l1_radius = (<L1Ball>domain).radius if isinstance(domain, L1Ball) else INFINITY
        self.box = domain if isinstance(domain, Box) else None
        self.confines |= self.l1_radius < INFINITY
        self.lay_out(self.lazy, w, total, duals)
        self.start_list(w is None)
        self.ledger = <Ledger*>self.allocate(sizeof(Ledger) // 8, True)
        self.calendar = <Calendar*>self.allocate(calendar_words(self.dim), True)
        self.due = <Py_ssize_t*>self.allocate(self.dim, False)
        self.ledger.threshold = 0 if duals is None else -1
        if not self.measures_travel:
            self.anchor = NULL
        for j in range(self.dim if self.anchor != NULL else 0):
            self.sums.anchor_size += self.anchor[j] ** 2
        self.fold(1, 0)
        self.take_sums()

    cdef void measure(self, Gradient* g) noexcept nogil:
        cdef Products products = multiply(self, g)
        cdef double level = self.ledger.tally.level, inner = 0
        cdef Py_ssize_t k
        if level:
            for k in range(g.row.count):
                inner += value_of(&g.row, k) * shrink(
                    self.values[column_of(&g.row, k) * self.stride], level
                )
            products.inner = inner
        set_products(self, g, products)

    cdef inline double at(self, Py_ssize_t j) noexcept nogil:
        return self.sums.scale * shrink(self.values[j * self.stride], self.ledger.tally.level) + 0.0

    cdef void gather(self, const Row* row, double* out) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(row.count):
            out[k] = self.at(column_of(row, k))

    cdef void read(self, double* out) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            out[j] = self.at(j)

    cdef void read_total(self, double* out, double factor) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            out[j] = self.total_at(j * self.stride) * factor

    cdef inline double total_at(self, Py_ssize_t at) noexcept nogil:
        cdef double key = self.values[at]
        return self.totals[at] + (self.sums.played * key - self.ledger.tally.discount * sign(key))

    cdef void remember(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            self.totals[j * self.stride] = self.at(j)

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef Tally* tally = &self.ledger.tally
        cdef double scale = (
            move.carry * self.sums.dual_scale - move.step * move.l2 * self.sums.scale
        )
        cdef double rise, threshold = move.step * move.l1
        cdef bint flipped = scale < 0
        play(self, move)
        tally.played = self.sums.played
        tally.discount += move.share * self.sums.scale * tally.level
        self.sums.dual_scale = scale
        if self.lazy and (self.ledger.threshold < 0 or not in_range(scale)):
            self.follow_duals()
        elif flipped or not in_range(scale):
            self.fold(scale, 0)
            self.sums.dual_scale = 1
        self.sums.updates += 1
        scale = self.sums.dual_scale
        rise = max(threshold / scale - self.ledger.threshold, 0)
        if move.slope:
            self.shift(&g.row, -move.step * move.slope / scale, rise)
        self.raise_level(rise)
        if self.lazy:
            self.ledger.threshold += rise
        if flipped and self.box is not None:
            self.clip()
        self.enter_l1_ball()
        self.sums.mass = tally.mass
        if worn(self, move) or self.ledger.visits < 0:
            self.fold(1, 0)
            self.enter_l1_ball()
        self.take_sums()
        return 0

    cdef void shift(self, const Row* row, double amount, double rise) noexcept nogil:
        """Adds amount·row to the values. Those that the coming rise would end are 0 at once."""
        cdef Tally tally = self.ledger.tally
        cdef double value, key, unit = 1 / self.sums.dual_scale, horizon = self.calendar.horizon
        cdef double next_level = tally.level + rise
        cdef Py_ssize_t k, j, at, count = 0
        for k in range(row.count):
            j = column_of(row, k)
            at = j * self.stride
            if self.lazy:
                self.duals[at] += amount * value_of(row, k)
                value = shrink(self.duals[at], self.ledger.threshold)
            else:
                value = shrink(self.values[at], tally.level) + amount * value_of(row, k)
            if self.box is not None:
                value = max(value, self.box.low[j * self.box.stride] * unit - rise)
                value = min(value, self.box.high[j * self.box.stride] * unit + rise)
            key = fabs(value) + tally.level
            self.rekey(&tally, j, copysign(key, value) * exceeds(key, next_level))
            self.due[count] = j
            count += (key > next_level) & (key < horizon)
        self.sums.peak = max(self.sums.peak, tally.mass)
        self.ledger.tally = tally
        if self.live_count[0] >= 0:
            self.enlist(row)
        self.ledger.visits += VISITS * count
        for k in range(count):
            if not file(self.calendar, self.due[k], fabs(self.values[self.due[k] * self.stride])):
                self.fold(1, 0)
                return

    cdef inline void rekey(self, Tally* tally, Py_ssize_t j, double key) noexcept nogil:
        cdef Py_ssize_t at = j * self.stride
        cdef double old = self.values[at], was = sign(old), now = sign(key)
        cdef double before = old - was * tally.level, after = key - now * tally.level
        self.values[at] = key
        if self.averages:
            self.totals[at] += tally.played * (old - key) - tally.discount * (was - now)
        tally.count += fabs(now) - fabs(was)
        tally.size += fabs(after) - fabs(before)
        tally.mass += (after - before) * (after + before)
        if self.anchor != NULL:
            tally.along += (after - before) * self.anchor[j]
            tally.leaning += (now - was) * self.anchor[j]

    cdef void raise_level(self, double rise) noexcept nogil:
        cdef Tally tally = self.ledger.tally
        cdef const Py_ssize_t* filed = words(self.calendar)
        cdef double key, level = tally.level + rise
        cdef Py_ssize_t day, start, end, k
        if level == tally.level or not tally.count:
            return
        if level >= self.calendar.horizon:
            self.fold(1, rise)
            return
        for day in range(day_of(self.calendar, tally.level), day_of(self.calendar, level) + 1):
            end = last_end(self.calendar, day)
            while end:
                start = page_start(end)
                # A coordinate may have been filed more than once: only its key is to be trusted.
                for k in range(start + 1, end):
                    key = self.values[filed[k] * self.stride]
                    self.rekey(&tally, filed[k], key * exceeds(fabs(key), level))
                self.ledger.visits -= end - start
                end = filed[start]
        rise, tally.level = level - tally.level, level
        tally.mass -= rise * (2 * tally.size - rise * tally.count)
        tally.size -= rise * tally.count
        tally.along -= rise * tally.leaning
        self.ledger.tally = tally

    cdef void enter_l1_ball(self) noexcept nogil:
        """Newton's method on the level, which is exact once a rise ends no coordinate."""
        cdef Tally* tally = &self.ledger.tally
        cdef double radius = self.l1_radius / self.sums.dual_scale, count = INFINITY
        while tally.size > radius and 0 < tally.count < count:
            count = tally.count
            self.raise_level((tally.size - radius) / count)

    cdef void clip(self) noexcept nogil:
        """A step that changes the sign of w may take any coordinate out of the box."""
        cdef Py_ssize_t k, j
        self.fold(1, 0)
        for k in range(span(self)):
            j = live_column(self, k)
            self.values[j * self.stride] = min(
                max(self.values[j * self.stride], self.box.low[j * self.box.stride]),
                self.box.high[j * self.box.stride],
            )
        self.fold(1, 0)

    cdef void follow_duals(self) noexcept nogil:
        """Folds the scale into θ, and starts again from the threshold 0."""
        cdef Py_ssize_t j
        self.settle()
        for j in range(self.dim):
            self.duals[j * self.stride] *= self.sums.dual_scale
            self.values[j * self.stride] = self.duals[j * self.stride]
        self.sums.dual_scale, self.live_count[0] = 1, -1
        self.ledger.threshold = self.ledger.tally.level = 0
        self.fold(1, 0)

    cdef void settle(self) noexcept nogil:
        cdef Py_ssize_t k, at
        if self.sums.played:
            for k in range(span(self)):
                at = live_column(self, k) * self.stride
                self.totals[at] = self.total_at(at)
        self.sums.played = self.sums.swept = self.sums.updates = 0
        self.ledger.tally.played = self.ledger.tally.discount = 0

    cdef void fold(self, double factor, double rise) noexcept nogil:
        """Raises the level, makes factor·value the key, and sums and files the keys afresh."""
        cdef double value, level = self.ledger.tally.level + rise
        cdef double pace = fabs(factor) * level / max(self.sums.updates, 1)
        cdef double negligible = max(1e-30 * fabs(factor) * sqrt(max(self.sums.mass, 0)), 1e-300)
        cdef Tally tally = Tally(0, 0, 0, 0, 0, 0, 0, 0)
        cdef Py_ssize_t k, j, days
        self.settle()
        for k in range(span(self)):
            j = live_column(self, k)
            value = factor * shrink(self.values[j * self.stride], level)
            self.values[j * self.stride] = 0
            self.rekey(&tally, j, value * exceeds(fabs(value), negligible))
        self.ledger.tally, self.sums.mass = tally, tally.mass
        self.prune(self.values)
        # A day lasts about one step, and there are enough of them to pay for the next fold.
        days = min(16 + span(self), most_days(self.dim))
        clear(self.calendar, self.dim, days, days * pace)
        self.ledger.visits = VISITS * (days + span(self))
        for k in range(span(self) if pace else 0):
            j = live_column(self, k)
            value = fabs(self.values[j * self.stride])
            if 0 < value < self.calendar.horizon:
                file(self.calendar, j, value)

    cdef void take_sums(self) noexcept nogil:
        cdef Tally* tally = &self.ledger.tally
        cdef double scale = self.sums.dual_scale
        if scale * tally.mass * scale > self.radius * self.radius:
            scale = self.radius / sqrt(tally.mass)
            if not self.lazy:
                self.sums.dual_scale = scale
        self.sums.scale, self.sums.absolute = scale, scale * tally.size
        self.sums.squares = scale * tally.mass * scale
        self.sums.travelled = self.sums.squares + self.sums.anchor_size - 2 * scale * tally.along
