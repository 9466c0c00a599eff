"""The point that an online learner plays, and the weighted sum of those it has played."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, pow

from sco._core.arrays cimport doubles, optional_doubles, writable_doubles
from sco._core.online.kernels cimport StepKernels_for
from sco._core.parts.domains cimport Ball, Box
from sco._core.parts.kernels cimport DistanceKernels_for
from sco._core.parts.norms cimport dense_row, row_norm
from sco._core.rows cimport RowKernels_for, add_scaled, column_of
from sco._core.runtime cimport instruction_set

cnp.import_array()

cdef enum:
    LINE = 8  # numbers in a cache line


cdef class Iterate:
    """Made from a plan, the domain's kernel, the kind of row, and a `handover()`."""

    def __cinit__(self, plan, Domain domain not None, bint sparse, *_handover):
        self.dim, self.domain, self.sparse = domain.dim, domain, sparse
        self.lazy, self.averages, self.q = plan.lazy, plan.average != "last", plan.dual_norm
        self.penalised, self.l2, self.measures_travel = plan.l1 > 0, plan.l2, plan.rule == "free"
        self.confines = isinstance(domain, (Ball, Box))
        self.kernels = StepKernels_for(instruction_set())
        self.row_kernels = RowKernels_for(instruction_set())
        self.norm_kernels = DistanceKernels_for(instruction_set())
        self.anchor = optional_doubles(plan.first, self.dim)
        self.stored, self.borrowed = [], [plan.first]
        self.sums.scale = self.sums.dual_scale = 1

    cdef void* allocate(self, Py_ssize_t count, bint stored) except NULL:
        """`count` zeros of 8 bytes, on a cache line. If `stored`, they are part of the state."""
        cdef cnp.npy_intp size = count + LINE
        array = cnp.PyArray_ZEROS(1, &size, cnp.NPY_FLOAT64, False)
        cdef double* data = <double*>cnp.PyArray_DATA(array)
        cdef Py_ssize_t start = -(<size_t>data // 8) % LINE
        (self.stored if stored else self.borrowed).append((array, start, count))
        return data + start

    cdef int lay_out(self, bint has_duals, w, total, duals) except -1:
        cdef Py_ssize_t fields = 1 + self.averages + has_duals, apart = 1
        if self.sparse:
            self.stride = fields + (fields == 3)
            self.values = <double*>self.allocate(self.stride * self.dim, True)
        else:
            self.stride, apart = 1, self.dim + (LINE - self.dim % LINE) % LINE
            self.values = <double*>self.allocate(fields * apart, True)
        self.totals = self.values + apart if self.averages else NULL
        self.duals = self.values + (fields - 1) * apart if has_duals else NULL
        scatter(self, w, self.values)
        scatter(self, total, self.totals)
        scatter(self, duals, self.duals)
        return 0

    cdef object gathered(self, const double* field, double factor):
        result = np.empty(self.dim)
        cdef double* out = writable_doubles(result, self.dim)
        cdef Py_ssize_t j
        for j in range(self.dim):
            out[j] = factor * field[j * self.stride]
        return result

    cdef void measure(self, Gradient* g) noexcept nogil:
        set_products(self, g, multiply(self, g))

    cdef void gather(self, const Row* row, double* out) noexcept nogil:
        cdef Py_ssize_t k
        if row.indices == NULL:
            self.read(out)
            return
        for k in range(row.count):
            out[k] = self.sums.scale * self.values[column_of(row, k) * self.stride]

    cdef void read(self, double* out) noexcept nogil:
        cdef double scale = self.sums.scale
        cdef Py_ssize_t j
        for j in range(self.dim):
            out[j] = scale * self.values[j * self.stride] + 0.0

    cdef void read_total(self, double* out, double factor) noexcept nogil:
        cdef double played = self.sums.played
        cdef Py_ssize_t j
        for j in range(self.dim):
            out[j] = (self.totals[j * self.stride] + played * self.values[j * self.stride]) * factor

    cdef void confine(self, double* w) noexcept nogil:
        if self.confines:
            self.domain.project(w)

    cdef void remember(self) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            self.totals[j * self.stride] = self.sums.scale * self.values[j * self.stride]

    cdef double dual_squares(self, const Gradient* g) noexcept nogil:
        cdef Row row = g.row
        cdef double factor = g.slope, size
        if self.l2:
            self.read(self.scratch)
            self.kernels.blend(self.scratch, self.l2, self.scratch, 0, self.dim)
            add_scaled(&g.row, g.slope, self.scratch)
            row, factor = dense_row(self.scratch, self.dim, self.row_kernels), 1
        elif factor == 0:
            return 0
        if self.q < 2:
            size = row_norm(&row, self.q)
        else:
            size = self.kernels.largest(row.values, row.count, row.single, True)
            if self.q < INFINITY and size > 1e-300:
                size *= pow(
                    self.norm_kernels.powers(NULL, row.values, size, self.q, row.count, row.single),
                    1 / self.q,
                )
        return (factor * size) ** 2

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        with gil:
            raise NotImplementedError

    def results(self, double shares, Py_ssize_t size, bint _final, dtype, /):
        """w and the average (w again if `shares` is 0), each at the start of `size` entries.

        If `final`, the iterate may give up its own memory to them.
        """
        last, average = self.point(size), np.empty(size)
        cdef double* out = writable_doubles(average, size)
        if shares:
            self.read_total(out, 1 / shares)
            self.confine(out)
        else:
            average[:] = last
        if dtype is None:
            return last, average
        return last.astype(dtype, copy=False), average.astype(dtype, copy=False)

    def point(self, Py_ssize_t size):
        """w, at the start of `size` entries."""
        if size < self.dim:
            raise ValueError(f"w has {self.dim} entries")
        result = np.empty(size)
        cdef double* out = writable_doubles(result, size)
        self.read(out)
        self.confine(out)
        return result

    def handover(self):
        """(w, the sum of the points played, θ or AdaGrad's roots), for another kind of row."""
        total = duals = None
        if self.averages:
            total = np.empty(self.dim)
            self.read_total(writable_doubles(total, self.dim), 1)
        if self.duals != NULL:
            duals = self.gathered(self.duals, self.sums.dual_scale)
        return self.point(self.dim), total, duals

    def state(self):
        """Everything that changes, bit for bit."""
        return self.sums, [array[at:at + count].copy() for array, at, count in self.stored]

    def restore(self, sums, arrays):
        for (array, at, count), saved in zip(self.stored, arrays, strict=True):
            array[at:at + count] = saved
        self.sums = sums


cdef int scatter(Iterate iterate, vector, double* field) except -1:
    if vector is None or field == NULL:
        return 0
    cdef const double* source = doubles(vector, iterate.dim)
    cdef Py_ssize_t j
    for j in range(iterate.dim):
        field[j * iterate.stride] = source[j]
    return 0


cdef class Folding(Iterate):
    cdef int start_list(self, bint empty) except -1:
        self.capacity = max(self.dim // 32, min(self.dim // 4, 1 << 14)) if self.sparse else 0
        self.live_count = <Py_ssize_t*>self.allocate(2 + self.capacity + self.capacity // 2, True)
        self.live = self.live_count + 1
        self.listed = <unsigned char*>(self.live + self.capacity)
        self.live_count[0] = 0 if empty and self.capacity else -1
        return 0

    cdef void enlist(self, const Row* row) noexcept nogil:
        cdef Py_ssize_t k, j
        for k in range(row.count):
            j = column_of(row, k)
            if not (self.listed[j >> 3] >> (j & 7) & 1 or add(self, j)):
                return

    cdef void settle(self) noexcept nogil:
        cdef Py_ssize_t k, at
        if self.sums.played:
            for k in range(span(self)):
                at = live_column(self, k) * self.stride
                self.totals[at] += self.sums.played * self.values[at]
        self.sums.played = self.sums.swept = self.sums.updates = 0

    cdef void prune(self, const double* field) noexcept nogil:
        cdef Py_ssize_t k, j, count = span(self)
        cdef bint everything = self.live_count[0] < 0
        self.sums.peak = self.sums.mass
        if not self.capacity:
            return
        self.live_count[0] = 0
        for k in range(count):
            j = k if everything else self.live[k]
            self.listed[j >> 3] &= ~(1 << (j & 7))
            if field[j * self.stride] != 0 and not add(self, j):
                return


cdef inline bint add(Folding iterate, Py_ssize_t j) noexcept nogil:
    """Lists coordinate j, or gives the list up if it is full."""
    cdef Py_ssize_t count = iterate.live_count[0]
    if count == iterate.capacity:
        iterate.live_count[0] = -1
        return False
    iterate.live[count], iterate.live_count[0] = j, count + 1
    iterate.listed[j >> 3] |= 1 << (j & 7)
    return True
