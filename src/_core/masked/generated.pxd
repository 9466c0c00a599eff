cimport cython

from sco._core.masked.examples cimport Examples
from sco._core.masked.generator cimport Masks


@cython.final
cdef class Generated(Examples):
    cdef readonly Masks masks
    cdef readonly object center
    cdef readonly double noise
    cdef readonly bint single
    cdef const void* center_data
