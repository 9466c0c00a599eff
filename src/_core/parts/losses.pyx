"""Losses of one score u = ⟨w, x⟩, each written once for every loop and solver."""

from libc.math cimport INFINITY, NAN, exp, fabs, log, sqrt

from sco._core.parts.kernels cimport SweepKernels_for
from sco._core.parts.margins cimport hinge, split_logistic
from sco._core.runtime cimport instruction_set


cdef class ScalarLoss:
    def __cinit__(self):
        self.smoothness = INFINITY

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = NAN
        return NAN

    cdef void evaluate_all(
        self, const double* u, const double* y, Py_ssize_t count, double* values, double* slopes
    ) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(count):
            values[k] = self.evaluate(u[k], y[k], slopes + k)

    cdef Response respond(self, double u, double y, double anchor, double stiffness) noexcept nogil:
        return Response(NAN, NAN, NAN, NAN)

    cdef double assess(self, double u, double y, double dual, double* mismatch) noexcept nogil:
        mismatch[0] = NAN
        return NAN

    cdef double clip(self, double a, double y) noexcept nogil:
        return NAN

    cdef int refuse_label(self, Py_ssize_t row, double y) except -1 nogil:
        with gil:
            allowed = "-1 or +1" if self.classifies else "finite, not NaN or inf"
            raise ValueError(f"row {row} has the label {y:g}; labels must be {allowed}")


cdef class PiecewiseLoss(ScalarLoss):
    """The largest a·(u − y) − bend/2·a² over a in [low, high]; over y·a, for a classifier."""

    cdef double low, high, bend

    cdef void define(self, double low, double high, double bend, bint classifies) noexcept:
        self.low, self.high, self.bend, self.classifies = low, high, bend, classifies
        self.smoothness = 1 / bend

    cdef inline double nearest(self, double a, double y) noexcept nogil:
        cdef double sign = y if self.classifies else 1
        return sign * min(max(sign * a, self.low), self.high)

    cdef inline double mismatch(self, double residual, double y, double dual) noexcept nogil:
        cdef double slope = self.nearest(residual * min(self.smoothness, 1e300), y)
        return (slope - dual) * (residual - self.bend / 2 * (slope + dual))

    cdef Response respond(self, double u, double y, double anchor, double stiffness) noexcept nogil:
        cdef double resistance = self.bend + stiffness, give = 1 / resistance
        cdef double free = anchor + (u - y - self.bend * anchor) * give
        cdef double dual = self.nearest(free, y)
        return Response(
            dual, give * (dual == free), fabs(free - dual) * resistance,
            self.mismatch(u - y, y, anchor),
        )

    cdef double assess(self, double u, double y, double dual, double* mismatch) noexcept nogil:
        cdef double slope
        mismatch[0] = self.mismatch(u - y, y, dual)
        return self.evaluate(u, y, &slope)

    cdef double clip(self, double a, double y) noexcept nogil:
        return self.nearest(a, y)


cdef class Hinge(PiecewiseLoss):
    def __cinit__(self):
        self.define(-1, 0, 0, True)

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        return hinge(u, y, slope)

    cdef void evaluate_all(
        self, const double* u, const double* y, Py_ssize_t count, double* values, double* slopes
    ) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(count):
            values[k] = hinge(u[k], y[k], slopes + k)


cdef class SquaredHinge(PiecewiseLoss):
    def __cinit__(self):
        self.define(-INFINITY, 0, 0.5, True)

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        cdef double shortfall = max(1 - y * u, 0)
        slope[0] = -2 * y * shortfall
        return shortfall * shortfall


cdef class Squared(PiecewiseLoss):
    def __cinit__(self):
        self.define(-INFINITY, INFINITY, 1, False)

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = u - y
        return 0.5 * (u - y) * (u - y)


cdef class Huber(PiecewiseLoss):
    def __cinit__(self, double threshold):
        self.define(-threshold, threshold, 1, False)

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = min(max(u - y, self.low), self.high)
        return slope[0] * (u - y - 0.5 * slope[0])


cdef class Pinball(PiecewiseLoss):
    """Two lines that meet at u = y, with slopes low < 0 < high."""

    def __cinit__(self, double low, double high):
        self.define(low, high, 0, False)

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = self.high if u > y else self.low if u < y else 0
        return slope[0] * (u - y)


cdef inline double entropy_term(double p) noexcept nogil:
    return p * log(p) if p > 0 else 0


cdef class Logistic(ScalarLoss):
    """Its dual variable is −y·p, where p stands for the chance of the other label."""

    def __cinit__(self):
        self.classifies, self.smoothness = True, 0.25

    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        cdef double tail, linear = split_logistic(u, y, slope, &tail), total = 1 + tail
        return linear + (log(total) + (tail - (total - 1)) / total)  # faster than log1p

    cdef void evaluate_all(
        self, const double* u, const double* y, Py_ssize_t count, double* values, double* slopes
    ) noexcept nogil:
        SweepKernels_for(instruction_set()).logistic(u, y, count, values, slopes)

    cdef Response respond(self, double u, double y, double anchor, double stiffness) noexcept nogil:
        cdef double odds = exp(min(y * u, 700.0)), p = 1 / (1 + odds), old = -y * anchor
        cdef double variance = p * odds * p, middle
        if stiffness:
            # A Newton step with the largest variance between the two can never overshoot.
            middle = min(max(min(p, old), 0.5), max(p, old))
            variance = max(variance, middle * (1 - middle))
        cdef double keep = 1 / (1 + variance * stiffness)
        return Response(
            -y * min(old * (1 - keep) + p * keep, 1.0), variance * keep, 0,
            (p - old) * (p - old) / (2 * variance + 1e-300),
        )

    cdef double assess(self, double u, double y, double dual, double* mismatch) noexcept nogil:
        cdef double slope, value = self.evaluate(u, y, &slope), p = -y * dual
        cdef double variance = min(p * (1 - p), -y * slope * (1 + y * slope))
        if fabs(dual - slope) < 0.25 * variance:
            # Taylor's bound saves two logarithms, and does not cancel.
            mismatch[0] = (dual - slope) * (dual - slope) / (2 * variance)
        else:
            mismatch[0] = value - dual * u + entropy_term(p) + entropy_term(1 - p)
        return value

    cdef double clip(self, double a, double y) noexcept nogil:
        return y * min(max(y * a, -1.0), 0.0)


cdef class Linear(ScalarLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = 1
        return u


cdef class NegLog(ScalarLoss):
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil:
        slope[0] = -1 / u if u > 0 else -INFINITY
        return -log(u) if u > 0 else INFINITY

    cdef Response respond(self, double u, double y, double anchor, double stiffness) noexcept nogil:
        cdef double shifted = u + stiffness * anchor, mismatch
        cdef double root = sqrt(shifted * shifted + 4 * stiffness)
        cdef double size = 2 / (root + shifted) if shifted > 0 else (root - shifted) / stiffness / 2
        mismatch = (1 + anchor * u) * (1 + anchor * u) / 2
        return Response(-size, size / root, 0, mismatch)

    cdef double assess(self, double u, double y, double dual, double* mismatch) noexcept nogil:
        cdef double slope, ratio = -dual * u
        mismatch[0] = ratio - 1 - log(ratio) if ratio > 0 else INFINITY
        return self.evaluate(u, y, &slope)

    cdef double clip(self, double a, double y) noexcept nogil:
        return min(a, 0.0)
