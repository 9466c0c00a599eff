"""Norms of vectors, and row-by-row sums whose bits do not depend on how many rows there are."""

import numpy as np

cimport numpy as cnp

from sco._core.arrays cimport (
    doubles, elements, is_single, optional_doubles, real_kind, real_offset, writable_doubles
)
from sco._core.parts.norms cimport dense_row, row_norm
from sco._core.rows cimport Row, RowKernels, RowKernels_for
from sco._core.runtime cimport check_interrupt, instruction_set, pieces

cnp.import_array()

cdef enum:
    PIECE = 1 << 22
    # Up to this width, plain loops beat vector kernels.
    NARROW = 6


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


def running_sums(first, rows, weights=None):
    """first, first + weights[0]·rows[0], ...: one more row than `rows` has."""
    cdef Py_ssize_t n = len(rows), dim = np.size(first)
    result = np.empty((n + 1, *rows.shape[1:]))
    result[0] = first
    cdef double* sums = writable_doubles(result, (n + 1) * dim)
    accumulate(sums, dim, doubles(rows, n * dim), optional_doubles(weights, n), n, dim)
    return result


def total_of(first, rows):
    """The last of the `running_sums`."""
    cdef Py_ssize_t n = len(rows), dim = first.size
    result = first.copy()
    accumulate(writable_doubles(result, dim), 0, doubles(rows, n * dim), NULL, n, dim)
    return result


cdef void accumulate(
    double* sums, Py_ssize_t stride, const double* terms, const double* weights, Py_ssize_t n,
    Py_ssize_t dim,
) noexcept:
    """Each sum is written `stride` entries after the one before."""
    cdef Py_ssize_t i, j
    cdef double carried, weight
    if dim <= NARROW:
        for j in range(dim):
            carried = sums[j]
            for i in range(n):
                carried += (1 if weights == NULL else weights[i]) * terms[i * dim + j]
                sums[(i + 1) * stride + j] = carried
        return
    for i in range(n):
        weight = 1 if weights == NULL else weights[i]
        for j in range(dim):
            sums[(i + 1) * stride + j] = sums[i * stride + j] + weight * terms[i * dim + j]


def vertices(costs):
    """For each row of a finite matrix, the unit vector at its first least entry."""
    cdef Py_ssize_t i, j, least, n = costs.shape[0], dim = costs.shape[1]
    cdef const double* cost = doubles(costs, n * dim)
    cdef double lowest
    result = np.zeros((n, dim))
    cdef double* w = writable_doubles(result, n * dim)
    if dim > NARROW:
        result[np.arange(n), costs.argmin(axis=1)] = 1
        return result
    for i in range(n):
        least, lowest = 0, cost[i * dim]
        for j in range(1, dim):
            least = j if cost[i * dim + j] < lowest else least
            lowest = min(lowest, cost[i * dim + j])
        w[i * dim + least] = 1
    return result
