cimport cython

from sco._core.parts.losses cimport ScalarLoss
from sco._core.rows cimport Row, Rows
from sco._core.runtime cimport prefetch


cdef enum Mode:
    SCORES
    LOSSES
    COMBINATION
    SQUARES
    PRODUCT


cdef struct Sweep:
    Mode mode
    const double* w
    const double* factors  # one for each row; a row whose factor is 0 is not read
    double* scores
    double* slopes


# A sum that carries its own rounding error.
cdef struct Sum:
    double total
    double error


@cython.final
cdef class Examples:
    cdef readonly ScalarLoss loss
    cdef readonly Rows rows
    cdef readonly Py_ssize_t n, size  # size counts the intercept
    cdef readonly double entries
    cdef readonly bint intercept
    cdef const double* labels
    cdef const double* shares
    cdef tuple owners

    cdef object run(self, const Sweep* sweep)
    cdef int visit(
        self, const Sweep* sweep, Py_ssize_t first, Py_ssize_t last, double* out
    ) except -1 nogil
    cdef int refuse_score(self, Py_ssize_t i) except -1 nogil


cdef inline void add(Sum* sum, double term) noexcept nogil:
    cdef double corrected = term - sum.error, total = sum.total + corrected
    sum.error = (total - sum.total) - corrected if total - total == 0 else 0
    sum.total = total


cdef inline void prefetch_row(const Row* row) noexcept nogil:
    """The start of a row; the processor follows a longer one by itself."""
    cdef Py_ssize_t offset, count = min(row.count, 256)
    for offset in range(0, count * (4 if row.single else 8) + 63, 64):
        prefetch(<const char*>row.values + offset)
    if row.indices != NULL:
        for offset in range(0, count * (8 if row.wide else 4) + 63, 64):
            prefetch(<const char*>row.indices + offset)
