from libc.math cimport INFINITY, fabs, pow, sqrt

from sco._core.rows cimport Row, RowKernels, squared_norm, value_of


cdef inline Row dense_row(
    const double* values, Py_ssize_t count, const RowKernels* kernels
) noexcept nogil:
    return Row(values=values, indices=NULL, count=count, single=False, wide=False, kernels=kernels)


cdef inline double row_norm(const Row* row, double p) noexcept nogil:
    """‖row‖_p for 1 ≤ p ≤ inf, without overflow or underflow. NaN if the row is not finite."""
    cdef double total = 0, largest = 0, size
    cdef Py_ssize_t k
    if p == 2:
        total = squared_norm(row)
        if 1e-280 < total < INFINITY:
            return sqrt(total)
        total = 0
    for k in range(row.count):
        size = fabs(value_of(row, k))
        largest = max(largest, size)
        total += size if p == 1 else size - size
    if p == 1 or total != 0:
        return total
    if p == INFINITY or largest == 0:
        return largest
    for k in range(row.count):
        total += pow(fabs(value_of(row, k)) / largest, p)
    return largest * pow(total, 1 / p)
