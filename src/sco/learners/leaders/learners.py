"""The leaders: each round plays a minimiser of the losses so far."""

import math
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass

from sco import _checks
from sco.learners.fit import Fit
from sco.learners.leaders.plan import Plan, perturbed_plan, regularized_plan
from sco.learners.leaders.stream import LeaderStream
from sco.learners.learner import Learner, Record
from sco.problems.geometries import Euclidean, Geometry
from sco.problems.problem import Problem
from sco.problems.samples import Sample

_EUCLIDEAN = Euclidean()


class Leader(Learner):
    """A fit's `w` is the mean of the points played, and `last` is the final leader."""

    def start(
        self, problem: Problem, dim: int, horizon: int | None = None, record: Record = False
    ) -> LeaderStream:
        """A stream of examples in `dim` coordinates, expected to last `horizon` rounds."""
        _checks.instance("problem", problem, Problem, "a sco.Problem")
        _checks.choice("record", record, (False, True, "w"))
        if dim == math.inf:
            raise ValueError("a stream does not go with infinite dimension; `fit` does")
        dim = getattr(problem.loss, "dim", None) or _checks.integer("dim", dim)
        if problem.domain is not None:
            problem.domain.check_dim(dim)
            problem.domain.check_objective(problem.loss, problem.penalty)
        if not problem.loss.convex:
            raise ValueError(
                f"{type(self).__name__} does not go with CustomLoss(convex=False), which has no "
                "certified minimiser; SGD, MirrorDescent and AdaGrad take such a loss"
            )
        _checks.require_memory(96 * dim, f"a leader in {dim} coordinates")
        horizon = None if horizon is None else _checks.integer("horizon", horizon)
        return LeaderStream(self._plan(problem, dim, horizon), record)

    @abstractmethod
    def _plan(self, problem: Problem, dim: int, horizon: int | None) -> Plan: ...

    def _fit(self, problem: Problem, sample: Sample, dim: int, record: Record) -> Fit:
        rounds = len(sample) if sample.weights is None else int((sample.weights > 0).sum())
        if not rounds:
            raise ValueError("all weights are 0, so there is nothing to learn from")
        stream = self.start(problem, dim, rounds, record)
        stream.update(sample)
        return stream.result()


@dataclass(frozen=True, kw_only=True)
class FTL(Leader):
    """Follow the leader: round t plays a minimiser of the first t − 1 losses.

    Where that has no closed form, a solver finds it to within `tol` of their least mean.
    """

    tol: float = 1e-10

    def __post_init__(self) -> None:
        _checks.number("tol", self.tol, 0)

    def _plan(self, problem: Problem, dim: int, horizon: int | None) -> Plan:
        return Plan(self, problem, dim, horizon, tol=self.tol)


@dataclass(frozen=True, kw_only=True)
class BTL(FTL):
    """Be the leader: round t plays a minimiser of the first t losses, so it looks ahead."""

    def _plan(self, problem: Problem, dim: int, horizon: int | None) -> Plan:
        return Plan(self, problem, dim, horizon, tol=self.tol, looks_ahead=True)


@dataclass(frozen=True)
class FTRL(Leader):
    """Follow the regularised leader: `FTL` on the summed losses plus `strength`·Ψ.

    `strength` defaults to L√(n/(2D)), where D = sup Ψ − min Ψ. In a stream with no horizon t stands
    for n, and where L is unknown the sum of the squared gradients so far stands for nL².
    """

    geometry: Geometry = _EUCLIDEAN
    _: KW_ONLY
    strength: float | None = None
    tol: float = 1e-10

    def __post_init__(self) -> None:
        _checks.instance("geometry", self.geometry, Geometry, "a geometry such as sco.Entropy()")
        if self.strength is not None:
            _checks.number("strength", self.strength, 0)
        _checks.number("tol", self.tol, 0)

    def _plan(self, problem: Problem, dim: int, horizon: int | None) -> Plan:
        plain = Plan(self, problem, dim, horizon, tol=self.tol, geometry=self.geometry)
        return regularized_plan(plain, self.strength)


@dataclass(frozen=True, kw_only=True)
class FTPL(Leader):
    """Follow the perturbed leader (Kalai and Vempala, 2005), for `Linear`.

    Each round adds fresh noise, uniform on [0, `scale`], to every summed cost, and plays the
    domain's `linear_minimizer`. `scale` defaults to the theorem's, and where the Lipschitz constant
    is unknown to √(Σ‖z‖₁‖z‖_∞) over the rounds so far.
    """

    scale: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if self.scale is not None:
            _checks.positive("scale", self.scale)
        _checks.integer("seed", self.seed, 0)

    def _plan(self, problem: Problem, dim: int, horizon: int | None) -> Plan:
        return perturbed_plan(Plan(self, problem, dim, horizon, seed=self.seed), self.scale)
