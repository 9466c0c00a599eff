"""Domains: the convex set W."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar, overload

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco._core.finite import all_finite
from sco._core.parts import domains, vectors
from sco.problems.norms import dual_exponent, norm, norm_ratio, norming_rows
from sco.problems.sparse_vector import SparseVector

# What rounding can do to a point of W, by the bytes in an entry.
_TOLERANCES = {8: 1e-9, 4: 1e-6}
_BLOCK = 1 << 16


class Domain(ABC):
    """A closed convex set. The intercept is never part of the vectors that it sees.

    A subclass gives `holds`, `cheapest` and `reach`, which is enough for `Linear`. A `kernel` adds
    the projection. Only `project`, `contains`, `linear_minimizer` and `support` check their input.
    """

    @overload
    def project(self, v: SparseVector) -> SparseVector: ...  # type: ignore[overload-overlap]
    @overload
    def project(self, v: ArrayLike) -> Array: ...
    def project(self, v: Any) -> Array | SparseVector:
        """The point of W nearest to v in the Euclidean norm. A ball takes a `SparseVector` too."""
        if domains.is_float_vector(v):
            point = v
        elif isinstance(v, SparseVector):
            return SparseVector(zip(v, self.project(self._entries(v)), strict=False))
        else:
            point = self._vector("v", v)
        nearest = self.kernel(point.size).projection(point)
        return _checks.finite("v", point) if nearest is None else nearest

    def contains(self, w: ArrayLike | SparseVector, *, tol: float | None = None) -> bool:
        """Whether w is in W, to a relative error of `tol`: by default 1e-9, or 1e-6 for float32.

        NaN and inf are in no domain.
        """
        point = self._entries(w) if isinstance(w, SparseVector) else self._shaped("w", w)
        tol = _TOLERANCES[point.itemsize] if tol is None else _checks.number("tol", tol, 0)
        return bool(all_finite(point) and self.holds(point, tol))

    def linear_minimizer(self, cost: ArrayLike) -> Array:
        """A point of W with the least ⟨cost, w⟩."""
        return self.cheapest(self._vector("cost", cost)[None])[0]  # type: ignore[no-any-return]

    def support(self, direction: ArrayLike) -> float:
        """The largest ⟨direction, w⟩ over W, which may be inf."""
        vector = self._vector("direction", direction)
        return self.kernel(vector.size).largest_score(vector)

    def check_dim(self, dim: int) -> None:  # noqa: B027
        """Refuses a dimension that the domain does not have."""

    def check_objective(self, loss: object, penalty: object) -> None:  # noqa: B027
        """Refuses a loss or a penalty that no learner takes on this domain."""

    @property
    def has_projection(self) -> bool:
        return type(self).kernel is not Domain.kernel

    def innermost(self, dim: int) -> Array:
        """Where a learner starts: the point of W nearest to 0, or without a projection a vertex."""
        if self.has_projection:
            return self.project(np.zeros(dim))
        return self.linear_minimizer(np.ones(dim))

    def clearance(self, dim: int) -> float:
        """The least ‖w‖₂ over W, or a lower bound on it."""
        return 0.0

    def kernel(self, dim: int) -> domains.Domain:
        """The core's form of W, for one thread."""
        raise ValueError(
            f"{type(self).__name__} has no projection; it goes with Linear() and no penalty, "
            "under ERM, FTL, BTL or FTPL"
        )

    @abstractmethod
    def reach(self, dim: int, p: float = 2) -> float:
        """The largest ‖w‖_p over W; inf if W is unbounded."""

    def diameter(self, dim: int, p: float = 2) -> float:
        """The largest ℓ_p distance between two points of W, or an upper bound on it."""
        return 2 * self.reach(dim, p)

    def farthest(self, point: Array) -> float:
        """The largest Euclidean distance from `point` to W, or an upper bound on it."""
        return self.reach(point.size) + norm(point)

    @abstractmethod
    def holds(self, w: Array, tol: float) -> bool:
        """`contains`, for a finite float32 or float64 vector."""

    @abstractmethod
    def cheapest(self, costs: Array) -> Array:
        """`linear_minimizer` of each row of a finite float64 matrix."""

    def _entries(self, v: SparseVector) -> Array:
        """A finite vector that stands for v."""
        raise TypeError(f"{self!r} does not go with a SparseVector; use its to_array(dim)")

    def _shaped(self, name: str, value: ArrayLike) -> Array:
        vector = _checks.vector(name, value)
        if not vector.size:
            raise ValueError(f"{name} is empty")
        self.check_dim(vector.size)
        return vector

    def _vector(self, name: str, value: ArrayLike) -> Array:
        return _checks.finite(name, self._shaped(name, value)).astype(np.float64, copy=False)


