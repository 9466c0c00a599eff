"""A pass over all rows, on threads, that answers Ctrl-C and reports the first bad row."""

import numpy as np

cimport numpy as cnp
from cython.parallel cimport prange

from sco._core.arrays cimport optional_doubles, writable_doubles
from sco._core.rows cimport Rows
from sco._core.runtime cimport check_interrupt, threads_for

cnp.import_array()

cdef enum:
    MOST_LANES = 16
    WORK_PER_LANE = 1 << 17
    WORK_PER_INTERRUPT_CHECK = 1 << 21


cdef class Lane:
    cdef int visit(self, Py_ssize_t start, Py_ssize_t stop) except -1 nogil:
        return 0


cdef int lanes_for(double work, Py_ssize_t gradient_size) noexcept:
    cdef int count = 1
    cdef double least = max(<double>WORK_PER_LANE, 16. * gradient_size)
    while count < MOST_LANES and 2 * count * least <= work:
        count *= 2
    return count


cdef tuple drive(list lanes, Rows rows, const double* w, shares, Py_ssize_t size, double work):
    cdef int count = len(lanes), k
    cdef void* table[MOST_LANES]
    cdef Lane lane
    values = np.zeros(rows.n)
    # The padding keeps two lanes' sums out of one cache line.
    partial = None if shares is None else np.zeros((count, size + 16 * (count > 1)))
    for k, lane in enumerate(lanes):
        table[k] = <void*>lane
        lane.rows, lane.w = rows, w
        lane.shares = optional_doubles(shares, rows.n)
        lane.values = writable_doubles(values, rows.n)
        if shares is not None:
            lane.gradient = writable_doubles(partial[k, :size], size)
    cdef Py_ssize_t run = <Py_ssize_t>(rows.n * min(1, WORK_PER_INTERRUPT_CHECK / work)) + 1
    cdef int threads = min(count, threads_for(work))
    try:
        visit_all(table, count, rows.n, run, threads)
    except ValueError:
        if threads == 1:
            raise
        threads = 0
    if not threads:  # in order this time, so that the error names the first bad row
        visit_all(table, count, rows.n, run, 1)
    if shares is None:
        return values, None
    return values, partial[0] if count == 1 else partial[:, :size].sum(axis=0)


cdef int visit_all(void** table, int count, Py_ssize_t n, Py_ssize_t run, int threads) except -1:
    cdef Py_ssize_t length = (n + count - 1) // count, runs = (length + run - 1) // run, turn
    cdef int k
    with nogil:
        if threads == 1:
            for k in range(count):
                for turn in range(runs):
                    visit_run(table[k], k * length + turn * run, run, min(n, (k + 1) * length))
                    check_interrupt()
        else:
            for turn in range(runs):
                for k in prange(count, num_threads=threads, schedule="dynamic"):
                    visit_run(table[k], k * length + turn * run, run, min(n, (k + 1) * length))
                check_interrupt()
    return 0


cdef int visit_run(void* lane, Py_ssize_t start, Py_ssize_t run, Py_ssize_t end) except -1 nogil:
    return (<Lane>lane).visit(start, min(start + run, end))
