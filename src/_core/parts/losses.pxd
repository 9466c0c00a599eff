cdef class ScalarLoss:
    # The loss at score u and label y. Sets slope to its derivative in u; at a kink, the one
    # closest to 0.
    cdef double evaluate(self, double u, double y, double* slope) noexcept nogil

    # Whether labels must be -1 or +1.
    cdef readonly bint classifies

    # Raises for a label that accepts() turned down.
    cdef int refuse_label(self, Py_ssize_t row, double y) except -1 nogil


cdef inline bint accepts(ScalarLoss loss, double y) noexcept nogil:
    return y * y == 1 if loss.classifies else y - y == 0
