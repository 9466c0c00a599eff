from sco._core.online.iterate cimport Gradient, Iterate
from sco._core.rows cimport RowKernels, Rows


# A position in a pass over `count` examples, in the given order or, if that is NULL, their own.
cdef struct Cursor:
    const Py_ssize_t* order
    Py_ssize_t position, count


cdef inline Py_ssize_t upcoming(const Cursor* cursor, Py_ssize_t lead) noexcept nogil:
    cdef Py_ssize_t position = min(cursor.position + lead, cursor.count - 1)
    return position if cursor.order == NULL else cursor.order[position]


cdef class Feed:
    cdef readonly Py_ssize_t n, dim
    cdef Py_ssize_t cost  # the elements that an evaluation visits, beyond its row
    cdef const RowKernels* kernels
    cdef double* scratch
    cdef object owner
    # The declared Lipschitz constant, its dual norm, and what makes the error for a steeper row.
    cdef double steepest, dual_norm
    cdef object contradiction

    cdef int reserve(self, Py_ssize_t count) except -1
    cdef int hold_to_limit(self, Py_ssize_t i, double constant) except -1 nogil
    # Fills g for the example under the cursor, at the iterate and the intercept.
    cdef int evaluate(
        self, Iterate iterate, double intercept, const Cursor* cursor, Gradient* g
    ) except -1 nogil


cdef class RowFeed(Feed):
    cdef readonly Py_ssize_t columns
    cdef readonly bint labelled
    cdef Rows rows
    cdef const double* labels
    cdef object label_owner
    cdef Py_ssize_t lead

    # `evaluate` for example i, given in g.row and g.label.
    cdef int assess(
        self, Iterate iterate, double intercept, Py_ssize_t i, Gradient* g
    ) except -1 nogil


# Measures g.row, and refuses it if it is not finite.
cdef int measure_finite(Iterate iterate, Py_ssize_t i, Gradient* g) except -1 nogil
