"""Sparse steps that leave the other coordinates alone: an unpenalised box, and AdaGrad."""

cimport cython
from libc.math cimport INFINITY

from sco._core.online.iterate cimport Gradient, Iterate, Move, replace
from sco._core.parts.domains cimport Box
from sco._core.rows cimport column_of, value_of

cdef double[2] NO_BOUNDS = [-INFINITY, INFINITY]


cdef class Separable(Iterate):
    cdef const double* low
    cdef const double* high
    cdef Py_ssize_t bound_stride

    cdef int begin(self, bint has_duals, w, total, duals) except -1:
        cdef Box box
        cdef Py_ssize_t j
        self.low, self.high = &NO_BOUNDS[0], &NO_BOUNDS[1]
        if isinstance(self.domain, Box):
            box = <Box>self.domain
            self.low, self.high, self.bound_stride = box.low, box.high, box.stride
        self.lay_out(has_duals, w, total, duals)
        if w is not None:
            for j in range(self.dim):
                self.sums.squares += self.values[j * self.stride] ** 2
                self.sums.travelled += (self.values[j * self.stride] - first(self, j)) ** 2
        return 0


cdef inline double first(Separable iterate, Py_ssize_t j) noexcept nogil:
    return iterate.anchor[j] if iterate.measures_travel and iterate.anchor != NULL else 0


cdef inline void place(
    Separable iterate, Py_ssize_t j, double target, double* grown
) noexcept nogil:
    """Moves coordinate j as near to target as the box allows. Adds to the two sums of squares."""
    cdef Py_ssize_t bound = j * iterate.bound_stride
    cdef double old = iterate.values[j * iterate.stride]
    cdef double value = min(max(target, iterate.low[bound]), iterate.high[bound])
    replace(iterate, j * iterate.stride, value)
    grown[0] += (value - old) * (value + old)
    grown[1] += (value - old) * (value + old - 2 * first(iterate, j))


@cython.final
cdef class Clipped(Separable):
    """Its lazy form, which keeps θ in the duals, needs a constant step."""

    def __cinit__(self, _plan, _domain, _sparse, w, total, duals):
        self.begin(self.lazy, w, total, duals)

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef double* source = self.duals if self.lazy else self.values
        cdef double target, pull = move.step * move.slope
        cdef double[2] grown = [0, 0]
        cdef Py_ssize_t k, j
        self.sums.played += move.share
        for k in range(g.row.count if pull else 0):
            j = column_of(&g.row, k)
            target = source[j * self.stride] - pull * value_of(&g.row, k)
            if self.lazy:
                source[j * self.stride] = target
            place(self, j, target, grown)
        self.sums.squares += grown[0]
        self.sums.travelled += grown[1]
        return 0


@cython.final
cdef class SparseAdaGrad(Separable):
    """The duals are the roots of each coordinate's summed squared gradients."""

    def __cinit__(self, _plan, _domain, _sparse, w, total, duals):
        self.begin(True, w, total, duals)
        self.scratch = <double*>self.allocate(3 * self.dim, False)
        self.sums.roots = 0 if duals is None else duals.sum()

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef Py_ssize_t k, j, count = g.row.count if move.slope else 0
        cdef double* w = self.scratch
        cdef double* roots = w + count
        cdef double* slopes = roots + count
        cdef double[2] grown = [0, 0]
        self.sums.played += move.share
        for k in range(count):
            j = column_of(&g.row, k) * self.stride
            w[k], roots[k] = self.values[j], self.duals[j]
            slopes[k] = move.slope * value_of(&g.row, k)
        self.sums.roots += self.kernels.adapt(w, roots, slopes, move.step, 0, count)
        for k in range(count):
            j = column_of(&g.row, k)
            self.duals[j * self.stride] = roots[k]
            place(self, j, w[k], grown)
        self.sums.squares += grown[0]
        self.sums.travelled += grown[1]
        return 0
