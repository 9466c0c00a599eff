"""E‖α∗(v ∓ noise)‖ over random masks and signs, exactly.

√s = ∫ (1 − exp(−ts)) t^(−3/2) dt / (2√π), and E exp(−ts) is a product over coordinates. The
logarithm of a factor is smooth in y = ||v| − noise|, so all the coordinates within half an octave
of y can be replaced by 16 weighted Chebyshev nodes with the same moments.
"""

import numpy as np

cimport numpy as cnp
from cython.parallel cimport prange
from libc.math cimport M_PI, exp, expm1, frexp, ldexp, log1p, nextafter, sqrt

from sco._core.arrays cimport (
    aligned_zeros, all_zero, doubles, elements, is_single, real_kind, real_offset, writable_doubles
)
from sco._core.masked.generator cimport TILE, MaskKernels_for, Outcome
from sco._core.runtime cimport check_interrupt, instruction_set, pieces, prefetch, threads_for

cnp.import_array()


cdef extern from "simd/histogram.h" nogil:
    enum:
        MOMENTS "SCO_MOMENTS"
        BINS "SCO_BINS"

    ctypedef struct Histogram:
        double* moments
        int low, high

    ctypedef struct HistogramKernels:
        void (*add)(Histogram*, const double*, Py_ssize_t, double, double, double) noexcept nogil
    const HistogramKernels* HistogramKernels_for(int instruction_set)


cdef enum:
    TABLE = BINS * MOMENTS
    # Coordinates are dealt to a fixed number of tallies, so sums do not depend on the threads.
    TALLIES = 8
    STRIPE = 1 << 19
    PIECE = 64

# The integrand is analytic in a strip, so the trapezoid rule in u = ln t converges geometrically.
cdef double STEP = 0.25
cdef double FIRST_U = -14
cdef double LAST_U = 80


cdef struct Tally:
    Histogram recent
    # Compensated sums: millions of equal coordinates would otherwise round the same way.
    double* total
    double* carry
    int low, high


def _node_weights():
    """The nodes in [−1, 1], and the matrix that turns moments into their weights."""
    angles = np.pi * (np.arange(MOMENTS) + 0.5) / MOMENTS
    chebyshev = np.eye(MOMENTS)  # row k: the coefficients of T_k
    for k in range(2, MOMENTS):
        chebyshev[k] = 2 * np.roll(chebyshev[k - 1], 1) - chebyshev[k - 2]
    cosines = np.cos(np.outer(np.arange(MOMENTS), angles)) * 2 / MOMENTS
    cosines[0] /= 2
    return np.cos(angles), chebyshev.T, cosines


NODES, TO_CHEBYSHEV, TO_WEIGHTS = _node_weights()


def summarize(w, center, double noise):
    """(near, far, count): `count` coordinates lie `near` one outcome and `far` from the other."""
    cdef Py_ssize_t dim = w.size, first, k
    cdef bint w_single = is_single(w), center_single = is_single(center)
    cdef const void* point = elements(w, real_kind(w_single), dim)
    cdef Outcome x = Outcome(elements(center, real_kind(center_single), dim), center_single, 0)
    # y is scaled so that v = 0, past which the two outcomes swap roles, falls on the edge of a bin.
    cdef int exponent = 0, count = min(pieces(dim, STRIPE), TALLIES)
    cdef double scale = 1 / frexp(noise, &exponent) if noise else 1
    cdef double edge = nextafter(ldexp(1, exponent), 0)
    tables = aligned_zeros(count * 3 * TABLE, float, 0).reshape(count, 3, BINS, MOMENTS)
    cdef double* table = writable_doubles(tables, tables.size)
    cdef Tally[TALLIES] tallies
    for k in range(count):
        tallies[k] = Tally(Histogram(table, BINS, 0), table + TABLE, table + 2 * TABLE, BINS, 0)
        table += 3 * TABLE
    for first in range(0, dim, TALLIES * STRIPE):
        for k in prange(count, nogil=True, num_threads=min(threads_for(dim), count)):
            add_stripe(
                &tallies[k], point, w_single, x, first + k * STRIPE, dim, noise, scale, edge
            )
        check_interrupt()

    cdef int low = BINS, high = 0
    for k in range(count):
        low, high = min(low, tallies[k].low), max(high, tallies[k].high)
    if high >= BINS - 4:
        raise ValueError("w − center overflows; rescale the problem")
    moments = tables[:, 1, low:high + 1].sum(axis=0)
    used = np.flatnonzero(moments[:, 0])
    bins = (low + used)[:, None]
    near = np.ldexp((5 + (bins & 2) + NODES) / 4, (bins >> 2) - 1023) / scale
    far = 2 * noise + np.where(bins & 1, -near, near)
    weights = moments[used] @ TO_CHEBYSHEV @ TO_WEIGHTS
    zeros = tables[:, 0, 0, 0].sum()
    return np.append(near, 0), np.append(far, 2 * noise), np.append(weights, zeros)


