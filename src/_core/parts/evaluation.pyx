"""Scores, losses and subgradients over all rows. An extra last entry of w is the intercept."""

cimport cython
cimport numpy as cnp
from libc.math cimport isfinite

from sco._core.arrays cimport doubles, optional_doubles
from sco._core.parts.lanes cimport Lane, drive, lanes_for
from sco._core.parts.losses cimport ScalarLoss, accepts
from sco._core.rows cimport Row, Rows, add_scaled, dot, fetch

cnp.import_array()


def scores(Rows rows not None, w):
    return sweep(None, rows, None, None, w)[0]


def losses(ScalarLoss loss not None, Rows rows not None, labels, w):
    return sweep(loss, rows, labels, None, w)[0]


def subgradient(ScalarLoss loss not None, Rows rows not None, labels, shares, w):
    return sweep(loss, rows, labels, shares, w)[1]


cdef tuple sweep(ScalarLoss loss, Rows rows, labels, shares, w):
    cdef bint intercept = len(w) > rows.dim
    cdef double work = rows.storage.stored + 16. * rows.n
    cdef int count = lanes_for(work, 0 if shares is None else rows.dim)
    lanes = [ScoreLane(loss, labels, rows.n, intercept) for _ in range(count)]
    cdef Py_ssize_t size = rows.dim + intercept
    return drive(lanes, rows, doubles(w, size), shares, size, work)


@cython.final
@cython.internal
cdef class ScoreLane(Lane):
    cdef ScalarLoss loss
    cdef const double* labels
    cdef bint intercept

    def __cinit__(self, ScalarLoss loss, labels, Py_ssize_t n, bint intercept):
        self.loss, self.labels, self.intercept = loss, optional_doubles(labels, n), intercept

    cdef int visit(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        cdef Py_ssize_t i, dim = self.rows.dim
        cdef const double* y = self.labels
        cdef double score, slope, offset = self.w[dim] if self.intercept else 0
        cdef Row row
        for i in range(start, stop):
            fetch(self.rows, i, &row)
            score = dot(&row, self.w) + offset
            if not isfinite(score):
                self.rows.refuse_values(i)
                with gil:
                    raise ValueError(f"row {i}: the score overflows; rescale the data")
            if self.loss is None:
                self.values[i] = score
                continue
            if y != NULL and not accepts(self.loss, y[i]):
                self.loss.refuse_label(i, y[i])
            self.values[i] = self.loss.evaluate(score, y[i] if y != NULL else 0, &slope)
            if self.shares != NULL and self.shares[i] != 0 and slope != 0:
                add_scaled(&row, self.shares[i] * slope, self.gradient)
                if self.intercept:
                    self.gradient[dim] += self.shares[i] * slope
        return 0
