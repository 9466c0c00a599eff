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


cdef extern from "simd/sweeps.h" nogil:
    enum:
        BLOCK_ROWS
    ctypedef struct Span:
        const void* values
        const void* indices
        Py_ssize_t count
    ctypedef struct Block:
        Span rows[BLOCK_ROWS]
        Py_ssize_t numbers[BLOCK_ROWS]
        Py_ssize_t count, dim
        bint single, wide, scattered
    ctypedef struct SweepKernels:
        bint (*scores)(const Block*, const double*, double*) noexcept nogil
        bint (*combine)(const Block*, const double*, double*) noexcept nogil
        void (*logistic)(const double*, const double*, Py_ssize_t, double*, double*) noexcept nogil
        double (*shrunken_dot)(
            const double*, const void*, Py_ssize_t, double, double, double, bint
        ) noexcept nogil
    const SweepKernels* SweepKernels_for(int instruction_set)
