"""Scores, losses and subgradients over all rows. An extra last entry of w is the intercept."""

cimport cython
cimport numpy as cnp

from sco._core.arrays cimport doubles, optional_doubles
from sco._core.parts.kernels cimport BLOCK_ROWS, Block, Span, SweepKernels, SweepKernels_for
from sco._core.parts.lanes cimport Lane, drive, lanes_for
from sco._core.parts.losses cimport ScalarLoss, accepts
from sco._core.parts.norms cimport dense_row, first_fault
from sco._core.rows cimport Row, Rows, Storage, locate
from sco._core.runtime cimport instruction_set

cnp.import_array()

cdef enum:
    BLOCK_ENTRIES = 2048

cdef double[BLOCK_ROWS] NO_LABELS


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
        # A block stays in the cache from its scores to its subgradients.
        cdef Py_ssize_t length = BLOCK_ROWS
        if not self.rows.sparse:
            length = 4 * min(1 + BLOCK_ENTRIES // (4 * self.rows.dim), <Py_ssize_t>BLOCK_ROWS // 4)
        while start < stop:
            if not self.visit_block(start, min(length, stop - start)):
                self.refuse(start, min(start + length, stop))
            start += length
        return 0

    cdef bint visit_block(self, Py_ssize_t start, Py_ssize_t count) noexcept nogil:
        """False if a row or a label is bad."""
        cdef const SweepKernels* kernels = SweepKernels_for(instruction_set())
        cdef const double* y = &NO_LABELS[0] if self.labels == NULL else self.labels + start
        cdef double offset = self.w[self.rows.dim] if self.intercept else 0
        cdef double[BLOCK_ROWS] scores, slopes
        cdef double* u = self.values + start if self.loss is None else &scores[0]
        cdef Block block
        cdef Py_ssize_t k
        if not (collect(self.rows, start, count, &block) and kernels.scores(&block, self.w, u)):
            return False
        for k in range(count if self.intercept else 0):
            u[k] += offset
        cdef Row checked = dense_row(u, count, self.rows.kernels)
        if first_fault(&checked) >= 0:
            return False
        if self.loss is None:
            return True
        for k in range(count):
            if not accepts(self.loss, y[k]):
                return False
        self.loss.evaluate_all(u, y, count, self.values + start, slopes)
        if self.shares == NULL:
            return True
        for k in range(count):
            slopes[k] = self.shares[start + k] * slopes[k] if self.shares[start + k] else 0
        for k in range(count if self.intercept else 0):
            self.gradient[self.rows.dim] += slopes[k]
        return kernels.combine(&block, slopes, self.gradient)

    cdef int refuse(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        """Raises for the first of these rows that is bad."""
        cdef Py_ssize_t i
        for i in range(start, stop):
            self.rows.refuse_values(i)
            if self.labels != NULL and not accepts(self.loss, self.labels[i]):
                self.loss.refuse_label(i, self.labels[i])
            if not self.visit_block(i, 1):
                with gil:
                    raise ValueError(f"row {i}: the score overflows; rescale the data")
        with gil:
            raise ValueError("the matrix changed while it was being read")


cdef bint collect(Rows rows, Py_ssize_t start, Py_ssize_t count, Block* block) noexcept nogil:
    """Points the block at consecutive rows. False if one of them is malformed."""
    cdef const Storage* storage = rows.storage
    cdef Py_ssize_t k
    cdef Row row
    block.count, block.dim, block.scattered = count, rows.dim, False
    block.single, block.wide = storage.single, storage.wide
    for k in range(count):
        if not locate(rows, storage, start + k, &row):
            return False
        block.rows[k] = Span(row.values, row.indices, row.count)
    for k in range(count, BLOCK_ROWS):
        block.rows[k] = block.rows[count - 1]
    return True
