"""The part of an objective that is not the loss: penalty, regulariser and domain.

Each supported h is a sum over coordinates, tied together by one function of Σ|w_j|^p at most. With
that function's slope `mu` fixed, ½Σ c_j w_j² − ⟨b, w⟩ + h(w) is minimised one coordinate at a time,
so the proximal map and the conjugate are both one search for `mu`.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, copysign, exp, fabs, isfinite, log, pow, sqrt

from sco._core.arrays cimport (
    elements, is_single, real_at, real_kind, writable, writable_doubles
)
from sco._core.runtime cimport check_interrupt

cnp.import_array()

cdef enum:
    MAX_SEARCH_STEPS = 200
    INTERRUPT_MASK = (1 << 19) - 1

cdef enum Shape:
    BOX
    SIMPLEX
    L1_BALL
    L2_BALL
    LP_BALL


# One number for each coordinate, or one for all.
cdef struct Field:
    const void* data
    Py_ssize_t stride
    bint single


cdef struct Quadratic:
    Field pull
    Field curvature


cdef struct Coordinate:
    double w
    double normal  # the derivative of |w|^p / p
    double bend  # the second derivative of h with mu fixed; inf at a kink or a bound


cdef struct Search:
    double mu
    double scale  # takes rounding out of the constraint
    double rest  # the mass left for `leader`, which takes it all when it has no curvature
    Py_ssize_t leader
    double give  # the inverse of mu's derivative in Σ|w|^p / p
    double norm
    double rate  # how fast Σ|w|^p / p falls as mu grows


cdef struct Totals:
    double absolute
    double squares
    double geometry


cdef Field field(array, Py_ssize_t dim) except *:
    cdef bint single = is_single(array), shared = array.ndim == 0
    return Field(elements(array, real_kind(single), 1 if shared else dim), not shared, single)


cdef inline double at(const Field* values, Py_ssize_t j) noexcept nogil:
    return real_at(values.data, j * values.stride, values.single)


cdef inline int poll(Py_ssize_t j) except -1 nogil:
    return check_interrupt() if j & INTERRUPT_MASK == INTERRUPT_MASK else 0


cdef double power_root(double a, double mu, double power, double gain) noexcept nogil:
    """The w > 0 with a·w + mu·w^power = gain, by Newton's method on log w from above."""
    cdef double w = min(gain / a, pow(gain / mu, 1 / power)), curved, step
    if a == 0 or mu == 0 or w == 0:
        return w
    for _ in range(MAX_SEARCH_STEPS):
        curved = mu * pow(w, power)
        step = (a * w + curved - gain) / (a * w + power * curved)
        w *= exp(-step)
        if not step > 1e-9:
            break
    return w


cdef double entropy_root(double a, double gain) noexcept nogil:
    """The w with a·w + log w = gain, likewise."""
    cdef double t = gain if a * exp(gain) <= 1 else log(max(gain + log(a), 1.0) / a), step
    if a == 0:
        return exp(gain)
    for _ in range(MAX_SEARCH_STEPS):
        step = (a * exp(t) + t - gain) / (a * exp(t) + 1)
        t -= step
        if not step > 1e-9:
            break
    return exp(t)


