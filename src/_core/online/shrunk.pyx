"""Exact sparse Euclidean steps with L1, an ℓ1 ball, or L2 on a box around 0: O(non-zeros) each.

A threshold takes the same amount off every coordinate that is not 0. So a coordinate is stored as
a key, its value moved away from 0 by the `level`, which is the sum of the thresholds so far.
Raising the level shrinks them all, and a calendar names those that reach 0.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from sco._core.arrays cimport real_offset
from sco._core.online.calendar cimport (
    PAGE, Calendar, calendar_words, clear, day_of, file, last_end, most_days, page_start, words,
)
from sco._core.online.iterate cimport (
    Folding, Gradient, Move, in_range, live_column, multiply, play, set_products, span, worn,
)
from sco._core.online.kernels cimport Products, Tally
from sco._core.parts.domains cimport Ball, Box, L1Ball
from sco._core.rows cimport Row, column_of, index_at
from sco._core.runtime cimport pieces, prefetch

cdef enum:
    VISITS = 8  # that filing a coordinate pays for; beyond them, the days are too long
    BATCH = 256


cdef struct Ledger:
    Tally tally
    double along, leaning  # the sums of value·anchor and sign(value)·anchor
    double threshold  # of lazy steps: values = shrink(duals, threshold); −1 if not known
    Py_ssize_t visits  # what is left of those paid for


# Coordinates on their way through the vector kernels, with old keys and new values.
cdef struct Batch:
    double[BATCH] keys, values
    Py_ssize_t[BATCH] columns
    Py_ssize_t count


cdef inline double sign(double key) noexcept nogil:
    return (key > 0) - (key < 0)


cdef inline double shrink(double x, double threshold) noexcept nogil:
    return x - copysign(min(fabs(x), threshold), x)


cdef inline uint64_t size_bits(const double* key) noexcept nogil:
    """Rises with |key|. Compilers test integers without a branch."""
    cdef uint64_t bits
    memcpy(&bits, key, sizeof(bits))
    return bits << 1


@cython.final
cdef class Shrunk(Folding):
    """w = scale·shrink(keys, level), with the keys in `values`. Lazy steps take L1 alone."""

    cdef Ledger* ledger
    cdef Calendar* calendar
    cdef Batch* batch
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
        self.batch = <Batch*>self.allocate(sizeof(Batch) // 8, False)
        self.ledger.threshold = 0 if duals is None else -1
        if not self.measures_travel:
            self.anchor = NULL
        for j in range(self.dim if self.anchor != NULL else 0):
            self.sums.anchor_size += self.anchor[j] ** 2
        self.fold(1, 0)
        self.take_sums()

    cdef void measure(self, Gradient* g) noexcept nogil:
        cdef Products products = multiply(self, g)
        cdef Py_ssize_t piece
        cdef const void* entries
        if self.ledger.tally.level:
            products.inner = 0
            for piece in range(pieces(g.row.count, BATCH)):
                entries = self.load(&g.row, piece)
                products.inner += self.row_kernels.dot(
                    self.batch.values, entries, self.batch.count, g.row.single
                )
        set_products(self, g, products)

    cdef const void* load(self, const Row* row, Py_ssize_t piece) noexcept nogil:
        """Makes a piece of the row the batch, and gives the row's entries there."""
        cdef Batch* batch = self.batch
        cdef Py_ssize_t k, j, first = piece * BATCH, stride = self.stride
        cdef Py_ssize_t count = min(row.count - first, <Py_ssize_t>BATCH)
        cdef const double* keys = self.values
        cdef const void* indices = row.indices
        cdef bint wide = row.wide
        for k in range(count):
            j = index_at(indices, first + k, wide)
            batch.columns[k], batch.keys[k] = j, keys[j * stride]
        batch.count = count
        self.kernels.shrink(batch.values, batch.keys, self.ledger.tally.level, count)
        return real_offset(row.values, first, row.single)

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
        cdef Batch* batch = self.batch
        cdef const void* entries
        cdef Py_ssize_t piece, k
        cdef bint filed = True
        if self.live_count[0] >= 0:
            self.enlist(row)
        for piece in range(pieces(row.count, BATCH)):
            entries = self.load(row, piece)
            for k in range(batch.count if self.lazy else 0):
                batch.values[k] = self.duals[batch.columns[k] * self.stride]
            self.row_kernels.add_scaled(batch.values, amount, entries, batch.count, row.single)
            if self.lazy:
                for k in range(batch.count):
                    self.duals[batch.columns[k] * self.stride] = batch.values[k]
                self.kernels.shrink(batch.values, batch.values, self.ledger.threshold, batch.count)
            if self.box is not None:
                self.clip_batch(rise)
            self.store(self.ledger.tally.level + rise)
            filed &= self.file_batch()
        self.sums.peak = max(self.sums.peak, self.ledger.tally.mass)
        if not filed:
            self.fold(1, 0)

    cdef void clip_batch(self, double rise) noexcept nogil:
        """To the values that the coming rise leaves in the box."""
        cdef Batch* batch = self.batch
        cdef double unit = 1 / self.sums.dual_scale
        cdef Py_ssize_t k, at
        for k in range(batch.count):
            at = batch.columns[k] * self.box.stride
            batch.values[k] = min(
                max(batch.values[k], self.box.low[at] * unit - rise),
                self.box.high[at] * unit + rise,
            )

    cdef void store(self, double floor) noexcept nogil:
        """Gives the batch its new values, or 0 where a key would not exceed `floor`."""
        cdef Batch* batch = self.batch
        cdef Py_ssize_t k, count = batch.count, stride = self.stride
        cdef double* cells = self.values
        self.lean(batch.keys, -1)
        self.kernels.rekey(&self.ledger.tally, batch.keys, batch.values, floor, count)
        self.lean(batch.values, 1)
        for k in range(count):
            cells[batch.columns[k] * stride] = batch.values[k]
            if self.averages:
                cells[batch.columns[k] * stride + 1] += batch.keys[k]

    cdef inline void lean(self, const double* keys, double direction) noexcept nogil:
        """Adds the batch to the sums along the anchor, or takes it out."""
        cdef double anchor
        cdef Py_ssize_t k
        for k in range(self.batch.count if self.anchor != NULL else 0):
            anchor = direction * self.anchor[self.batch.columns[k]]
            self.ledger.along += shrink(keys[k], self.ledger.tally.level) * anchor
            self.ledger.leaning += sign(keys[k]) * anchor

    cdef bint file_batch(self) noexcept nogil:
        """Files the stored keys that fall due before the horizon. False if there is no room."""
        cdef Batch* batch = self.batch
        cdef uint64_t horizon = size_bits(&self.calendar.horizon)
        cdef Py_ssize_t k, count = 0
        cdef bint due
        for k in range(batch.count if horizon else 0):
            due = size_bits(batch.values + k) - 1 < horizon - 1
            batch.columns[count], batch.values[count] = batch.columns[k], batch.values[k]
            count += due
        self.ledger.visits += VISITS * count
        for k in range(count):
            if not file(self.calendar, batch.columns[k], fabs(batch.values[k])):
                return False
        return True

    cdef void raise_level(self, double rise) noexcept nogil:
        cdef Tally* tally = &self.ledger.tally
        cdef double level = tally.level + rise
        cdef Py_ssize_t day, first, last, end
        if level == tally.level or not tally.count:
            return
        if level >= self.calendar.horizon:
            self.fold(1, rise)
            return
        self.batch.count = 0
        first, last = day_of(self.calendar, tally.level), day_of(self.calendar, level)
        for day in range(first, last + 1):
            end = last_end(self.calendar, day)
            while end:
                end = self.collect_page(end, size_bits(&level))
                if self.batch.count > BATCH - PAGE:
                    self.end_batch()
        self.end_batch()
        if first < last < self.calendar.days - 2:
            self.prefetch_day(last + 1)
            prefetch(words(self.calendar) + page_start(max(last_end(self.calendar, last + 2), 1)))
        rise, tally.level = level - tally.level, level
        tally.mass -= rise * (2 * tally.size - rise * tally.count)
        tally.size -= rise * tally.count
        self.ledger.along -= rise * self.ledger.leaning

    cdef inline void prefetch_day(self, Py_ssize_t day) noexcept nogil:
        cdef const Py_ssize_t* filed = words(self.calendar)
        cdef Py_ssize_t k, end = last_end(self.calendar, day)
        while end:
            for k in range(page_start(end) + 1, end):
                prefetch(self.values + filed[k] * self.stride)
            end = filed[page_start(end)]

    cdef inline Py_ssize_t collect_page(self, Py_ssize_t end, uint64_t level) noexcept nogil:
        """Adds the coordinates whose keys are up to the level, and gives the end of the next page.

        A coordinate is filed anew whenever it changes, so only its key tells whether it is due.
        """
        cdef const Py_ssize_t* filed = words(self.calendar)
        cdef const double* keys = self.values
        cdef Batch* batch = self.batch
        cdef Py_ssize_t k, j, start = page_start(end), count = batch.count, stride = self.stride
        for k in range(start + 1, end):
            j = batch.columns[count] = filed[k]
            count += size_bits(keys + j * stride) - 1 < level
        batch.count = count
        self.ledger.visits -= end - start
        return filed[start]

    cdef void end_batch(self) noexcept nogil:
        """Sets the batch's coordinates to 0. One that comes twice has the key 0 the second time."""
        cdef Batch* batch = self.batch
        cdef double* cell
        cdef Py_ssize_t k
        for k in range(batch.count):
            cell = self.values + batch.columns[k] * self.stride
            batch.keys[k], batch.values[k] = cell[0], 0
            cell[0] = 0
        if batch.count:
            self.store(0)
            batch.count = 0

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
        cdef double level = self.ledger.tally.level + rise
        cdef double pace = fabs(factor) * level / max(self.sums.updates, 1)
        cdef double negligible = max(1e-30 * fabs(factor) * sqrt(max(self.sums.mass, 0)), 1e-300)
        cdef Batch* batch = self.batch
        cdef Py_ssize_t piece, k, j, days, count = span(self)
        # A day lasts about one step. Clearing one costs far less than a step or a visit.
        days = min(16 * (1 + self.sums.updates + count), most_days(self.dim))
        self.settle()
        clear(self.calendar, self.dim, days, days * pace)
        self.ledger.tally = Tally(0, 0, 0, 0, 0, 0)
        self.ledger.along = self.ledger.leaning = 0
        self.ledger.visits = VISITS * (days + count)
        for piece in range(pieces(count, BATCH)):
            batch.count = 0
            for k in range(piece * BATCH, min((piece + 1) * BATCH, count)):
                j = live_column(self, k)
                batch.columns[batch.count] = j
                batch.values[batch.count] = self.values[j * self.stride]
                batch.count += size_bits(self.values + j * self.stride) != 0
            self.kernels.shrink(batch.values, batch.values, level, batch.count)
            for k in range(batch.count):
                batch.keys[k], batch.values[k] = 0, factor * batch.values[k]
            self.store(negligible)
            self.file_batch()
        self.sums.mass = self.ledger.tally.mass
        self.prune(self.values)

    cdef void take_sums(self) noexcept nogil:
        cdef Tally* tally = &self.ledger.tally
        cdef double scale = self.sums.dual_scale
        if scale * tally.mass * scale > self.radius * self.radius:
            scale = self.radius / sqrt(tally.mass)
            if not self.lazy:
                self.sums.dual_scale = scale
        self.sums.scale, self.sums.absolute = scale, scale * tally.size
        self.sums.squares = scale * tally.mass * scale
        self.sums.travelled = self.sums.squares + self.sums.anchor_size
        self.sums.travelled -= 2 * scale * self.ledger.along
