"""Euclidean projections, ℓ1 proximal steps and support functions of the domains."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, copysign, exp, fabs, log

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.parts.norms cimport dense_row, row_norm
from sco._core.rows cimport Row, RowKernels_for, column_of, value_of
from sco._core.runtime cimport instruction_set

cnp.import_array()


cdef class Domain:
    def __cinit__(self, Py_ssize_t dim, *_shape):
        self.dim = dim
        self.row_kernels = RowKernels_for(instruction_set())

    cdef void project(self, double* w) noexcept nogil:
        pass

    cdef void prox(self, double* w, double tau) noexcept nogil:
        # Shrinking first is exact on a box, and on any set that changes of sign leave alone.
        cdef Py_ssize_t j
        if tau > 0:
            for j in range(self.dim):
                w[j] -= min(max(w[j], -tau), tau)
        self.project(w)

    cdef double support(self, const Row* row, double sign) noexcept nogil:
        return 0 if row_norm(row, INFINITY) == 0 else INFINITY

    def nearest(self, v, double tau=0):
        """`prox` of the float64 vector v, as a new array."""
        doubles(v, self.dim)
        result = v.copy()
        cdef double* w = writable_doubles(result, self.dim)
        with nogil:
            self.prox(w, tau)
        return result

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
        cdef Row row = dense_row(w, self.dim, self.row_kernels)
        cdef double length = row_norm(&row, 2)
        cdef Py_ssize_t j
        if length > self.radius:
            for j in range(self.dim):
                w[j] = w[j] / length * self.radius


cdef void lower_to_total(double* w, Py_ssize_t dim, double total, bint signs) noexcept nogil:
    cdef double top = -INFINITY, level = -total, excess, x
    cdef Py_ssize_t j, count, before = dim + 1
    for j in range(dim):
        top = max(top, fabs(w[j]) if signs else w[j])
    while True:
        excess, count = 0, 0
        for j in range(dim):
            x = (fabs(w[j]) if signs else w[j]) - top - level
            if x > 0:
                excess += x
                count += 1
        level += (excess - total) / count
        if count >= before:
            break
        before = count
    for j in range(dim):
        x = max((fabs(w[j]) if signs else w[j]) - top - level, 0)
        w[j] = copysign(x, w[j]) if signs else x


cdef class L1Ball(NormBall):
    cdef void project(self, double* w) noexcept nogil:
        cdef Row row = dense_row(w, self.dim, self.row_kernels)
        if row_norm(&row, 1) > self.radius:
            lower_to_total(w, self.dim, self.radius, True)


cdef class Simplex(Domain):
    cdef void project(self, double* w) noexcept nogil:
        lower_to_total(w, self.dim, 1, False)

    cdef void prox(self, double* w, double tau) noexcept nogil:
        self.project(w)

    cdef double support(self, const Row* row, double sign) noexcept nogil:
        cdef double largest = 0 if row.count < self.dim else -INFINITY
        cdef Py_ssize_t k
        for k in range(row.count):
            largest = max(largest, sign * value_of(row, k))
        return largest


cdef class LpBall(NormBall):
    """For 1 < p ≤ 2. In units of the radius, each size x solves x + μ·x^(p−1) = |v|."""

    def __cinit__(self, Py_ssize_t dim, *_shape):
        self.scratch = np.empty(dim)
        self.sizes = writable_doubles(self.scratch, dim)

    cdef void project(self, double* w) noexcept nogil:
        cdef Row row = dense_row(w, self.dim, self.row_kernels)
        cdef Row sizes = dense_row(self.sizes, self.dim, self.row_kernels)
        cdef double p = self.p, length = row_norm(&row, p)
        if not length > self.radius:
            return
        # Newton's method on log Σx^p against log μ, inside a bracket.
        cdef double unit = log(self.radius), high = log(row_norm(&row, p / (p - 1))) - unit
        cdef double low = high - 60, log_mu = high, total, slope, share, log_x, power, step
        cdef Py_ssize_t j
        cdef int _attempt
        for _attempt in range(100):
            total = slope = 0
            for j in range(self.dim):
                self.sizes[j] = 0
                if w[j] != 0:
                    log_x = log_size(log(fabs(w[j])) - unit, log_mu, p, &share)
                    self.sizes[j], power = exp(log_x), exp(p * log_x)
                    total += power
                    slope += p * power * share / (1 + (p - 2) * share)
            if total > 1:
                low = log_mu
            else:
                high = log_mu
            if fabs(total - 1) < 1e-14 or high - low < 1e-15 * (1 + fabs(high)):
                break
            step = log(total) * total / slope
            log_mu = log_mu + step if low < log_mu + step < high else (low + high) / 2
        length = row_norm(&sizes, p)
        for j in range(self.dim):
            w[j] = copysign(self.sizes[j] / length * self.radius, w[j])


cdef double log_size(double log_v, double log_mu, double p, double* share) noexcept nogil:
    """log x where x + μ·x^(p−1) = v. Sets share to the second term's part of v."""
    # The equation is convex in log x, so Newton's method falls to the root from above.
    cdef double log_x = min(log_v, (log_v - log_mu) / (p - 1)), first, step = INFINITY
    while step > 1e-9 * (1 + fabs(log_x)):
        first, share[0] = exp(log_x - log_v), exp(log_mu + (p - 1) * log_x - log_v)
        step = (first + share[0] - 1) / (first + (p - 1) * share[0])
        log_x -= step
    return log_x


cdef class Box(Domain):
    def __cinit__(self, Py_ssize_t dim, low, high):
        self.stride = low.size > 1
        self.low = doubles(low, dim if self.stride else 1)
        self.high = doubles(high, dim if self.stride else 1)
        self.owners = low, high

    cdef void project(self, double* w) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            w[j] = min(max(w[j], self.low[j * self.stride]), self.high[j * self.stride])

    cdef double support(self, const Row* row, double sign) noexcept nogil:
        cdef double total = 0, x
        cdef Py_ssize_t k
        for k in range(row.count):
            x = sign * value_of(row, k)
            if x != 0:
                total += x * (self.high if x > 0 else self.low)[column_of(row, k) * self.stride]
        return total
