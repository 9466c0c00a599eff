"""Domains: the convex set W."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco._core.parts import domains
from sco.problems.norms import dual_exponent, norm, norm_ratio, norming_vector


class Domain(ABC):
    """A closed convex set. The intercept is never part of the vectors that it sees."""

    def project(self, v: ArrayLike) -> Array:
        """The point of W nearest to v in the Euclidean norm."""
        point = self._shaped("v", v)
        nearest = self.kernel(point.size).projection(point)
        return _checks.finite("v", point) if nearest is None else nearest

    def contains(self, w: ArrayLike, *, tol: float = 1e-9) -> bool:
        """Whether w is in W, allowing a relative error of `tol`. NaN and inf are in no domain."""
        point = self._shaped("w", w)
        return bool(np.isfinite(point).all() and self._holds(point, _checks.number("tol", tol, 0)))

    def linear_minimizer(self, cost: ArrayLike) -> Array:
        """A point of W with the least ⟨cost, w⟩."""
        return self._cheapest(self._vector("cost", cost))

    def support(self, direction: ArrayLike) -> float:
        """The largest ⟨direction, w⟩ over W, which may be inf."""
        vector = self._vector("direction", direction)
        return self.kernel(vector.size).largest_score(vector)

    def check_dim(self, dim: int) -> None:  # noqa: B027
        """Refuses a dimension that the domain does not have."""

    def clearance(self, dim: int) -> float:
        """The least ‖w‖₂ over W, or a lower bound on it."""
        return 0.0

    @abstractmethod
    def kernel(self, dim: int) -> domains.Domain:
        """The core's form of W, for one thread."""

    @abstractmethod
    def reach(self, dim: int, p: float = 2) -> float:
        """The largest ‖w‖_p over W; inf if W is unbounded."""

    @abstractmethod
    def diameter(self, dim: int, p: float = 2) -> float:
        """The largest ℓ_p distance between two points of W."""

    @abstractmethod
    def farthest(self, point: Array) -> float:
        """The largest Euclidean distance from `point` to W."""

    @abstractmethod
    def _holds(self, w: Array, tol: float) -> bool: ...

    @abstractmethod
    def _cheapest(self, cost: Array) -> Array: ...

    def _shaped(self, name: str, value: ArrayLike) -> Array:
        if domains.is_float_vector(value):
            vector = value
        else:
            vector = _checks.vector(name, value).astype(np.float64, copy=False)
        if not vector.size:
            raise ValueError(f"{name} is empty")
        self.check_dim(vector.size)
        return vector

    def _vector(self, name: str, value: ArrayLike) -> Array:
        return _checks.finite(name, self._shaped(name, value))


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

    def diameter(self, dim: int, p: float = 2) -> float:
        return 2 * self.reach(dim, p)

    def farthest(self, point: Array) -> float:
        return self.radius + norm(point)

    def _holds(self, w: Array, tol: float) -> bool:
        return norm(w, self.p) <= self.radius * (1 + tol)

    def _cheapest(self, cost: Array) -> Array:
        return 0.0 - self.radius * norming_vector(cost, dual_exponent(self.p))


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

    def _cheapest(self, cost: Array) -> Array:
        j = int(np.abs(cost).argmax())
        return _vertex(cost.size, j, 0.0 - self.radius * np.sign(cost[j]))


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

    def _holds(self, w: Array, tol: float) -> bool:
        return bool(w.min() >= -tol and abs(norm(w, 1) - 1) <= tol)

    def _cheapest(self, cost: Array) -> Array:
        return _vertex(cost.size, int(cost.argmin()), 1.0)


def _vertex(dim: int, j: int, length: float) -> Array:
    vertex = np.zeros(dim)
    vertex[j] = length
    return vertex


def _distance_to_vertex(point: Array, length: float) -> float:
    """The distance to the farthest of the points length·e_j."""
    return norm(point - _vertex(point.size, int(point.argmin()), length))


@dataclass(frozen=True, eq=False)
class Box(Domain):
    """low ≤ w ≤ high. Each bound is a number or an array, and may be infinite."""

    low: Any
    high: Any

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
        low, high = self.bounds(max(np.size(self.low), np.size(self.high)))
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
        low, high = self.bounds(max(np.size(self.low), np.size(self.high)))
        return domains.Box(dim, np.ascontiguousarray(low), np.ascontiguousarray(high))

    def clearance(self, dim: int) -> float:
        return _repeated_norm(np.abs(np.clip(0.0, self.low, self.high)), dim, 2)

    def reach(self, dim: int, p: float = 2) -> float:
        return _repeated_norm(np.maximum(np.abs(self.low), np.abs(self.high)), dim, p)

    def diameter(self, dim: int, p: float = 2) -> float:
        return 2 * _repeated_norm(self.high / 2 - self.low / 2, dim, p)

    def farthest(self, point: Array) -> float:
        return norm(np.maximum(point - self.low, self.high - point))

    def _holds(self, w: Array, tol: float) -> bool:
        slack = tol * np.abs(w).max()
        return bool(np.all((w + slack >= self.low) & (w - slack <= self.high)))

    def _cheapest(self, cost: Array) -> Array:
        idle = np.clip(0.0, self.low, self.high)
        w = np.where(cost > 0, self.low, np.where(cost < 0, self.high, idle))
        if np.isinf(w).any():
            raise ValueError(
                "the cost is unbounded below: "
                f"the box does not stop coordinate {int(np.isinf(w).argmax())}"
            )
        return w


def _repeated_norm(sizes: Any, dim: int, p: float) -> float:
    """The ℓ_p norm of a vector, or of one number repeated `dim` times."""
    return norm(sizes, p) if np.ndim(sizes) else float(sizes and sizes * dim ** (1 / p))
