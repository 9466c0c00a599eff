"""Euclidean projections, ℓ1 proximal steps and support functions of the domains."""

import numpy as np

cimport numpy as cnp
from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, copysign, fabs, isfinite, log
from libc.string cimport memcpy

from sco._core.arrays cimport doubles, optional_doubles, writable_doubles
from sco._core.parts.kernels cimport DistanceKernels, DistanceKernels_for, PowerSum
from sco._core.parts.norms cimport dense_row, first_fault, row_norm
from sco._core.parts.thresholds cimport Level, Threshold, ThresholdKernels, ThresholdKernels_for
from sco._core.rows cimport Row, RowKernels_for, column_of, value_of
from sco._core.runtime cimport check_interrupt, instruction_set, pieces

cnp.import_array()

cdef enum:
    PIECE = 1 << 16


def is_float_vector(value):
    """Whether the core can read `value` as it is."""
    return (
        cnp.PyArray_CheckExact(value)
        and cnp.PyArray_NDIM(<cnp.ndarray>value) == 1
        and cnp.PyArray_DIM(<cnp.ndarray>value, 0) > 0
        and cnp.PyArray_TYPE(<cnp.ndarray>value) == cnp.NPY_FLOAT64
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>value)
    )


cdef class Domain:
    def __cinit__(self, Py_ssize_t dim, *_shape):
        self.dim = dim
        self.row_kernels = RowKernels_for(instruction_set())

    cdef void project(self, double* w) noexcept nogil:
        pass

    cdef bint project_from(self, const double* v, double* w) noexcept nogil:
        cdef Row row = dense_row(w, self.dim, self.row_kernels)
        memcpy(w, v, self.dim * sizeof(double))
        if first_fault(&row) >= 0:
            return False
        self.project(w)
        return True

    cdef void prox(self, double* w, double tau) noexcept nogil:
        # Shrinking first is exact on a box, and on any set that changes of sign leave alone.
        if tau > 0:
            ThresholdKernels_for(instruction_set()).cut(w, w, self.dim, Level(tau, 0), True)
        self.project(w)

    cdef double support(self, const Row* row, double sign) noexcept nogil:
        return 0 if row_norm(row, INFINITY) == 0 else INFINITY

    def projection(self, v):
        """The projection of the float64 vector v, as a new array; None if v is not finite."""
        cdef const double* given = doubles(v, self.dim)
        cdef cnp.npy_intp size = self.dim
        result = cnp.PyArray_EMPTY(1, &size, cnp.NPY_FLOAT64, 0)
        cdef double* w = writable_doubles(result, size)
        cdef bint finite
        with nogil:
            finite = self.project_from(given, w)
        return result if finite else None

    def project_rows(self, matrix, taus=None):
        """`prox` of each row of a finite float64 matrix, in place; without `taus`, `project`."""
        cdef Py_ssize_t i, n = len(matrix), period = 1 + (1 << 16) // self.dim
        cdef double* rows = writable_doubles(matrix, n * self.dim)
        cdef const double* tau = optional_doubles(taus, n)
        with nogil:
            for i in range(n):
                self.prox(rows + i * self.dim, 0 if tau == NULL else tau[i])
                if i % period == 0:
                    check_interrupt()

    def largest_score(self, v):
        """`support` of the float64 vector v."""
        cdef Row row = dense_row(doubles(v, self.dim), self.dim, self.row_kernels)
        return self.support(&row, 1)


cdef class NormBall(Domain):
    def __cinit__(self, Py_ssize_t _dim, double radius, double p):
        self.radius, self.p = radius, p

    cdef double support(self, const Row* row, double sign) noexcept nogil:
        return self.radius * row_norm(row, INFINITY if self.p == 1 else self.p / (self.p - 1))


cdef class Ball(NormBall):
    cdef void project(self, double* w) noexcept nogil:
        self.project_from(w, w)

    cdef bint project_from(self, const double* v, double* w) noexcept nogil:
        cdef const ThresholdKernels* kernels = ThresholdKernels_for(instruction_set())
        cdef Row row = dense_row(v, self.dim, self.row_kernels)
        cdef double length = row_norm(&row, 2)
        if not isfinite(length) and first_fault(&row) >= 0:
            return False
        if length <= self.radius:
            if w != v:
                memcpy(w, v, self.dim * sizeof(double))
            return True
        if self.radius / length < DBL_MIN:
            kernels.rescale(w, v, self.dim, 1 / max(row_norm(&row, INFINITY), 1))
            row.values = v = w
            length = row_norm(&row, 2)
        kernels.rescale(w, v, self.dim, self.radius / length)
        return True


