"""The check for NaN and inf, at memory speed and with no temporary."""

cimport numpy as cnp
from cython.parallel cimport prange
from libc.math cimport isfinite

from sco._core.arrays cimport elements, is_single, real_at, real_kind, real_offset
from sco._core.rows cimport RowKernels, RowKernels_for
from sco._core.runtime cimport instruction_set, threads_for

cnp.import_array()


def all_finite(array):
    array = cnp.PyArray_GETCONTIGUOUS(<cnp.ndarray?>array)
    cdef bint single = is_single(array)
    cdef Py_ssize_t j, count = array.size
    cdef const void* values = elements(array, real_kind(single), count)
    cdef const RowKernels* kernels = RowKernels_for(instruction_set())
    cdef int k, threads = threads_for(count / 4.0)
    cdef Py_ssize_t share = count // threads
    cdef double total = kernels.squared_norm(values, count if threads == 1 else threads, single)
    if threads > 1:
        for k in prange(threads, nogil=True, num_threads=threads):
            total += kernels.squared_norm(
                real_offset(values, count - (k + 1) * share, single), share, single
            )
    if isfinite(total):
        return True
    # The sum may merely have overflowed.
    for j in range(count):
        if not isfinite(real_at(values, j, single)):
            return False
    return True
