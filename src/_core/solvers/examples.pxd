cimport cython

from sco._core.parts.kernels cimport Block, SweepKernels
from sco._core.parts.losses cimport ScalarLoss
from sco._core.rows cimport Row, Rows


cdef extern from "simd/sweeps.h" nogil:
    void prefetch_bytes(const void* start, Py_ssize_t size)


cdef enum Mode:
    SCORES
    LOSSES
    COMBINATION
    SQUARES
    PRODUCT


cdef struct Sweep:
    Mode mode
    const double* w  # NULL stands for 0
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
    cdef const SweepKernels* kernels
    cdef Py_ssize_t block_rows
    cdef tuple owners

    cdef object run(self, const Sweep* sweep)
    cdef int visit(
        self, const Sweep* sweep, Py_ssize_t first, Py_ssize_t last, double* out
    ) except -1 nogil
    cdef Py_ssize_t collect(
        self, const double* factors, Py_ssize_t first, Py_ssize_t last, Block* block
    ) except -1 nogil
    cdef Py_ssize_t collect_run(
        self, Py_ssize_t first, Py_ssize_t count, Block* block
    ) noexcept nogil
    cdef double evaluate(
        self, Py_ssize_t first, Py_ssize_t count, const double* scores, double* slopes
    ) noexcept nogil
    cdef int add_rows(
        self, const Sweep* sweep, const Block* block, const double* factors, double* out
    ) except -1 nogil
    cdef int refuse_indices(self, const Block* block) except -1 nogil
    cdef int refuse_score(self, Py_ssize_t i) except -1 nogil


# The entries of an intp array, each of which must lie in [0, limit).
cdef const Py_ssize_t* checked_indices(array, Py_ssize_t limit) except NULL


cdef inline void add(Sum* sum, double term) noexcept nogil:
    cdef double corrected = term - sum.error, total = sum.total + corrected
    sum.error = (total - sum.total) - corrected if total - total == 0 else 0
    sum.total = total


cdef inline void prefetch_row(const Row* row) noexcept nogil:
    """The start of a row; the processor follows a longer one by itself."""
    cdef Py_ssize_t count = min(row.count, 256)
    prefetch_bytes(row.values, count * (4 if row.single else 8))
    if row.indices != NULL:
        prefetch_bytes(row.indices, count * (8 if row.wide else 4))
