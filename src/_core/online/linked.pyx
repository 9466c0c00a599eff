"""Sparse entropic and p-norm steps. w = scale·link(θ), and the scale follows from one sum."""

cimport cython
from libc.math cimport INFINITY, exp, fabs, pow

from sco._core.online.iterate cimport (
    Folding, Gradient, Move, in_range, live_column, play, replace, span, worn,
)
from sco._core.parts.domains cimport NormBall
from sco._core.rows cimport Row, column_of, value_of

# A weight this far below the largest, in logarithms, is stored as 0. It is recomputed from θ when
# a row touches it, or when the largest comes within the second distance.
cdef double DROP_BELOW = 200, REVIVE_WITHIN = 140


cdef class Linked(Folding):
    """The values are link(duals), relative to `reference`, and `mass` is the sum of their parts."""

    # Replaces each dual by its link, and gives the sum of their parts of the mass.
    cdef double link(self, double* entries, Py_ssize_t count) noexcept nogil:
        return 0

    # Chooses a reference for the duals, which scratch holds in the order of the list.
    cdef void recentre(self) noexcept nogil:
        pass

    # Sets the scale from the mass.
    cdef void normalise(self) noexcept nogil:
        pass

    cdef const double* vital(self) noexcept nogil:
        """The field that is 0 where a coordinate may be left out of the list."""
        return self.values

    cdef int begin(self, total, duals) except -1:
        self.lay_out(True, None, total, duals)
        self.scratch = <double*>self.allocate(self.dim, False)
        self.start_list(duals is None)
        self.fold()
        return 0

    cdef int advance(self, const Gradient* g, const Move* move) except -1 nogil:
        play(self, move)
        self.sums.dual_scale *= move.carry
        if not in_range(self.sums.dual_scale):
            self.fold()
        if move.slope and not self.shift(&g.row, -move.step * move.slope / self.sums.dual_scale):
            self.fold()
        self.normalise()
        if worn(self, move):
            self.fold()
        return 0

    cdef bint shift(self, const Row* row, double amount) noexcept nogil:
        """Adds amount·row to the duals. False if the values cannot follow without a fold."""
        cdef double added, removed = 0, unit = 1 / self.sums.reference
        cdef bint powered = self.q < INFINITY
        cdef Py_ssize_t k, at
        if self.live_count[0] >= 0:
            self.enlist(row)
        for k in range(row.count):
            at = column_of(row, k) * self.stride
            removed += self.values[at] * (self.duals[at] * unit if powered else 1)
            self.scratch[k] = self.duals[at] + amount * value_of(row, k)
            self.duals[at] = self.scratch[k]
        added = self.link(self.scratch, row.count)
        if not added + self.sums.mass < 1e19:
            return False
        for k in range(row.count):
            replace(self, column_of(row, k) * self.stride, self.scratch[k])
        self.sums.mass += added - removed
        self.sums.peak = max(self.sums.peak, self.sums.mass)
        self.sums.updates += 1
        return self.sums.peak <= 1024 * self.sums.mass

    cdef void collect(self) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(span(self)):
            self.scratch[k] = self.duals[live_column(self, k) * self.stride]

    cdef void fold(self) noexcept nogil:
        cdef Py_ssize_t k
        self.settle()
        self.collect()
        self.recentre()
        self.sums.mass = self.link(self.scratch, span(self))
        for k in range(span(self)):
            self.values[live_column(self, k) * self.stride] = self.scratch[k]
        self.prune(self.vital())
        self.normalise()


@cython.final
cdef class SparseEntropic(Linked):
    """The link is exp(θ − reference). Its lazy form needs a constant step."""

    def __cinit__(self, _plan, _domain, _sparse, _w, total, duals):
        self.sums.squares = self.sums.absolute = self.sums.travelled = 1
        self.begin(total, duals)

    cdef double link(self, double* entries, Py_ssize_t count) noexcept nogil:
        return self.kernels.exponentials(entries, entries, self.sums.reference, count)

    cdef void recentre(self) noexcept nogil:
        cdef double top = self.kernels.largest(self.scratch, span(self), False, False)
        cdef Py_ssize_t k
        if self.live_count[0] >= 0 and self.sums.dropped > top - REVIVE_WITHIN:
            self.live_count[0] = -1
            self.collect()
            top = self.kernels.largest(self.scratch, self.dim, False, False)
        if self.live_count[0] < 0:
            self.sums.dropped = -INFINITY
        for k in range(span(self)):
            if self.scratch[k] < top - DROP_BELOW:
                self.sums.dropped = max(self.sums.dropped, self.scratch[k])
                self.scratch[k] = -INFINITY
        self.sums.reference = top

    cdef void normalise(self) noexcept nogil:
        self.sums.scale = 1 / self.sums.mass

    cdef void confine(self, double* w) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            w[j] = max(w[j], 0)

    cdef void read(self, double* out) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.dim):
            out[j] = self.sums.scale * (
                self.values[j * self.stride]
                or exp(self.duals[j * self.stride] - self.sums.reference)
            )


@cython.final
cdef class SparsePNorm(Linked):
    """The link is sign(θ)·|θ/reference|^(q−1)."""

    cdef double radius, first_length

    def __cinit__(self, plan, domain, _sparse, _w, total, duals):
        self.radius = (<NormBall>domain).radius if isinstance(domain, NormBall) else INFINITY
        self.first_length = plan.first_length
        self.begin(total, duals)

    cdef const double* vital(self) noexcept nogil:
        return self.duals

    cdef double link(self, double* entries, Py_ssize_t count) noexcept nogil:
        return self.norm_kernels.powers(entries, entries, self.sums.reference, self.q, count, False)

    cdef void recentre(self) noexcept nogil:
        cdef double top = self.kernels.largest(self.scratch, span(self), False, True)
        cdef Py_ssize_t k
        for k in range(span(self)):
            if fabs(self.scratch[k]) < 1e-30 * top:
                self.scratch[k] = 0
            self.scratch[k] *= self.sums.dual_scale
            self.duals[live_column(self, k) * self.stride] = self.scratch[k]
        self.sums.reference, self.sums.dual_scale = max(top * self.sums.dual_scale, 1e-300), 1

    cdef void normalise(self) noexcept nogil:
        cdef double root = pow(self.sums.mass, 1 / self.q)
        cdef double length = self.sums.dual_scale * self.sums.reference * root / (self.q - 1)
        if length > self.radius:
            if not self.lazy:
                self.sums.dual_scale *= self.radius / length
            length = self.radius
        self.sums.scale = length * root / self.sums.mass if length else 0
        self.sums.squares, self.sums.travelled = length**2, (length - self.first_length) ** 2
