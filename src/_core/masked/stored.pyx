"""Passes over users' masked examples. A sparse row costs only its stored entries."""

import numpy as np

cimport cython
cimport numpy as cnp
from cython.parallel cimport prange
from libc.math cimport fmax, fmin
from libc.stdint cimport uint8_t

from sco._core.arrays cimport doubles, elements, optional_doubles, real_offset, writable_doubles
from sco._core.masked.examples cimport Examples
from sco._core.rows cimport Row, Rows, column_of, fetch, index_at, locate, value_of
from sco._core.runtime cimport check_interrupt, instruction_set, pieces, threads_for

cnp.import_array()


cdef extern from "simd/confidences.h" nogil:
    enum:
        SCO_CERTAIN, SCO_BOOLEAN, SCO_FLOAT32, SCO_FLOAT64

    ctypedef struct Entries:
        const void* x
        const void* alpha
        Py_ssize_t count
        bint single
        int kind
        Py_ssize_t rows, x_step

    ctypedef struct ConfidenceKernels:
        void (*add_distances)(
            const Entries*, const double*, const double*, double, double*
        ) noexcept nogil
        double (*pull)(const Entries*, const double*, double*) noexcept nogil
        void (*add_moments)(
            const Entries*, const double*, const double*, double*, double*
        ) noexcept nogil
        void (*cover)(const Entries*, double*, double*) noexcept nogil
    const ConfidenceKernels* ConfidenceKernels_for(int instruction_set)


cdef enum:
    GATHER = 256  # entries of a sparse row that go through the dense kernels at once
    BAND = 8  # dense rows that go through them at once
    ROUND = 1 << 25  # entries between two checks for Ctrl-C
    # Rows are summed in a fixed number of groups, so sums do not depend on the number of threads.
    GROUPS = 8
    GROUP_SIZE = 1 << 18


