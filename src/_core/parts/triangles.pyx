"""Recursive least squares on the triangle R of the rows [x y], kept by Givens rotations.

A ridge is d more rows, which cost O(d³) to add. So one that grows is added only now and then, and
the part that is still owed is made up for by a fixed-point iteration.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport fabs, hypot, sqrt
from libc.string cimport memcpy, memset

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.rows cimport RowKernels, RowKernels_for
from sco._core.runtime cimport check_interrupt, instruction_set

cnp.import_array()

# The most ridge that may be owed, as a part of that in R. Each iteration cuts the error this much.
cdef double MOST_OWED = 1.0 / 16
# A column counts as a mix of those before it if all but this part of it is.
cdef double DEPENDENT = 1e-9


@cython.final
cdef class Triangle:
    """Works in place on `factor`, (d + 1) × (d + 1), and on its columns' sums of `squares`."""

    cdef readonly double ridge
    cdef Py_ssize_t dim
    cdef double* factor
    cdef double* squares
    cdef double* spare
    cdef const RowKernels* kernels
    cdef object owners

    def __cinit__(self, factor, squares, double ridge):
        cdef Py_ssize_t size = len(squares)
        self.dim, self.ridge, self.owners = size - 1, ridge, (factor, squares, np.empty(size))
        self.factor = writable_doubles(factor, size * size)
        self.squares = writable_doubles(squares, size)
        self.spare = writable_doubles(self.owners[2], size)
        self.kernels = RowKernels_for(instruction_set())

    def add(self, row):
        self.add_row(doubles(row, self.dim + 1))

    def follow(self, rows, ridges, Py_ssize_t start, points, minima):
        """Adds rows from `start` on. After row i, points[i + 1] minimises ½‖Xw − y‖² plus
        ridges[i]/2·‖w‖², and minima[i] is the value. Gives the number of the row, added but not
        solved for, at which the minimiser is not unique; or the number of rows."""
        cdef Py_ssize_t i, n = len(rows), dim = self.dim
        cdef const double* entries = doubles(rows, n * (dim + 1))
        cdef const double* ridge = doubles(ridges, n)
        cdef double* w = writable_doubles(points, (n + 1) * dim)
        cdef double* minimum = writable_doubles(minima, n)
        with nogil:
            for i in range(max(start, 0), n):
                self.add_row(entries + i * (dim + 1))
                if ridge[i] > (1 + MOST_OWED) * self.ridge or self.is_singular():
                    self.raise_ridge(ridge[i])
                    if self.is_singular():
                        with gil:
                            return i
                memcpy(w + (i + 1) * dim, w + i * dim, dim * sizeof(double))
                minimum[i] = self.solve(w + (i + 1) * dim, ridge[i] - self.ridge)
        return n

    cdef void add_row(self, const double* row) noexcept nogil:
        memcpy(self.spare, row, (self.dim + 1) * sizeof(double))
        self.rotate_in(0)

    cdef int raise_ridge(self, double ridge) except -1 nogil:
        cdef Py_ssize_t j
        for j in range(self.dim if ridge > self.ridge else 0):
            memset(self.spare, 0, (self.dim + 1) * sizeof(double))
            self.spare[j] = sqrt(ridge - self.ridge)
            self.rotate_in(j)
            if j % 64 == 63:
                check_interrupt()
        self.ridge = ridge
        return 0

    cdef void rotate_in(self, Py_ssize_t first) noexcept nogil:
        """Adds the spare row, which is 0 before `first`."""
        cdef Py_ssize_t j, k, size = self.dim + 1
        cdef double* new = self.spare
        cdef double* old
        cdef double length, cosine, sine, kept
        for j in range(first, size):
            self.squares[j] += new[j] * new[j]
        for j in range(first, size):
            if new[j] == 0:
                continue
            old = self.factor + j * size
            length = sqrt(old[j] * old[j] + new[j] * new[j])
            if not 1e-140 < length < 1e140:
                length = hypot(old[j], new[j])
            cosine, sine, old[j] = old[j] / length, new[j] / length, length
            for k in range(j + 1, size):
                kept = old[k]
                old[k], new[k] = cosine * kept + sine * new[k], cosine * new[k] - sine * kept

    cdef bint is_singular(self) noexcept nogil:
        cdef Py_ssize_t j
        cdef double pivot
        for j in range(self.dim):
            pivot = self.factor[j * (self.dim + 2)] / DEPENDENT
            if not pivot * pivot > self.squares[j]:
                return True
        return False

    cdef double solve(self, double* w, double owed) noexcept nogil:
        """Repeats w ← R⁻¹(c − owed·R⁻ᵀw), where c is R's last column, and gives the minimum."""
        cdef Py_ssize_t j, dim = self.dim
        cdef double* pull = self.spare
        cdef const double* row
        cdef double entry, change, size, miss = self.factor[dim * (dim + 2)]
        cdef int _round
        for _round in range(16):
            for j in range(dim):
                pull[j] = owed * w[j]
            for j in range(dim if owed else 0):
                row = self.factor + j * (dim + 1)
                pull[j] /= row[j]
                self.kernels.add_scaled(pull + j + 1, -pull[j], row + j + 1, dim - j - 1, False)
            change = size = 0
            for j in range(dim - 1, -1, -1):
                row = self.factor + j * (dim + 1)
                entry = self.kernels.dot(w + j + 1, row + j + 1, dim - j - 1, False)
                entry = (row[dim] - pull[j] - entry) / row[j]
                change, size = max(change, fabs(entry - w[j])), max(size, fabs(entry))
                w[j] = entry
            if change * owed <= 1e-14 * size * self.ridge:
                break
        size = self.kernels.squared_norm(w, dim, False) if owed else 0
        return (miss * miss + self.kernels.squared_norm(pull, dim, False) + owed * size) / 2
