"""Symmetric matrices, kept in their upper triangle: sums of outer products, and Cholesky's factor.

BLAS would round differently on each number of threads, ignore Ctrl-C, and at these sizes spend
most of its time waking threads.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport isfinite, sqrt
from libc.string cimport memcpy

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.rows cimport RowKernels, RowKernels_for
from sco._core.runtime cimport check_interrupt, instruction_set

cnp.import_array()


cdef extern from "simd/products.h" nogil:
    enum:
        STRIP
        MAX_DEPTH

    ctypedef struct Panel:
        const double* values
        Py_ssize_t depth, size, down, across

    ctypedef struct ProductKernels:
        void (*pack)(const Panel*, double*) noexcept nogil
        void (*multiply)(
            const Panel*, const double*, Py_ssize_t, double, double*, Py_ssize_t
        ) noexcept nogil

    const ProductKernels* ProductKernels_for(int instruction_set)


cdef enum:
    PIVOTS_PER_PANEL = 48
    PRODUCTS_PER_INTERRUPT_CHECK = 1 << 27


@cython.final
@cython.internal
cdef class Multiplier:
    """Adds Gram matrices of panels, each of at most `depth` rows and `size` columns."""

    cdef object scratch
    cdef double* packed
    cdef double work

    def __cinit__(self, Py_ssize_t depth, Py_ssize_t size):
        cdef Py_ssize_t room = depth * (size + STRIP) + 8
        self.scratch = np.empty(room)
        self.packed = <double*>((<size_t>writable_doubles(self.scratch, room) + 63) & ~63)

    cdef int add(self, Panel panel, double sign, double* out, Py_ssize_t stride) except -1 nogil:
        cdef const ProductKernels* kernels = ProductKernels_for(instruction_set())
        cdef Py_ssize_t first = 0
        kernels.pack(&panel, self.packed)
        while first < panel.size:
            kernels.multiply(&panel, self.packed, first, sign, out, stride)
            first += STRIP
            self.work += first * STRIP * panel.depth
        if self.work > PRODUCTS_PER_INTERRUPT_CHECK:
            self.work = 0
            check_interrupt()
        return 0


def add_gram(matrix, block, bint of_rows):
    """Adds the inner products of the block's columns, or of its rows."""
    cdef Py_ssize_t height = block.shape[0], width = block.shape[1]
    cdef Py_ssize_t done = 0, depth = width if of_rows else height
    cdef const double* values = doubles(block, height * width)
    cdef Panel panel = Panel(NULL, 0, width, width, 1)
    if of_rows:
        panel = Panel(NULL, 0, height, 1, width)
    cdef double* out = writable_doubles(matrix, panel.size * panel.size)
    cdef Multiplier multiplier = Multiplier(min(depth, MAX_DEPTH), panel.size)
    with nogil:
        while done < depth:
            panel.values, panel.depth = values + done * panel.down, min(depth - done, MAX_DEPTH)
            multiplier.add(panel, 1, out, panel.size)
            done += panel.depth


def mirror(matrix):
    """Fills in the lower triangle."""
    cdef Py_ssize_t i, j, size = len(matrix)
    cdef double* out = writable_doubles(matrix, size * size)
    for i in range(size):
        for j in range(i):
            out[i * size + j] = out[j * size + i]


@cython.final
cdef class Cholesky:
    """The inverse of a positive semidefinite matrix, as a function of a vector.

    The diagonal is raised by the least share that lets the factorisation through.
    """

    cdef object factor_array
    cdef double* factor  # its diagonal holds reciprocals
    cdef Py_ssize_t size
    cdef const RowKernels* kernels

    def __cinit__(self, matrix):
        cdef Py_ssize_t i, at, size = len(matrix)
        cdef const double* given = doubles(matrix, size * size)
        cdef Multiplier multiplier = Multiplier(PIVOTS_PER_PANEL, size)
        cdef double jitter = 1e-15
        self.size, self.kernels = size, RowKernels_for(instruction_set())
        self.factor_array = np.zeros((size, size))
        self.factor = writable_doubles(self.factor_array, size * size)
        with nogil:
            while jitter < 1e3:
                for i in range(size):
                    at = i * size + i
                    memcpy(self.factor + at, given + at, (size - i) * sizeof(double))
                    self.factor[at] = 1 if given[at] <= 0 else given[at] * (1 + jitter)
                if self.eliminate(multiplier):
                    return
                jitter *= 30
        raise ValueError("the curvature of the objective overflows; rescale the data")

    cdef int eliminate(self, Multiplier multiplier) except -1 nogil:
        cdef Py_ssize_t i, j, k, first = 0, size = self.size
        cdef double* row
        cdef double* above
        cdef double scale
        for k in range(size):
            row = self.factor + k * size + k
            if k - first == PIVOTS_PER_PANEL:
                above = self.factor + first * size + k
                multiplier.add(Panel(above, k - first, size - k, size, 1), -1, row, size)
                first = k
            for i in range(first, k):
                above = self.factor + i * size + k
                self.kernels.add_scaled(row, -above[0], above, size - k, False)
            if not (row[0] > 0 and isfinite(row[0])):
                return False
            scale = row[0] = 1 / sqrt(row[0])
            for j in range(1, size - k):
                row[j] *= scale
        return True

    def __call__(self, vector):
        solution = np.array(vector, np.float64)
        cdef Py_ssize_t k, size = self.size
        cdef double* x = writable_doubles(solution, size)
        cdef const double* row
        for k in range(size):
            row = self.factor + k * size + k
            x[k] *= row[0]
            self.kernels.add_scaled(x + k + 1, -x[k], row + 1, size - k - 1, False)
        for k in reversed(range(size)):
            row = self.factor + k * size + k
            x[k] = (x[k] - self.kernels.dot(x + k + 1, row + 1, size - k - 1, False)) * row[0]
        return solution
