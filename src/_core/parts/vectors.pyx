"""Norms of vectors, and row-by-row sums whose bits do not depend on how many rows there are."""

import numpy as np

cimport numpy as cnp

from sco._core.arrays cimport doubles, elements, is_single, real_kind, real_offset, writable_doubles
from sco._core.parts.norms cimport dense_row, row_norm
from sco._core.rows cimport Row, RowKernels, RowKernels_for
from sco._core.runtime cimport check_interrupt, instruction_set, pieces

cnp.import_array()

cdef enum:
    PIECE = 1 << 22


def norm(v, double p):
    """‖v‖_p of a float32 or float64 array: the norm of its pieces' norms, for Ctrl-C's sake."""
    cdef Py_ssize_t k, size = v.size, count = pieces(size, PIECE)
    cdef Row piece = dense_row(NULL, size, RowKernels_for(instruction_set()))
    piece.single = is_single(v)
    cdef const void* entries = elements(v, real_kind(piece.single), size)
    cdef double[2] lengths = [0, 0]
    cdef Row pair = dense_row(lengths, 2, piece.kernels)
    for k in range(count):
        piece.values = real_offset(entries, k * PIECE, piece.single)
        piece.count = min(<Py_ssize_t>PIECE, size - k * PIECE)
        lengths[1] = row_norm(&piece, p)
        lengths[0] = row_norm(&pair, p) if k else lengths[1]
        check_interrupt()
    return lengths[0]


def row_norms(matrix, double p):
    cdef Py_ssize_t i, n = matrix.shape[0], dim = matrix.shape[1]
    cdef const double* entries = doubles(matrix, n * dim)
    cdef Row row = dense_row(entries, dim, RowKernels_for(instruction_set()))
    result = np.empty(n)
    cdef double* lengths = writable_doubles(result, n)
    if dim > PIECE:
        result[:] = [norm(long_row, p) for long_row in matrix]
        return result
    for i in range(n):
        row.values = entries + i * dim
        lengths[i] = row_norm(&row, p)
    return result


def row_products(left, right):
    """⟨left_i, right_i⟩ for each row i of `right`, whose rows may be the shorter."""
    cdef Py_ssize_t i, n = right.shape[0], dim = right.shape[1], stride = max(left.shape[1], dim)
    cdef const double* a = doubles(left, n * stride)
    cdef const double* b = doubles(right, n * dim)
    cdef const RowKernels* kernels = RowKernels_for(instruction_set())
    result = np.empty(n)
    cdef double* products = writable_doubles(result, n)
    for i in range(n):
        products[i] = kernels.dot(a + i * stride, b + i * dim, dim, False)
    return result


def running_sums(first, rows):
    """first, first + rows[0], first + rows[0] + rows[1], ...: one more row than `rows` has."""
    cdef Py_ssize_t i, j, n = len(rows), dim = np.size(first)
    cdef const double* terms = doubles(rows, n * dim)
    result = np.empty((n + 1, *rows.shape[1:]))
    result[0] = first
    cdef double* sums = writable_doubles(result, (n + 1) * dim)
    for i in range(n):
        for j in range(i * dim, (i + 1) * dim):
            sums[j + dim] = sums[j] + terms[j]
    return result
