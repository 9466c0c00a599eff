"""What stored and generated masked examples both offer.

Besides the row interface, each kind has two passes over all its examples:

    squared_distances(w, offset, scale)  gives ‖scale·α_i(w + offset − x_i)‖² for each i
    moments(w, c, curvature, gradient)   sets Σ c_i α_i² and Σ c_i α_i²(w − x_i)

w − x is formed first, so an offset below w's precision still counts where w is close to x.
"""


cdef class Examples:
    cdef int support(self, Py_ssize_t i, Row* row) except -1 nogil:
        row.indices, row.wide, row.count = NULL, False, self.dim
        return 0

    cdef double pull(
        self, Py_ssize_t i, Py_ssize_t count, const double* w, double* out
    ) except? -1 nogil:
        with gil:
            raise NotImplementedError
