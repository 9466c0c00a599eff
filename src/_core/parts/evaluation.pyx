"""Scores, losses and subgradients over all rows. An extra last entry of w is the intercept."""

import numpy as np

cimport numpy as cnp
from libc.math cimport isfinite

from sco._core.arrays cimport doubles, optional_doubles, writable_doubles
from sco._core.parts.losses cimport ScalarLoss, accepts
from sco._core.rows cimport Row, Rows, add_scaled, dot, fetch
from sco._core.runtime cimport check_interrupt

cnp.import_array()

cdef Py_ssize_t ELEMENTS_PER_INTERRUPT_CHECK = 1 << 24


def scores(Rows rows not None, w):
    return sweep(None, rows, None, None, w, None)


def losses(ScalarLoss loss not None, Rows rows not None, labels, w):
    return sweep(loss, rows, labels, None, w, None)


def subgradient(ScalarLoss loss not None, Rows rows not None, labels, shares, w):
    gradient = np.zeros(len(w))
    sweep(loss, rows, labels, shares, w, gradient)
    return gradient


cdef object sweep(ScalarLoss loss, Rows rows, labels, shares, point, gradient):
    cdef bint intercept = len(point) > rows.dim
    cdef const double* w = doubles(point, rows.dim + intercept)
    cdef const double* y = optional_doubles(labels, rows.n)
    cdef const double* share = NULL
    cdef double* g = NULL
    if gradient is not None:
        share, g = doubles(shares, rows.n), writable_doubles(gradient, rows.dim + intercept)
    values = np.empty(rows.n)
    cdef double* value = writable_doubles(values, rows.n)
    cdef Py_ssize_t i, work = 0
    cdef double slope
    cdef Row row
    with nogil:
        for i in range(rows.n):
            fetch(rows, i, &row)
            value[i] = dot(&row, w) + (w[rows.dim] if intercept else 0)
            if not isfinite(value[i]):
                rows.refuse_values(i)
                with gil:
                    raise ValueError(f"row {i}: the score overflows; rescale the data")
            if loss is not None:
                if y != NULL and not accepts(loss, y[i]):
                    loss.refuse_label(i, y[i])
                value[i] = loss.evaluate(value[i], y[i] if y != NULL else 0, &slope)
                if g != NULL and share[i] != 0 and slope != 0:
                    add_scaled(&row, share[i] * slope, g)
                    if intercept:
                        g[rows.dim] += share[i] * slope
            work += row.count + 16
            if work > ELEMENTS_PER_INTERRUPT_CHECK:
                work = 0
                check_interrupt()
    return values
