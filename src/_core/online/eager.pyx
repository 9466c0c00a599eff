"""Steps that visit every coordinate: any geometry, domain and penalty, on any kind of row."""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, pow
from libc.string cimport memcpy

from sco._core.arrays cimport doubles
from sco._core.online.iterate cimport Gradient, Iterate, Move
from sco._core.online.kernels cimport Proximal, Sizes
from sco._core.parts.domains cimport Box, Domain, NormBall
from sco._core.rows cimport add_scaled

cnp.import_array()


cdef class Eager(Iterate):
    """The values are w itself. A subclass says how w follows from θ."""

    cdef double* theta

    cdef int begin(self, bint has_duals, w, total, duals) except -1:
        if self.sparse:
            raise ValueError("an eager iterate keeps its fields apart")
        self.lay_out(has_duals, w, total, duals)
        self.theta = self.duals if has_duals else self.values
        self.scratch = <double*>self.allocate(self.dim, False)
        self.cost = 4 * self.dim
        self.take_sums()
        return 0

    cdef void follow(self, double threshold) noexcept nogil:
        pass

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        self.play(move)
        self.descend(self.theta, g, move)
        if move.slope or move.l2 or move.l1 or move.carry != 1:
            self.follow(move.step * move.l1)
            self.take_sums()
        return 0

    @cython.final
    cdef void play(self, const Move* move) noexcept nogil:
        if move.share:
            self.kernels.move(self.totals, NULL, move.share, 0, self.values, self.dim, False)

    @cython.final
    cdef void descend(self, double* theta, const Gradient* g, const Move* move) noexcept nogil:
        if move.l2 or move.carry != 1:
            self.kernels.blend(theta, move.carry, self.values, -move.step * move.l2, self.dim)
        if move.slope:
            add_scaled(&g.row, -move.step * move.slope, theta)

    cdef void take_sums(self) noexcept nogil:
        self.sums.squares = self.row_kernels.squared_norm(self.values, self.dim, False)
        if self.penalised:
            self.sums.absolute = self.kernels.absolute_sum(self.values, self.dim)
        self.measure_travel()

    @cython.final
    cdef inline void measure_travel(self) noexcept nogil:
        self.sums.travelled = self.sums.squares
        if self.measures_travel and self.anchor != NULL:
            self.sums.travelled = self.kernels.squared_distance(self.values, self.anchor, self.dim)


@cython.final
cdef class Projected(Eager):
    cdef bint separable  # so that a step on a dense row takes one pass
    cdef Proximal proximal

    def __cinit__(self, _plan, domain, _sparse, w, total, duals):
        self.begin(self.lazy, w, total, duals)
        self.separable = not self.lazy and type(domain) in (Domain, Box)
        if isinstance(domain, Box):
            self.proximal.low, self.proximal.high = (<Box>domain).low, (<Box>domain).high
            self.proximal.bound_stride = (<Box>domain).stride

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef Sizes sizes
        if not self.separable or g.row.indices != NULL:
            return Eager.advance(self, g, move)
        self.proximal.share, self.proximal.keep = move.share, 1 - move.step * move.l2
        self.proximal.amount, self.proximal.threshold = -move.step * move.slope, move.step * move.l1
        sizes = self.kernels.descend(
            &self.proximal, self.values, self.totals if move.share else NULL, g.row.values,
            self.dim, g.row.single,
        )
        self.sums.squares, self.sums.absolute = sizes.squares, sizes.absolute
        self.measure_travel()
        return 0

    cdef void follow(self, double threshold) noexcept nogil:
        if self.lazy:
            memcpy(self.values, self.theta, self.dim * sizeof(double))
        self.domain.prox(self.values, threshold)


@cython.final
cdef class Entropic(Eager):
    def __cinit__(self, _plan, _domain, _sparse, w, total, duals):
        self.begin(True, w, total, duals)

    cdef void follow(self, double threshold) noexcept nogil:
        cdef double top = self.kernels.largest(self.theta, self.dim, False, False)
        cdef double total = self.kernels.exponentials(self.values, self.theta, top, self.dim)
        cdef Py_ssize_t j
        self.kernels.blend(self.values, 1 / total, self.values, 0, self.dim)
        if abs(top) > 64:  # θ would lose digits as it drifts
            for j in range(self.dim):
                self.theta[j] -= top

    cdef void take_sums(self) noexcept nogil:
        if self.l2:
            Eager.take_sums(self)
        self.sums.absolute = self.sums.travelled = 1


@cython.final
cdef class PNorm(Eager):
    cdef Domain space
    cdef double radius, first_length, length

    def __cinit__(self, plan, domain, _sparse, w, total, duals):
        self.radius = (<NormBall>domain).radius if isinstance(domain, NormBall) else INFINITY
        self.space, self.first_length = Domain(self.dim), plan.first_length
        self.length = 0 if w is None else np.linalg.norm(w, self.q / (self.q - 1))
        self.begin(True, w, total, duals)

    cdef void follow(self, double threshold) noexcept nogil:
        cdef double* theta = self.theta
        cdef double top, mass, root
        if self.lazy and threshold:
            theta = <double*>memcpy(self.scratch, theta, self.dim * sizeof(double))
        self.space.prox(theta, threshold)
        top = max(self.kernels.largest(theta, self.dim, False, True), 1e-300)
        mass = self.norm_kernels.powers(self.values, theta, top, self.q, self.dim, False)
        root = pow(mass, 1 / self.q)
        self.length = top * root / (self.q - 1)
        if self.length > self.radius:
            if not self.lazy:
                self.kernels.blend(theta, self.radius / self.length, theta, 0, self.dim)
            self.length = self.radius
        self.kernels.blend(
            self.values, self.length * root / mass if mass else 0, self.values, 0, self.dim
        )

    cdef void take_sums(self) noexcept nogil:
        Eager.take_sums(self)
        self.sums.travelled = (self.length - self.first_length) ** 2


@cython.final
cdef class Custom(Eager):
    """`plan.argmin(cost)` is the argmin over W of ⟨cost, w⟩ + Ψ(w)."""

    cdef object argmin

    def __cinit__(self, plan, _domain, _sparse, w, total, duals):
        self.argmin = plan.argmin
        self.begin(True, w, total, duals)

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef size_t size = self.dim * sizeof(double)
        memcpy(self.scratch, self.theta, size)
        self.descend(self.scratch, g, move)
        with gil:
            w = self.argmin(self.gathered(self.scratch, -1))
            self.play(move)
            memcpy(self.values, doubles(w, self.dim), size)
        memcpy(self.theta, self.scratch, size)
        self.take_sums()
        return 0


@cython.final
cdef class AdaGrad(Eager):
    """The duals are the roots of each coordinate's summed squared gradients."""

    def __cinit__(self, _plan, _domain, _sparse, w, total, duals):
        self.begin(True, w, total, duals)
        self.sums.roots = 0 if duals is None else duals.sum()

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        self.play(move)
        if not (move.slope or move.l2 or move.l1):
            return 0
        self.kernels.blend(self.scratch, 0, self.values, move.l2, self.dim)
        add_scaled(&g.row, move.slope, self.scratch)
        self.sums.roots += self.kernels.adapt(
            self.values, self.duals, self.scratch, move.step, move.l1, self.dim
        )
        self.domain.project(self.values)
        self.take_sums()
        return 0