cdef class L1Ball(NormBall):
    def __cinit__(self, Py_ssize_t dim, *_shape):
        self.threshold = Threshold.__new__(Threshold, dim, self.radius, True)

    cdef void project(self, double* w) noexcept nogil:
        self.threshold.apply(w, w)

    cdef bint project_from(self, const double* v, double* w) noexcept nogil:
        return self.threshold.apply(v, w)


cdef class Simplex(Domain):
    def __cinit__(self, Py_ssize_t dim):
        self.threshold = Threshold.__new__(Threshold, dim, 1.0, False)

    cdef void project(self, double* w) noexcept nogil:
        self.threshold.apply(w, w)

    cdef bint project_from(self, const double* v, double* w) noexcept nogil:
        return self.threshold.apply(v, w)

    cdef void prox(self, double* w, double tau) noexcept nogil:
        self.project(w)

    cdef double support(self, const Row* row, double sign) noexcept nogil:
        cdef double largest = 0 if row.count < self.dim else -INFINITY
        cdef Py_ssize_t k
        for k in range(row.count):
            largest = max(largest, sign * value_of(row, k))
        return largest


cdef class LpBall(NormBall):
    """For 1 < p < inf. In units of the radius, each size x solves x + μ·x^(p−1) = |v|."""

    def __cinit__(self, Py_ssize_t dim, *_shape):
        self.scratch = np.empty(2 * dim)
        self.sizes = writable_doubles(self.scratch, 2 * dim)

    cdef void project(self, double* w) noexcept nogil:
        shrink_into(self, w, False)

    def projection(self, v):
        cdef Row row = dense_row(doubles(v, self.dim), self.dim, self.row_kernels)
        if first_fault(&row) >= 0:
            return None
        result = v.copy()
        cdef double* w = writable_doubles(result, self.dim)
        with nogil:
            shrink_into(self, w, True)
        return result


cdef int shrink_into(LpBall ball, double* w, bint interruptible) except -1 nogil:
    cdef const DistanceKernels* kernels = DistanceKernels_for(instruction_set())
    cdef Py_ssize_t j, piece, start, count, dim = ball.dim
    cdef Row row = dense_row(w, dim, ball.row_kernels)
    cdef double p = ball.p, length = row_norm(&row, p)
    if not length > ball.radius:
        return 0
    # Newton's method on log Σx^p against log μ, inside a bracket.
    cdef double unit = log(ball.radius), largest = log(row_norm(&row, INFINITY))
    cdef double high = largest + log(dim) * (p - 1) / p - unit, low = high - 60
    cdef double log_mu = high + log(1 - ball.radius / length), total, rate, step
    cdef double* logs = ball.sizes + dim
    cdef PowerSum found
    cdef int attempt
    for attempt in range(100):
        total = rate = 0
        for piece in range(pieces(dim, PIECE)):
            start = piece * PIECE
            count = min(<Py_ssize_t>PIECE, dim - start)
            for j in range(start, start if attempt else start + count):
                logs[j] = log(fabs(w[j])) - unit
            found = kernels.shrink(ball.sizes + start, logs + start, count, log_mu, p)
            total, rate = total + found.sum, rate + found.rate
            if interruptible and dim > PIECE:
                check_interrupt()
        if total > 1:
            low = log_mu
        else:
            high = log_mu
        if fabs(total - 1) < 1e-14 or high - low < 1e-15 * (1 + fabs(high)):
            break
        step = log(total) * total / rate
        log_mu = log_mu + step if low < log_mu + step < high else (low + high) / 2
    row.values = ball.sizes
    length = row_norm(&row, p)
    for j in range(dim):
        w[j] = copysign(ball.sizes[j] / length * ball.radius, w[j])
    return 0


cdef class Box(Domain):
    def __cinit__(self, Py_ssize_t dim, low, high):
        self.stride = low.size > 1
        self.low = doubles(low, dim if self.stride else 1)
        self.high = doubles(high, dim if self.stride else 1)
        self.owners = low, high

    cdef void project(self, double* w) noexcept nogil:
        self.project_from(w, w)

    cdef bint project_from(self, const double* v, double* w) noexcept nogil:
        return ThresholdKernels_for(instruction_set()).clip(
            w, v, self.dim, self.low, self.high, self.stride
        )

    cdef double support(self, const Row* row, double sign) noexcept nogil:
        cdef double total = 0, x
        cdef Py_ssize_t k
        for k in range(row.count):
            x = sign * value_of(row, k)
            if x != 0:
                total += x * (self.high if x > 0 else self.low)[column_of(row, k) * self.stride]
        return total
