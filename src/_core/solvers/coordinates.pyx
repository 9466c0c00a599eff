"""Coordinate descent on a quadratic, and the columns that it needs of a CSR matrix."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport copysign, fabs
from libc.stdint cimport int32_t, int64_t

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.rows cimport (
    Row, Rows, add_scaled, column_of, dot, fetch, index_at, locate, squared_norm, value_of
)
from sco._core.runtime cimport check_interrupt
from sco._core.solvers.examples cimport checked_indices

cnp.import_array()

cdef enum:
    ENTRIES_PER_INTERRUPT_CHECK = 1 << 24
    # The other epochs pass over the coordinates that rest on a kink or a bound.
    EPOCHS_PER_FULL_ONE = 5


cdef inline int poll(Py_ssize_t* work, const Row* row) except -1 nogil:
    work[0] += row.count + 16
    if work[0] < ENTRIES_PER_INTERRUPT_CHECK:
        return 0
    work[0] = 0
    return check_interrupt()


cdef inline void set_index(void* indices, Py_ssize_t k, Py_ssize_t index, bint wide) noexcept nogil:
    if wide:
        (<int64_t*>indices)[k] = index
    else:
        (<int32_t*>indices)[k] = <int32_t>index


@cython.final
cdef class Columns:
    """A copy of sparse rows, column by column."""

    cdef object values, indices, starts
    cdef Py_ssize_t n, dim
    cdef bint wide

    def __cinit__(self, Rows rows not None):
        cdef Py_ssize_t i, j, k, work = 0
        cdef Row row
        self.n, self.dim = rows.n, rows.dim
        self.starts = np.zeros(rows.dim + 1, np.intp)
        cdef Py_ssize_t* start = <Py_ssize_t*>cnp.PyArray_DATA(self.starts)
        with nogil:
            for i in range(rows.n):
                fetch(rows, i, &row)
                for k in range(row.count):
                    start[column_of(&row, k) + 1] += 1
                poll(&work, &row)
        np.cumsum(self.starts, out=self.starts)
        cdef Py_ssize_t stored = start[rows.dim]
        self.wide = max(stored, rows.n) >= 2 ** 31 - 1
        self.values = np.zeros(stored)
        self.indices = np.zeros(stored, np.int64 if self.wide else np.int32)
        ends = self.starts.copy()
        cdef Py_ssize_t* end = <Py_ssize_t*>cnp.PyArray_DATA(ends)
        cdef double* value = writable_doubles(self.values, stored)
        cdef void* index = cnp.PyArray_DATA(self.indices)
        with nogil:
            for i in range(rows.n):
                fetch(rows, i, &row)
                for k in range(row.count):
                    j = column_of(&row, k)
                    if end[j] < stored:  # unless the borrowed indices have changed meanwhile
                        value[end[j]] = value_of(&row, k)
                        set_index(index, end[j], i, self.wide)
                        end[j] += 1
                poll(&work, &row)

    def scaled(self, chosen, factors):
        """The CSR arrays of the chosen columns, with each entry times the factor of its row."""
        cdef const Py_ssize_t* column = checked_indices(chosen, self.dim)
        cdef const Py_ssize_t* start = <Py_ssize_t*>cnp.PyArray_DATA(self.starts)
        cdef const double* factor = doubles(factors, self.n)
        cdef Py_ssize_t i, j, k, count = len(chosen), kept = 0, room = 0, work = 0
        for j in range(count):
            room += start[column[j] + 1] - start[column[j]]
        values, indices = np.empty(room), np.empty(room, self.indices.dtype)
        starts = np.zeros(count + 1, self.indices.dtype)
        cdef const double* old_value = <double*>cnp.PyArray_DATA(self.values)
        cdef const void* old_index = cnp.PyArray_DATA(self.indices)
        cdef double* value = writable_doubles(values, room)
        cdef void* index = cnp.PyArray_DATA(indices)
        cdef void* end = cnp.PyArray_DATA(starts)
        cdef bint wide = self.wide
        cdef Row row
        with nogil:
            for j in range(count):
                row.count = start[column[j] + 1] - start[column[j]]
                for k in range(start[column[j]], start[column[j] + 1]):
                    i = index_at(old_index, k, wide)
                    value[kept] = old_value[k] * factor[i]
                    set_index(index, kept, i, wide)
                    kept += factor[i] != 0
                set_index(end, j + 1, kept, wide)
                poll(&work, &row)
        return values[:kept], indices[:kept], starts


@cython.final
cdef class Curvature:
    """The matrix H = G − centre·centreᵀ + l2·I. G is `rows` if `is_gram`, else rows·rowsᵀ.

    `rows` must be the solver's own matrix: its indices are trusted.
    """

    cdef Rows rows
    cdef bint is_gram
    cdef double l2
    cdef readonly object centre, diagonal

    def __cinit__(self, Rows rows not None, bint is_gram, double l2, along):
        """`along` is a Gram matrix's centre, or else the unit vector to take out of each row."""
        self.rows, self.is_gram, self.l2 = rows, is_gram, l2
        self.centre, self.diagonal = np.zeros(rows.n), np.empty(rows.n)
        cdef double* centre = writable_doubles(self.centre, rows.n)
        cdef double* diagonal = writable_doubles(self.diagonal, rows.n)
        cdef const double* unit = NULL
        cdef double square
        cdef Py_ssize_t j, work = 0
        cdef Row row
        if is_gram and (rows.sparse or rows.n != rows.dim):
            raise ValueError("a Gram matrix is dense and square")
        if along is not None:
            unit = doubles(along, rows.dim)
        with nogil:
            for j in range(rows.n):
                self.read(j, &row, &work)
                square = value_of(&row, j) if is_gram else squared_norm(&row)
                if unit != NULL:
                    centre[j] = unit[j] if is_gram else dot(&row, unit)
                diagonal[j] = max(square - centre[j] * centre[j], 1e-13 * square) + l2

    cdef inline int read(self, Py_ssize_t j, Row* row, Py_ssize_t* work) except -1 nogil:
        locate(self.rows, self.rows.storage, j, row)
        return poll(work, row)

    def multiply(self, vector, chosen):
        """The product with the part of H that is in the chosen rows and columns."""
        cdef Py_ssize_t k, count = len(chosen), work = 0
        cdef const Py_ssize_t* index = checked_indices(chosen, self.rows.n)
        cdef const double* v = doubles(vector, count)
        cdef const double* centre = doubles(self.centre, self.rows.n)
        sums, product = np.zeros(self.rows.dim), np.empty(count)
        cdef double* total = writable_doubles(sums, self.rows.dim)
        cdef double* out = writable_doubles(product, count)
        cdef double shift = 0
        cdef Row row
        with nogil:
            for k in range(count):
                if v[k]:
                    self.read(index[k], &row, &work)
                    add_scaled(&row, v[k], total)
                    shift += v[k] * centre[index[k]]
            for k in range(count):
                self.read(index[k], &row, &work)
                out[k] = total[index[k]] if self.is_gram else dot(&row, total)
                out[k] += self.l2 * v[k] - shift * centre[index[k]]
        return product

    def descend(self, point, gradient, double l1, bounds, double accuracy, Py_ssize_t epochs):
        """Moves `point` by a δ that lowers ⟨gradient, δ⟩ + ½δᵀHδ + l1·‖point + δ‖₁ within `bounds`.

        It stops when an epoch gains at most `accuracy` times what all have gained. It gives those
        two gains, and brings `gradient` up to date.
        """
        cdef Py_ssize_t j, epoch, count = self.rows.n, work = 0
        cdef double* w = writable_doubles(point, count)
        cdef double* slope = writable_doubles(gradient, count)
        cdef const double* low = doubles(bounds, 2 * count)
        cdef const double* high = low + count
        cdef const double* centre = doubles(self.centre, count)
        cdef const double* diagonal = doubles(self.diagonal, count)
        sums = np.zeros(self.rows.dim)
        cdef double* total = writable_doubles(sums, self.rows.dim)
        cdef double shift = 0, gain = 0, gained = 0, pull, moved, change
        cdef bint full = True, settled
        cdef Row row
        with nogil:
            for epoch in range(epochs):
                gain = 0
                for j in range(count):
                    if not (diagonal[j] > 0 and (full or is_free(w[j], l1, low[j], high[j]))):
                        continue
                    self.read(j, &row, &work)
                    pull = diagonal[j] * w[j] - slope[j] + shift * centre[j]
                    pull -= total[j] if self.is_gram else dot(&row, total)
                    moved = copysign(max(fabs(pull) - l1, 0.0), pull) / diagonal[j] + 0.0
                    moved = min(max(moved, low[j]), high[j])
                    change = moved - w[j]
                    # A change within the rounding of its own formula would never settle.
                    if fabs(change) * diagonal[j] > 1e-15 * fabs(pull) or (change and not moved):
                        w[j] = moved
                        add_scaled(&row, change, total)
                        shift += change * centre[j]
                        slope[j] += self.l2 * change
                        gain += diagonal[j] * change * change / 2
                gained += gain
                settled = not gain > accuracy * gained
                if settled and full:
                    break
                full = settled or (epochs - epoch) % EPOCHS_PER_FULL_ONE == 2
            for j in range(count):
                self.read(j, &row, &work)
                slope[j] += (total[j] if self.is_gram else dot(&row, total)) - shift * centre[j]
        return gain, gained


cdef inline bint is_free(double w, double l1, double low, double high) noexcept nogil:
    return low < w < high and (w != 0 or l1 == 0)
