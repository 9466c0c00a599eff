"""Which theorem bounds the excess risk of a minimiser."""

import math
from typing import Any

from sco import bounds
from sco.learners.fit import Guarantee
from sco.problems.domains import Box, NormBall
from sco.problems.geometries import Euclidean, Geometry
from sco.problems.losses import ScoreLoss
from sco.problems.masked.infinite import Restriction
from sco.problems.norms import norm_ratio
from sco.problems.problem import Problem
from sco.problems.samples import Sample

_UNKNOWN_LIPSCHITZ = (
    "the loss's Lipschitz constant depends on the data; declare it with Problem(..., lipschitz=L)"
)


def theorem_lam(
    problem: Problem, n: int, dim: int, geometry: Geometry, delta: float | None
) -> float:
    """The strength of Ψ that gives the best bound."""
    lipschitz = problem.loss_lipschitz(dim, geometry.norm)
    spread = geometry.range(problem.domain, dim)
    if spread == math.inf:
        raise ValueError("lam has no default on an unbounded domain; give lam, or bound the domain")
    if lipschitz is None:
        raise ValueError(f"give lam, which has no default here: {_UNKNOWN_LIPSCHITZ}")
    return spread and bounds.best_lam(n=n, lipschitz=lipschitz, spread=spread, delta=delta)


def guarantee(
    problem: Problem, sample: Sample, dim: int, lam: float, geometry: Geometry, gap: float
) -> Guarantee | str:
    """The theorem for a point within `gap` of the least F̂ + lam·Ψ, or the condition that fails."""
    lipschitz = problem.loss_lipschitz(dim, geometry.norm if lam else 2)
    if not problem.loss.convex:
        return "the loss is not convex"
    if lipschitz is None:
        return _UNKNOWN_LIPSCHITZ
    if problem.intercept:
        return "the intercept is neither bounded nor regularised"
    if sample.weights is not None and sample.weights.min() != sample.weights.max():
        return "the theorems need examples of equal weight"
    if gap == math.inf:
        return "the solver has no finite bound on its optimisation error"
    constants = {"n": len(sample), "lipschitz": lipschitz}
    if lam:
        found = _regularized(problem, dim, lam, geometry, constants)
    else:
        whole: Any = math.inf if isinstance(sample, Restriction) else dim
        found = _unregularized(problem, whole, constants)
    if isinstance(found, str):
        return found
    return Guarantee(found.theorem, {**found.constants, "gap": gap})


def _regularized(
    problem: Problem, dim: int, lam: float, geometry: Geometry, constants: dict[str, float]
) -> Guarantee | str:
    spread = geometry.range(problem.domain, dim)
    if spread == math.inf:
        return "the domain is unbounded, so nothing limits the bias that the regulariser adds"
    modulus = problem.strong_convexity / norm_ratio(dim, geometry.norm, 2) ** 2
    own = {"lam": lam, "spread": spread, "strong_convexity": modulus}
    return Guarantee("regularized_erm", constants | own | _kind(problem, geometry))


def _unregularized(problem: Problem, dim: int, constants: dict[str, float]) -> Guarantee | str:
    candidates, domain = [], problem.domain
    if problem.strong_convexity:
        own = {"strong_convexity": problem.strong_convexity}
        candidates.append(Guarantee("strongly_convex_erm", constants | own | _kind(problem)))
    if domain is not None and (reach := domain.reach(dim)) < math.inf:
        if isinstance(problem.loss, ScoreLoss):
            candidates.append(Guarantee("glm_erm", constants | {"radius": reach}))
        if dim < math.inf:
            radius = domain.diameter(dim) / (2 if isinstance(domain, NormBall | Box) else 1)
            own = {"radius": radius, "dim": dim}
            candidates.append(Guarantee("finite_dimension_erm", constants | own))
    if candidates:
        # The choice leaves the gap out: it must not depend on the sample.
        return min(candidates, key=lambda one: getattr(bounds, one.theorem)(**one.constants))
    if dim == math.inf:
        return (
            "in infinite dimension a minimiser of the empirical risk can be far from optimal "
            "unless f is strongly convex; RegularizedERM and SGD have a bound"
        )
    return "ERM needs a bounded domain or a strongly convex f"


def _kind(problem: Problem, geometry: Geometry | None = None) -> dict[str, float]:
    is_glm = isinstance(problem.loss, ScoreLoss) and isinstance(geometry, Euclidean | None)
    return {"penalized": problem.penalty is not None, "glm": is_glm}
