from sco._core.rows cimport Rows


# One share of a pass over all rows. A subclass says what to do with a run of them.
cdef class Lane:
    cdef Rows rows
    cdef const double* w
    cdef const double* shares  # NULL unless a gradient is wanted
    cdef double* values  # a row each, shared by all lanes
    cdef double* gradient  # this lane's own partial sum

    cdef int visit(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil


# How many lanes suit a pass. It depends on sizes alone, so the bits do not depend on the threads.
cdef int lanes_for(double work, Py_ssize_t gradient_size) noexcept

# Gives (values, a gradient of `size` entries or None). `work` is the pass's cost, in entries.
cdef tuple drive(list lanes, Rows rows, const double* w, shares, Py_ssize_t size, double work)
