"""Passes over the examples of a score loss. Every sum over rows is weighted by their shares."""

import numpy as np

cimport cython
cimport numpy as cnp
from cython.parallel cimport prange
from libc.math cimport isfinite

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.parts.losses cimport Response, accepts
from sco._core.rows cimport add_scaled, column_of, dot, fetch, locate, value_of
from sco._core.runtime cimport check_interrupt, threads_for

cnp.import_array()

cdef enum:
    MAX_SHARDS = 16
    ENTRIES_PER_SHARD = 1 << 18
    ENTRIES_PER_INTERRUPT_CHECK = 1 << 26
    ROWS_AHEAD = 4


@cython.final
cdef class Examples:
    """Rows, labels and shares under one loss. With an intercept, each row ends in an unstored 1."""

    def __cinit__(self, ScalarLoss loss not None, Rows rows not None, labels, shares, intercept):
        self.loss, self.rows, self.intercept, self.owners = loss, rows, intercept, (labels, shares)
        self.n, self.size, self.entries = rows.n, rows.dim + self.intercept, rows.storage.stored
        self.labels, self.shares = doubles(labels, rows.n), doubles(shares, rows.n)
        cdef Py_ssize_t i
        for i in range(self.n):
            if not accepts(loss, self.labels[i]):
                loss.refuse_label(i, self.labels[i])

    def scores(self, w):
        scores = np.empty(self.n)
        cdef Sweep sweep = Sweep(
            SCORES, doubles(w, self.size), NULL, writable_doubles(scores, self.n), NULL
        )
        self.run(&sweep)
        return scores

    def gradient(self, w):
        """The mean loss, its gradient, the scores and the slopes, in one pass."""
        scores, slopes = np.empty(self.n), np.empty(self.n)
        cdef Sweep sweep = Sweep(
            LOSSES, doubles(w, self.size), NULL, writable_doubles(scores, self.n),
            writable_doubles(slopes, self.n),
        )
        sums = self.run(&sweep)
        return float(sums[self.size]), sums[:self.size], scores, slopes

    def combine(self, factors):
        """The mean of factor·x."""
        cdef Sweep sweep = Sweep(COMBINATION, NULL, doubles(factors, self.n), NULL, NULL)
        return self.run(&sweep)[:self.size]

    def squares(self, factors):
        """The mean of factor·x², entry by entry."""
        cdef Sweep sweep = Sweep(SQUARES, NULL, doubles(factors, self.n), NULL, NULL)
        return self.run(&sweep)[:self.size]

    def product(self, factors, v):
        """The mean of factor·⟨v, x⟩·x."""
        cdef Sweep sweep = Sweep(
            PRODUCT, doubles(v, self.size), doubles(factors, self.n), NULL, NULL
        )
        return self.run(&sweep)[:self.size]

    def respond(self, scores, anchors, double stiffness):
        """Each row's dual variable and curvature, from `ScalarLoss.respond`."""
        duals, curvatures = np.empty(self.n), np.empty(self.n)
        cdef const double* u = doubles(scores, self.n)
        cdef const double* anchor = doubles(anchors, self.n)
        cdef double* dual = writable_doubles(duals, self.n)
        cdef double* curvature = writable_doubles(curvatures, self.n)
        cdef Response response
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n):
                response = Response(0, 0, 0, 0)
                if self.shares[i]:
                    response = self.loss.respond(u[i], self.labels[i], anchor[i], stiffness)
                dual[i], curvature[i] = response.dual, response.curvature
        return duals, curvatures

    def assess(self, scores, duals):
        """The mean loss and the mean mismatch, from `ScalarLoss.assess`."""
        cdef const double* u = doubles(scores, self.n)
        cdef const double* dual = doubles(duals, self.n)
        cdef double mismatch, mismatches = 0
        cdef Sum value = Sum(0, 0)
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n):
                if self.shares[i]:
                    add(
                        &value,
                        self.shares[i] * self.loss.assess(u[i], self.labels[i], dual[i], &mismatch),
                    )
                    mismatches += self.shares[i] * mismatch
        return value.total, mismatches

    def admissible(self, candidates):
        """Dual variables near the candidates. With an intercept their mean must be 0."""
        duals = np.empty(self.n)
        cdef const double* candidate = doubles(candidates, self.n)
        cdef double* dual = writable_doubles(duals, self.n)
        cdef Sum above = Sum(0, 0), below = Sum(0, 0)
        cdef double[2] scale = [1, 1]
        cdef Py_ssize_t i
        with nogil:
            for i in range(self.n):
                dual[i] = self.loss.clip(candidate[i], self.labels[i])
            if self.intercept:
                for i in range(self.n):
                    add(&above, self.shares[i] * max(dual[i], 0.0))
                    add(&below, self.shares[i] * max(-dual[i], 0.0))
                if above.total > below.total:
                    scale[1] = below.total / above.total
                elif below.total:
                    scale[0] = above.total / below.total
                for i in range(self.n):
                    dual[i] *= scale[dual[i] > 0]
        return duals

    def mean(self, first, second):
        """The mean of first·second over the rows."""
        cdef const double* a = doubles(first, self.n)
        cdef const double* b = doubles(second, self.n)
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.n):
            total += self.shares[i] * a[i] * b[i]
        return total

    cdef object run(self, const Sweep* sweep):
        """The sweep's sum of rows, followed by its sum of losses.

        Shards depend on the data alone, so any number of threads gives the same bits.
        """
        cdef double work = self.entries + 16.0 * self.n
        cdef Py_ssize_t width = 1 if sweep.mode == SCORES else self.size + 1
        cdef Py_ssize_t shard, turn, stride = width + 16, piece
        cdef Py_ssize_t shards = <Py_ssize_t>min(
            max(work / (ENTRIES_PER_SHARD + 24.0 * width), 1.0), <double>MAX_SHARDS
        )
        cdef Py_ssize_t turns = <Py_ssize_t>(work / ENTRIES_PER_INTERRUPT_CHECK) + 1
        cdef Py_ssize_t step = (self.n - 1) // (shards * turns) + 1
        cdef int threads = min(threads_for(work), shards)
        sums = np.zeros(shards * stride)
        cdef double* out = writable_doubles(sums, shards * stride)
        with nogil:
            for turn in range(turns):
                if turn:
                    check_interrupt()
                piece = turn * shards
                if threads == 1:
                    for shard in range(shards):
                        self.visit(
                            sweep, (piece + shard) * step, (piece + shard + 1) * step,
                            out + shard * stride,
                        )
                    continue
                for shard in prange(shards, num_threads=threads, schedule="dynamic"):
                    self.visit(
                        sweep, (piece + shard) * step, (piece + shard + 1) * step,
                        out + shard * stride,
                    )
            for shard in range(1, shards):
                self.rows.kernels.add_scaled(out, 1, out + shard * stride, width, False)
        return sums

    cdef int visit(
        self, const Sweep* sweep, Py_ssize_t first, Py_ssize_t last, double* out
    ) except -1 nogil:
        cdef Py_ssize_t i, k, dim = self.rows.dim
        cdef double u = 0, factor = 1, offset = 0, tally = 0
        cdef Sum value = Sum(0, 0)
        cdef Row row
        last = min(last, self.n)
        if self.intercept and sweep.w != NULL:
            offset = sweep.w[dim]
        for i in range(first, last):
            k = i + ROWS_AHEAD
            if k < last and (sweep.factors == NULL or sweep.factors[k]):
                if locate(self.rows, self.rows.storage, k, &row):
                    prefetch_row(&row)
            if sweep.factors != NULL:
                factor = self.shares[i] * sweep.factors[i]
                if factor == 0:
                    continue
            fetch(self.rows, i, &row)
            if sweep.w != NULL:
                u = dot(&row, sweep.w) + offset
            if sweep.scores != NULL:
                sweep.scores[i] = u
                if not isfinite(u):
                    self.refuse_score(i)
            if sweep.mode == SCORES:
                continue
            if sweep.mode == LOSSES:
                add(&value, self.shares[i] * self.loss.evaluate(u, self.labels[i], &sweep.slopes[i]))
                factor = self.shares[i] * sweep.slopes[i]
            elif sweep.mode == PRODUCT:
                factor *= u
            tally += factor
            if sweep.mode == SQUARES:
                for k in range(row.count):
                    out[column_of(&row, k)] += factor * value_of(&row, k) * value_of(&row, k)
            elif factor:
                add_scaled(&row, factor, out)
        if sweep.mode != SCORES:
            out[self.size] += value.total
            if self.intercept:
                out[dim] += tally
        return 0

    cdef int refuse_score(self, Py_ssize_t i) except -1 nogil:
        self.rows.refuse_values(i)
        with gil:
            raise ValueError(f"row {i}: the score overflows; rescale the data")
