"""Dual coordinate ascent: the best dual variable for one row at a time, in a random order."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, copysign, fabs, isfinite, sqrt
from libc.stdint cimport uint64_t

from sco._core.arrays cimport doubles, writable, writable_doubles
from sco._core.parts.losses cimport Response
from sco._core.rows cimport (
    Row, add_scaled, column_of, dot, fetch, locate, squared_norm, value_of
)
from sco._core.runtime cimport check_interrupt, pieces
from sco._core.solvers.examples cimport Examples, prefetch_bytes, prefetch_row

cnp.import_array()

cdef enum:
    ROWS_AHEAD = 8
    # Rows that do not fit the cache are shuffled in short runs, which memory serves far faster.
    ROWS_PER_RUN = 8
    CACHED_ENTRIES = 1 << 20
    ENTRIES_PER_INTERRUPT_CHECK = 1 << 24


# All that a step needs besides its row, in half a cache line.
cdef struct Record:
    double dual
    double label
    double share
    double squared_norm  # negative until the row is first read


@cython.final
cdef class Ascent:
    """The dual variables of the mean loss + l1·‖w‖₁ + mu/2·‖w‖² on [low, high]^dim, and
    the rows still in play."""

    cdef Examples examples
    cdef object record_array, index_array, flag_array
    cdef Record* records
    cdef Py_ssize_t* in_play  # rising
    cdef Py_ssize_t* order
    cdef Py_ssize_t* runs
    cdef unsigned char* stays
    cdef uint64_t state
    cdef double l1, low, high
    cdef readonly Py_ssize_t active
    # Of the last epoch: an estimate of the gap, and how far a step typically moved its own score.
    cdef readonly double mismatch, movement

    def __cinit__(self, Examples examples not None, duals, double l1, double low, double high):
        cdef Py_ssize_t i, n = examples.n
        cdef const double* dual = doubles(duals, n)
        self.examples, self.state, self.l1, self.low, self.high = examples, 1, l1, low, high
        self.record_array, self.index_array = np.empty(4 * n + 4), np.empty(3 * n, np.intp)
        self.flag_array = np.empty(n, np.uint8)
        cdef size_t address = <size_t>writable_doubles(self.record_array, 4 * n + 4)
        self.records = <Record*>((address + 31) & ~31)
        self.in_play = <Py_ssize_t*>writable(self.index_array, cnp.NPY_INTP, 3 * n)
        self.order, self.runs = self.in_play + n, self.in_play + 2 * n
        self.stays = <unsigned char*>writable(self.flag_array, cnp.NPY_UINT8, n)
        for i in range(n):
            self.records[i] = Record(dual[i], examples.labels[i], examples.shares[i], -1)
            self.in_play[self.active] = i
            self.active += examples.shares[i] > 0

    def duals(self):
        duals = np.empty(self.examples.n)
        cdef double* dual = writable_doubles(duals, self.examples.n)
        cdef Py_ssize_t i
        for i in range(self.examples.n):
            dual[i] = self.records[i].dual
        return duals

    def reconsider(self, scores, double patience):
        """Puts in play the rows whose scores are within `patience` of moving their dual."""
        cdef const double* u = doubles(scores, self.examples.n)
        cdef Response response
        cdef Record* record
        cdef Py_ssize_t i
        self.active = 0
        for i in range(self.examples.n):
            record = &self.records[i]
            response = self.examples.loss.respond(u[i], record.label, record.dual, 1e-100)
            self.in_play[self.active] = i
            self.active += (record.share > 0) & (
                (response.dual != record.dual) | (response.slack <= patience)
            )

    cdef void shuffle(self) noexcept nogil:
        cdef bint cached = self.active * self.examples.entries / self.examples.n < CACHED_ENTRIES
        cdef Py_ssize_t i, j, k = 0, run = 1 if cached else ROWS_PER_RUN
        for i in range(pieces(self.active, run)):
            self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
            j = <Py_ssize_t>((self.state >> 11) * (1.0 / 9007199254740992.0) * (i + 1))
            self.runs[i] = self.runs[j]
            self.runs[j] = i * run
        for i in range(pieces(self.active, run)):
            for j in range(self.runs[i], min(self.runs[i] + run, self.active)):
                self.order[k] = self.in_play[j]
                k += 1

    def epoch(self, point, double mu, double lever, double patience):
        """Visits the rows in play, and drops those more than `patience` from moving their dual.

        `point` is −mean(dual·x)/mu, whose clipped shrinkage by l1/mu is w. Its intercept moves as
        if the rows' last entry had the square `lever`.
        """
        cdef Examples examples = self.examples
        cdef double* v = writable_doubles(point, examples.size)
        cdef Py_ssize_t i, k, dim = examples.rows.dim, kept = 0, moved = 0, work = 0
        cdef double offset = v[dim] if examples.intercept else 0, inverse = 1 / mu
        cdef double u, reach, stiffness, change, mismatch = 0, movement = 0
        cdef bint plain = self.l1 == 0 and self.low == -INFINITY and self.high == INFINITY
        cdef Record* record
        cdef Response response
        cdef Row row
        with nogil:
            self.shuffle()
            for k in range(self.active):
                self.look_ahead(k)
                i = self.order[k]
                record = &self.records[i]
                fetch(examples.rows, i, &row)
                u = offset + (dot(&row, v) if plain else self.shrunken_dot(&row, v, self.l1 / mu))
                if not isfinite(u):
                    examples.refuse_score(i)
                if record.squared_norm < 0:
                    record.squared_norm = squared_norm(&row)
                reach = record.share * inverse
                stiffness = reach * (record.squared_norm + lever) + 1e-100
                response = examples.loss.respond(u, record.label, record.dual, stiffness)
                mismatch += record.share * response.mismatch
                change = response.dual - record.dual
                if change:
                    record.dual = response.dual
                    add_scaled(&row, -reach * change, v)
                    offset -= reach * change * lever
                    movement += (stiffness * change) * (stiffness * change)
                    moved += 1
                self.stays[i] = (change != 0) | (response.slack <= patience)
                work += row.count + 16
                if work > ENTRIES_PER_INTERRUPT_CHECK:
                    work = 0
                    check_interrupt()
            for k in range(self.active):
                self.in_play[kept] = self.in_play[k]
                kept += self.stays[self.in_play[k]]
        if examples.intercept:
            v[dim] = offset
        self.active, self.mismatch = kept, mismatch
        self.movement = sqrt(movement / moved) if moved else INFINITY

    cdef inline double shrunken_dot(
        self, const Row* row, const double* v, double threshold
    ) noexcept nogil:
        cdef double total = 0, entry
        cdef Py_ssize_t k
        if row.indices == NULL:
            return self.examples.kernels.shrunken_dot(
                v, row.values, row.count, threshold, self.low, self.high, row.single
            )
        for k in range(row.count):
            entry = v[column_of(row, k)]
            entry = copysign(max(fabs(entry) - threshold, 0.0), entry)
            total += min(max(entry, self.low), self.high) * value_of(row, k)
        return total

    cdef inline void look_ahead(self, Py_ssize_t k) noexcept nogil:
        cdef Row row
        cdef Py_ssize_t i
        if k + 3 * ROWS_AHEAD < self.active:
            i = self.order[k + 3 * ROWS_AHEAD]
            prefetch_bytes(&self.records[i], 1)
            if self.examples.rows.sparse:
                prefetch_bytes(
                    <const char*>self.examples.rows.storage.starts
                    + i * (8 if self.examples.rows.storage.wide else 4),
                    1,
                )
            i = self.order[k + ROWS_AHEAD]
            if locate(self.examples.rows, self.examples.rows.storage, i, &row):
                prefetch_row(&row)
