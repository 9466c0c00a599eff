# The parts of a step are inline, so that `steady` holds all of a round in one function.

cimport cython
from libc.math cimport INFINITY, copysign, fabs, sqrt

from sco._core.online.iterate cimport Folding, Gradient, Move, worn
from sco._core.rows cimport Row


@cython.final
cdef class Scaled(Folding):
    cdef double radius

    cdef void fold(self, double factor) noexcept nogil


cdef inline double next_scale(Scaled iterate, const Move* move) noexcept nogil:
    return move.carry * iterate.sums.dual_scale - move.step * move.l2 * iterate.sums.scale


cdef inline double amount_for(
    const Gradient* g, double weight, double step, double scale
) noexcept nogil:
    """How much of the row is added to the values. The slope is known last, so it comes last."""
    return g.slope * (-weight * step / scale)


cdef inline void add_row(Scaled iterate, const Row* row, double amount) noexcept nogil:
    cdef double offset = -iterate.sums.played * amount
    cdef Row listed
    if row.indices == NULL:
        iterate.kernels.move(
            iterate.values, iterate.totals, amount, offset, row.values, row.count, row.single
        )
        return
    iterate.kernels.move_cells(
        iterate.values, iterate.averages, amount, offset, row.values, row.indices, row.count,
        row.single, row.wide,
    )
    if iterate.live_count[0] >= 0:
        listed = row[0]  # so that the caller's may stay in registers
        iterate.enlist(&listed)


cdef inline bint settle_step(
    Scaled iterate, const Gradient* g, const Move* move, double scale, double amount
) noexcept nogil:
    """Brings the sums up to the values, and projects. True if it had to fold."""
    cdef double grown = iterate.sums.mass + amount * g.squares * amount
    iterate.sums.mass = grown + 2 * amount * g.overlap
    iterate.sums.peak = max(iterate.sums.peak, grown)
    iterate.sums.updates += 1
    project(iterate, scale)
    if not worn(iterate, move):
        return False
    iterate.fold(iterate.sums.dual_scale)
    project(iterate, 1)
    return True


cdef inline void project(Scaled iterate, double dual_scale) noexcept nogil:
    cdef double scale = dual_scale
    if iterate.radius < INFINITY:  # with no branch on whether the ball binds, which is erratic
        scale = copysign(min(fabs(scale), iterate.radius / sqrt(fabs(iterate.sums.mass))), scale)
    iterate.sums.scale, iterate.sums.dual_scale = scale, dual_scale if iterate.lazy else scale
    iterate.sums.squares = iterate.sums.travelled = scale * iterate.sums.mass * scale
    if iterate.anchor != NULL:
        iterate.sums.travelled += iterate.sums.anchor_size - 2 * scale * iterate.sums.along_anchor