@cython.final
cdef class Stored(Examples):
    """x, one row or n, with alpha: None, dense booleans, or `Rows` with the same columns as x."""

    cdef Rows x, alpha
    cdef const uint8_t* booleans
    cdef object owner
    cdef Py_ssize_t row_cost
    cdef const ConfidenceKernels* kernels

    def __cinit__(self, Rows x not None, alpha):
        self.x, self.n, self.dim, self.sparse = x, x.n, x.dim, x.sparse
        self.kernels = ConfidenceKernels_for(instruction_set())
        if isinstance(alpha, Rows):
            self.alpha, self.n = alpha, alpha.n
        elif alpha is not None:
            self.owner, self.n = alpha, len(alpha)
            self.booleans = <const uint8_t*>elements(alpha, cnp.NPY_BOOL, self.n * self.dim)
        if x.n != 1 and x.n != self.n:
            raise ValueError("x and alpha differ in their number of rows")
        self.row_cost = 16 + (4 * x.borrowed.stored // self.n if self.sparse else self.dim)

    cdef int support(self, Py_ssize_t i, Row* row) except -1 nogil:
        return fetch(self.x, i if self.x.n > 1 else 0, row)

    cdef inline int read(self, Py_ssize_t i, Row* row, Entries* entries) except -1 nogil:
        cdef Row alpha
        self.support(i, row)
        entries[0] = Entries(
            row.values, NULL, row.count, row.single, SCO_CERTAIN, 1, self.dim * (self.x.n > 1)
        )
        if self.booleans != NULL:
            entries.alpha, entries.kind = self.booleans + i * self.dim, SCO_BOOLEAN
        elif self.alpha is not None:
            fetch(self.alpha, i, &alpha)
            if alpha.count != row.count:
                refuse_changed(i)
            entries.alpha, entries.kind = alpha.values, SCO_FLOAT32 if alpha.single else SCO_FLOAT64
        return 0

    cdef double pull(
        self, Py_ssize_t i, Py_ssize_t count, const double* w, double* out
    ) except? -1 nogil:
        cdef Row row
        cdef Entries entries
        self.read(i, &row, &entries)
        if count != row.count:
            refuse_changed(i)
        return self.kernels.pull(&entries, w, out)

    def column_ranges(self):
        """Vectors (low, high) between which 0 and every value of x lie."""
        lows, highs = np.zeros(self.dim), np.zeros(self.dim)
        cdef double* low = writable_doubles(lows, self.dim)
        cdef double* high = writable_doubles(highs, self.dim)
        cdef Py_ssize_t j, k, i = 0
        cdef Row row
        cdef Entries entries
        with nogil:
            while i < self.x.n:
                self.read(i, &row, &entries)
                if not self.sparse:
                    entries.rows = min(self.x.n - i, BAND)
                    self.kernels.cover(&entries, low, high)
                for k in range(row.count if self.sparse else 0):
                    j = column_of(&row, k)
                    low[j] = fmin(low[j], value_of(&row, k))
                    high[j] = fmax(high[j], value_of(&row, k))
                i += entries.rows
        return lows, highs

    def squared_distances(self, w, offset=None, double scale=1):
        cdef const double* point = doubles(w, self.dim)
        cdef const double* shift = optional_doubles(offset, self.dim)
        result = np.zeros(self.n)
        cdef double* out = writable_doubles(result, self.n)
        cdef Py_ssize_t stop, first = 0
        cdef int k, threads
        with nogil:
            while first < self.n:
                stop = min(first + ROUND // self.row_cost + GROUPS, self.n)
                threads = threads_for((stop - first) * self.row_cost)
                for k in prange(threads, num_threads=threads):
                    self.add_distances(
                        first + (stop - first) * k // threads,
                        first + (stop - first) * (k + 1) // threads,
                        point, shift, scale, out,
                    )
                first = stop
                check_interrupt()
        return result

    cdef int add_distances(
        self, Py_ssize_t i, Py_ssize_t stop, const double* w, const double* offset, double scale,
        double* out,
    ) except -1 nogil:
        cdef double[GATHER] point, shift
        cdef Row row
        cdef Entries entries, part
        cdef Py_ssize_t piece, start
        while i < stop:
            self.read(i, &row, &entries)
            if not self.sparse:
                entries.rows = stop - i
                self.kernels.add_distances(&entries, w, offset, scale, out + i)
            for piece in range(pieces(row.count, GATHER) if self.sparse else 0):
                start = piece * GATHER
                part = entries_from(&entries, start)
                gather(&row, start, part.count, w, point)
                if offset != NULL:
                    gather(&row, start, part.count, offset, shift)
                self.kernels.add_distances(
                    &part, point, &shift[0] if offset != NULL else NULL, scale, out + i
                )
            i += entries.rows
        return 0

    def moments(self, w, coefficients, curvature, gradient):
        cdef const double* point = doubles(w, self.dim)
        cdef const double* c = doubles(coefficients, self.n)
        # Each further group needs its own two vectors, which must be small beside its rows.
        cdef Py_ssize_t work = self.n * self.row_cost
        cdef Py_ssize_t group_work = max(<Py_ssize_t>GROUP_SIZE, 64 * self.dim)
        cdef int group, groups = max(min(work // group_work, <Py_ssize_t>GROUPS), 1)
        sums = [(curvature, gradient), *np.empty((groups - 1, 2, self.dim))]
        cdef double* a[GROUPS]
        cdef double* g[GROUPS]
        for group in range(groups):
            a[group] = writable_doubles(sums[group][0], self.dim)
            g[group] = writable_doubles(sums[group][1], self.dim)
            sums[group][0].fill(0)
            sums[group][1].fill(0)
        cdef Py_ssize_t rows, first = 0
        with nogil:
            while first < self.n:
                rows = min(ROUND // self.row_cost + groups, self.n - first)
                for group in prange(groups, num_threads=min(threads_for(work), groups)):
                    self.add_moments(
                        first + rows * group // groups, first + rows * (group + 1) // groups,
                        point, c, a[group], g[group],
                    )
                first += rows
                check_interrupt()
        for group in range(1, groups):
            curvature += sums[group][0]
            gradient += sums[group][1]

    cdef int add_moments(
        self, Py_ssize_t i, Py_ssize_t stop, const double* w, const double* c, double* curvature,
        double* gradient,
    ) except -1 nogil:
        """Rows whose coefficient is 0 are skipped, since their residual may be infinite."""
        cdef Row row
        cdef Entries entries
        while i < stop:
            if not c[i]:
                i += 1
                continue
            self.read(i, &row, &entries)
            if self.sparse:
                self.add_sparse_moments(&row, &entries, w, c + i, curvature, gradient)
            else:
                while entries.rows < min(stop - i, BAND) and c[i + entries.rows]:
                    entries.rows += 1
                self.kernels.add_moments(&entries, w, c + i, curvature, gradient)
            i += entries.rows
        return 0

    cdef void add_sparse_moments(
        self, const Row* row, const Entries* entries, const double* w, const double* c,
        double* curvature, double* gradient,
    ) noexcept nogil:
        cdef double[GATHER] point, a, g
        cdef Entries part
        cdef Py_ssize_t piece, start, j, k
        for piece in range(pieces(row.count, GATHER)):
            start = piece * GATHER
            part = entries_from(entries, start)
            gather(row, start, part.count, w, point)
            gather(row, start, part.count, curvature, a)
            gather(row, start, part.count, gradient, g)
            self.kernels.add_moments(&part, point, c, a, g)
            for k in range(part.count):
                j = index_at(row.indices, start + k, row.wide)
                curvature[j], gradient[j] = a[k], g[k]


def is_canonical(Rows rows not None):
    """Whether the indices of every sparse row are in range and rise strictly."""
    cdef Row row
    cdef Py_ssize_t i
    for i in range(rows.n if rows.sparse else 0):
        if not locate(rows, rows.storage, i, &row):
            return False
        if not row.kernels.ordered(row.indices, row.count, rows.dim, row.wide):
            return False
    return True


cdef int refuse_changed(Py_ssize_t i) except -1 nogil:
    with gil:
        raise ValueError(f"row {i} was changed after the sample borrowed it")


cdef inline Entries entries_from(const Entries* entries, Py_ssize_t start) noexcept nogil:
    cdef Entries part = entries[0]
    part.count = min(<Py_ssize_t>GATHER, entries.count - start)
    part.x = real_offset(entries.x, start, entries.single)
    if entries.kind != SCO_CERTAIN:
        part.alpha = real_offset(entries.alpha, start, entries.kind == SCO_FLOAT32)
    return part


cdef inline void gather(
    const Row* row, Py_ssize_t start, Py_ssize_t count, const double* source, double* out
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        out[k] = source[index_at(row.indices, start + k, row.wide)]
