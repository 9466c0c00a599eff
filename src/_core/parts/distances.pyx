"""‖w − z‖_p over all rows, on threads. For finite p a sparse row costs only its non-zeros."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, fabs, isnan, pow

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.parts.kernels cimport LEAST_RESIDUAL, DistanceKernels, DistanceKernels_for, Run
from sco._core.parts.lanes cimport Lane, drive, lanes_for
from sco._core.parts.norms cimport dense_row, slope_of
from sco._core.parts.oracles cimport Distance
from sco._core.rows cimport Row, Rows, add_scaled, column_of, fetch, value_of
from sco._core.runtime cimport check_interrupt, instruction_set

cnp.import_array()

cdef enum:
    # A run of dense rows stays in the first-level cache.
    RUN_ROWS = 128
    RUN_ENTRIES = 2048


def distances(Rows rows not None, w, double p, shares=None, bint curved=False):
    """Each row's distance; with `shares`, the weighted sum of the subgradients; with `curved`,
    that of the subgradients over the residuals, which is proportional to a bound on the Hessian.
    """
    cdef Py_ssize_t dim = rows.dim, size = dim * (1 + curved) + 1
    cdef const double* point = doubles(w, dim)
    cdef Background background = Background(w, p) if rows.sparse and p < INFINITY else None
    cdef double entries = rows.n * <double>dim if background is None else rows.storage.stored
    cdef double work = entries * (1 if p in (1, 2, INFINITY) else 4) + 32. * rows.n
    lanes = [DistanceLane(dim, p, background, curved) for _ in range(lanes_for(work, size))]
    values, sums = drive(lanes, rows, point, shares, size, work)
    if sums is None:
        return values, None, None
    gradient, curvature = sums[1 : dim + 1], sums[dim + 1 :]
    if background is not None:
        gradient += sums[0] * background.table[:, 1]
        if curved:
            curvature += sums[0] / background.unit * background.table[:, 2]
    return values, gradient, curvature


def ranges(Rows rows not None):
    """The least and the largest entry of each column of a finite matrix."""
    cdef Py_ssize_t i, j, k, dim = rows.dim, work = 0
    lows, highs, counts = np.full(dim, INFINITY), np.full(dim, -INFINITY), np.zeros(dim)
    cdef double* low = writable_doubles(lows, dim)
    cdef double* high = writable_doubles(highs, dim)
    cdef double* count = writable_doubles(counts, dim)
    cdef double x
    cdef Row fetched, row
    with nogil:
        for i in range(rows.n):
            fetch(rows, i, &fetched)
            row = fetched  # a copy that nothing else points to, so that the loops are vectorised
            if row.indices == NULL:
                for j in range(dim):
                    x = value_of(&row, j)
                    low[j], high[j] = min(low[j], x), max(high[j], x)
            else:
                for k in range(row.count):
                    j, x = column_of(&row, k), value_of(&row, k)
                    low[j], high[j], count[j] = min(low[j], x), max(high[j], x), count[j] + 1
            work += row.count + 16
            if work > 1 << 22:
                work = 0
                check_interrupt()
    if rows.sparse:
        np.minimum(lows, 0, out=lows, where=counts < rows.n)
        np.maximum(highs, 0, out=highs, where=counts < rows.n)
    return lows, highs


cdef struct Terms:
    double power, slope, bend  # |x|^p, its derivative over p, and that over x


cdef inline Terms terms_of(double x, double p) noexcept nogil:
    cdef double slope = slope_of(x, p)
    return Terms(slope * x, slope, bend_of(slope, x, p))


cdef inline double bend_of(double slope, double x, double p) noexcept nogil:
    return slope / x if fabs(x) > LEAST_RESIDUAL else pow(LEAST_RESIDUAL, p - 2)


@cython.final
@cython.internal
cdef class Background:
    """The terms of a row of zeros, in units of the largest |w_j|."""

    cdef double unit, total
    cdef Terms* terms
    cdef object table

    def __cinit__(self, point, double p):
        cdef const double* w = doubles(point, point.size)
        cdef Py_ssize_t j
        self.unit = np.abs(point).max() or 1.0
        self.table = np.empty((point.size, 3))
        self.terms = <Terms*>writable_doubles(self.table, 3 * point.size)
        for j in range(point.size):
            self.terms[j] = terms_of(w[j] / self.unit, p)
        self.total = self.table[:, 0].sum()


@cython.final
@cython.internal
cdef class DistanceLane(Lane):
    """Its sums are the background's multiple, then the gradient, then the curvature."""

    cdef Distance oracle
    cdef Background background
    cdef bint curved
    cdef double* slopes
    cdef object scratch

    def __cinit__(self, Py_ssize_t dim, double p, Background background, bint curved):
        self.oracle, self.background, self.curved = Distance(dim, dim, p), background, curved
        self.scratch = np.empty(max(dim, <Py_ssize_t>RUN_ENTRIES) + 8)
        self.slopes = writable_doubles(self.scratch, self.scratch.size)

    cdef int visit(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        cdef Row row
        cdef Py_ssize_t i
        cdef double share
        if not self.rows.sparse:
            return self.visit_dense(start, stop)
        for i in range(start, stop):
            share = 0 if self.shares == NULL else self.shares[i]
            if share == 0 and self.shares != NULL:
                continue
            fetch(self.rows, i, &row)
            if self.background is None or not self.visit_stored(&row, i, share):
                self.visit_whole(&row, i, share)
        return 0

    cdef int visit_dense(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        cdef const DistanceKernels* kernels = DistanceKernels_for(instruction_set())
        cdef Py_ssize_t i, dim = self.rows.dim
        cdef double[RUN_ROWS] factors
        cdef double* gradient
        cdef Row row
        cdef Run run
        run.w, run.dim, run.p = self.w, dim, self.oracle.p
        run.factors, run.slopes = factors, self.slopes
        while start < stop:
            fetch(self.rows, start, &row)
            run.values, run.single, run.lengths = row.values, row.single, self.values + start
            run.count = min(stop - start, max(1, min(RUN_ENTRIES // dim, <Py_ssize_t>RUN_ROWS)))
            kernels.measure(&run)
            if self.shares != NULL:
                run.shares, gradient = self.shares + start, self.gradient + 1
                kernels.pull(&run, gradient, gradient + dim if self.curved else NULL)
            for i in range(start, start + run.count):
                if isnan(self.values[i]):
                    self.values[i] = 0
                    if self.shares == NULL or self.shares[i] != 0:
                        fetch(self.rows, i, &row)
                        self.visit_whole(&row, i, 0 if self.shares == NULL else self.shares[i])
            start += run.count
        return 0

    cdef int visit_whole(self, const Row* row, Py_ssize_t i, double share) except -1 nogil:
        cdef Py_ssize_t j, dim = self.rows.dim
        cdef Row slopes = dense_row(self.slopes, dim, row.kernels)
        self.oracle.evaluate(self.w, row, i, &self.values[i], self.slopes)
        if share == 0 or self.values[i] == 0:
            return 0
        add_scaled(&slopes, share, self.gradient + 1)
        cdef double inverse = 1 / self.values[i]
        if self.curved:
            for j in range(dim):
                self.gradient[1 + dim + j] += share * inverse * bend_of(
                    self.slopes[j], self.oracle.example[j] * inverse, self.oracle.p
                )
        return 0

    cdef bint visit_stored(self, const Row* row, Py_ssize_t i, double share) noexcept nogil:
        """Corrects the background at the stored entries; False where that would lose digits."""
        cdef const Terms* background = self.background.terms
        cdef double p = self.oracle.p, unit = self.background.unit, total = 0, x
        cdef Py_ssize_t j, k
        for k in range(row.count):
            j = column_of(row, k)
            x = (self.w[j] - value_of(row, k)) / unit
            self.slopes[k] = slope_of(x, p)
            total += self.slopes[k] * x - background[j].power
        total += self.background.total
        if not max(self.background.total / 16, 1e-280) < total < INFINITY:
            return False
        cdef double length = pow(total, 1 / p)
        self.values[i] = unit * length
        if share == 0:
            return True
        share *= length / total
        self.gradient[0] += share
        for k in range(row.count):
            j = column_of(row, k)
            self.gradient[1 + j] += share * (self.slopes[k] - background[j].slope)
            if self.curved:
                x = bend_of(self.slopes[k], (self.w[j] - value_of(row, k)) / unit, p)
                self.gradient[1 + self.rows.dim + j] += share / unit * (x - background[j].bend)
        return True
