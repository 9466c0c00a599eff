cimport cython
from libc.stdint cimport int32_t, int64_t

from sco._core.arrays cimport real_at, real_offset


cdef extern from "simd/rows.h" nogil:
    ctypedef struct RowKernels:
        double (*dot)(const double*, const void*, Py_ssize_t, bint) noexcept nogil
        double (*squared_norm)(const void*, Py_ssize_t, bint) noexcept nogil
        void (*add_scaled)(double*, double, const void*, Py_ssize_t, bint) noexcept nogil
        bint (*ordered)(const void*, Py_ssize_t, Py_ssize_t, bint) noexcept nogil
    const RowKernels* RowKernels_for(int instruction_set)


cdef struct Row:
    const void* values
    const void* indices  # NULL in a dense row; else rising strictly and below dim
    Py_ssize_t count
    bint single  # float32 values
    bint wide  # 64-bit indices
    const RowKernels* kernels


cdef struct Storage:
    const void* values
    const void* indices
    const void* starts
    Py_ssize_t stored
    bint single
    bint wide


@cython.final
cdef class Rows:
    cdef readonly Py_ssize_t n, dim
    cdef readonly bint sparse
    cdef const RowKernels* kernels
    # One pointer, so that other threads see either the borrowed matrix or its sorted copy, whole.
    cdef const Storage* storage
    cdef Storage borrowed, sorted_copy
    cdef list owners

    cdef int attach(self, Storage* storage, values, indices, starts) except -1
    cdef int mend(self, Py_ssize_t i, const Storage* faulty, Row* row) except -1 nogil
    cdef int refuse_values(self, Py_ssize_t i) except -1 nogil


# Raises if the row, whose number is i, holds NaN or inf.
cdef int refuse_entries(const Row* row, Py_ssize_t i) except -1 nogil


cdef inline Py_ssize_t index_at(const void* indices, Py_ssize_t k, bint wide) noexcept nogil:
    return (<const int64_t*>indices)[k] if wide else (<const int32_t*>indices)[k]


cdef inline bint locate(Rows rows, const Storage* storage, Py_ssize_t i, Row* row) noexcept nogil:
    """Points at row i without looking at its indices, which is enough for prefetching."""
    cdef Py_ssize_t start, stop
    row.single, row.wide, row.kernels = storage.single, storage.wide, rows.kernels
    if storage.starts == NULL:
        start, row.count, row.indices = i * rows.dim, rows.dim, NULL
    else:
        start = index_at(storage.starts, i, storage.wide)
        stop = index_at(storage.starts, i + 1, storage.wide)
        if not 0 <= start <= stop <= storage.stored:
            return False
        row.count = stop - start
        row.indices = <const char*>storage.indices + start * (8 if storage.wide else 4)
    row.values = real_offset(storage.values, start, storage.single)
    return True


cdef inline int fetch(Rows rows, Py_ssize_t i, Row* row) except -1 nogil:
    """Row i. Borrowed indices can change at any time, so they are checked at every use."""
    cdef const Storage* storage = rows.storage
    if locate(rows, storage, i, row) and (
        row.indices == NULL or row.kernels.ordered(row.indices, row.count, rows.dim, row.wide)
    ):
        return 0
    return rows.mend(i, storage, row)


cdef inline double value_of(const Row* row, Py_ssize_t k) noexcept nogil:
    return real_at(row.values, k, row.single)


cdef inline Py_ssize_t column_of(const Row* row, Py_ssize_t k) noexcept nogil:
    return k if row.indices == NULL else index_at(row.indices, k, row.wide)


cdef inline double dot(const Row* row, const double* w) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    if row.indices == NULL:
        return row.kernels.dot(w, row.values, row.count, row.single)
    for k in range(row.count):
        total += w[index_at(row.indices, k, row.wide)] * value_of(row, k)
    return total


cdef inline void add_scaled(const Row* row, double scale, double* w) noexcept nogil:
    cdef Py_ssize_t k
    if row.indices == NULL:
        row.kernels.add_scaled(w, scale, row.values, row.count, row.single)
        return
    for k in range(row.count):
        w[index_at(row.indices, k, row.wide)] += scale * value_of(row, k)


cdef inline double squared_norm(const Row* row) noexcept nogil:
    return row.kernels.squared_norm(row.values, row.count, row.single)
