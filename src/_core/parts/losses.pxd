# A dual variable is a slope that the loss takes somewhere; ℓ* is the loss's conjugate.
cdef struct Response:
    double dual
    double curvature  # its derivative in u
    double slack  # how far u can move before the dual does
    double mismatch  # an estimate of the anchor's, as `assess` has it


cdef class ScalarLoss:
    # The loss at score u and label y. Sets slope to its derivative in u; at a kink, the one
    # closest to 0.
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil

    # `evaluate` for each of `count` scores. A subclass overrides it only to be faster.
    cdef void evaluate_all(
        self, const double* u, const double* y, Py_ssize_t count, double* values, double* slopes
    ) noexcept nogil

    # The dual a that maximises a·u − ℓ*(a) − stiffness/2·(a − anchor)², or one that gains on the
    # anchor and tends to it. Stiffness may be 0 if the loss is smooth, and then a is the slope.
    cdef Response respond(self, double u, double y, double anchor, double stiffness) noexcept nogil

    # The loss, as `evaluate`. Sets mismatch to ℓ(u) + ℓ*(dual) − dual·u, or just above it.
    cdef double assess(self, double u, double y, double dual, double* mismatch) noexcept nogil

    # The dual variable nearest to a.
    cdef double clip(self, double a, double y) noexcept nogil

    # The largest second derivative in u.
    cdef readonly double smoothness

    # Whether labels must be -1 or +1.
    cdef readonly bint classifies

    # Raises for a label that accepts() turned down.
    cdef int refuse_label(self, Py_ssize_t row, double y) except -1 nogil


cdef inline bint accepts(ScalarLoss loss, double y) noexcept nogil:
    return y * y == 1 if loss.classifies else y - y == 0
