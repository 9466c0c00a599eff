"""Reweighting's arithmetic on its roots ρ, one an example, at one pass a call."""

import numpy as np

cimport numpy as cnp
from libc.math cimport fabs, sqrt

from sco._core.arrays cimport doubles, writable_doubles

cnp.import_array()

# A weight that grew faster would magnify the rounding error of the last point's residuals.
cdef double STEEPEST_FALL = 1.0 / 30


def assess(squares, roots, shares):
    """Turns `squares` into distances r. Gives r/ρ², the merit's slope, and the largest r/ρ²."""
    cdef Py_ssize_t i, n = len(roots)
    ratios, slopes = np.empty(n), np.empty(n)
    cdef const double* root = doubles(roots, n)
    cdef const double* share = doubles(shares, n)
    cdef double* distance = writable_doubles(squares, n)
    cdef double* ratio = writable_doubles(ratios, n)
    cdef double* slope = writable_doubles(slopes, n)
    cdef double largest = 0
    with nogil:
        for i in range(n):
            distance[i] = sqrt(distance[i]) if share[i] else 0
            ratio[i] = distance[i] / (root[i] * root[i])
            slope[i] = share[i] * root[i] * (1 - ratio[i] * ratio[i])
            largest = max(largest, ratio[i])
    return ratios, slopes, largest


def first_guess(roots, ratios, shares, double floor):
    """Which roots are free of the floor, and the inverse Hessian that makes a step set ρ² = r."""
    cdef Py_ssize_t i, n = len(roots)
    freedoms, guesses = np.empty(n), np.zeros(n)
    cdef const double* root = doubles(roots, n)
    cdef const double* ratio = doubles(ratios, n)
    cdef const double* share = doubles(shares, n)
    cdef double* free = writable_doubles(freedoms, n)
    cdef double* guess = writable_doubles(guesses, n)
    with nogil:
        for i in range(n):
            free[i] = root[i] > floor * 1.001 or ratio[i] > 1
            if free[i] and share[i]:
                guess[i] = 1 / (share[i] * (1 + sqrt(ratio[i])) * (1 + ratio[i]))
    return freedoms, guesses


def moved(roots, steps, double floor):
    cdef Py_ssize_t i, n = len(roots)
    result = np.empty(n)
    cdef const double* root = doubles(roots, n)
    cdef const double* step = doubles(steps, n)
    cdef double* out = writable_doubles(result, n)
    with nogil:
        for i in range(n):
            out[i] = max(fabs(root[i] + step[i]), STEEPEST_FALL * root[i], floor)
    return result
