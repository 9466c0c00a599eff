"""Euclidean steps with L2 and a ball, which both only rescale w: O(non-zeros) a step."""

cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt

from sco._core.online.iterate cimport Folding, Gradient, Move, in_range, live_column, play, span
from sco._core.parts.domains cimport Ball
from sco._core.parts.norms cimport dense_row
from sco._core.rows cimport Row, dot, squared_norm


@cython.final
cdef class Scaled(Folding):
    """θ = dual_scale·values and w = scale·values; `mass` is ‖values‖²."""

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
            project(self, 1)

    def handover(self):
        w, total, _ = Folding.handover(self)
        return w, total, self.gathered(self.values, self.sums.dual_scale) if self.lazy else None

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        cdef double amount, scale = next_scale(self, move)
        cdef Gradient seen = g[0]
        play(self, move)
        if not in_range(scale):
            self.fold(scale)
            seen.overlap, scale = g.overlap * scale, 1
        amount = amount_for(g, move.weight, move.step, scale)
        if g.slope != 0:
            add_row(self, &g.row, amount)
            if self.anchor != NULL:
                self.sums.along_anchor += amount * dot(&g.row, self.anchor)
        settle_step(self, &seen, move, scale, amount)
        return 0

    cdef void fold(self, double factor) noexcept nogil:
        """Multiplies the values by factor, which becomes 1, and sums them afresh."""
        cdef double negligible = max(1e-30 * fabs(factor) * sqrt(max(self.sums.mass, 0)), 1e-300)
        cdef double value, mass = 0, along = 0
        cdef Py_ssize_t k, j
        self.settle()
        for k in range(span(self)):
            j = live_column(self, k)
            value = factor * self.values[j * self.stride]
            value *= 0.5 + copysign(0.5, fabs(value) - negligible)  # a branch would mispredict
            self.values[j * self.stride] = value
            mass += value * value
            if self.anchor != NULL:
                along += value * self.anchor[j]
        self.sums.dual_scale, self.sums.mass, self.sums.along_anchor = 1, mass, along
        self.prune(self.values)
