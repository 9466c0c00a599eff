"""Projection on the simplex and the ℓ1 ball: find the level θ at which Σ max(x − θ, 0) = total.

The sum is convex and piecewise linear in θ, so Newton's method climbs to the exact root. Each step
cuts (entries above θ) × (excess over the total) by a factor of at least 4, so the number of passes
is bounded by the precision; it is typically under ten.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from sco._core.arrays cimport writable_doubles
from sco._core.runtime cimport instruction_set

cnp.import_array()

cdef enum:
    # From this length on, a subsample brackets θ first, so that v is searched in one pass.
    LONG = 1 << 17
    GROUPS = 12
    LARGEST_GROUP = 2048
    BLOCK = 4096
    # A subsample with fewer entries above its level gives no upper end for the bracket.
    ENOUGH = 32
    MOST_PASSES = 200

cdef Excess NOTHING = Excess(0, 0)


cdef inline Level raised(Level level, double step) noexcept nogil:
    """level + step, with what rounding drops from the coarse part kept in the fine one."""
    cdef double fine = level.fine + step, coarse = level.coarse + fine
    cdef double moved = coarse - level.coarse
    return Level(coarse, (level.coarse - (coarse - moved)) + (fine - moved))


cdef inline double height(double x, Level level) noexcept nogil:
    return x - level.coarse - level.fine


cdef inline Level first_guess(Survey survey, Py_ssize_t count, double total) noexcept nogil:
    """The larger of the levels at which the largest entry alone, or all of them, are above."""
    cdef Level alone = raised(Level(survey.largest, 0), -total)
    cdef double together = (survey.sum - total) / count
    if together < survey.largest and height(together, alone) > 0:
        return Level(together, 0)
    return alone


@cython.final
cdef class Threshold:
    """Projects on {w ≥ 0, Σw = total}, or, with `sizes`, on {Σ|w| ≤ total}."""

    def __cinit__(self, Py_ssize_t dim, double total, bint sizes):
        self.kernels = ThresholdKernels_for(instruction_set())
        self.dim, self.total, self.sizes = dim, total, sizes
        if dim >= LONG:
            self.room = dim // 3
            self.scratch = np.empty(self.room + BLOCK + 8)
            self.kept = writable_doubles(self.scratch, self.room + BLOCK + 8)

    cdef bint apply(self, const double* v, double* w) noexcept nogil:
        cdef Level level
        if not (self.dim >= LONG and self.search_bracket(v, &level) or self.search_all(v, &level)):
            return False
        if not self.sizes or level.coarse > 0:
            self.kernels.cut(w, v, self.dim, level, self.sizes)
        elif w != v:
            memcpy(w, v, self.dim * sizeof(double))
        return True

    cdef bint search_all(self, const double* v, Level* level) noexcept nogil:
        cdef Survey survey = self.kernels.survey(v, self.dim, self.sizes)
        cdef Py_ssize_t j
        if not isfinite(survey.sum):
            for j in range(self.dim):
                if not isfinite(v[j]):
                    return False
        if self.sizes and survey.sum <= self.total:
            level[0] = Level(0, 0)
        else:
            level[0] = first_guess(survey, self.dim, self.total)
            level[0] = self.newton(v, self.dim, self.total, level[0], 0, NOTHING)
        return True

    cdef bint search_bracket(self, const double* v, Level* level) noexcept nogil:
        """Finds θ among the entries between the levels of subsamples; False if it is not there."""
        cdef Py_ssize_t size = min(self.dim // (32 * GROUPS), <Py_ssize_t>LARGEST_GROUP)
        cdef Py_ssize_t stride = self.dim // size, _group, j, start, filled = 0
        cdef double share = self.total / self.dim * size, low = INFINITY, high = -INFINITY
        cdef uint64_t state = 0
        cdef Level guess
        cdef Excess above = NOTHING
        for _group in range(GROUPS):
            for j in range(size):
                # Irregular offsets, so that a period in v does not bias the subsample.
                state = state * 6364136223846793005ULL + 1442695040888963407ULL
                self.kept[j] = v[j * stride + <Py_ssize_t>((state >> 40) * <uint64_t>stride >> 24)]
            guess = first_guess(self.kernels.survey(self.kept, size, self.sizes), size, share)
            guess = self.newton(self.kept, size, share, guess, 0, NOTHING)
            low, high = min(low, guess.coarse), max(high, guess.coarse)
            if self.kernels.excess(self.kept, size, guess, self.sizes).count < ENOUGH:
                high = INFINITY
        if self.sizes and high <= 0:
            return False
        for j in range((self.dim + BLOCK - 1) // BLOCK):
            start = j * BLOCK
            filled += self.kernels.sift(
                v + start, min(<Py_ssize_t>BLOCK, self.dim - start), low, high, &above,
                self.kept + filled, self.sizes,
            )
            if filled > self.room:
                return False
        if not above.sum <= self.total or filled + above.count == 0:
            return False
        guess = Level(high, 0)
        if not above.count:
            guess = first_guess(self.kernels.survey(self.kept, filled, False), filled, self.total)
        level[0] = self.newton(self.kept, filled, self.total, guess, high, above)
        return height(low, level[0]) <= 0

    cdef Level newton(
        self, const double* v, Py_ssize_t size, double total, Level level, double high, Excess above
    ) noexcept nogil:
        """The root, where `above` sums up further entries, all of them over `high`."""
        cdef Excess excess
        cdef double before = INFINITY
        cdef int _pass, rises = 0
        for _pass in range(MOST_PASSES):
            excess = self.kernels.excess(v, size, level, self.sizes)
            if above.count:
                excess.sum += above.sum + above.count * height(high, level)
                excess.count += above.count
            if not excess.count or fabs(excess.sum - total) <= 2 * DBL_EPSILON * total:
                break
            level = raised(level, (excess.sum - total) / excess.count)
            # The count rises once after a start above the root, and later only by rounding.
            rises += excess.count > before
            if excess.count == before or rises > 2:
                break
            before = excess.count
        return level
