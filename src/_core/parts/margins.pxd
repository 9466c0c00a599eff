# The two commonest losses, inline and without branches, which real labels would mispredict.

from libc.math cimport copysign, exp, fabs


cdef inline double hinge(double u, double y, double* slope) noexcept nogil:
    cdef double shortfall = 1 - y * u
    slope[0] = y * (copysign(0.5, y * u - 1) - 0.5)
    return 0.5 * shortfall + 0.5 * fabs(shortfall)


cdef inline double split_logistic(double u, double y, double* slope, double* tail) noexcept nogil:
    """The loss is the result plus log1p(tail), so a step needs no logarithm."""
    cdef double margin = y * u
    tail[0] = exp(-fabs(u))
    slope[0] = -y * max(tail[0], 0.5 - copysign(0.5, margin)) / (1 + tail[0])
    return 0.5 * fabs(u) - 0.5 * margin
