"""The check for NaN and inf, at memory speed and with no temporary."""

cimport numpy as cnp
from libc.math cimport isfinite

from sco._core.arrays cimport elements, is_single, real_at, real_kind
from sco._core.rows cimport RowKernels_for
from sco._core.runtime cimport instruction_set

cnp.import_array()


def all_finite(array):
    array = cnp.PyArray_GETCONTIGUOUS(<cnp.ndarray?>array)
    cdef bint single = is_single(array)
    cdef Py_ssize_t j, count = array.size
    cdef const void* values = elements(array, real_kind(single), count)
    if isfinite(RowKernels_for(instruction_set()).squared_norm(values, count, single)):
        return True
    # The sum may merely have overflowed.
    for j in range(count):
        if not isfinite(real_at(values, j, single)):
            return False
    return True
