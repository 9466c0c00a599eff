cdef extern from "simd/steps.h" nogil:
    enum:
        CELL_GROUP

    ctypedef struct Coming:
        const void* columns
        const void* values
        const void* indices
        Py_ssize_t column_count, entry_count

    ctypedef struct Products:
        double inner, squares

    ctypedef struct Tally:
        double level, played, discount, count, size, mass

    ctypedef struct Proximal:
        double share, keep, amount, threshold
        const double* low
        const double* high
        Py_ssize_t bound_stride

    ctypedef struct Sizes:
        double squares, absolute

    ctypedef struct StepKernels:
        Products (*measure)(
            const double*, const void*, Py_ssize_t, bint, const void*
        ) noexcept nogil
        void (*move)(
            double*, double*, double, double, const void*, Py_ssize_t, bint
        ) noexcept nogil
        Products (*move_and_measure)(
            double*, double*, double, double, const void*, Py_ssize_t, bint, const void*,
            const void*,
        ) noexcept nogil
        Products (*measure_cells)(
            const double*, Py_ssize_t, const void*, const void*, Py_ssize_t, bint, bint,
            const Coming*,
        ) noexcept nogil
        void (*move_cells)(
            double*, bint, double, double, const void*, const void*, Py_ssize_t, bint, bint
        ) noexcept nogil
        void (*shrink)(double*, const double*, double, Py_ssize_t) noexcept nogil
        void (*rekey)(Tally*, double*, double*, double, Py_ssize_t) noexcept nogil
        Sizes (*descend)(
            const Proximal*, double*, double*, const void*, Py_ssize_t, bint
        ) noexcept nogil
        void (*blend)(double*, double, const double*, double, Py_ssize_t) noexcept nogil
        double (*largest)(const void*, Py_ssize_t, bint, bint) noexcept nogil
        double (*absolute_sum)(const double*, Py_ssize_t) noexcept nogil
        double (*squared_distance)(const double*, const double*, Py_ssize_t) noexcept nogil
        double (*exponentials)(double*, const double*, double, Py_ssize_t) noexcept nogil
        double (*adapt)(double*, double*, const double*, double, double, Py_ssize_t) noexcept nogil

    const StepKernels* StepKernels_for(int instruction_set)