cdef void add_stripe(
    Tally* tally, const void* w, bint single, Outcome x, Py_ssize_t start, Py_ssize_t dim,
    double noise, double scale, double edge,
) noexcept nogil:
    cdef double[TILE] differences
    cdef Py_ssize_t j, k, piece, count, stop = min(start + STRIPE, dim)
    cdef const HistogramKernels* histograms = HistogramKernels_for(instruction_set())
    cdef const void* center = x.center
    cdef double addend, total
    while start < stop:
        count = min(stop - start, TILE)
        x.center = real_offset(center, start, x.single)
        MaskKernels_for(instruction_set()).residuals(
            differences, real_offset(w, start, single), single, &x, NULL, 1, False, count
        )
        if not noise and all_zero(differences, count * sizeof(double)):
            tally.recent.moments[0] += count
        else:
            for k in range(pieces(count, PIECE)):
                piece = k * PIECE
                # The next tile arrives while this one is counted.
                for j in range(start + TILE + piece, min(start + TILE + piece + PIECE, dim), 8):
                    prefetch(real_offset(w, j, single))
                    prefetch(real_offset(center, j, x.single))
                histograms.add(
                    &tally.recent, differences + piece, min(count - piece, PIECE),
                    noise, scale, edge,
                )
        for j in range(tally.recent.low * MOMENTS, (tally.recent.high + 1) * MOMENTS):
            addend = tally.recent.moments[j] - tally.carry[j]
            total = tally.total[j] + addend
            tally.carry[j] = (total - tally.total[j]) - addend
            tally.total[j], tally.recent.moments[j] = total, 0
        tally.low, tally.high = min(tally.low, tally.recent.low), max(tally.high, tally.recent.high)
        tally.recent.low, tally.recent.high = BINS, 0
        start += count


cdef inline double log_factor(double near, double far, double p) noexcept nogil:
    """ln(1 − p + p·(exp(−near) + exp(−far))/2), for near ≤ far."""
    if p == 1:
        return log1p(expm1(near - far) / 2) - near
    return log1p(p * (expm1(-near) if near == far else (expm1(-near) + expm1(-far)) / 2))


def expected_norm(near, far, counts, double p):
    """E√s, where each coordinate adds near² or far² to s with probability p/2 each.

    The squares, weighted by `counts`, must be scaled so that they average to a sum of 1.
    """
    cdef Py_ssize_t j, size = counts.size
    cdef const double* a = doubles(near, size)
    cdef const double* b = doubles(far, size)
    cdef const double* count = doubles(counts, size)
    cdef double u = FIRST_U, t, log_transform, missing = 0, integral, smallest = 1
    cdef double variance = 0, mean
    for j in range(size):
        mean = p * (a[j] * a[j] + b[j] * b[j]) / 2
        variance += count[j] * (p * (a[j] ** 4 + b[j] ** 4) / 2 - mean * mean)
        smallest = min(smallest, a[j] or 1, b[j] or 1)
    # Before FIRST_U, 1 − E exp(−ts) is t·E s − t²·E s²/2, and the rule's terms sum geometrically.
    integral = p * exp(u / 2) / expm1(STEP / 2)
    integral -= (variance + p * p) / 2 * exp(1.5 * u) / expm1(1.5 * STEP)
    with nogil:
        while True:
            t, log_transform = exp(u), 0
            for j in range(size):
                log_transform += count[j] * log_factor(t * a[j] * a[j], t * b[j] * b[j], p)
            missing = -expm1(log_transform)
            integral += missing * exp(-u / 2)
            # From here on, either the transform is negligible or it has reached its limit.
            if missing == 1 or t * smallest * smallest > 40 or u >= LAST_U:
                break
            u += STEP
    integral += missing * exp(-u / 2) / expm1(STEP / 2)
    return integral * STEP / (2 * sqrt(M_PI))
