"""The least-squares step under an L2 penalty alone, as an offset, which keeps its precision."""

cimport numpy as cnp
from cython.parallel cimport prange

from sco._core.arrays cimport doubles, writable_doubles
from sco._core.runtime cimport threads_for

cnp.import_array()


def ridge_step(origin, curvature, gradient, double l2):
    """Turns `gradient` into the offset from `origin` to the minimiser, and `curvature` into it."""
    cdef Py_ssize_t j, dim = len(origin)
    cdef const double* start = doubles(origin, dim)
    cdef double* a = writable_doubles(curvature, dim)
    cdef double* g = writable_doubles(gradient, dim)
    for j in prange(dim, nogil=True, num_threads=threads_for(dim), schedule="static"):
        g[j] = -(g[j] + l2 * start[j]) / (a[j] + l2) if a[j] > 0 else -start[j]
        a[j] = start[j] + g[j]
