"""The constants of one run: its first point, how far W extends from it, and its step rule."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco.problems.domains import Box, Domain, NormBall
from sco.problems.geometries import CustomGeometry, Entropy, Euclidean, Geometry, PNorm
from sco.problems.norms import dual_exponent, norm
from sco.problems.problem import Problem
from sco.problems.samples import Labeled

Step: TypeAlias = float | str | Callable[[Array], ArrayLike] | None

_EUCLIDEAN = Euclidean()
_LARGEST_CACHED_DIM = 4096


class Start(NamedTuple):
    """w_1 without the intercept (None for 0), and W as seen from it, in the geometry's norm."""

    point: Array | None
    length: float
    near: float  # the largest Bregman distance to W from w_1
    far: float  # and from any point of W
    diameter: float


class Plan:
    """What the core reads. Making one refuses a combination that is not supported."""

    def __init__(self, learner: Any, problem: Problem, dim: int, horizon: int | None) -> None:
        self.learner, self.problem, self.dim, self.horizon = learner, problem, dim, horizon
        self.geometry: Geometry = getattr(learner, "geometry", _EUCLIDEAN)
        self.lazy: bool = getattr(learner, "lazy", False)
        self.diagonal: bool = getattr(learner, "diagonal", False)
        self.full_batch: bool = getattr(learner, "full_batch", False)
        self.seed = int(getattr(learner, "seed", 0))
        self.average: str = learner.average
        self.intercept = bool(problem.intercept)
        self.l1, self.l2 = problem.strengths
        self.euclidean = type(self.geometry) is Euclidean
        self.dual_norm = dual_exponent(self.geometry.norm)
        self._refuse_unsupported()

        self.first_intercept = 0.0
        start = self._default_start() if learner.w0 is None else self._given_start(learner.w0)
        self.first, self.first_length, self.near, self.far, self.diameter = start
        if self.lazy:
            self.far = self.near if learner.w0 is None else math.inf
        # Lazy steps remember old gradients at full weight, so curvature does not help them.
        self.curvature = problem.strong_convexity if self.euclidean and not self.lazy else 0.0
        self.rule, self.size = self._diagonal_rule() if self.diagonal else self._rule()
        fixed = self.rule in ("constant", "schedule")
        self.l2_may_diverge = (
            fixed and self.l2 > 0 and self.diameter == math.inf and self.euclidean
        ) and not self.diagonal
        self.loss_may_diverge = (
            fixed
            and (self.intercept or self.diameter == math.inf)
            and getattr(problem.loss, "max_slope", 0) == math.inf
            and problem.loss.sample_type is Labeled
        )
        # Regret is measured against a set that an intercept makes unbounded.
        self.has_regret_bound = problem.loss.convex and not self.intercept
        if not self.has_regret_bound:
            self.near = self.far = math.inf

    def __reduce__(self) -> tuple[Any, ...]:
        return Plan, (self.learner, self.problem, self.dim, self.horizon)

    def steps(self, start: int, stop: int) -> Array:
        """The user's schedule for the rounds after `start`. A bad step becomes NaN."""
        t = np.arange(start + 1, stop + 1, dtype=np.float64)
        steps = _checks.real_array("the result of step(t)", self.learner.step(t))
        if steps.shape not in ((), t.shape):
            raise ValueError(f"step(t) must give one step for each t, but gave shape {steps.shape}")
        usable = np.isfinite(steps) & (steps > 0 if self.lazy else steps >= 0)
        return np.where(usable, steps, np.full(t.shape, math.nan))

    def argmin(self, cost: Array) -> Array:
        return self.geometry.argmin(cost, self.problem.domain)

    def _refuse_unsupported(self) -> None:
        domain = self.problem.domain
        if self.diagonal and not isinstance(domain, Box | None):
            raise ValueError(f"AdaGrad does not go with {domain!r}; it needs Box or no domain")
        self.geometry.check_domain(domain)
        if self.l1 and isinstance(self.geometry, CustomGeometry):
            raise ValueError(
                f"CustomGeometry does not go with {self.problem.penalty!r}, whose ℓ1 term "
                "argmin_linear cannot see; it takes L2 or no penalty"
            )

    def _default_start(self) -> Start:
        domain, geometry = self.problem.domain, self.geometry
        if isinstance(geometry, CustomGeometry):
            return _from_centre.__wrapped__(geometry, domain, self.dim)
        if domain is None:
            return Start(None, 0.0, math.inf, math.inf, math.inf)
        if isinstance(domain, NormBall):  # no vector is made: dim may be 2^30
            near = domain.radius * domain.radius / (2 * geometry.norm - 2)
            return Start(None, 0.0, near, 4 * near, 2.0 * domain.radius)
        find = _from_centre if self.dim <= _LARGEST_CACHED_DIM else _from_centre.__wrapped__
        return find(geometry, domain, self.dim)

    def _given_start(self, w0: Any) -> Start:
        domain = self.problem.domain
        whole = self.problem.check_point(w0, self.dim, "w0").astype(np.float64, copy=False)
        point = whole[: self.dim]
        if self.intercept:
            self.first_intercept = float(whole[-1])
        if domain is not None and not domain.contains(point, tol=1e-14):
            if not domain.contains(point, tol=1e-6):
                raise ValueError(f"w0 lies outside {domain!r}; the domain's `project` brings it in")
            point = domain.project(point)
        if isinstance(self.geometry, Entropy):
            point = np.maximum(point, 0)
        return _from_point(self.geometry, domain, point)

    def _rule(self) -> tuple[str, float]:
        step = self.learner.step
        bounded = self.near < math.inf
        if step is None:
            p, problem = self.geometry.norm, self.problem
            if self.curvature and problem.loss_lipschitz(self.dim, p) is not None:
                return "1/t", 1 / self.curvature
            lipschitz = problem.total_lipschitz(self.dim, p)
            if self.intercept or not bounded:
                step = "free"
            elif lipschitz is None:
                step = "adaptive"
            elif self.horizon is None:
                return "1/√t", self._radius() / lipschitz
            else:
                return "constant", self._radius() / (lipschitz * math.sqrt(self.horizon))
        return self._named_rule(step, self.diameter if self.euclidean else self._radius())

    def _diagonal_rule(self) -> tuple[str, float]:
        step, domain = self.learner.step, self.problem.domain
        width = math.inf if domain is None else domain.diameter(self.dim, math.inf)
        self.far = width * width / 2
        if step is None:
            step = "free" if self.intercept or width == math.inf else "adaptive"
        rule, size = self._named_rule(step, width)
        return "constant" if rule == "adaptive" else rule, size

    def _named_rule(self, step: Any, diameter: float) -> tuple[str, float]:
        if callable(step):
            return "schedule", 0.0
        if not isinstance(step, str):
            return "constant", float(step)
        if step == "adaptive" and diameter == math.inf:
            raise ValueError(
                'step="adaptive" does not go with a domain of unknown or infinite diameter; '
                'bound the domain, or use step="free"'
            )
        return step, diameter / math.sqrt(2)

    def _radius(self) -> float:
        return math.sqrt(2 * self.near)


@lru_cache(maxsize=64)
def _from_centre(geometry: Geometry, domain: Domain | None, dim: int) -> Start:
    _checks.require_memory(32 * dim, f"the first point in {dim} coordinates")
    return _from_point(geometry, domain, geometry.minimizer(domain, dim))


def _from_point(geometry: Geometry, domain: Domain | None, point: Array) -> Start:
    diameter = math.inf if domain is None else domain.diameter(point.size, geometry.norm)
    near = geometry.largest_divergence(domain, point)
    far = math.inf
    if isinstance(geometry, Euclidean | PNorm):
        far = diameter * diameter / (2 * geometry.norm - 2)
    length = norm(point, geometry.norm)
    return Start(point if length else None, length, near, far, diameter)
