from sco._core.rows cimport Row


# A loss of the whole vector w. An instance owns its scratch space, so it serves one thread.
cdef class Oracle:
    cdef readonly Py_ssize_t dim, columns  # the lengths of w and of an example
    cdef double steepest, dual_norm
    cdef double* example
    cdef object scratch

    # Sets value to f(w; row) and all of gradient to a subgradient, both finite. Otherwise it
    # raises an error that names row i. It never changes w.
    cdef int evaluate(
        self, const double* w, const Row* row, Py_ssize_t i, double* value, double* gradient
    ) except -1 nogil

    # What a subclass supplies: the same for the dense example z, which it may overwrite.
    cdef int call(
        self, const double* w, Row* z, Py_ssize_t i, double* value, double* gradient
    ) except -1 nogil


# After `evaluate`, `example` holds the residual w − z.
cdef class Distance(Oracle):
    cdef double p
