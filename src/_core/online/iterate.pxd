from sco._core.online.kernels cimport Coming, Products, StepKernels
from sco._core.parts.domains cimport Domain
from sco._core.parts.kernels cimport DistanceKernels
from sco._core.rows cimport Row, RowKernels


# One example's loss at w, and its subgradient: slope·row, followed by `intercept`.
cdef struct Gradient:
    Row row
    double label, slope, intercept
    double value, tail  # the loss is value + log1p(tail)
    double inner  # ⟨w, row⟩
    double squares  # ‖row‖²
    double overlap  # ⟨values, row⟩
    # What to prefetch while a dense row is measured, and while a sparse one is.
    const void* ahead
    Coming coming


# θ becomes carry·θ − step·(slope·row + l2·w), and w follows from θ and the threshold step·l1.
cdef struct Move:
    double step, carry, slope, l2, l1
    double weight  # the example's, which the last three include
    double share, shares  # the played point's weight in the average, and the sum so far


cdef struct Sums:
    # w = scale·values, and the weighted sum of the points played is totals + played·values.
    double scale, played
    double squares, absolute, travelled  # ‖w‖², ‖w‖₁ if penalised, ‖w − w_1‖² if asked for
    double roots  # AdaGrad's Σ_j √(Σ_t g_tj²)
    # The rest serves lazy iterates. θ = dual_scale·duals, and `mass` is the running sum from
    # which the scale follows; the others tell when it and `played` have lost too many digits.
    double dual_scale, mass, peak, swept
    Py_ssize_t updates
    double reference, dropped, along_anchor, anchor_size


cdef class Iterate:
    cdef readonly Py_ssize_t dim
    cdef readonly bint sparse
    cdef readonly Sums sums
    cdef Py_ssize_t cost  # the elements that a step visits, beyond its row
    cdef bint lazy, averages, penalised, measures_travel, confines
    cdef double l2, q  # q is the dual norm
    cdef Domain domain
    cdef const StepKernels* kernels
    cdef const RowKernels* row_kernels
    cdef const DistanceKernels* norm_kernels
    cdef const double* anchor  # w_1, or NULL for 0

    # Coordinate j is at j·stride in each field. Sparse rows keep a coordinate's fields together.
    cdef double* values
    cdef double* totals
    cdef double* duals
    cdef Py_ssize_t stride
    cdef double* scratch
    cdef list stored, borrowed

    cdef void* allocate(self, Py_ssize_t count, bint stored) except NULL
    cdef int lay_out(self, bint has_duals, w, total, duals) except -1
    cdef object gathered(self, const double* field, double factor)

    cdef void measure(self, Gradient* g) noexcept nogil
    # w at the row's columns, and all of w.
    cdef void gather(self, const Row* row, double* out) noexcept nogil
    cdef void read(self, double* out) noexcept nogil
    cdef void read_total(self, double* out, double factor) noexcept nogil
    # Undoes the rounding that may leave a result just outside W.
    cdef void confine(self, double* w) noexcept nogil
    # Makes w the only point in the average.
    cdef void remember(self) noexcept nogil
    # ‖slope·row + l2·w‖² in the dual norm, where that is not Euclidean.
    cdef double dual_squares(self, const Gradient* g) noexcept nogil
    # Plays w, then steps. If it raises, nothing has changed.
    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil


cdef inline Products multiply(Iterate iterate, const Gradient* g) noexcept nogil:
    """⟨values, row⟩ and ‖row‖²."""
    cdef Coming coming = g.coming  # so that the caller's g may stay in registers
    if g.row.indices == NULL:
        return iterate.kernels.measure(
            iterate.values, g.row.values, g.row.count, g.row.single, g.ahead
        )
    return iterate.kernels.measure_cells(
        iterate.values, iterate.stride, g.row.values, g.row.indices, g.row.count, g.row.single,
        g.row.wide, &coming,
    )


cdef inline void set_products(Iterate iterate, Gradient* g, Products products) noexcept nogil:
    g.overlap, g.squares = products.inner, products.squares
    g.inner = iterate.sums.scale * products.inner


cdef inline void replace(Iterate iterate, Py_ssize_t at, double value) noexcept nogil:
    """Changes one of the values, but not the sum of the points played."""
    if iterate.averages:
        iterate.totals[at] -= iterate.sums.played * (value - iterate.values[at])
    iterate.values[at] = value


# Folding the scale into the values visits only those that are not 0, while they are few. That
# keeps a step at O(non-zeros) however often heavy shrinking calls for a fold.
cdef class Folding(Iterate):
    cdef Py_ssize_t* live
    cdef unsigned char* listed
    cdef Py_ssize_t* live_count  # -1 while every coordinate is visited
    cdef Py_ssize_t capacity

    cdef int start_list(self, bint empty) except -1
    cdef void enlist(self, const Row* row) noexcept nogil
    # Moves `played` into the totals.
    cdef void settle(self) noexcept nogil
    # Ends a fold: lists the coordinates where `field` is not 0.
    cdef void prune(self, const double* field) noexcept nogil


cdef inline Py_ssize_t span(Folding iterate) noexcept nogil:
    return iterate.dim if iterate.live_count[0] < 0 else iterate.live_count[0]


cdef inline Py_ssize_t live_column(Folding iterate, Py_ssize_t k) noexcept nogil:
    return k if iterate.live_count[0] < 0 else iterate.live[k]


cdef inline void play(Folding iterate, const Move* move) noexcept nogil:
    iterate.sums.played += move.share * iterate.sums.scale
    iterate.sums.swept += move.share * abs(iterate.sums.scale)


cdef inline bint in_range(double scale) noexcept nogil:
    return 1e-19 < abs(scale) < 1e19


cdef inline bint worn(Folding iterate, const Move* move) noexcept nogil:
    """Whether cancellation or drift may have cost the running sums four digits."""
    cdef Sums* sums = &iterate.sums
    return (
        sums.peak > 1024 * sums.mass
        or sums.swept > 4096 * move.shares * abs(sums.scale)
        or sums.updates > max(iterate.dim, 1 << 16)
    )
