"""Masked examples: as rows, or, where their masks are generated, by one fused sweep a step."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from sco._core.arrays cimport aligned_zeros, doubles, real_at, real_kind, writable
from sco._core.masked.descent cimport Descent, copied, rescale
from sco._core.masked.examples cimport Examples
from sco._core.masked.generator cimport Measure
from sco._core.online.feeds cimport Cursor, Feed, look_ahead, measure_finite, upcoming
from sco._core.online.iterate cimport Gradient, Iterate, Move
from sco._core.parts.domains cimport Ball
from sco._core.parts.norms cimport row_norm
from sco._core.rows cimport Row, Rows, column_of, value_of

cnp.import_array()


cdef inline void set_loss(Gradient* g, double residual, bint squared) noexcept nogil:
    """For the row α²(w − x), and residual = ‖α(w − x)‖²."""
    g.value = residual if squared else sqrt(residual)
    g.slope = 2 if squared else 1 / g.value if residual else 0


@cython.final
cdef class MaskedRows(Feed):
    """With `ties`, f has the further term Σ_j ties[j]·(w[j] − 1)² on the leading coordinates."""

    cdef Examples examples
    cdef Rows rows  # the examples' columns, if sparse, for prefetching
    cdef bint squared
    cdef const double* ties
    cdef Py_ssize_t tied
    cdef int64_t* columns
    cdef object tie_owners

    def __cinit__(self, dim, Examples examples not None, bint squared, ties, Rows rows):
        if examples.dim != dim or (ties is not None and ties.size > dim):
            raise ValueError(f"the examples or the penalty do not fit {dim} columns")
        self.examples, self.squared, self.n = examples, squared, examples.n
        self.rows = rows if ties is None and rows is not None and rows.n == self.n else None
        if ties is not None:
            self.tied, self.ties = ties.size, doubles(ties, ties.size)
            columns = np.empty(dim if examples.sparse else self.tied, np.int64)
            columns[:self.tied] = np.arange(self.tied)
            self.columns = <int64_t*>writable(columns, cnp.NPY_INT64, columns.size)
            self.tie_owners, self.cost = (ties, columns), 4 * self.tied
        self.reserve(dim + 2 * self.tied)

    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil:
        cdef Py_ssize_t i = upcoming(cursor, 0)
        cdef double* entries = self.scratch + 2 * self.tied
        self.examples.support(i, &g.row)
        if self.rows is not None:
            look_ahead(self.rows, cursor, g)
        g.row.values, g.row.single, g.row.kernels = entries, False, self.kernels
        g.ahead = entries
        iterate.gather(&g.row, entries)
        set_loss(g, self.examples.pull(i, g.row.count, entries, entries), self.squared)
        if self.steepest < INFINITY:
            self.hold_to_limit(i, g.slope * row_norm(&g.row, self.dual_norm))
        if self.tied:
            self.add_ties(iterate, g)
        return measure_finite(iterate, i, g)

    cdef void add_ties(self, Iterate iterate, Gradient* g) noexcept nogil:
        """Makes the row the whole subgradient, on all leading columns and the example's own."""
        cdef double* head = self.scratch
        cdef double* merged = head + self.tied
        cdef Row leading = Row(NULL, self.columns, self.tied, False, True, self.kernels)
        cdef Py_ssize_t j, k, count = self.tied
        iterate.gather(&leading, head)
        for j in range(self.tied):
            g.value += self.ties[j] * (head[j] - 1) ** 2
            merged[j] = 2 * self.ties[j] * (head[j] - 1)
        for k in range(g.row.count):
            j = column_of(&g.row, k)
            if j < self.tied:
                merged[j] += g.slope * value_of(&g.row, k)
                continue
            merged[count] = g.slope * value_of(&g.row, k)
            if g.row.indices != NULL:
                self.columns[count] = j
            count += 1
        if g.row.indices != NULL:
            g.row.indices, g.row.wide = self.columns, True
        g.row.values, g.row.count, g.slope = merged, count, 1


cdef object swept_vector(values, Py_ssize_t dim, dtype, size_t page_offset):
    """Vectors at the same offset in their pages would make loads wait for unrelated stores."""
    vector = aligned_zeros(dim, dtype, page_offset)
    if values is not None:
        vector[:] = values
    return vector


@cython.final
cdef class Swept(Iterate):
    """Euclidean steps with L2 and a ball, on two plain vectors that can become the result."""

    cdef object w, total
    cdef void* w_data
    cdef void* total_data
    cdef bint single
    cdef double radius
    cdef Descent descent

    def __cinit__(self, _plan, domain, _sparse, w, total, _duals, bint single):
        dtype = np.float32 if single else np.float64
        self.single, self.cost = single, 2 * self.dim
        self.radius = (<Ball>domain).radius if isinstance(domain, Ball) else INFINITY
        self.w = swept_vector(w, self.dim, dtype, 1024)
        self.w_data = writable(self.w, real_kind(single), self.dim)
        self.stored.append((self.w, 0, self.dim))
        if self.averages:
            self.total = swept_vector(total, self.dim, dtype, 2048)
            self.total_data = writable(self.total, real_kind(single), self.dim)
            self.stored.append((self.total, 0, self.dim))

    cdef void read(self, double* out) noexcept nogil:
        cdef Py_ssize_t j
        if self.descent is not None:
            self.descent.flush()
        for j in range(self.dim):
            out[j] = real_at(self.w_data, j, self.single)

    cdef void read_total(self, double* out, double factor) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            out[j] = real_at(self.total_data, j, self.single) * factor

    cdef void remember(self) noexcept nogil:
        self.descent.flush()
        memcpy(self.total_data, self.w_data, self.dim * (4 if self.single else 8))

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef double keep = 1 - move.step * move.l2, pull = move.step * move.slope
        cdef double squares = keep * (keep * self.sums.squares - 2 * pull * g.inner)
        squares += pull * g.squares * pull
        cdef double shrink = self.radius / sqrt(squares) if squares > self.radius**2 else 1
        self.descent.step(shrink * keep, shrink * pull, move.share)
        return 0

    def results(self, double shares, Py_ssize_t _size, bint final, dtype, /):
        cdef bint taken = final and self.w.dtype == dtype
        last = self.inside(self.w if taken else copied(self.w, dtype), 1)
        if not shares:
            return last, copied(last, dtype)
        return last, self.inside(self.total if taken else copied(self.total, dtype), 1 / shares)

    cdef object inside(self, w, double factor):
        cdef double length = rescale(w, factor)
        if length > self.radius:
            rescale(w, self.radius / length * (1 - 2.0**-22 if w.itemsize == 4 else 1))
        return w


@cython.final
cdef class Sweeps(Feed):
    """The feed of a `Swept` iterate, whose vectors are up to date again after `release`."""

    cdef Swept iterate
    cdef bint squared

    def __cinit__(self, _dim, examples, bint squared, Swept iterate not None):
        iterate.descent = Descent(examples, iterate.w, iterate.total)
        self.iterate, self.squared, self.n = iterate, squared, examples.n

    def release(self):
        if self.n:
            with nogil:
                self.iterate.descent.flush()
        self.n, self.iterate.descent = 0, None

    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil:
        cdef Py_ssize_t i = upcoming(cursor, 0)
        cdef Measure measure
        self.iterate.descent.measure(i, &measure)
        self.iterate.sums.squares = self.iterate.sums.travelled = measure.length
        g.inner, g.squares = measure.overlap, measure.residual
        set_loss(g, measure.residual, self.squared)
        return self.hold_to_limit(i, g.slope * sqrt(measure.residual))
