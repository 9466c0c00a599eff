"""Feeds turn an example and the point played into a loss and a subgradient."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, isfinite
from libc.string cimport memset

from sco._core.arrays cimport doubles, optional_doubles, real_offset, writable_doubles
from sco._core.parts.losses cimport ScalarLoss, accepts
from sco._core.parts.norms cimport dense_row
from sco._core.parts.oracles cimport Oracle
from sco._core.parts.steepness cimport row_steepness
from sco._core.rows cimport Row, RowKernels_for, add_scaled, fetch, locate, refuse_entries
from sco._core.runtime cimport check_interrupt, instruction_set, prefetch

cnp.import_array()

cdef enum:
    PREFETCH_BYTES = 3072  # how far ahead dense rows are asked for
    UNKNOWN_COST = 1 << 18  # of a user's function


cdef class Feed:
    def __cinit__(self, Py_ssize_t dim, *_parts):
        self.dim, self.steepest = dim, INFINITY
        self.kernels = RowKernels_for(instruction_set())

    def limit(self, double steepest, double dual_norm, contradiction):
        self.steepest, self.dual_norm, self.contradiction = steepest, dual_norm, contradiction

    def release(self):
        """Lets go of the examples."""
        self.n = 0

    cdef int reserve(self, Py_ssize_t count) except -1:
        self.owner = np.empty(count)
        self.scratch = writable_doubles(self.owner, count)
        return 0

    cdef int hold_to_limit(self, Py_ssize_t i, double constant) except -1 nogil:
        if constant > self.steepest:
            with gil:
                raise self.contradiction(i, constant)
        return 0

    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef int measure_finite(Iterate iterate, Py_ssize_t i, Gradient* g) except -1 nogil:
    iterate.measure(g)
    if not isfinite(g.squares):
        refuse_entries(&g.row, i)
        with gil:
            raise ValueError(f"row {i} is so large that its square overflows; rescale the data")
    return 0


cdef inline int measure_own(Feed feed, Iterate iterate, Py_ssize_t i, Gradient* g) except -1 nogil:
    """For a subgradient that the feed has left at the start of its scratch space."""
    g.row, g.slope, g.ahead = dense_row(feed.scratch, feed.dim, feed.kernels), 1, feed.scratch
    return measure_finite(iterate, i, g)


cdef class RowFeed(Feed):
    def attach(self, Rows rows not None, labels):
        if rows.dim != self.columns or (labels is not None) != self.labelled:
            raise ValueError(f"expected {self.columns} columns, and labels only if the loss has any")
        self.labels, self.label_owner = optional_doubles(labels, rows.n), labels
        self.rows, self.n = rows, rows.n
        self.lead = min(1 + PREFETCH_BYTES // (rows.dim * (4 if rows.storage.single else 8)), 16)

    def release(self):
        self.n, self.rows, self.label_owner = 0, None, None

    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil:
        cdef Py_ssize_t i = upcoming(cursor, 0), far
        fetch(self.rows, i, &g.row)
        if g.row.indices == NULL:
            far = upcoming(cursor, self.lead)
            g.ahead = real_offset(self.rows.borrowed.values, far * g.row.count, g.row.single)
        else:
            far = prefetch_sparse(self.rows, cursor, g)
        if self.labelled:
            prefetch(self.labels + far)
            g.label = self.labels[i]
        return self.assess(iterate, intercept, i, g)

    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil:
        with gil:
            raise NotImplementedError


cdef inline Py_ssize_t prefetch_sparse(Rows rows, const Cursor* cursor, Gradient* g) noexcept nogil:
    """Asks for a far row's start, a nearer one's entries and the next one's cells."""
    cdef Py_ssize_t far = upcoming(cursor, 6), k, width = 8 if g.row.wide else 4
    cdef Row coming
    prefetch(<const char*>rows.storage.starts + far * width)
    if locate(rows, rows.storage, upcoming(cursor, 3), &coming):
        coming.count = min(coming.count, 512)
        for k in range(0, coming.count * width + 63, 64):
            prefetch(<const char*>coming.indices + k)
        for k in range(0, coming.count * (4 if coming.single else 8) + 63, 64):
            prefetch(<const char*>coming.values + k)
    g.ahead_count = 0
    if locate(rows, rows.storage, upcoming(cursor, 1), &coming) and coming.wide == g.row.wide:
        g.ahead, g.ahead_count = coming.indices, min(coming.count, 512)
    return far


