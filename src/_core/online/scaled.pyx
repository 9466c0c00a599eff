"""Euclidean steps with L2 and a ball, which both only rescale w: O(non-zeros) a step."""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt

from sco._core.online.iterate cimport (
    Folding, Gradient, Move, in_range, live_column, multiply, play, span, worn,
)
from sco._core.online.kernels cimport Products
from sco._core.parts.domains cimport Ball
from sco._core.parts.norms cimport dense_row
from sco._core.rows cimport Row, dot, squared_norm


@cython.final
cdef class Scaled(Folding):
    """θ = dual_scale·values and w = scale·values; `mass` is ‖values‖²."""

    cdef double radius
    cdef double inner  # ⟨values, row⟩ for the row just measured

    def __cinit__(self, _plan, domain, _sparse, w, total, duals):
        cdef Row anchor
        self.radius = (<Ball>domain).radius if isinstance(domain, Ball) else INFINITY
        start = w if duals is None else duals
        self.lay_out(False, start, total, None)
        self.start_list(start is None)
        if not self.measures_travel:
            self.anchor = NULL
        if self.anchor != NULL:
            anchor = dense_row(self.anchor, self.dim, self.row_kernels)
            self.sums.anchor_size = squared_norm(&anchor)
        if start is not None:
            self.fold(1)
            self.project()

    def handover(self):
        w, total, _ = Folding.handover(self)
        return w, total, self.gathered(self.values, self.sums.dual_scale) if self.lazy else None

    cdef void measure(self, Gradient* g) noexcept nogil:
        cdef Products products = multiply(self, g)
        self.inner = products.inner
        g.inner, g.squares = self.sums.scale * products.inner, products.squares

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef double scale = (
            move.carry * self.sums.dual_scale - move.step * move.l2 * self.sums.scale
        )
        cdef double inner = self.inner, amount, grown
        play(self, move)
        if in_range(scale):
            self.sums.dual_scale = scale
        else:
            self.fold(scale)
            inner, scale = inner * scale, 1
        if move.slope != 0:
            amount = move.slope * (-move.step / scale)
            self.shift(&g.row, amount)
            grown = self.sums.mass + amount * g.squares * amount
            self.sums.mass = grown + 2 * amount * inner
            self.sums.peak = max(self.sums.peak, grown)
            self.sums.updates += 1
        self.project()
        if worn(self, move):
            self.fold(self.sums.dual_scale)
            self.project()
        return 0

    cdef inline void shift(self, const Row* row, double amount) noexcept nogil:
        cdef double offset = -self.sums.played * amount
        if row.indices == NULL:
            self.kernels.move(
                self.values, self.totals, amount, offset, row.values, row.count, row.single
            )
        else:
            self.kernels.move_cells(
                self.values, self.averages, amount, offset, row.values, row.indices, row.count,
                row.single, row.wide,
            )
            if self.live_count[0] >= 0:
                self.enlist(row)
        if self.anchor != NULL:
            self.sums.along_anchor += amount * dot(row, self.anchor)

    cdef inline void project(self) noexcept nogil:
        cdef double scale = self.sums.dual_scale, squares = scale * self.sums.mass * scale
        if squares > self.radius * self.radius:
            scale = copysign(self.radius / sqrt(self.sums.mass), scale)
            squares = self.radius * self.radius
            if not self.lazy:
                self.sums.dual_scale = scale
        self.sums.scale, self.sums.squares = scale, squares
        self.sums.travelled = squares - 2 * scale * self.sums.along_anchor + self.sums.anchor_size

    cdef void fold(self, double factor) noexcept nogil:
        """Multiplies the values by factor, which becomes 1, and sums them afresh."""
        cdef double negligible = max(1e-30 * fabs(factor) * sqrt(max(self.sums.mass, 0)), 1e-300)
        cdef double value, mass = 0, along = 0
        cdef Py_ssize_t k, j
        self.settle()
        for k in range(span(self)):
            j = live_column(self, k)
            value = factor * self.values[j * self.stride]
            if fabs(value) < negligible:
                value = 0
            self.values[j * self.stride] = value
            mass += value * value
            if self.anchor != NULL:
                along += value * self.anchor[j]
        self.sums.dual_scale, self.sums.mass, self.sums.along_anchor = 1, mass, along
        self.prune(self.values)
