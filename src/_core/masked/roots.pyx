"""Reweighting's arithmetic on its roots ρ, one an example, at one pass a call."""

cimport numpy as cnp
from libc.math cimport fabs, sqrt

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.runtime cimport pieces

cnp.import_array()

# A weight that grew faster would magnify the rounding error of the last point's residuals.
cdef double STEEPEST_FALL = 1.0 / 30
# Sums go block by block, which keeps their rounding error small.
cdef Py_ssize_t BLOCK = 256


cdef object unset(cnp.npy_intp n):
    return cnp.PyArray_EMPTY(1, &n, cnp.NPY_FLOAT64, False)


def assess(squares, roots, shares):
    """Turns `squares` into distances r.

    Gives r/ρ², the merit's slope, the largest r/ρ², and the means of r, r²/ρ² and ρ².
    """
    cdef Py_ssize_t i, block, n = len(roots)
    ratios, slopes = unset(n), unset(n)
    cdef const double* root = doubles(roots, n)
    cdef const double* share = doubles(shares, n)
    cdef double* distance = writable_doubles(squares, n)
    cdef double* ratio = writable_doubles(ratios, n)
    cdef double* slope = writable_doubles(slopes, n)
    cdef double largest = 0, loss = 0, tangent = 0, scale = 0, a, b, c, r, q
    with nogil:
        for block in range(pieces(n, BLOCK)):
            a = b = c = 0
            for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
                r = sqrt(distance[i]) if share[i] else 0
                q = r / (root[i] * root[i])
                a += share[i] * r
                b += share[i] * r * q
                c += share[i] * root[i] * root[i]
                largest = max(largest, q)
                distance[i], ratio[i], slope[i] = r, q, share[i] * root[i] * (1 - q * q)
            loss, tangent, scale = loss + a, tangent + b, scale + c
    return ratios, slopes, largest, loss, tangent, scale


def weights(roots, shares):
    cdef Py_ssize_t i, n = len(roots)
    result = unset(n)
    cdef const double* root = doubles(roots, n)
    cdef const double* share = doubles(shares, n)
    cdef double* out = writable_doubles(result, n)
    with nogil:
        for i in range(n):
            out[i] = share[i] / (root[i] * root[i])
    return result


def first_guess(roots, ratios, shares, double floor):
    """Which roots are free of the floor, and the inverse Hessian that makes a step set ρ² = r."""
    cdef Py_ssize_t i, n = len(roots)
    freedoms, guesses = unset(n), unset(n)
    cdef const double* root = doubles(roots, n)
    cdef const double* ratio = doubles(ratios, n)
    cdef const double* share = doubles(shares, n)
    cdef double* free = writable_doubles(freedoms, n)
    cdef double* guess = writable_doubles(guesses, n)
    with nogil:
        for i in range(n):
            free[i] = root[i] > floor * 1.001 or ratio[i] > 1
            guess[i] = 0
            if free[i] and share[i]:
                guess[i] = 1 / (share[i] * (1 + sqrt(ratio[i])) * (1 + ratio[i]))
    return freedoms, guesses


def moved(roots, steps, double floor):
    cdef Py_ssize_t i, n = len(roots)
    result = unset(n)
    cdef const double* root = doubles(roots, n)
    cdef const double* step = doubles(steps, n)
    cdef double* out = writable_doubles(result, n)
    with nogil:
        for i in range(n):
            out[i] = max(fabs(root[i] + step[i]), STEEPEST_FALL * root[i], floor)
    return result
