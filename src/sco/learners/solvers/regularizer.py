"""The part of an objective that is not the loss."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sco._checks import Array
from sco._core.solvers.regularizer import Composite
from sco.problems.domains import Box, Domain, NormBall, Simplex
from sco.problems.geometries import Euclidean, Geometry
from sco.problems.problem import Problem

_EUCLIDEAN = Euclidean()
_WHOLE_SPACE = (np.array(-math.inf), np.array(math.inf))


@dataclass(frozen=True, eq=False)
class Regularizer:
    """h(w) = l1·‖w‖₁ + l2/2·‖w‖² + lam·Ψ(w) on `domain`, and inf outside it.

    A Euclidean Ψ is folded into `l2`, so lam > 0 means `Entropy` or `PNorm`. Vectors are
    contiguous, float32 or float64, without the intercept, and are neither checked nor copied.
    """

    domain: Domain | None = None
    l1: float = 0.0
    l2: float = 0.0
    lam: float = 0.0
    geometry: Geometry = _EUCLIDEAN
    # Bounds that replace those of a box, or of the whole space.
    narrowed: tuple[Array, Array] | None = field(default=None, repr=False)

    @classmethod
    def of(cls, problem: Problem, lam: float = 0.0, geometry: Geometry = _EUCLIDEAN) -> Self:
        l1, l2 = problem.strengths
        if geometry.norm == 2 or not lam:
            return cls(problem.domain, l1, l2 + lam)
        return cls(problem.domain, l1, l2, lam, geometry)

    @property
    def box(self) -> tuple[Array, Array] | None:
        """(low, high), each of 0 or 1 dimensions, if h is a sum over the coordinates."""
        if self.narrowed is not None:
            return self.narrowed
        if isinstance(self.domain, Box):
            return np.asarray(self.domain.low), np.asarray(self.domain.high)
        return _WHOLE_SPACE if self.domain is None and not self.lam else None

    @property
    def coercive(self) -> bool:
        """Whether h outgrows every linear function, so that its conjugate is finite everywhere."""
        box = self.box
        return box is None or self.l2 > 0 or all(np.isfinite(side).all() for side in box)

    @property
    def rests_at_zero(self) -> bool:
        """Whether h treats all coordinates alike, and is least with any one of them at 0."""
        if (box := self.box) is None:
            return not isinstance(self.domain, Simplex)
        return not (box[0].ndim or box[1].ndim) and bool(box[0] <= 0 <= box[1])

    def steepest_open_side(self, v: Array) -> float:
        """The largest |v_j| towards a side on which h grows only by l1. Above l1, h*(v) is inf."""
        if (box := self.box) is None or self.l2:
            return 0.0
        down, up = (np.isinf(side) for side in box)
        if down.all() and up.all():
            return float(max(v.max(), -v.min()))
        return float(max((v * up).max(initial=0), -(v * down).min(initial=0)))

    def within(self, low: ArrayLike, high: ArrayLike) -> Self:
        """h on a box that is known to hold a minimiser of the loss, which makes it coercive.

        A side that lies outside the domain moves onto it. Other domains are bounded already.
        """
        if (box := self.box) is None:
            return self
        sides = [np.asarray(side, np.result_type(np.asarray(side), 0.0)) for side in (low, high)]
        if box is not _WHOLE_SPACE:
            sides = [np.asarray(np.clip(side, *box)) for side in sides]
        return replace(self, narrowed=(sides[0], sides[1]))

    def value(self, w: Array) -> float:
        """h(w), for w in the domain."""
        return self._kernel(w.size).value(w)

    def conjugate(self, v: Array) -> float:
        """The largest ⟨v, w⟩ − h(w), which is inf if there is none."""
        return self._kernel(v.size).conjugate(v)

    def minimize(self, pull: Array, curvature: Array | float, out: Array | None = None) -> Array:
        """The argmin of ½Σ curvature_j·w_j² − ⟨pull, w⟩ + h(w), for curvature ≥ 0.

        With pull = curvature·v this is the proximal map of v in a diagonal metric. A coordinate
        that nothing decides stays nearest to 0, and one that nothing stops is ±inf. `out` may be
        `pull` itself.
        """
        out = np.empty_like(pull) if out is None else out
        self._kernel(pull.size).minimize(pull, np.asarray(curvature), out)
        return out

    def project(self, w: Array) -> Array:
        """The nearest point of the domain."""
        return Regularizer(self.domain, narrowed=self.narrowed).minimize(w, 1.0)

    def envelope(self, pull: Array, curvature: Array) -> Array:
        """Four rows: `minimize`, h's subgradient there, and e and r of `Composite.envelope`."""
        return self._kernel(pull.size).envelope(pull, curvature)

    def _kernel(self, dim: int) -> Composite:
        shape: dict[str, Any]
        if (box := self.box) is not None:
            shape = {"box": box}
        elif isinstance(self.domain, NormBall):
            shape = {"p": self.domain.p, "radius": self.domain.radius}
        elif isinstance(self.domain, Simplex):
            shape = {"simplex": True}
        elif self.domain is None:
            shape = {"p": self.geometry.norm, "radius": math.inf}
        else:
            raise ValueError(f"{type(self.domain).__name__} needs Linear() and no penalty")
        return Composite(dim, self.l1, self.l2, self.lam, **shape)
