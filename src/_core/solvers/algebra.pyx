"""Vector algebra for the solvers, where BLAS has no call or would vary with threads."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.string cimport memset

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.rows cimport (
    Row, RowKernels_for, add_scaled, column_of, fetch, locate, squared_norm, value_of
)
from sco._core.runtime cimport check_interrupt, instruction_set
from sco._core.solvers.examples cimport Examples, checked_indices, prefetch_row

cnp.import_array()

cdef enum:
    PRODUCTS_PER_INTERRUPT_CHECK = 1 << 25


cpdef double inner(a, b) except? -1:
    cdef Py_ssize_t size = len(a)
    return RowKernels_for(instruction_set()).dot(doubles(a, size), doubles(b, size), size, False)


cpdef add_multiple(a, double scale, b):
    cdef Py_ssize_t size = len(a)
    RowKernels_for(instruction_set()).add_scaled(
        writable_doubles(a, size), scale, doubles(b, size), size, False
    )


def typical_squared_norm(Examples examples not None):
    """The mean ‖x‖² of a few rows, evenly spread."""
    cdef Py_ssize_t k, count = min(examples.n, 64)
    cdef double total = 0
    cdef Row row
    for k in range(count):
        fetch(examples.rows, k * examples.n // count, &row)
        total += squared_norm(&row)
    return total / count


def gather(Examples examples not None, chosen, factors, columns=None):
    """The chosen rows, each times its factor, as a dense matrix. Of dense rows, it can keep just
    some `columns`, which the intercept follows."""
    cdef Py_ssize_t j, k, count = len(chosen), kept = examples.rows.dim
    cdef const Py_ssize_t* rows = checked_indices(chosen, examples.n)
    cdef const Py_ssize_t* column = NULL
    if columns is not None:
        column, kept = checked_indices(columns, 0 if examples.rows.sparse else kept), len(columns)
    cdef Py_ssize_t size = kept + examples.intercept
    cdef const double* factor = doubles(factors, count)
    block = np.empty((count, size))
    cdef double* out = writable_doubles(block, count * size)
    cdef double scale
    cdef Row row
    with nogil:
        for k in range(count):
            if k + 4 < count and locate(examples.rows, examples.rows.storage, rows[k + 4], &row):
                prefetch_row(&row)
            fetch(examples.rows, rows[k], &row)
            scale = factor[k]
            if row.indices != NULL:
                memset(out, 0, size * sizeof(double))
                add_scaled(&row, scale, out)
            elif column == NULL:
                for j in range(kept):
                    out[j] = scale * value_of(&row, j)
            else:
                for j in range(kept):
                    out[j] = scale * value_of(&row, column[j])
            if examples.intercept:
                out[kept] = scale
            out += size
    return block


def add_outer_products(Examples examples not None, chosen, factors, matrix):
    """Adds (factor·x)(factor·x)ᵀ for the chosen rows to the upper triangle, entry by entry."""
    cdef Py_ssize_t k, a, b, count = len(chosen), size = examples.size, work = 0
    cdef const Py_ssize_t* rows = checked_indices(chosen, examples.n)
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
                work += row.count
                for b in range(a, row.count):
                    line[column_of(&row, b)] += scaled * value_of(&row, b)
                if examples.intercept:
                    line[size - 1] += scaled
            if examples.intercept:
                out[size * size - 1] += weight
            if work > PRODUCTS_PER_INTERRUPT_CHECK:
                work = 0
                check_interrupt()


@cython.final
cdef class Secants:
    """The latest steps, and the changes of gradient that they made: the memory of L-BFGS."""

    cdef list pairs
    cdef Py_ssize_t size, capacity

    def __cinit__(self, Py_ssize_t size, Py_ssize_t capacity):
        self.pairs, self.size, self.capacity = [], size, capacity

    def remember(self, step, change):
        doubles(step, self.size)
        cdef double curvature = inner(step, change)
        if curvature > 0:
            self.pairs.append((step, change, curvature))
            if len(self.pairs) > self.capacity:
                del self.pairs[0]

    def direction(self, gradient, precondition, bint rescale):
        """−H·gradient, where H is `precondition`, corrected to agree with the secants."""
        cdef double weight, curvature
        vector, weights = np.negative(gradient), []
        for step, change, curvature in reversed(self.pairs):
            weight = inner(step, vector) / curvature
            add_multiple(vector, -weight, change)
            weights.append(weight)
        vector = precondition(vector)
        if rescale and self.pairs:
            step, change, curvature = self.pairs[len(self.pairs) - 1]
            vector *= curvature / inner(change, precondition(change))
        for step, change, curvature in self.pairs:
            add_multiple(vector, weights.pop() - inner(change, vector) / curvature, step)
        return vector
