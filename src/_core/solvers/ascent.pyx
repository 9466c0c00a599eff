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
from sco._core.runtime cimport check_interrupt, prefetch
from sco._core.solvers.examples cimport Examples, prefetch_row

cnp.import_array()

cdef enum:
    ROWS_AHEAD = 4
    ENTRIES_PER_INTERRUPT_CHECK = 1 << 24


# All that a step needs besides its row, in half a cache line.
cdef struct Record:
    double dual
    double label
    double share
    double squared_norm  # negative until the row is first read


cdef inline double shrunken_dot(const Row* row, const double* v, double threshold) noexcept nogil:
    cdef double total = 0, entry
    cdef Py_ssize_t k
    for k in range(row.count):
        entry = v[column_of(row, k)]
        total += copysign(max(fabs(entry) - threshold, 0.0), entry) * value_of(row, k)
    return total


@cython.final
cdef class Ascent:
    """The dual variables of the mean loss + l1·‖w‖₁ + mu/2·‖w‖², and the rows still in play."""

    cdef Examples examples
    cdef object record_array, order_array
    cdef Record* records
    cdef Py_ssize_t* order
    cdef uint64_t state
    cdef readonly Py_ssize_t active
    # Of the last epoch: an estimate of the gap, and how far a step typically moved its own score.
    cdef readonly double mismatch, movement

    def __cinit__(self, Examples examples not None, duals):
        cdef Py_ssize_t i, n = examples.n
        cdef const double* dual = doubles(duals, n)
        self.examples, self.state = examples, 1
        self.record_array, self.order_array = np.empty(4 * n + 4), np.empty(n, np.intp)
        self.records = <Record*>((<size_t>writable_doubles(self.record_array, 4 * n + 4) + 31) & ~31)
        self.order = <Py_ssize_t*>writable(self.order_array, cnp.NPY_INTP, n)
        for i in range(n):
            self.records[i] = Record(dual[i], examples.labels[i], examples.shares[i], -1)
            self.order[self.active] = i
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
            self.order[self.active] = i
            self.active += (record.share > 0) & (
                (response.dual != record.dual) | (response.slack <= patience)
            )

    cdef void shuffle(self) noexcept nogil:
        cdef Py_ssize_t i, j
        for i in range(1, self.active):
            self.state = self.state * 6364136223846793005ULL + 1442695040888963407ULL
            j = <Py_ssize_t>((self.state >> 11) * (1.0 / 9007199254740992.0) * i)
            self.order[i], self.order[j] = self.order[j], self.order[i]

    def epoch(self, point, double mu, double l1, double lever, double patience):
        """Visits the rows in play, and drops those more than `patience` from moving their dual.

        `point` is −mean(dual·x)/mu, whose shrinkage by l1/mu is w. Its intercept moves as if the
        rows' last entry had the square `lever`.
        """
        cdef Examples examples = self.examples
        cdef double* v = writable_doubles(point, examples.size)
        cdef Py_ssize_t i, k, dim = examples.rows.dim, kept = 0, moved = 0, work = 0
        cdef double offset = v[dim] if examples.intercept else 0, inverse = 1 / mu
        cdef double u, reach, stiffness, change, mismatch = 0, movement = 0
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
                u = offset + (shrunken_dot(&row, v, l1 * inverse) if l1 else dot(&row, v))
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
                self.order[kept] = i
                kept += (change != 0) | (response.slack <= patience)
                work += row.count + 16
                if work > ENTRIES_PER_INTERRUPT_CHECK:
                    work = 0
                    check_interrupt()
        if examples.intercept:
            v[dim] = offset
        self.active, self.mismatch = kept, mismatch
        self.movement = sqrt(movement / moved) if moved else INFINITY

    cdef inline void look_ahead(self, Py_ssize_t k) noexcept nogil:
        cdef Row row
        cdef Py_ssize_t i
        if k + 3 * ROWS_AHEAD < self.active:
            i = self.order[k + 3 * ROWS_AHEAD]
            prefetch(&self.records[i])
            if self.examples.rows.sparse:
                prefetch(
                    <const char*>self.examples.rows.storage.starts
                    + i * (8 if self.examples.rows.storage.wide else 4)
                )
            i = self.order[k + ROWS_AHEAD]
            if locate(self.examples.rows, self.examples.rows.storage, i, &row):
                prefetch_row(&row)
