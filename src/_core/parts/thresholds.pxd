cimport cython


cdef extern from "simd/thresholds.h" nogil:
    ctypedef struct Level:
        double coarse, fine
    ctypedef struct Survey:
        double largest, sum
    ctypedef struct Excess:
        double sum, count
    ctypedef struct ThresholdKernels:
        Survey (*survey)(const double*, Py_ssize_t, bint) noexcept nogil
        Survey (*survey_sizes)(const void*, Py_ssize_t, bint) noexcept nogil
        Excess (*excess)(const double*, Py_ssize_t, Level, bint) noexcept nogil
        void (*cut)(double*, const double*, Py_ssize_t, Level, bint) noexcept nogil
        Py_ssize_t (*sift)(
            const double*, Py_ssize_t, double, double, Excess*, double*, bint
        ) noexcept nogil
        bint (*clip)(
            double*, const double*, Py_ssize_t, const double*, const double*, bint
        ) noexcept nogil
        void (*rescale)(double*, const double*, Py_ssize_t, double) noexcept nogil
    const ThresholdKernels* ThresholdKernels_for(int instruction_set)


@cython.final
cdef class Threshold:
    cdef const ThresholdKernels* kernels
    cdef Py_ssize_t dim, room
    cdef double total
    cdef bint sizes
    cdef double* kept
    cdef object scratch

    # Writes the projection of v to w, which may be v. False, with w as it was, if v is not finite.
    cdef bint apply(self, const double* v, double* w) noexcept nogil

    cdef bint search_all(self, const double* v, Level* level) noexcept nogil
    cdef bint search_bracket(self, const double* v, Level* level) noexcept nogil
    cdef Level newton(
        self, const double* v, Py_ssize_t size, double total, Level level, double high, Excess above
    ) noexcept nogil