def kernel_of(domain: Domain | None, dim: int) -> domains.Domain:
    """`domain.kernel`, with no domain standing for the whole space."""
    return domains.Domain(dim) if domain is None else domain.kernel(dim)


class NormBall(Domain):
    """‖w‖_p ≤ radius."""

    p: float
    radius: float
    _kernel: ClassVar[type[domains.NormBall]]

    def __post_init__(self) -> None:
        _checks.positive("radius", self.radius)

    def kernel(self, dim: int) -> domains.NormBall:
        return self._kernel(dim, self.radius, self.p)

    def reach(self, dim: int, p: float = 2) -> float:
        return self.radius * norm_ratio(dim, p, self.p)

    def holds(self, w: Array, tol: float) -> bool:
        return norm(w, self.p) <= self.radius * (1 + tol)

    def cheapest(self, costs: Array) -> Array:
        return 0.0 - self.radius * norming_rows(costs, dual_exponent(self.p))

    def _entries(self, v: SparseVector) -> Array:
        return v.at(list(v) or [0])


@dataclass(frozen=True)
class Ball(NormBall):
    """‖w‖₂ ≤ radius."""

    radius: float = 1.0
    p = 2.0
    _kernel = domains.Ball


@dataclass(frozen=True)
class L1Ball(NormBall):
    """‖w‖₁ ≤ radius."""

    radius: float = 1.0
    p = 1.0
    _kernel = domains.L1Ball

    def farthest(self, point: Array) -> float:
        return _distance_to_vertex(-np.abs(point), self.radius)

    def cheapest(self, costs: Array) -> Array:
        steepest = np.arange(len(costs)), np.abs(costs).argmax(axis=1)
        vertices = np.zeros(costs.shape)
        vertices[steepest] -= self.radius * np.sign(costs[steepest])
        return vertices


@dataclass(frozen=True)
class LpBall(NormBall):
    """‖w‖_p ≤ radius, for 1 < p ≤ 2: the domain of `PNorm(p)`. `farthest` is an upper bound."""

    p: float
    radius: float = 1.0
    _kernel = domains.LpBall

    def __post_init__(self) -> None:
        super().__post_init__()
        check_exponent(self.p)


def check_exponent(p: float) -> None:
    if not 1 < _checks.number("p", p) <= 2:
        raise ValueError(f"p must be above 1 and at most 2, not {p}")


@dataclass(frozen=True)
class Simplex(Domain):
    """w ≥ 0 and Σw = 1: probabilities, mixtures and portfolios."""

    def kernel(self, dim: int) -> domains.Simplex:
        return domains.Simplex(dim)

    def clearance(self, dim: int) -> float:
        return 1 / math.sqrt(dim)

    def reach(self, dim: int, p: float = 2) -> float:
        return 1.0

    def diameter(self, dim: int, p: float = 2) -> float:
        return 2 ** (1 / p) if dim > 1 else 0.0

    def farthest(self, point: Array) -> float:
        return _distance_to_vertex(point, 1.0)

    def holds(self, w: Array, tol: float) -> bool:
        return bool(w.min() >= -tol and abs(norm(w, 1) - 1) <= tol)

    def cheapest(self, costs: Array) -> Array:
        return vectors.vertices(np.ascontiguousarray(costs))


