"""The constants of one run of a leader, and the theorem that covers it."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from sco import bounds
from sco._checks import Array
from sco.learners.fit import Guarantee
from sco.problems.geometries import CustomGeometry, Euclidean, Geometry
from sco.problems.losses import Linear
from sco.problems.norms import dual_exponent, norm_ratio
from sco.problems.problem import Problem


@dataclass(frozen=True)
class Plan:
    """The `strength` of a round multiplies Ψ or, if there is a `seed`, the noise.

    It is `size` times 1, √t, or the root of the gradients' summed squares, as `rule` says.
    """

    learner: object
    problem: Problem
    dim: int
    horizon: int | None
    tol: float = 0.0
    looks_ahead: bool = False
    geometry: Geometry = field(default_factory=Euclidean)
    seed: int | None = None
    rule: Literal["constant", "√t", "adaptive"] = "constant"
    size: float = 0.0

    @property
    def regularized(self) -> bool:
        return self.size > 0 and self.seed is None

    def strengths(self, rounds: Array, squares: Array) -> Array:
        """For the points that are played after these many rounds, with these summed squares."""
        if self.rule == "constant":
            return np.full(rounds.shape, self.size)
        return np.asarray(self.size * np.sqrt(rounds + 1 if self.rule == "√t" else squares))

    def tuned(self, steepness: float | None, size: float) -> "Plan":
        """The plan whose strength is size·steepness·√n, or as near to that as can be known."""
        if steepness is None:
            return replace(self, rule="adaptive", size=size)
        if self.horizon is None:
            return replace(self, rule="√t", size=size * steepness)
        return replace(self, size=size * steepness * math.sqrt(self.horizon))


def regularized_plan(plan: Plan, strength: float | None) -> Plan:
    problem, geometry = plan.problem, plan.geometry
    geometry.check_domain(problem.domain)
    if isinstance(geometry, CustomGeometry) and (
        problem.penalty is not None or not isinstance(problem.loss, Linear)
    ):
        raise ValueError(
            f"FTRL with a CustomGeometry does not go with {problem!r}; it needs Linear() and no "
            "penalty, and MirrorDescent(geometry, lazy=True) takes the others"
        )
    if strength is not None:
        return replace(plan, size=float(strength))
    spread = geometry.range(problem.domain, plan.dim)
    if spread == math.inf:
        raise ValueError(
            "strength has no default where Ψ is unbounded on the domain, or of unknown spread; "
            "give strength, or bound the domain"
        )
    lipschitz = problem.total_lipschitz(plan.dim, geometry.norm)
    return plan.tuned(lipschitz, spread and 1 / math.sqrt(2 * spread))


def perturbed_plan(plan: Plan, scale: float | None) -> Plan:
    problem = plan.problem
    if not isinstance(problem.loss, Linear) or problem.domain is None or problem.penalty:
        raise ValueError(
            f"FTPL does not go with {problem!r}; it needs Linear(), a domain and no penalty, "
            "and FTRL takes the others"
        )
    if scale is not None:
        return replace(plan, size=float(scale))
    width = problem.domain.diameter(plan.dim, 1)
    known = problem.lipschitz is not None and 0 < width < math.inf
    return plan.tuned(math.sqrt(_swing(plan) / width) if known else None, 1.0)


def guarantee(plan: Plan, n: int, observed: float, weighted: bool) -> Guarantee | str:
    """The theorem for the mean of n points played. `observed` is this run's proved regret."""
    problem, dim, p = plan.problem, plan.dim, plan.geometry.norm
    if plan.looks_ahead:
        return "BTL sees each example before it plays, so its regret says nothing of its risk"
    if not n:
        return "the stream has seen no example yet"
    if weighted:
        return "the theorems need unweighted examples"
    if problem.intercept:
        return "an intercept is neither bounded nor strongly convex"
    if problem.loss_lipschitz(dim, p) is None:
        return "the Lipschitz constant is unknown; declare it, as Problem(..., lipschitz=L)"
    if not plan.size and plan.seed is None:
        return _unregularized(plan, n, observed)
    lipschitz, domain = problem.total_lipschitz(dim, p), problem.domain
    spread = plan.geometry.range(domain, dim)
    if domain is None or lipschitz is None or math.inf in (spread, domain.diameter(dim, p)):
        return "the domain is unbounded, or the spread of Ψ over it unknown"
    # Per round: the last strength, and a bound on the mean of the inverse strengths.
    strength = plan.size * (1 if plan.rule == "constant" else math.sqrt(n + 1)) / n
    give = (1 if plan.rule == "constant" else 2 / math.sqrt(n)) / plan.size
    if plan.seed is not None:
        regret = strength * domain.diameter(dim, 1) + give * _swing(plan)
        return Guarantee("random_iterate", {"n": n, "regret": regret})
    # Only a solver's error can take the observed regret above the theorem's.
    regret = max(strength * spread + give * lipschitz * lipschitz / 2, observed)
    constants = {"n": n, "regret": regret, "lipschitz": lipschitz}
    return Guarantee("online_to_batch", constants | {"diameter": domain.diameter(dim, p)})


def _unregularized(plan: Plan, n: int, observed: float) -> Guarantee | str:
    problem, (l1, l2) = plan.problem, plan.problem.strengths
    if not problem.strong_convexity:
        return "the leader is steady only if f is strongly convex; FTRL has a bound without that"
    lipschitz, loss = problem.total_lipschitz(plan.dim), problem.loss_lipschitz(plan.dim)
    if lipschitz is None and loss is not None and l2 and problem.domain is None:
        # No leader leaves the ball on which the L2 term is no steeper than the loss.
        lipschitz = 2 * loss + l1 * math.sqrt(plan.dim)
    if lipschitz is None:
        return "the penalty has no Lipschitz constant on an unbounded domain"
    constants = {"lipschitz": lipschitz, "strong_convexity": problem.strong_convexity}
    regret = max(bounds.ftl_regret(n=n, **constants), observed)
    return Guarantee("online_to_batch_strongly_convex", constants | {"n": n, "regret": regret})


def _swing(plan: Plan) -> float:
    """The largest ‖z‖₁ times the widest range of ⟨w, z⟩ over the domain."""
    problem, p = plan.problem, plan.problem.norm
    assert problem.domain is not None and problem.lipschitz is not None
    largest = problem.lipschitz * norm_ratio(plan.dim, 1, dual_exponent(p))
    return largest * problem.lipschitz * problem.domain.diameter(plan.dim, p)
