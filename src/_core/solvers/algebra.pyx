"""Dense algebra for the second-order methods, where BLAS has no call or would vary with threads."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.string cimport memset

from sco._core.arrays cimport doubles, elements, writable_doubles
from sco._core.rows cimport (
    Row, RowKernels, RowKernels_for, add_scaled, column_of, fetch, locate, squared_norm, value_of
)
from sco._core.runtime cimport instruction_set
from sco._core.solvers.examples cimport Examples, prefetch_row

cnp.import_array()


def inner(a, b):
    cdef Py_ssize_t size = len(a)
    return RowKernels_for(instruction_set()).dot(doubles(a, size), doubles(b, size), size, False)


cdef const Py_ssize_t* row_numbers(Examples examples, chosen) except NULL:
    cdef Py_ssize_t k, count = len(chosen)
    cdef const Py_ssize_t* rows = <const Py_ssize_t*>elements(chosen, cnp.NPY_INTP, count)
    for k in range(count):
        if not 0 <= rows[k] < examples.n:
            raise IndexError(f"there is no row {rows[k]}")
    return rows


def typical_squared_norm(Examples examples not None):
    """The mean ‖x‖² of a few rows, evenly spread."""
    cdef Py_ssize_t k, count = min(examples.n, 64)
    cdef double total = 0
    cdef Row row
    for k in range(count):
        fetch(examples.rows, k * examples.n // count, &row)
        total += squared_norm(&row)
    return total / count


def gather(Examples examples not None, chosen, factors):
    """The chosen rows, each times its factor, as a dense matrix."""
    cdef Py_ssize_t k, count = len(chosen), size = examples.size
    cdef const Py_ssize_t* rows = row_numbers(examples, chosen)
    cdef const double* factor = doubles(factors, count)
    block = np.empty((count, size))
    cdef double* out = writable_doubles(block, count * size)
    cdef Row row
    with nogil:
        for k in range(count):
            if k + 4 < count and locate(examples.rows, examples.rows.storage, rows[k + 4], &row):
                prefetch_row(&row)
            fetch(examples.rows, rows[k], &row)
            memset(out, 0, size * sizeof(double))
            add_scaled(&row, factor[k], out)
            if examples.intercept:
                out[size - 1] = factor[k]
            out += size
    return block


def add_outer_products(Examples examples not None, chosen, factors, matrix):
    """Adds (factor·x)(factor·x)ᵀ for the chosen rows to the lower triangle, entry by entry."""
    cdef Py_ssize_t k, a, b, count = len(chosen), size = examples.size
    cdef const Py_ssize_t* rows = row_numbers(examples, chosen)
    cdef const double* factor = doubles(factors, count)
    cdef double* out = writable_doubles(matrix, size * size)
    cdef double* line
    cdef double weight, scaled
    cdef Row row
    with nogil:
        for k in range(count):
            fetch(examples.rows, rows[k], &row)
            weight = factor[k] * factor[k]
            for a in range(row.count):
                line, scaled = out + column_of(&row, a) * size, weight * value_of(&row, a)
                for b in range(a + 1):
                    line[column_of(&row, b)] += scaled * value_of(&row, b)
            if examples.intercept:
                add_scaled(&row, weight, out + (size - 1) * size)
                out[size * size - 1] += weight


@cython.final
cdef class Secants:
    """The latest steps, and the changes of gradient that they made: the memory of L-BFGS."""

    cdef list pairs
    cdef Py_ssize_t size, capacity
    cdef const RowKernels* kernels

    def __cinit__(self, Py_ssize_t size, Py_ssize_t capacity):
        self.pairs, self.size, self.capacity = [], size, capacity
        self.kernels = RowKernels_for(instruction_set())

    def remember(self, step, change):
        cdef double curvature = self.dot(step, change)
        if curvature > 0:
            self.pairs.append((step, change, curvature))
            if len(self.pairs) > self.capacity:
                del self.pairs[0]

    def direction(self, gradient, precondition, bint rescale):
        """−H·gradient, where H is `precondition`, corrected to agree with the secants."""
        cdef double weight, curvature
        vector, weights = np.negative(gradient), []
        for step, change, curvature in reversed(self.pairs):
            weight = self.dot(step, vector) / curvature
            self.add(vector, -weight, change)
            weights.append(weight)
        vector = precondition(vector)
        if rescale and self.pairs:
            step, change, curvature = self.pairs[len(self.pairs) - 1]
            vector *= curvature / self.dot(change, precondition(change))
        for step, change, curvature in self.pairs:
            self.add(vector, <double>weights.pop() - self.dot(change, vector) / curvature, step)
        return vector

    cdef double dot(self, a, b) except? -1:
        return self.kernels.dot(doubles(a, self.size), doubles(b, self.size), self.size, False)

    cdef int add(self, a, double scale, b) except -1:
        self.kernels.add_scaled(
            writable_doubles(a, self.size), scale, doubles(b, self.size), self.size, False
        )
        return 0
