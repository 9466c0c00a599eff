"""Losses of one score u = ⟨w, x⟩, each written once for every loop and solver."""

from libc.math cimport INFINITY, NAN, exp, fabs, log, log1p


cdef class ScalarLoss:
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = NAN
        return NAN

    cdef int refuse_label(self, Py_ssize_t row, double y) except -1 nogil:
        with gil:
            allowed = "-1 or +1" if self.classifies else "finite, not NaN or inf"
            raise ValueError(f"row {row} has the label {y:g}; labels must be {allowed}")


cdef class MarginLoss(ScalarLoss):
    def __cinit__(self):
        self.classifies = True


cdef class Hinge(MarginLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        cdef double shortfall = 1 - y * u
        slope[0] = -y if shortfall > 0 else 0
        return max(shortfall, 0)


cdef class SquaredHinge(MarginLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        cdef double shortfall = max(1 - y * u, 0)
        slope[0] = -2 * y * shortfall
        return shortfall * shortfall


cdef class Logistic(MarginLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        cdef double margin = y * u
        cdef double tail = exp(-fabs(margin))
        slope[0] = -y * (tail if margin > 0 else 1) / (1 + tail)
        return max(-margin, 0) + log1p(tail)


cdef class Squared(ScalarLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = u - y
        return 0.5 * (u - y) * (u - y)


cdef class Huber(ScalarLoss):
    cdef double threshold

    def __cinit__(self, double threshold):
        self.threshold = threshold

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = min(max(u - y, -self.threshold), self.threshold)
        return slope[0] * (u - y - 0.5 * slope[0])


cdef class Pinball(ScalarLoss):
    """Two lines that meet at u = y, with slopes low < 0 < high."""

    cdef double low, high

    def __cinit__(self, double low, double high):
        self.low, self.high = low, high

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = self.high if u > y else self.low if u < y else 0
        return slope[0] * (u - y)


cdef class Linear(ScalarLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = 1
        return u


cdef class NegLog(ScalarLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = -1 / u if u > 0 else -INFINITY
        return -log(u) if u > 0 else INFINITY
