cdef extern from "simd/distances.h" nogil:
    const double LEAST_RESIDUAL
    ctypedef struct Run:
        const double* w
        const double* shares
        const void* values
        Py_ssize_t count, dim
        bint single
        double p
        double* lengths
        double* factors
        double* slopes
    ctypedef struct PowerSum:
        double sum, rate
    ctypedef struct DistanceKernels:
        double (*powers)(double*, const void*, double, double, Py_ssize_t, bint) noexcept nogil
        void (*measure)(const Run*) noexcept nogil
        void (*pull)(const Run*, double*, double*) noexcept nogil
        PowerSum (*shrink)(double*, const double*, Py_ssize_t, double, double) noexcept nogil
    const DistanceKernels* DistanceKernels_for(int instruction_set)
