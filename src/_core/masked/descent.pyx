"""Gradient steps on generated masks, at one sweep over memory a step.

A sweep takes step t and measures example t + 1 together. Most sweeps only read: the last few
steps are replayed in registers, and written back together, more of them once the cache is outgrown.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cython.parallel cimport prange
from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from sco._core.arrays cimport (
    all_zero, elements, is_single, real_kind, real_offset, writable, writable_doubles
)
from sco._core.masked.generator cimport TILE, TILE_WORDS, Bits, Sweep
from sco._core.rows cimport RowKernels_for
from sco._core.runtime cimport check_interrupt, instruction_set, pieces, threads_for

cnp.import_array()

cdef enum:
    STRIPE = 8 * TILE  # fixed, so that sums do not depend on the number of threads
    REPLAY_FROM = 1 << 20


@cython.final
cdef class Descent:
    """Updates w, and the weighted sum of the points played (or None), in place."""

    def __cinit__(self, Generated examples not None, w, played):
        cdef Py_ssize_t dim = examples.dim
        self.examples, self.single = examples, is_single(w)
        cdef int kind = real_kind(self.single)
        center = examples.center if self.single else examples.center.astype(float, copy=False)
        self.center = elements(center, kind, dim)
        self.w = writable(w, kind, dim)
        if played is not None:
            self.played = writable(played, kind, dim)
        partial = np.zeros(3 * pieces(dim, STRIPE))
        self.partial = <Measure*>writable_doubles(partial, partial.size)
        # Where w and every x are 0, w stays 0: with a sparse centre, that is nearly everywhere.
        idle = np.zeros(pieces(dim, STRIPE), bool)
        self.idle = <char*>writable(idle, cnp.NPY_BOOL, idle.size)
        cdef Py_ssize_t start, size
        for start in range(0, 0 if examples.noise else dim, STRIPE):
            size = min(dim - start, STRIPE) * (4 if self.single else 8)
            if all_zero(real_offset(self.center, start, self.single), size):
                self.idle[start // STRIPE] = all_zero(real_offset(self.w, start, self.single), size)
        self.owners = center, w, played, partial, idle
        # In float32, rounding each replayed step would cost more than the traffic it saves.
        self.depth = 1 if self.single else MAX_PENDING if dim >= REPLAY_FROM else 2

    cdef void measure(self, Py_ssize_t i, Measure* out) noexcept nogil:
        self.keys[self.pending] = self.examples.masks.key(i)
        self.sweep(self.pending == self.depth, out)

    cdef void step(self, double keep, double pull, double weight) noexcept nogil:
        cdef Step* step = &self.steps[self.pending]
        step.keep, step.pull, step.weight = keep, pull, weight
        self.pending += 1

    cdef void flush(self) noexcept nogil:
        cdef Measure unused
        if self.pending:
            self.sweep(True, &unused)

    cdef void sweep(self, bint write, Measure* out) noexcept nogil:
        cdef Py_ssize_t stripe, stripes = pieces(self.examples.dim, STRIPE)
        cdef int threads = threads_for(self.examples.dim)
        cdef int k
        if threads > 1:
            for k in prange(threads, num_threads=threads, schedule="static"):
                sweep_share(self, stripes * k // threads, stripes * (k + 1) // threads, write)
        else:
            sweep_share(self, 0, stripes, write)
        self.backwards = not self.backwards
        out[0] = self.partial[0]
        for stripe in range(1, stripes):
            out.residual += self.partial[stripe].residual
            out.overlap += self.partial[stripe].overlap
            out.length += self.partial[stripe].length
        if write:
            self.keys[0], self.pending = self.keys[self.pending], 0


cdef void sweep_share(
    Descent descent, Py_ssize_t first, Py_ssize_t stop, bint write
) noexcept nogil:
    """Starts where the last sweep ended, since those stripes are still in the cache."""
    cdef Py_ssize_t k
    for k in range(stop - first):
        sweep_stripe(descent, stop - 1 - k if descent.backwards else first + k, write)


cdef void sweep_stripe(Descent descent, Py_ssize_t stripe, bint write) noexcept nogil:
    cdef uint64_t[MAX_PENDING + 1][TILE_WORDS] observed, signs
    cdef Step[MAX_PENDING] steps
    cdef Measure measure = Measure(0, 0, 0)
    cdef Py_ssize_t tile, start, count, dim = descent.examples.dim
    cdef int t, pending = descent.pending
    cdef Sweep sweep
    if descent.idle[stripe]:
        return
    for t in range(pending):
        steps[t] = descent.steps[t]
        steps[t].bits = Bits(&observed[t][0], &signs[t][0])
    sweep.steps, sweep.count = steps, pending
    sweep.next = Bits(&observed[pending][0], &signs[pending][0])
    sweep.noise, sweep.write, sweep.single = descent.examples.noise, write, descent.single
    sweep.played = NULL
    for tile in range(stripe * STRIPE // TILE, pieces(min((stripe + 1) * STRIPE, dim), TILE)):
        start = tile * TILE
        count = min(<Py_ssize_t>TILE, dim - start)
        for t in range(pending + 1):
            descent.examples.masks.observed(descent.keys[t], start, count, observed[t])
            if sweep.noise:
                descent.examples.masks.signs(descent.keys[t], start, count, signs[t])
        sweep.w = <void*>real_offset(descent.w, start, sweep.single)
        sweep.center = real_offset(descent.center, start, sweep.single)
        if descent.played != NULL:
            sweep.played = <void*>real_offset(descent.played, start, sweep.single)
        descent.examples.masks.kernels.sweep(&sweep, count, &measure)
    descent.partial[stripe] = measure


cdef object copied(w, dtype):
    """A copy that hears Ctrl-C, and takes no memory for stripes of zeros."""
    cdef bint single = is_single(w)
    cdef Py_ssize_t stripe, start, stop, dim = len(w)
    cdef const void* values = elements(w, real_kind(single), dim)
    result = np.zeros(dim, dtype)
    for stripe in range(pieces(dim, STRIPE)):
        start, stop = stripe * STRIPE, min((stripe + 1) * STRIPE, dim)
        if not all_zero(real_offset(values, start, single), (stop - start) * (4 if single else 8)):
            result[start:stop] = w[start:stop]
        check_interrupt()
    return result


cdef double rescale(w, double factor) except -1:
    """Multiplies w by the factor, and gives its new length, in one pass."""
    cdef bint single = is_single(w)
    cdef Py_ssize_t start, dim = len(w)
    cdef void* values = writable(w, real_kind(single), dim)
    partial = np.empty(pieces(dim, STRIPE))
    cdef double* squares = writable_doubles(partial, partial.size)
    cdef double total = 0
    for start in prange(0, dim, STRIPE, nogil=True, num_threads=threads_for(dim / 4.0)):
        squares[start // STRIPE] = rescale_stripe(
            <void*>real_offset(values, start, single), min(dim - start, STRIPE), single, factor
        )
    for start in range(pieces(dim, STRIPE)):
        total += squares[start]
    return sqrt(total)


cdef double rescale_stripe(void* w, Py_ssize_t count, bint single, double factor) noexcept nogil:
    cdef Py_ssize_t j
    # Pages that nothing has written take no memory.
    if factor != 1 and not all_zero(w, count * (4 if single else 8)):
        if single:
            for j in range(count):
                (<float*>w)[j] = <float>((<float*>w)[j] * factor)
        else:
            for j in range(count):
                (<double*>w)[j] *= factor
    return RowKernels_for(instruction_set()).squared_norm(w, count, single)
