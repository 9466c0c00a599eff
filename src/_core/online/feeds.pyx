"""Feeds turn an example and the point played into a loss and a subgradient."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, log1p
from libc.string cimport memset

from sco._core.arrays cimport doubles, optional_doubles, writable_doubles
from sco._core.parts.losses cimport ScalarLoss, accepts
from sco._core.parts.norms cimport dense_row
from sco._core.parts.oracles cimport Oracle
from sco._core.parts.steepness cimport row_steepness
from sco._core.rows cimport RowKernels_for, add_scaled, fetch, refuse_entries
from sco._core.runtime cimport check_interrupt, instruction_set

from sco._core.parts.losses import Hinge, Logistic

cnp.import_array()

cdef enum:
    PREFETCH_BYTES = 6144  # how far ahead dense rows are asked for
    LONG_ROW_BYTES = 1 << 16  # a longer row would leave the cache before its turn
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


cdef int refuse_row(Py_ssize_t i, const Gradient* g) except -1 nogil:
    refuse_entries(&g.row, i)
    with gil:
        raise ValueError(f"row {i} is so large that its square overflows; rescale the data")


cdef inline int measure_own(Feed feed, Iterate iterate, Py_ssize_t i, Gradient* g) except -1 nogil:
    """For a subgradient that the feed has left at the start of its scratch space."""
    g.row, g.slope, g.ahead = dense_row(feed.scratch, feed.dim, feed.kernels), 1, feed.scratch
    return measure_finite(iterate, i, g)


cdef class RowFeed(Feed):
    def attach(self, Rows rows not None, labels):
        if rows.dim != self.columns or (labels is not None) != self.labelled:
            raise ValueError(f"expected {self.columns} columns, and labels if the loss has any")
        self.labels, self.label_owner = optional_doubles(labels, rows.n), labels
        self.rows, self.n = rows, rows.n
        cdef Py_ssize_t size = rows.dim * (4 if rows.storage.single else 8)
        self.lead, self.lead_bytes = min(1 + PREFETCH_BYTES // size, 16), 0
        self.row_bytes, self.pages = size, (size + PAGE_BYTES // 2) // PAGE_BYTES
        if size > LONG_ROW_BYTES:
            self.lead, self.lead_bytes, self.pages = 0, PREFETCH_BYTES, 0

    def release(self):
        self.n, self.rows, self.label_owner = 0, None, None

    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil:
        cdef Py_ssize_t i = upcoming(cursor, 0)
        fetch(self.rows, i, &g.row)
        if self.rows.sparse:
            look_ahead(self.rows, cursor, g)
        else:
            g.ahead = dense_ahead(self, cursor, False)
        if self.labelled:
            prefetch_items(self.labels, sizeof(double), cursor)
            g.label = self.labels[i]
        return self.assess(iterate, intercept, i, g)

    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil:
        with gil:
            raise NotImplementedError


@cython.final
cdef class Scores(RowFeed):
    """A loss of the score ⟨w, x⟩, whose slope is at most `max_slope`."""

    def __cinit__(self, dim, ScalarLoss loss not None, labelled, intercept, max_slope):
        self.columns, self.loss, self.labelled = dim, loss, labelled
        self.has_intercept, self.max_slope = intercept, max_slope
        self.formula = (
            HINGE if type(loss) is Hinge else LOGISTIC if type(loss) is Logistic else ANY_OTHER
        )
        self.safe_squares = DBL_MAX

    def limit(self, double steepest, double dual_norm, contradiction):
        RowFeed.limit(self, steepest, dual_norm, contradiction)
        self.safe_squares = min((steepest / self.max_slope) ** 2 - self.has_intercept, DBL_MAX)
        if dual_norm < 2 or self.max_slope == INFINITY:
            self.safe_squares = -1

    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil:
        if self.labelled and not accepts(self.loss, g.label):
            return self.loss.refuse_label(i, g.label)
        measure_finite(iterate, i, g)
        if g.squares > self.safe_squares:
            self.hold_to_limit(i, row_steepness(
                self.loss, iterate.domain, &g.row, g.label, self.has_intercept, self.dual_norm
            ))
        evaluate_score(self, intercept, g)
        return 0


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
            g.value += self.shares[i] * (one.value + log1p(one.tail))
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