def _distance_to_vertex(point: Array, length: float) -> float:
    """The distance to the farthest of the points length·e_j."""
    offset = point.astype(np.float64)
    offset[point.argmin()] -= length
    return norm(offset)


@dataclass(frozen=True, eq=False)
class Box(Domain):
    """low ≤ w ≤ high. Each bound is a number or an array, and may be infinite."""

    low: Any
    high: Any
    _sides: tuple[Array, Array] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        for name in ("low", "high"):
            bound = np.array(_checks.real_array(name, getattr(self, name)), np.float64)
            if bound.ndim > 1 or not bound.size:
                raise ValueError(f"{name} must be a number or a vector, not of shape {bound.shape}")
            if np.isnan(bound).any():
                raise ValueError(f"{name} holds NaN; a side with no bound is -inf or inf")
            vars(self)[name] = _checks.read_only(bound) if bound.ndim else float(bound)
        if np.ndim(self.low) and np.ndim(self.high) and self.low.size != self.high.size:
            raise ValueError(f"low has {self.low.size} entries, but high has {self.high.size}")
        low, high = map(np.array, self.bounds(max(np.size(self.low), np.size(self.high))))
        vars(self)["_sides"] = low, high
        empty = (low > high) | (low == math.inf) | (high == -math.inf)
        if empty.any():
            j = int(empty.argmax())
            raise ValueError(
                f"the box is empty: in coordinate {j}, low is {low[j]:g} and high is {high[j]:g}"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.low, self.high)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Box)
            and np.array_equal(self.low, other.low)
            and np.array_equal(self.high, other.high)
        )

    def __hash__(self) -> int:
        return hash((float(np.min(self.low)), float(np.max(self.high))))

    def bounds(self, dim: int) -> tuple[Array, Array]:
        """(low, high) as read-only vectors, which take no memory where the bound is a number."""
        return np.broadcast_to(self.low, dim), np.broadcast_to(self.high, dim)

    def check_dim(self, dim: int) -> None:
        for bound in (self.low, self.high):
            if not isinstance(bound, float) and bound.size != dim:
                raise ValueError(f"the box has {bound.size} coordinates, but w has {dim}")

    def kernel(self, dim: int) -> domains.Box:
        self.check_dim(dim)
        return domains.Box(dim, *self._sides)

    def clearance(self, dim: int) -> float:
        return _repeated_norm(np.abs(np.clip(0.0, self.low, self.high)), dim, 2)

    def reach(self, dim: int, p: float = 2) -> float:
        return _repeated_norm(np.maximum(np.abs(self.low), np.abs(self.high)), dim, p)

    def diameter(self, dim: int, p: float = 2) -> float:
        return 2 * _repeated_norm(self.high / 2 - self.low / 2, dim, p)

    def farthest(self, point: Array) -> float:
        return norm(np.maximum(point - self.low, self.high - point))

    def holds(self, w: Array, tol: float) -> bool:
        (low, high), largest = self.bounds(w.size), norm(w, math.inf)
        for start in range(0, w.size, _BLOCK):
            block = slice(start, start + _BLOCK)
            nearest = np.clip(w[block], low[block], high[block])
            # A huge coordinate excuses no other.
            slack = tol * np.minimum(np.maximum(np.abs(nearest), 1), largest)
            if (np.abs(w[block] / 2 - nearest / 2) > slack / 2).any():
                return False
        return True

    def cheapest(self, costs: Array) -> Array:
        idle = np.clip(0.0, self.low, self.high)
        w: Array = np.where(costs > 0, self.low, np.where(costs < 0, self.high, idle))
        if np.isinf(w).any():
            raise ValueError(
                "the cost is unbounded below: "
                f"the box does not stop coordinate {np.isinf(w).argmax() % w.shape[1]}"
            )
        return w


def _repeated_norm(sizes: Any, dim: int, p: float) -> float:
    """The ℓ_p norm of a vector, or of one number repeated `dim` times."""
    return norm(sizes, p) if np.ndim(sizes) else float(sizes and sizes * dim ** (1 / p))
