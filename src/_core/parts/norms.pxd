from libc.math cimport INFINITY, copysign, fabs, isfinite, isnan, pow, sqrt

from sco._core.parts.kernels cimport DistanceKernels_for
from sco._core.parts.thresholds cimport Survey, ThresholdKernels_for
from sco._core.rows cimport Row, RowKernels, squared_norm, value_of
from sco._core.runtime cimport instruction_set


cdef inline Row dense_row(
    const double* values, Py_ssize_t count, const RowKernels* kernels
) noexcept nogil:
    return Row(values=values, indices=NULL, count=count, single=False, wide=False, kernels=kernels)


cdef inline double row_norm(const Row* row, double p) noexcept nogil:
    """‖row‖_p for 1 ≤ p ≤ inf, without overflow or underflow. Not finite if the row is not."""
    cdef double total
    if p == 2:
        total = squared_norm(row)
        if 1e-280 < total < INFINITY:
            return sqrt(total)
    cdef Survey sizes = ThresholdKernels_for(instruction_set()).survey_sizes(
        row.values, row.count, row.single
    )
    if p == 1 or isnan(sizes.sum):
        return sizes.sum
    if p == INFINITY or not 0 < sizes.largest < INFINITY:
        return sizes.largest
    total = DistanceKernels_for(instruction_set()).powers(
        NULL, row.values, sizes.largest, p, row.count, row.single
    )
    return sizes.largest * pow(total, 1 / p)


cdef inline Py_ssize_t first_fault(const Row* row) noexcept nogil:
    """The position of the row's first NaN or inf, or -1."""
    cdef Py_ssize_t k
    if not isfinite(squared_norm(row)):
        for k in range(row.count):
            if not isfinite(value_of(row, k)):
                return k
    return -1


cdef inline double slope_of(double x, double p) noexcept nogil:
    """The derivative of |x|^p / p."""
    if p == 1:
        return (1.0 if x > 0 else 0.0) - (1.0 if x < 0 else 0.0)
    return x if p == 2 else copysign(pow(fabs(x), p - 1), x)


cdef inline void scale(double* w, Py_ssize_t dim, double factor) noexcept nogil:
    ThresholdKernels_for(instruction_set()).rescale(w, w, dim, factor)
