cimport cython
from libc.stdint cimport int64_t, uint64_t


cdef extern from "simd/masks.h" nogil:
    uint64_t random_word "sco_random_word"(uint64_t key, uint64_t counter)

    ctypedef struct Tile:
        double* values

    ctypedef struct Group:
        uint64_t** words

    ctypedef struct Outcome:
        const void* center
        bint single
        double shift

    ctypedef struct Bits:
        const uint64_t* observed
        const uint64_t* signs

    ctypedef struct Step:
        double keep, pull, weight
        Bits bits

    ctypedef struct Measure:
        double residual, overlap, length

    ctypedef struct Sweep:
        void* w
        void* played
        const void* center
        double noise
        const Step* steps
        int count
        bint write, single
        Bits next

    ctypedef struct MaskKernels:
        void (*random_words)(uint64_t*, uint64_t, uint64_t, Py_ssize_t) noexcept nogil
        bint (*find_unseen)(uint64_t*, const uint64_t*, int, uint64_t) noexcept nogil
        void (*residuals)(
            double*, const void*, bint, const Outcome*, const double*, double, bint, Py_ssize_t
        ) noexcept nogil
        void (*masked_sums)(double*, const Tile*, const Group*, int, Py_ssize_t) noexcept nogil
        void (*masked_adds)(Tile*, const double*, const Group*, int, Py_ssize_t) noexcept nogil
        void (*sweep)(const Sweep*, Py_ssize_t, Measure*) noexcept nogil
    const MaskKernels* MaskKernels_for(int instruction_set)


cdef enum:  # the sizes of masks.h, as constants that Cython can compute with
    TILE = 2048
    TILE_WORDS = 32
    GROUP = 4
    LEADING_ROWS = 24  # about twice as many as observe a whole tile


@cython.final
cdef class Masks:
    cdef readonly Py_ssize_t n, dim
    cdef const MaskKernels* kernels
    cdef uint64_t seed
    cdef double p
    cdef int64_t first
    cdef const int64_t* chosen
    cdef object owner
    cdef uint64_t[LEADING_ROWS] leading_keys

    # Example i's key, from which all its bits follow.
    cdef uint64_t key(self, Py_ssize_t i) noexcept nogil
    # The bits of coordinates [start, start + count): start is a multiple of 64 and count at most
    # TILE. Observed bits past the end are clear.
    cdef void observed(
        self, uint64_t key, Py_ssize_t start, Py_ssize_t count, uint64_t* out
    ) noexcept nogil
    cdef void signs(
        self, uint64_t key, Py_ssize_t start, Py_ssize_t count, uint64_t* out
    ) noexcept nogil
    # Sets the unseen bits in a whole tile of clear words, and says whether there is any.
    cdef bint find_unseen(self, Py_ssize_t start, Py_ssize_t count, uint64_t* out) noexcept nogil


cdef inline Py_ssize_t words_in(Py_ssize_t count) noexcept nogil:
    return (count + 63) >> 6