@cython.final
cdef class Scores(RowFeed):
    """A loss of the score ⟨w, x⟩, whose slope is at most `max_slope`."""

    cdef ScalarLoss loss
    cdef bint has_intercept
    cdef double max_slope

    def __cinit__(self, dim, ScalarLoss loss not None, labelled, intercept, max_slope):
        self.columns, self.loss, self.labelled = dim, loss, labelled
        self.has_intercept, self.max_slope = intercept, max_slope

    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil:
        if self.labelled and not accepts(self.loss, g.label):
            self.loss.refuse_label(i, g.label)
        measure_finite(iterate, i, g)
        if self.steepest < INFINITY and not self.plainly_gentle(g):
            self.hold_to_limit(i, row_steepness(
                self.loss, iterate.domain, &g.row, g.label, self.has_intercept, self.dual_norm
            ))
        g.value = self.loss.evaluate(g.inner + intercept, g.label, &g.slope)
        if self.has_intercept:
            g.intercept = g.slope
        return 0

    cdef inline bint plainly_gentle(self, const Gradient* g) noexcept nogil:
        cdef double size = g.squares + self.has_intercept
        return self.dual_norm >= 2 and self.max_slope**2 * size <= self.steepest**2


@cython.final
cdef class Oracles(RowFeed):
    """A loss of the whole of w."""

    cdef Oracle oracle

    def __cinit__(self, _dim, Oracle oracle not None):
        if oracle.dim != self.dim:
            raise ValueError(f"the oracle has {oracle.dim} coordinates, not {self.dim}")
        self.oracle, self.columns, self.cost = oracle, oracle.columns, UNKNOWN_COST
        self.reserve(2 * self.dim)

    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil:
        cdef double* w = self.scratch + self.dim
        iterate.read(w)
        self.oracle.evaluate(w, &g.row, i, &g.value, self.scratch)
        return measure_own(self, iterate, i, g)


@cython.final
cdef class Batches(Feed):
    """`n` times the weighted mean of another feed's examples."""

    cdef Feed examples
    cdef const double* shares
    cdef object share_owner

    def __cinit__(self, _dim, Feed examples not None, shares, Py_ssize_t n):
        self.examples, self.n, self.cost = examples, n, examples.n * (examples.cost + 64)
        self.shares, self.share_owner = doubles(shares, examples.n), shares
        self.reserve(self.dim)

    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil:
        cdef Cursor inner = Cursor(NULL, 0, self.examples.n)
        cdef Py_ssize_t i, work = 0
        cdef Gradient one
        memset(&one, 0, sizeof(one))
        memset(self.scratch, 0, self.dim * sizeof(double))
        g.value = g.intercept = 0
        for i in range(inner.count):
            if self.shares[i] == 0:
                continue
            inner.position = i
            self.examples.evaluate(iterate, intercept, &inner, &one)
            g.value += self.shares[i] * one.value
            g.label = max(g.label, abs(one.label))
            g.intercept += self.shares[i] * one.intercept
            if one.slope:
                add_scaled(&one.row, self.shares[i] * one.slope, self.scratch)
            work += one.row.count + self.examples.cost + 64
            if work > 1 << 22:
                work = 0
                check_interrupt()
        g.row, g.slope, g.ahead = dense_row(self.scratch, self.dim, self.kernels), 1, self.scratch
        iterate.measure(g)
        return 0


@cython.final
cdef class Penalised(Feed):
    """Another feed, plus a penalty that only Python can evaluate."""

    cdef Feed examples
    cdef object penalty

    def __cinit__(self, _dim, Feed examples not None, penalty):
        self.examples, self.penalty, self.n, self.cost = examples, penalty, examples.n, UNKNOWN_COST
        self.reserve(self.dim)

    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil:
        self.examples.evaluate(iterate, intercept, cursor, g)
        iterate.read(self.scratch)
        with gil:
            g.value += self.penalty.value(self.owner)
            self.owner[:] = self.penalty.subgradient(self.owner)
        add_scaled(&g.row, g.slope, self.scratch)
        return measure_own(self, iterate, upcoming(cursor, 0), g)
