"""Passes over generated examples, x = center ± noise, which take all masks over one tile at a time.

Each sign of the noise is an outcome with its own bits, so noise is the noiseless pass done twice.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cython.parallel cimport prange
from libc.stdint cimport uint64_t
from libc.string cimport memset

from sco._core.arrays cimport (
    all_zero, doubles, elements, is_single, optional_doubles, real_kind, real_offset,
    writable_doubles,
)
from sco._core.masked.generator cimport GROUP, TILE, TILE_WORDS, Group, Outcome, Tile, words_in
from sco._core.rows cimport RowKernels_for
from sco._core.runtime cimport check_interrupt, instruction_set, pieces, prefetch, threads_for

cnp.import_array()

# A task is a batch of rows over a stripe of coordinates, and a round of tasks lies between two
# checks for Ctrl-C. The shapes are fixed, so sums do not depend on the number of threads.
cdef enum:
    BATCH = 256
    STRIPE = 16 * TILE
    ROUND = 64


cdef struct Point:
    const void* w
    bint single
    const double* offset
    double scale


@cython.final
cdef class Generated(Examples):
    def __cinit__(self, Masks masks not None, center, double noise):
        self.n, self.dim, self.masks = masks.n, masks.dim, masks
        self.center, self.noise, self.single = center, noise, is_single(center)
        self.center_data = elements(center, real_kind(self.single), self.dim)

    cdef double pull(
        self, Py_ssize_t i, Py_ssize_t count, const double* w, double* out
    ) except? -1 nogil:
        cdef double[TILE] gradient, curvature
        cdef Point point = Point(w, False, NULL, 1)
        cdef double one = 1, total = 0
        cdef Py_ssize_t j, tile, start, size
        for tile in range(pieces(self.dim, TILE)):
            start = tile * TILE
            size = min(<Py_ssize_t>TILE, self.dim - start)
            clear(gradient, size)
            clear(curvature, size)
            add_tile_moments(self, &point, i, i + 1, &one, start, size, curvature, gradient)
            total += squared_length(gradient, size)
            for j in range(size):
                out[start + j] = gradient[j]
        return total

    def squared_distances(self, w, offset=None, double scale=1):
        cdef Point point = point_at(self, w, offset, scale)
        cdef Py_ssize_t stripes = pieces(self.dim, STRIPE)
        cdef Py_ssize_t tasks = stripes * pieces(self.n, BATCH), first = 0, task, row, rows, i
        cdef double task_size = <double>min(self.dim, STRIPE) * min(self.n, BATCH)
        result, scratch = np.zeros(self.n), np.empty(min(tasks, ROUND) * BATCH)
        cdef double* out = writable_doubles(result, self.n)
        cdef double* partial = writable_doubles(scratch, scratch.size)
        cdef Py_ssize_t count
        with nogil:
            while first < tasks:
                count = min(<Py_ssize_t>ROUND, tasks - first)
                for task in prange(count, num_threads=threads_for(count * task_size / 4)):
                    stripe_distances(
                        self,
                        &point,
                        (first + task) // stripes * BATCH,
                        (first + task) % stripes * STRIPE,
                        partial + task * BATCH,
                    )
                for task in range(count):
                    row = (first + task) // stripes * BATCH
                    rows = min(<Py_ssize_t>BATCH, self.n - row)
                    for i in range(rows):
                        out[row + i] += partial[task * BATCH + i]
                first += count
                check_interrupt()
        return result

    def moments(self, w, coefficients, curvature, gradient):
        cdef Point point = point_at(self, w, None, 1)
        cdef const double* c = doubles(coefficients, self.n)
        cdef double* a = writable_doubles(curvature, self.dim)
        cdef double* g = writable_doubles(gradient, self.dim)
        cdef Py_ssize_t batch, row, rows, first, stop, start, size
        with nogil:
            for batch in range(pieces(self.n, BATCH)):
                row, rows, stop = batch * BATCH, min(<Py_ssize_t>BATCH, self.n - batch * BATCH), 0
                while stop < self.dim:
                    first, stop = stop, min(stop + ROUND * STRIPE, self.dim)
                    for start in prange(
                        first, stop, TILE, num_threads=threads_for((stop - first) * rows / 4.0)
                    ):
                        size = min(<Py_ssize_t>TILE, stop - start)
                        if row == 0:
                            clear(a + start, size)
                            clear(g + start, size)
                        add_tile_moments(
                            self, &point, row, row + rows, c + row, start, size,
                            a + start, g + start,
                        )
                    check_interrupt()


cdef Point point_at(Generated examples, w, offset, double scale) except *:
    cdef bint single = is_single(w)
    return Point(
        elements(w, real_kind(single), examples.dim),
        single,
        optional_doubles(offset, examples.dim),
        scale,
    )


cdef inline void clear(double* values, Py_ssize_t count) noexcept nogil:
    memset(values, 0, count * sizeof(double))


cdef inline double squared_length(const double* values, Py_ssize_t count) noexcept nogil:
    return RowKernels_for(instruction_set()).squared_norm(values, count, False)


cdef inline int outcomes(Generated examples) noexcept nogil:
    return 2 if examples.noise else 1


cdef void outcome_residuals(
    Generated examples, const Point* point, int outcome, Py_ssize_t start, Py_ssize_t count,
    bint squared, double* out,
) noexcept nogil:
    cdef Outcome x = Outcome(
        real_offset(examples.center_data, start, examples.single),
        examples.single,
        -examples.noise if outcome else examples.noise,
    )
    examples.masks.kernels.residuals(
        out,
        real_offset(point.w, start, point.single),
        point.single,
        &x,
        point.offset + start if point.offset != NULL else NULL,
        point.scale,
        squared,
        count,
    )


cdef inline int outcome_bits(
    Generated examples, Py_ssize_t row, Py_ssize_t stop, int outcome, Py_ssize_t start,
    Py_ssize_t count, Group* group,
) noexcept nogil:
    """Fills the group from `row` on, and gives the number of its rows."""
    cdef uint64_t[TILE_WORDS] signs
    cdef uint64_t key
    cdef Py_ssize_t j
    cdef int r, rows = min(stop - row, GROUP)
    for r in range(rows):
        key = examples.masks.key(row + r)
        examples.masks.observed(key, start, count, group.words[r])
        if examples.noise:
            examples.masks.signs(key, start, count, signs)
            for j in range(words_in(count)):
                group.words[r][j] &= ~signs[j] if outcome else signs[j]
    return rows


cdef inline void prefetch_share(
    Generated examples, const Point* point, Py_ssize_t start, int group, int groups
) noexcept nogil:
    """Asks for one group's share of the tile at start, so that memory works meanwhile."""
    cdef Py_ssize_t j, share = (<int>TILE // 8 // groups + 1) * 8
    cdef Py_ssize_t stop = min(start + min((group + 1) * share, TILE), examples.dim)
    for j in range(start + group * share, stop if groups > 1 else 0, 8):
        prefetch(real_offset(point.w, j, point.single))
        prefetch(real_offset(examples.center_data, j, examples.single))


cdef void stripe_distances(
    Generated examples, const Point* point, Py_ssize_t row, Py_ssize_t first, double* out
) noexcept nogil:
    cdef Tile squares
    cdef Group bits
    cdef Py_ssize_t tile, start, count, stop = min(row + BATCH, examples.n)
    cdef int outcome, rows, group, groups = pieces(stop - row, GROUP)
    clear(out, stop - row)
    for tile in range(first // TILE, pieces(min(first + STRIPE, examples.dim), TILE)):
        start = tile * TILE
        count = min(examples.dim - start, TILE)
        clear(squares.values + count, -count & 63)
        for outcome in range(outcomes(examples)):
            outcome_residuals(examples, point, outcome, start, count, True, squares.values)
            if all_zero(squares.values, count * sizeof(double)):
                continue
            for group in range(groups):
                prefetch_share(examples, point, start + TILE, group, groups)
                rows = outcome_bits(
                    examples, row + group * GROUP, stop, outcome, start, count, &bits
                )
                examples.masks.kernels.masked_sums(
                    out + group * GROUP, &squares, &bits, rows, words_in(count)
                )


cdef void add_tile_moments(
    Generated examples, const Point* point, Py_ssize_t row, Py_ssize_t stop, const double* c,
    Py_ssize_t start, Py_ssize_t count, double* curvature, double* gradient,
) noexcept nogil:
    cdef Tile weight, residual
    cdef Group bits
    cdef Py_ssize_t j
    cdef int outcome, rows, group, groups = pieces(stop - row, GROUP)
    for outcome in range(outcomes(examples)):
        clear(weight.values, 64 * words_in(count))
        for group in range(groups):
            prefetch_share(examples, point, start + TILE, group, groups)
            rows = outcome_bits(examples, row + group * GROUP, stop, outcome, start, count, &bits)
            examples.masks.kernels.masked_adds(
                &weight, c + group * GROUP, &bits, rows, words_in(count)
            )
        outcome_residuals(examples, point, outcome, start, count, False, residual.values)
        for j in range(count):
            curvature[j] += weight.values[j]
            gradient[j] += weight.values[j] * residual.values[j]
