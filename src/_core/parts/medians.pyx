"""Weighted medians of columns, each pulled by a convex term of its own coordinate."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport log
from libc.stdint cimport int64_t

from sco._core.arrays cimport doubles, elements, writable_doubles
from sco._core.parts.norms cimport slope_of

cnp.import_array()


# l1·|x| + l2/2·x² + multiplier·|x|^p / p + entropy·x·log x
cdef struct Pull:
    double l1, l2, multiplier, p, entropy


cdef inline double pull_slope(const Pull* pull, double x, double side) noexcept nogil:
    """The derivative at x; at 0, that on the side with the sign of `side`, or their mean."""
    cdef double sign = slope_of(x if x else side, 1)
    cdef double slope = pull.l1 * sign + pull.l2 * x
    if pull.multiplier:
        slope += pull.multiplier * (sign if pull.p == 1 else slope_of(x, pull.p))
    return slope + pull.entropy * (log(x) + 1) if pull.entropy else slope


cdef double crossing(const Pull* pull, double slope, double low, double high) noexcept nogil:
    """Where the pull's derivative is −slope, between two points on one side of 0."""
    cdef double left = slope + pull_slope(pull, low, 1), middle
    cdef int _step
    if pull.entropy == 0 and (pull.p == 1 or pull.p == 2):
        return low + (high - low) * (left / (left - slope - pull_slope(pull, high, -1)))
    for _step in range(64):
        middle = low / 2 + high / 2
        if slope + pull_slope(pull, middle, 0) < 0:
            low = middle
        else:
            high = middle
    return low / 2 + high / 2


@cython.final
cdef class Columns:
    """Column j's values are values[starts[j]:starts[j + 1]], in order, and include any kink of the
    pull. Each column's weights add up to `total`; they are overwritten."""

    cdef Py_ssize_t dim
    cdef const double* values
    cdef const int64_t* starts
    cdef double* slopes  # of the mean absolute deviation, just above each value
    cdef object owners

    def __cinit__(self, values, weights, starts, double total):
        self.dim, self.owners = starts.size - 1, (values, weights, starts)
        self.starts = <const int64_t*>elements(starts, cnp.NPY_INT64, self.dim + 1)
        self.values = doubles(values, self.starts[self.dim])
        self.slopes = writable_doubles(weights, self.starts[self.dim])
        cdef Py_ssize_t j, k
        cdef double below
        with nogil:
            for j in range(self.dim):
                below = 0
                for k in range(self.starts[j], self.starts[j + 1]):
                    below += self.slopes[k]
                    self.slopes[k] = (2 * below - total) / total

    def minimize(
        self, double l1, double l2, double multiplier, double p, double entropy, bint positive
    ):
        """Each column's minimiser within its values, and the deviation's slope that proves it.

        `positive` says that no value is negative, so that 0 is an end and not a kink.
        """
        cdef Pull pull = Pull(l1, l2, multiplier, p, entropy)
        answer = np.empty((2, self.dim))
        cdef double* w = writable_doubles(answer, 2 * self.dim)
        cdef double* proof = w + self.dim
        cdef Py_ssize_t j, first, low, high, k
        cdef double before, x
        with nogil:
            for j in range(self.dim):
                first = low = self.starts[j]
                high = self.starts[j + 1] - 1
                while low < high:
                    k = (low + high) // 2
                    if self.slopes[k] + pull_slope(&pull, self.values[k], 1) < 0:
                        low = k + 1
                    else:
                        high = k
                x, before = self.values[low], self.slopes[low - 1] if low > first else -1
                if (
                    low > first
                    and self.values[low - 1] < x
                    and before + pull_slope(&pull, x, -1) > 0
                ):
                    w[j], proof[j] = crossing(&pull, before, self.values[low - 1], x), before
                else:
                    w[j] = x
                    proof[j] = min(max(-pull_slope(&pull, x, positive), before), self.slopes[low])
        return answer[0], answer[1]