@cython.final
cdef class Composite:
    """l1·‖w‖₁ + l2/2·‖w‖² + lam·Ψ(w) on a box, on the simplex or on an ℓ_p ball.

    Ψ is the entropy on the simplex, and ‖w‖_p²/(2(p − 1)) on a ball with 1 < p < 2.
    """

    cdef Py_ssize_t dim
    cdef Shape shape
    cdef double l1, l2, lam, p, radius
    cdef Field low, high
    cdef tuple box

    def __cinit__(
        self, Py_ssize_t dim, double l1, double l2, double lam=0, tuple box=None, double p=1,
        double radius=1, bint simplex=False,
    ):
        self.dim, self.l1, self.l2, self.lam, self.p, self.radius = dim, l1, l2, lam, p, radius
        self.shape = SIMPLEX if simplex else L1_BALL if p == 1 else L2_BALL if p == 2 else LP_BALL
        if box is not None:
            self.shape, self.box = BOX, box
            self.low, self.high = field(box[0], dim), field(box[1], dim)

    cdef inline double gain(self, double pull) noexcept nogil:
        return pull - self.l1 if self.shape == SIMPLEX else fabs(pull) - self.l1

    cdef inline Coordinate solve(
        self, const Quadratic* quadratic, Py_ssize_t j, double mu
    ) noexcept nogil:
        cdef double pull = at(&quadratic.pull, j), a = at(&quadratic.curvature, j) + self.l2
        cdef double gain = self.gain(pull), size, low, high
        cdef Coordinate found = Coordinate(0, 0, INFINITY)
        if self.shape == BOX:
            size = copysign(gain / a, pull) if gain > 0 else 0
            low, high = at(&self.low, j), at(&self.high, j)
            found.w = min(max(size, low), high)
            if low < size < high and (gain > 0 or self.l1 == 0):
                found.bend = self.l2
        elif self.shape == L2_BALL:
            if gain > 0 or (self.l1 == 0 and a + mu > 0):
                size = copysign(gain / (a + mu), pull)
                found = Coordinate(size, size, self.l2 + mu)
        elif self.shape == LP_BALL:
            size = power_root(a, mu, self.p - 1, gain) if gain > 0 else 0
            if size > 0:
                found.w, found.normal = copysign(size, pull), copysign(pow(size, self.p - 1), pull)
                found.bend = self.l2 + mu * (self.p - 1) * found.normal / found.w
        elif self.lam:
            size = entropy_root(a / self.lam, (gain - mu) / self.lam - 1)
            found = Coordinate(size, 1, self.l2 + self.lam / size)
        elif gain > mu:
            found.normal = 1 if self.shape == SIMPLEX else copysign(1, pull)
            found.w, found.bend = found.normal * (gain - mu) / a, self.l2
        return found

    cdef int measure(self, const Quadratic* quadratic, Search* search) except -1 nogil:
        cdef double mass = 0, rate = 0
        cdef Coordinate found
        cdef Py_ssize_t j
        for j in range(self.dim):
            found = self.solve(quadratic, j, search.mu)
            if found.bend < INFINITY or found.w:
                mass += found.w * found.normal
                rate += found.normal * found.normal / (at(&quadratic.curvature, j) + found.bend)
            poll(j)
        search.norm, search.rate = pow(mass, 1 / self.p), rate
        return 0

    cdef int climb(self, const Quadratic* quadratic, Search* search) except -1 nogil:
        """Newton's method from below, where it is monotone, for p = 1 and p = 2."""
        cdef double least, step
        cdef Py_ssize_t j
        search.mu = -INFINITY if self.shape == SIMPLEX else 0
        for j in range(self.dim):
            least = self.gain(at(&quadratic.pull, j)) - self.lam
            least -= self.radius * (at(&quadratic.curvature, j) + self.l2)
            if least > search.mu:
                search.mu, search.leader = least, j
        if self.shape == L2_BALL:
            search.mu /= self.radius
        for _ in range(MAX_SEARCH_STEPS):
            self.measure(quadratic, search)
            step = (search.norm - self.radius) / search.rate
            if self.shape == L2_BALL:
                step *= search.norm * search.norm / self.radius
            if not (search.norm > self.radius * (1 + 1e-14) and search.mu + step > search.mu):
                break
            search.mu += step
        if self.shape == SIMPLEX or search.mu > 0:
            search.give = 0
            if self.shape != L2_BALL:
                search.rest = max(self.radius - search.norm, 0.0)
        return 0

    cdef int bracket(self, const Quadratic* quadratic, Search* search) except -1 nogil:
        """Safeguarded Newton steps on log mu, from the answer for no curvature, for other p."""
        cdef double q = self.p / (self.p - 1), largest = 0, total = 0
        cdef double wanted, excess, slope, low, high, t
        cdef Py_ssize_t j
        for j in range(self.dim):
            largest = max(largest, self.gain(at(&quadratic.pull, j)))
        if self.lam == 0 or largest == 0:
            self.measure(quadratic, search)
            if search.norm <= self.radius:
                return 0
        for j in range(self.dim):
            total += pow(max(self.gain(at(&quadratic.pull, j)), 0.0) / largest, q)
            poll(j)
        total = largest * pow(total, 1 / q)
        wanted = min(self.radius, total * (self.p - 1) / self.lam)
        t = high = log(total) - (self.p - 1) * log(wanted)
        low = high - 600
        for _ in range(MAX_SEARCH_STEPS):
            search.mu = exp(t)
            self.measure(quadratic, search)
            wanted, search.give = log(self.radius), 0
            slope = search.mu * search.rate / pow(search.norm, self.p)
            if self.lam and t + log((self.p - 1) / self.lam) < wanted * (2 - self.p):
                wanted = (t + log((self.p - 1) / self.lam)) / (2 - self.p)
                search.give = pow(search.norm, self.p) / (search.mu * (2 - self.p))
                slope += 1 / (2 - self.p)
            excess = log(search.norm) - wanted
            if excess > 0:
                low = t
            else:
                high = t
            if min(fabs(excess), fabs(excess / slope), high - low) < 1e-15 * (4 + fabs(t)):
                break
            t += excess / slope
            if not low < t < high:
                t = (low + high) / 2
        return 0

    cdef int search(self, const Quadratic* quadratic, Search* search) except -1 nogil:
        search[0] = Search(0, 1, 0, -1, INFINITY, 0, 0)
        if self.shape == LP_BALL:
            self.bracket(quadratic, search)
        elif self.shape != BOX:
            self.climb(quadratic, search)
        if search.norm > self.radius:
            search.scale = self.radius / search.norm
        return 0

    cdef inline Coordinate answer(
        self, const Quadratic* quadratic, Py_ssize_t j, const Search* search
    ) noexcept nogil:
        cdef Coordinate found = self.solve(quadratic, j, search.mu)
        found.w *= search.scale
        if j == search.leader:
            found.w += copysign(search.rest, 1 if self.shape == SIMPLEX else at(&quadratic.pull, j))
        return found

    cdef inline void tally(self, Totals* totals, double w) noexcept nogil:
        totals.absolute += fabs(w)
        totals.squares += w * w
        if self.lam and w:
            totals.geometry += w * log(w) if self.shape == SIMPLEX else pow(fabs(w), self.p)

    cdef double total(self, const Totals* totals) noexcept nogil:
        cdef double value = self.l1 * totals.absolute if self.l1 else 0
        if self.l2:
            value += self.l2 / 2 * totals.squares
        if self.lam and self.shape == LP_BALL:
            return value + self.lam * pow(totals.geometry, 2 / self.p) / (2 * (self.p - 1))
        return value + self.lam * totals.geometry

    def value(self, w):
        cdef Field point = field(w, self.dim)
        cdef Totals totals = Totals(0, 0, 0)
        cdef Py_ssize_t j
        if self.l1 or self.l2 or self.lam:
            with nogil:
                for j in range(self.dim):
                    self.tally(&totals, at(&point, j))
                    poll(j)
        return self.total(&totals)

    def conjugate(self, v):
        flat = np.zeros(())
        cdef Quadratic quadratic = Quadratic(field(v, self.dim), field(flat, self.dim))
        cdef Totals totals = Totals(0, 0, 0)
        cdef Search search
        cdef double w, product = 0
        cdef Py_ssize_t j
        with nogil:
            self.search(&quadratic, &search)
            for j in range(self.dim):
                w = self.answer(&quadratic, j, &search).w
                product += w * at(&quadratic.pull, j)
                self.tally(&totals, w)
                poll(j)
        product -= self.total(&totals)
        return product if isfinite(product) else INFINITY

    def minimize(self, pull, curvature, out):
        cdef Quadratic quadratic = Quadratic(field(pull, self.dim), field(curvature, self.dim))
        cdef bint single = is_single(out)
        cdef void* point = writable(out, real_kind(single), self.dim)
        cdef Search search
        cdef double w
        cdef Py_ssize_t j
        with nogil:
            self.search(&quadratic, &search)
            for j in range(self.dim):
                w = self.answer(&quadratic, j, &search).w
                if single:
                    (<float*>point)[j] = <float>w
                else:
                    (<double*>point)[j] = w
                poll(j)

    def envelope(self, pull, curvature):
        """The minimiser, h's subgradient there, and the Hessian diag(e) + r·rᵀ of h's envelope."""
        cdef Quadratic quadratic = Quadratic(field(pull, self.dim), field(curvature, self.dim))
        parts = np.zeros((4, self.dim))
        cdef double* w = writable_doubles(parts, 4 * self.dim)
        cdef double* slope = w + self.dim
        cdef double* diagonal = slope + self.dim
        cdef double* rank_one = diagonal + self.dim
        cdef Search search
        cdef Coordinate found
        cdef double c, weight
        cdef Py_ssize_t j
        with nogil:
            self.search(&quadratic, &search)
            weight = 1 / sqrt(search.give + search.rate) if search.rate > 0 else 0
            for j in range(self.dim):
                found, c = self.answer(&quadratic, j, &search), at(&quadratic.curvature, j)
                w[j], slope[j], diagonal[j] = found.w, at(&quadratic.pull, j) - c * found.w, c
                if found.bend < INFINITY:
                    diagonal[j] = found.bend * (c / (c + found.bend))
                    rank_one[j] = weight * found.normal * (c / (c + found.bend))
                    # The difference above cancels when c is large.
                    slope[j] = self.l2 * w[j] + copysign(self.l1, w[j]) + search.mu * found.normal
                    if self.shape == SIMPLEX and self.lam:
                        slope[j] += self.lam * (log(w[j]) + 1)
                poll(j)
        return parts
