from sco._core.rows cimport Row


cdef class Examples:
    cdef readonly Py_ssize_t n, dim
    cdef readonly bint sparse

    # Sets row.indices (NULL if dense), row.wide and row.count to the columns of example i.
    cdef int support(self, Py_ssize_t i, Row* row) except -1 nogil

    # Given w at the `count` columns of the support, sets out = α²(w − x) at those columns and
    # gives ‖α(w − x)‖². out may be w.
    cdef double pull(
        self, Py_ssize_t i, Py_ssize_t count, const double* w, double* out
    ) except? -1 nogil
