"""Passes over the examples of a score loss. Every sum over rows is weighted by their shares."""

import numpy as np

from sco._core.finite import all_finite
from sco._core.parts.losses import Logistic

cimport cython
cimport numpy as cnp
from cython.parallel cimport prange
from libc.math cimport INFINITY, fabs, isfinite

from sco._core.arrays cimport doubles, elements, writable_doubles
from sco._core.parts.kernels cimport BLOCK_ROWS, Span, SweepKernels_for
from sco._core.parts.losses cimport Response, accepts
from sco._core.rows cimport Storage, column_of, fetch, locate, value_of
from sco._core.runtime cimport check_interrupt, instruction_set, pieces, threads_for

cnp.import_array()

cdef enum:
    MAX_SHARDS = 16
    ENTRIES_PER_SHARD = 1 << 18
    ENTRIES_PER_INTERRUPT_CHECK = 1 << 26
    ENTRIES_PER_BLOCK = 1 << 9


cdef const Py_ssize_t* checked_indices(array, Py_ssize_t limit) except NULL:
    cdef Py_ssize_t k, count = len(array)
    cdef const Py_ssize_t* indices = <const Py_ssize_t*>elements(array, cnp.NPY_INTP, count)
    for k in range(count):
        if not 0 <= indices[k] < limit:
            raise IndexError(f"index {indices[k]} is out of range")
    return indices


cdef bint is_zero(const double* w, Py_ssize_t size) noexcept:
    cdef Py_ssize_t j
    for j in range(size):
        if w[j]:
            return False
    return True


