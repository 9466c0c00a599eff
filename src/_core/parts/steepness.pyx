"""How steep a score loss gets over a domain, example by example."""

import numpy as np

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs, isfinite

from sco._core.arrays cimport optional_doubles, writable_doubles
from sco._core.parts.domains cimport Domain
from sco._core.parts.losses cimport ScalarLoss, accepts
from sco._core.parts.norms cimport dense_row, row_norm
from sco._core.rows cimport Row, Rows, fetch
from sco._core.runtime cimport check_interrupt

cnp.import_array()


cdef double row_steepness(
    ScalarLoss loss, Domain domain, const Row* row, double label, bint intercept, double dual_norm
) noexcept nogil:
    cdef double length = row_norm(row, dual_norm), low = -INFINITY, high = INFINITY, left, right
    cdef double[2] parts = [length, 1]
    cdef Row with_intercept = dense_row(parts, 2, row.kernels)
    if not isfinite(length):
        return NAN
    if intercept:
        length = row_norm(&with_intercept, dual_norm)
    else:
        low, high = -domain.support(row, -1), domain.support(row, 1)
    # A convex function of the score is steepest at an end of the score's range.
    loss.evaluate(low, label, &left)
    loss.evaluate(high, label, &right)
    return length * max(fabs(left), fabs(right)) if length else 0


def steepness(
    ScalarLoss loss not None, Domain domain not None, Rows rows not None, labels, bint intercept,
    double dual_norm,
):
    """`row_steepness` of each row, and NaN where the label is bad."""
    if rows.dim != domain.dim:
        raise ValueError(f"expected {domain.dim} columns, got {rows.dim}")
    result = np.empty(rows.n)
    cdef double* steepest = writable_doubles(result, rows.n)
    cdef const double* y = optional_doubles(labels, rows.n)
    cdef Row row
    cdef double label
    cdef Py_ssize_t i, work = 0
    with nogil:
        for i in range(rows.n):
            fetch(rows, i, &row)
            label = 0 if y == NULL else y[i]
            steepest[i] = NAN
            if y == NULL or accepts(loss, label):
                steepest[i] = row_steepness(loss, domain, &row, label, intercept, dual_norm)
            work += row.count + 16
            if work > 1 << 20:
                work = 0
                check_interrupt()
    return result
