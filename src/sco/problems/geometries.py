"""Geometries: a function Ψ that is 1-strongly convex in the ℓ_`norm` norm."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco.problems.domains import Ball, Box, Domain, L1Ball, LpBall, Simplex, check_exponent
from sco.problems.norms import dual_exponent, norm, norming_vector


class Geometry(ABC):
    """No domain means the whole space. Apart from `check_domain`, methods trust the domain."""

    norm: float
    value: Callable[[Array], float]

    @abstractmethod
    def check_domain(self, domain: Domain | None) -> None:
        """Refuses a domain that does not go with this geometry."""

    @abstractmethod
    def argmin(self, theta: Array, domain: Domain | None) -> Array:
        """The argmin over W of ⟨theta, w⟩ + Ψ(w)."""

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


def _point(w: ArrayLike) -> Array:
    return _checks.finite("w", _checks.vector("w", w)).astype(np.float64, copy=False)


def _half_square(length: float) -> float:
    return length * length / 2


@dataclass(frozen=True)
class Euclidean(Geometry):
    """½‖w‖²."""

    norm = 2.0

    def value(self, w: ArrayLike) -> float:
        return _half_square(norm(_point(w)))

    def gradient(self, w: Array) -> Array:
        return w.copy()

    def check_domain(self, domain: Domain | None) -> None:
        if isinstance(domain, LpBall):
            raise self._refuse(domain, f"that domain needs the geometry PNorm({domain.p})")
        if not isinstance(domain, Ball | L1Ball | Simplex | Box | None):
            raise self._refuse(
                domain, "it needs Ball, L1Ball, Simplex, Box or no domain. FTPL and FTL serve Paths"
            )

    def argmin(self, theta: Array, domain: Domain | None) -> Array:
        return 0.0 - theta if domain is None else domain.project(0.0 - theta)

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

    def value(self, w: ArrayLike) -> float:
        point = _point(w)
        if (point < 0).any():
            return math.inf
        positive = point[point > 0]
        return float(np.sum(positive * np.log(positive)))

    def gradient(self, w: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(w) + 1)

    def check_domain(self, domain: Domain | None) -> None:
        if not isinstance(domain, Simplex):
            raise self._refuse(domain, "it needs the domain Simplex()")

    def argmin(self, theta: Array, domain: Domain | None) -> Array:
        w: Array = np.exp(theta.min() - theta)
        w /= w.sum()
        return w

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

    def value(self, w: ArrayLike) -> float:
        return self._at_length(norm(_point(w), self.p))

    def gradient(self, w: Array) -> Array:
        return norm(w, self.p) / (self.p - 1) * norming_vector(w, self.p)

    def check_domain(self, domain: Domain | None) -> None:
        if domain is not None and not (isinstance(domain, LpBall) and domain.p == self.p):
            raise self._refuse(domain, f"it needs LpBall({self.p}) or no domain")

    def argmin(self, theta: Array, domain: Domain | None) -> Array:
        q = dual_exponent(self.p)
        length = min((self.p - 1) * norm(theta, q), self._radius(domain, theta.size))
        return 0.0 - length * norming_vector(theta, q)

    def range(self, domain: Domain | None, dim: int) -> float:
        return self._at_length(self._radius(domain, dim))

    def largest_divergence(self, domain: Domain | None, point: Array) -> float:
        return self._at_length(self._radius(domain, point.size) + norm(point, self.p))

    def _radius(self, domain: Domain | None, dim: int) -> float:
        return math.inf if domain is None else domain.reach(dim, self.p)

    def _at_length(self, length: float) -> float:
        return _half_square(length) / (self.p - 1)


@dataclass(frozen=True)
class CustomGeometry(Geometry):
    """Your own Ψ, for lazy mirror descent.

    `value(w)` is Ψ(w), and `argmin_linear(θ)` the argmin over W of ⟨θ, w⟩ + Ψ(w). Ψ must be
    1-strongly convex in the ℓ_`norm` norm. `spread`, if known, is sup Ψ − min Ψ over W, from which
    the default step follows.
    """

    value: Callable[[Array], float]
    argmin_linear: Callable[[Array], ArrayLike]
    _: KW_ONLY
    norm: float = 2
    spread: float | None = None

    def __post_init__(self) -> None:
        for name in ("value", "argmin_linear"):
            if not callable(getattr(self, name)):
                raise TypeError(f"{name} must be a function, not {getattr(self, name)!r}")
        if self.norm != math.inf:
            _checks.number("norm", self.norm, 1)
        if self.spread is not None:
            _checks.positive("spread", self.spread)

    def check_domain(self, domain: Domain | None) -> None:
        """Any domain will do: `argmin` checks each point against it."""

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