@cython.final
cdef class Examples:
    """Rows, labels and shares under one loss. With an intercept, each row ends in an unstored 1."""

    def __cinit__(self, ScalarLoss loss not None, Rows rows not None, labels, shares, intercept):
        self.loss, self.rows, self.intercept, self.owners = loss, rows, intercept, (labels, shares)
        self.n, self.size, self.entries = rows.n, rows.dim + self.intercept, rows.storage.stored
        self.labels, self.shares = doubles(labels, rows.n), doubles(shares, rows.n)
        self.kernels = SweepKernels_for(instruction_set())
        self.block_rows = 8 * <Py_ssize_t>min(
            1 + ENTRIES_PER_BLOCK / 8 * self.n / (self.entries + 1), BLOCK_ROWS / 8
        )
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
        # A classifier has a slope at 0, so there NaN shows in the gradient, without the scores.
        if self.loss.classifies and is_zero(sweep.w, self.size):
            sweep.w = NULL
        sums = self.run(&sweep)
        if sweep.w == NULL and not all_finite(sums):
            self.scores(w)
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

    def curvatures(self, scores, slopes):
        """The second derivatives of a smooth loss, where it has these scores and slopes."""
        if type(self.loss) is not Logistic:
            return self.respond(scores, slopes, 0)[1]
        chances = np.abs(slopes)
        chances *= 1 - chances
        return chances

    def assess(self, scores, duals):
        """The mean loss and the mean mismatch, from `ScalarLoss.assess`."""
        cdef const double* u = doubles(scores, self.n)
        cdef const double* dual = doubles(duals, self.n)
        cdef double loss, losses, mismatch, mismatches = 0
        cdef Sum value = Sum(0, 0)
        cdef Py_ssize_t i, block, length = BLOCK_ROWS
        with nogil:
            for block in range(pieces(self.n, length)):
                losses = 0
                for i in range(block * length, min((block + 1) * length, self.n)):
                    if self.shares[i]:
                        loss = self.loss.assess(u[i], self.labels[i], dual[i], &mismatch)
                        losses += self.shares[i] * loss
                        mismatches += self.shares[i] * mismatch
                add(&value, losses)
        return value.total, mismatches

    def loss_at(self, scores, slopes):
        """The mean loss. It overwrites the slopes."""
        cdef const double* u = doubles(scores, self.n)
        cdef double* slope = writable_doubles(slopes, self.n)
        cdef Sum value = Sum(0, 0)
        cdef Py_ssize_t i = 0, count = BLOCK_ROWS
        with nogil:
            while i < self.n:
                add(&value, self.evaluate(i, min(self.n - i, count), u + i, slope + i))
                i += count
        return value.total

    def admissible(self, candidates):
        """Dual variables near the candidates. With an intercept their mean must be 0."""
        duals = np.empty(self.n)
        cdef const double* candidate = doubles(candidates, self.n)
        cdef double* dual = writable_doubles(duals, self.n)
        cdef Sum above = Sum(0, 0), below = Sum(0, 0)
        cdef double[2] scale = [1, 1]
        cdef double up, down
        cdef Py_ssize_t i, block, length = BLOCK_ROWS
        with nogil:
            for i in range(self.n):
                dual[i] = self.loss.clip(candidate[i], self.labels[i])
            if self.intercept:
                for block in range(pieces(self.n, length)):
                    up = down = 0
                    for i in range(block * length, min((block + 1) * length, self.n)):
                        up += self.shares[i] * (fabs(dual[i]) + dual[i])
                        down += self.shares[i] * (fabs(dual[i]) - dual[i])
                    add(&above, up)
                    add(&below, down)
                if above.total > below.total:
                    scale[1] = below.total / above.total
                elif below.total:
                    scale[0] = above.total / below.total
                for i in range(self.n):
                    dual[i] *= scale[dual[i] > 0]
        return duals

    def dual_range(self):
        """The least and the greatest dual variable of each row."""
        sides = np.empty((2, self.n))
        cdef double* side = writable_doubles(sides, 2 * self.n)
        cdef Py_ssize_t i
        for i in range(self.n):
            side[i] = self.loss.clip(-INFINITY, self.labels[i])
            side[self.n + i] = self.loss.clip(INFINITY, self.labels[i])
        return sides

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
            max(work / (ENTRIES_PER_SHARD + 64.0 * width), 1.0), <double>MAX_SHARDS
        )
        cdef Py_ssize_t turns = <Py_ssize_t>(work / ENTRIES_PER_INTERRUPT_CHECK) + 1
        cdef Py_ssize_t step = (self.n - 1) // (shards * turns) + 1
        # A solver makes many short sweeps, and on a busy machine each waits for its slowest thread.
        cdef int threads = min(threads_for(work / 16), shards)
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
        cdef double offset = sweep.w[dim] if self.intercept and sweep.w != NULL else 0, tally = 0
        cdef double scores[BLOCK_ROWS]
        cdef double factors[BLOCK_ROWS]
        cdef Sum value = Sum(0, 0)
        cdef Block blocks[2]
        cdef Block* block = blocks
        cdef Block* ahead = blocks + 1
        last = min(last, self.n)
        first = self.collect(sweep.factors, first, last, ahead)
        while ahead.count:
            block, ahead = ahead, block
            first = self.collect(sweep.factors, first, last, ahead)
            if sweep.w != NULL and not self.kernels.scores(block, sweep.w, scores):
                self.refuse_indices(block)
            i = block.numbers[0]
            if sweep.factors == NULL:
                for k in range(block.count):
                    sweep.scores[i + k] = scores[k] + offset if sweep.w != NULL else 0
                    if not isfinite(sweep.scores[i + k]):
                        self.refuse_score(i + k)
                if sweep.mode == SCORES:
                    continue
                add(&value, self.evaluate(i, block.count, sweep.scores + i, sweep.slopes + i))
            for k in range(block.count):
                i = block.numbers[k]
                factors[k] = self.shares[i] * (
                    sweep.slopes[i] if sweep.mode == LOSSES else sweep.factors[i]
                )
                if sweep.mode == PRODUCT:
                    factors[k] *= scores[k] + offset
                tally += factors[k]
            self.add_rows(sweep, block, factors, out)
        if sweep.mode != SCORES:
            out[self.size] += value.total
            if self.intercept:
                out[dim] += tally
        return 0

    cdef Py_ssize_t collect(
        self, const double* factors, Py_ssize_t first, Py_ssize_t last, Block* block
    ) except -1 nogil:
        """Fills the block with the next rows that count, and gives the row after them."""
        cdef const Storage* storage = self.rows.storage
        cdef Py_ssize_t k, count = 0
        cdef Row row = Row(NULL, NULL, 0, storage.single, storage.wide, NULL)
        if factors == NULL and not self.rows.sparse and first < last:
            return self.collect_run(first, min(last - first, self.block_rows), block)
        while first < last and count < self.block_rows:
            block.numbers[count] = first
            count += factors == NULL or factors[first] != 0
            first += 1
        block.count = count
        block.scattered = count and block.numbers[count - 1] - block.numbers[0] > 2 * count
        for k in range(count):
            if not locate(self.rows, storage, block.numbers[k], &row):
                with gil:
                    raise ValueError(f"malformed CSR: indptr is wrong at row {block.numbers[k]}")
            block.rows[k] = Span(row.values, row.indices, row.count)
            if block.scattered:
                prefetch_row(&row)
        for k in range(count, self.block_rows):
            block.rows[k] = Span(row.values, row.indices, row.count)
        block.dim, block.single, block.wide = self.rows.dim, row.single, row.wide
        return first

    cdef Py_ssize_t collect_run(
        self, Py_ssize_t first, Py_ssize_t count, Block* block
    ) noexcept nogil:
        """The same for consecutive dense rows, where short ones leave no time for more."""
        cdef const char* values = <const char*>self.rows.storage.values
        cdef Py_ssize_t k, dim = self.rows.dim, step = dim * (4 if self.rows.storage.single else 8)
        for k in range(self.block_rows):
            block.numbers[k] = first + k
            block.rows[k] = Span(values + (first + min(k, count - 1)) * step, NULL, dim)
        block.count, block.dim, block.single = count, dim, self.rows.storage.single
        block.scattered = block.wide = False
        return first + count

    cdef double evaluate(
        self, Py_ssize_t first, Py_ssize_t count, const double* scores, double* slopes
    ) noexcept nogil:
        """The share of the mean loss that falls on one block of consecutive rows."""
        cdef double losses[BLOCK_ROWS]
        cdef double total = 0
        cdef Py_ssize_t k
        self.loss.evaluate_all(scores, self.labels + first, count, losses, slopes)
        for k in range(count):
            if self.shares[first + k]:
                total += self.shares[first + k] * losses[k]
        return total

    cdef int add_rows(
        self, const Sweep* sweep, const Block* block, const double* factors, double* out
    ) except -1 nogil:
        cdef Py_ssize_t i, k
        cdef double factor
        cdef Row row
        if sweep.mode != SQUARES:
            return 0 if self.kernels.combine(block, factors, out) else self.refuse_indices(block)
        for i in range(block.count):
            fetch(self.rows, block.numbers[i], &row)
            factor = factors[i]
            for k in range(row.count):
                out[column_of(&row, k)] += factor * value_of(&row, k) * value_of(&row, k)
        return 0

    cdef int refuse_indices(self, const Block* block) except -1 nogil:
        cdef Py_ssize_t k
        cdef Row row
        for k in range(block.count):
            fetch(self.rows, block.numbers[k], &row)
        with gil:
            raise ValueError("the matrix changed while it was being read")

    cdef int refuse_score(self, Py_ssize_t i) except -1 nogil:
        self.rows.refuse_values(i)
        with gil:
            raise ValueError(f"row {i}: the score overflows; rescale the data")
