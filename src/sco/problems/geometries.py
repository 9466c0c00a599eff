"""Geometries: a function Ψ that is 1-strongly convex in the ℓ_`norm` norm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco.problems.domains import Domain, LpBall, Simplex, check_exponent
from sco.problems.norms import check_norm, dual_exponent, norm, norming_rows, row_norms

Lengths = TypeVar("Lengths", float, Array)


class Geometry(ABC):
    """No domain means the whole space. Apart from `check_domain`, methods trust the domain."""

    norm: float

    def value(self, w: ArrayLike) -> float:
        """Ψ(w)."""
        point = _checks.finite("w", _checks.vector("w", w)).astype(np.float64, copy=False)
        with np.errstate(over="ignore"):
            return float(self.values(point[None])[0])

    def argmin(self, theta: Array, domain: Domain | None) -> Array:
        """The argmin over W of ⟨theta, w⟩ + Ψ(w)."""
        return self.argmins(theta[None], domain).reshape(-1)

    @abstractmethod
    def check_domain(self, domain: Domain | None) -> None:
        """Refuses a domain that does not go with this geometry."""

    @abstractmethod
    def values(self, points: Array) -> Array:
        """`value` of each row of a finite float64 matrix."""

    @abstractmethod
    def argmins(self, thetas: Array, domain: Domain | None) -> Array:
        """`argmin` of each row of a finite float64 matrix."""

    @abstractmethod
    def range(self, domain: Domain | None, dim: int) -> float:
        """sup Ψ − min Ψ over W; inf if it is unbounded or unknown."""

    @abstractmethod
    def largest_divergence(self, domain: Domain | None, point: Array) -> float:
        """The largest Bregman distance from `point` to W; inf if it is unbounded or unknown."""

    def minimizer(self, domain: Domain | None, dim: int) -> Array:
        """The argmin of Ψ over W."""
        return self.argmin(np.zeros(dim), domain)

    def _refuse(self, domain: Domain | None, remedy: str) -> ValueError:
        found = "an unconstrained problem" if domain is None else repr(domain)
        return ValueError(f"{self!r} does not go with {found}; {remedy}")


def _half_square(length: Lengths) -> Lengths:
    half: Lengths = length * length / 2
    return half


@dataclass(frozen=True)
class Euclidean(Geometry):
    """½‖w‖²."""

    norm = 2.0

    def values(self, points: Array) -> Array:
        return _half_square(row_norms(points))

    def gradient(self, w: Array) -> Array:
        return w.copy()

    def check_domain(self, domain: Domain | None) -> None:
        if isinstance(domain, LpBall):
            raise self._refuse(domain, f"that domain needs the geometry PNorm({domain.p})")
        if domain is not None and not domain.has_projection:
            raise self._refuse(
                domain, "it needs Ball, L1Ball, Simplex, Box or no domain. FTPL and FTL serve Paths"
            )

    def argmins(self, thetas: Array, domain: Domain | None) -> Array:
        points = 0.0 - thetas
        if domain is not None:
            domain.kernel(points.shape[1]).project_rows(points)
        return points

    def range(self, domain: Domain | None, dim: int) -> float:
        if domain is None:
            return math.inf
        return max(0.0, _half_square(domain.reach(dim)) - _half_square(domain.clearance(dim)))

    def largest_divergence(self, domain: Domain | None, point: Array) -> float:
        return math.inf if domain is None else _half_square(domain.farthest(point))


@dataclass(frozen=True)
class Entropy(Geometry):
    """Σ w log w, on the simplex."""

    norm = 1.0

    def values(self, points: Array) -> Array:
        sums = np.sum(points * np.log(np.where(points > 0, points, 1)), axis=1)
        return np.where((points < 0).any(axis=1), math.inf, sums)

    def gradient(self, w: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(w) + 1)

    def check_domain(self, domain: Domain | None) -> None:
        if not isinstance(domain, Simplex):
            raise self._refuse(domain, "it needs the domain Simplex()")

    def argmins(self, thetas: Array, domain: Domain | None) -> Array:
        points: Array = np.exp(thetas.min(axis=1, keepdims=True) - thetas)
        points /= row_norms(points, 1)[:, None]
        return points

    def range(self, domain: Domain | None, dim: int) -> float:
        return math.log(dim)

    def largest_divergence(self, domain: Domain | None, point: Array) -> float:
        return 0.0 - math.log(point.min()) if point.min() > 0 else math.inf


@dataclass(frozen=True)
class PNorm(Geometry):
    """‖w‖_p² / (2(p − 1)), for 1 < p ≤ 2."""

    p: float

    def __post_init__(self) -> None:
        check_exponent(self.p)
        vars(self)["norm"] = float(self.p)

    def values(self, points: Array) -> Array:
        return self._at_length(row_norms(points, self.p))

    def gradient(self, w: Array) -> Array:
        return norm(w, self.p) / (self.p - 1) * norming_rows(w[None], self.p).reshape(-1)

    def check_domain(self, domain: Domain | None) -> None:
        if domain is not None and not (isinstance(domain, LpBall) and domain.p == self.p):
            raise self._refuse(domain, f"it needs LpBall({self.p}) or no domain")

    def argmins(self, thetas: Array, domain: Domain | None) -> Array:
        q, radius = dual_exponent(self.p), self._radius(domain, thetas.shape[1])
        lengths = np.minimum((self.p - 1) * row_norms(thetas, q), radius)
        return np.asarray(0.0 - lengths[:, None] * norming_rows(thetas, q))

    def range(self, domain: Domain | None, dim: int) -> float:
        return self._at_length(self._radius(domain, dim))

    def largest_divergence(self, domain: Domain | None, point: Array) -> float:
        return self._at_length(self._radius(domain, point.size) + norm(point, self.p))

    def _radius(self, domain: Domain | None, dim: int) -> float:
        return math.inf if domain is None else domain.reach(dim, self.p)

    def _at_length(self, length: Lengths) -> Lengths:
        return _half_square(length) / (self.p - 1)


@dataclass(frozen=True)
class CustomGeometry(Geometry):
    """Your own Ψ, for lazy mirror descent.

    `value(w)` is Ψ(w), and `argmin_linear(θ)` the argmin over W of ⟨θ, w⟩ + Ψ(w). Ψ must be
    1-strongly convex in the ℓ_`norm` norm. `spread`, if known, is sup Ψ − min Ψ over W, from which
    the default step follows.
    """

    value: Callable[[Array], float] = field()  # type: ignore[assignment]
    argmin_linear: Callable[[Array], ArrayLike]
    _: KW_ONLY
    norm: float = 2
    spread: float | None = None

    def __post_init__(self) -> None:
        for name in ("value", "argmin_linear"):
            if not callable(getattr(self, name)):
                raise TypeError(f"{name} must be a function, not {getattr(self, name)!r}")
        check_norm("norm", self.norm)
        if self.spread is not None:
            _checks.positive("spread", self.spread)

    def check_domain(self, domain: Domain | None) -> None:
        """Any domain will do: `argmin` checks each point against it."""

    def values(self, points: Array) -> Array:
        return np.array([float(self.value(point.copy())) for point in points])

    def argmins(self, thetas: Array, domain: Domain | None) -> Array:
        return np.array([self.argmin(theta, domain) for theta in thetas])

    def argmin(self, theta: Array, domain: Domain | None) -> Array:
        name = "the result of argmin_linear"
        w = _checks.vector(name, self.argmin_linear(theta.copy()), theta.size).astype(np.float64)
        _checks.finite(name, w)
        if domain is not None and not domain.contains(w, tol=1e-6):
            raise ValueError(f"{name} lies outside {domain!r}")
        return w

    def range(self, domain: Domain | None, dim: int) -> float:
        return math.inf if self.spread is None else self.spread

    def largest_divergence(self, domain: Domain | None, point: Array) -> float:
        at_minimum = np.array_equal(point, self.minimizer(domain, point.size))
        return self.range(domain, point.size) if at_minimum else math.inf
