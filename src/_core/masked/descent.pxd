cimport cython
from libc.stdint cimport uint64_t

from sco._core.masked.generated cimport Generated
from sco._core.masked.generator cimport Measure, Step


cdef enum:
    MAX_PENDING = 6


@cython.final
cdef class Descent:
    cdef Generated examples
    cdef object owners
    cdef void* w
    cdef void* played
    cdef const void* center
    cdef bint single, backwards
    cdef int depth, pending
    cdef Step[MAX_PENDING] steps
    cdef uint64_t[MAX_PENDING + 1] keys
    cdef Measure* partial
    cdef char* idle

    # Measures example i at the current w. One sweep, which takes the steps so far along.
    cdef void measure(self, Py_ssize_t i, Measure* out) noexcept nogil
    # played += weight·w, then w = keep·w − pull·α(w − x), for the example just measured.
    # At most one step follows each measure.
    cdef void step(self, double keep, double pull, double weight) noexcept nogil
    # Brings the arrays up to date. When this happens has no effect on any result.
    cdef void flush(self) noexcept nogil
    cdef void sweep(self, bint write, Measure* out) noexcept nogil


cdef object copied(w, dtype)
cdef double rescale(w, double factor) except -1
