# The step is inline, so that the loop over scores holds all of a round in one function.

cimport cython
from libc.math cimport copysign, sqrt

from sco._core.online.iterate cimport Folding, Gradient, Move, in_range, play, worn
from sco._core.online.kernels cimport Products
from sco._core.rows cimport dot

cdef enum:
    SHORT_ROW = 256


@cython.final
cdef class Scaled(Folding):
    cdef double radius

    cdef void fold(self, double factor) noexcept nogil


# The dense row that follows, which a step measures on its way.
cdef struct Following:
    const void* values
    bint measured
    Products products


cdef inline void advance_scaled(
    Scaled iterate, const Gradient* g, const Move* move, Following* following
) noexcept nogil:
    cdef double scale = (
        move.carry * iterate.sums.dual_scale - move.step * move.l2 * iterate.sums.scale
    )
    cdef double overlap = g.overlap, amount, grown
    play(iterate, move)
    if in_range(scale):
        iterate.sums.dual_scale = scale
    else:
        iterate.fold(scale)
        overlap, scale = overlap * scale, 1
    # On a short dense row, a step of length 0 costs less than a mispredicted branch.
    if (following.values != NULL and g.row.count <= SHORT_ROW) or move.slope != 0:
        amount = move.slope * (-move.step / scale)
        shift(iterate, g, amount, following)
        grown = iterate.sums.mass + amount * g.squares * amount
        iterate.sums.mass = grown + 2 * amount * overlap
        iterate.sums.peak = max(iterate.sums.peak, grown)
    elif following.values != NULL:
        following.measured = True
        following.products = iterate.kernels.measure(
            iterate.values, following.values, g.row.count, g.row.single, g.ahead
        )
    iterate.sums.updates += 1
    project(iterate)
    if worn(iterate, move):
        iterate.fold(iterate.sums.dual_scale)
        project(iterate)
        following.measured = False


cdef inline void shift(
    Scaled iterate, const Gradient* g, double amount, Following* following
) noexcept nogil:
    cdef double offset = -iterate.sums.played * amount
    if following.values != NULL:
        following.measured = True
        following.products = iterate.kernels.move_and_measure(
            iterate.values, iterate.totals, amount, offset, g.row.values, g.row.count,
            g.row.single, following.values, g.ahead,
        )
    elif g.row.indices == NULL:
        iterate.kernels.move(
            iterate.values, iterate.totals, amount, offset, g.row.values, g.row.count, g.row.single
        )
    else:
        iterate.kernels.move_cells(
            iterate.values, iterate.averages, amount, offset, g.row.values, g.row.indices,
            g.row.count, g.row.single, g.row.wide,
        )
        if iterate.live_count[0] >= 0:
            iterate.enlist(&g.row)
    if iterate.anchor != NULL:
        iterate.sums.along_anchor += amount * dot(&g.row, iterate.anchor)


cdef inline void project(Scaled iterate) noexcept nogil:
    cdef double scale = iterate.sums.dual_scale, squares = scale * iterate.sums.mass * scale
    if squares > iterate.radius * iterate.radius:
        scale = copysign(iterate.radius / sqrt(iterate.sums.mass), scale)
        squares = iterate.radius * iterate.radius
        if not iterate.lazy:
            iterate.sums.dual_scale = scale
    iterate.sums.scale, iterate.sums.squares, iterate.sums.travelled = scale, squares, squares
    if iterate.anchor != NULL:
        iterate.sums.travelled += iterate.sums.anchor_size - 2 * scale * iterate.sums.along_anchor
