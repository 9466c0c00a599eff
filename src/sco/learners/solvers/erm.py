"""The learners that minimise the empirical risk, with or without a regulariser."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Any

from sco import _checks
from sco._checks import Array
from sco.learners.fit import Fit
from sco.learners.learner import Learner, Record
from sco.learners.solvers import scores
from sco.learners.solvers.guarantees import guarantee, theorem_lam
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.regularizer import Regularizer
from sco.learners.solvers.task import Task
from sco.problems.geometries import Entropy, Euclidean, Geometry, PNorm
from sco.problems.lipschitz import check_lipschitz
from sco.problems.losses import ScoreLoss
from sco.problems.oracles import OracleLoss
from sco.problems.problem import Problem
from sco.problems.samples import Sample

_EUCLIDEAN = Euclidean()


def solve(task: Task, monitor: Monitor) -> Array:
    """Runs the solver for the task's loss. The answer is the point of the monitor's last step."""
    loss = task.problem.loss
    if isinstance(loss, ScoreLoss):
        return scores.solve(task, monitor)
    if isinstance(loss, OracleLoss):
        from sco.learners.solvers import oracle

        return oracle.solve(task, monitor)
    from sco.learners.solvers import masked

    return masked.solve(task, monitor)


@dataclass(frozen=True, kw_only=True, repr=False)
class Minimizer(Learner):
    ties: str = "any"
    tol: float = 1e-8
    max_iter: int | None = None
    solver: str = "auto"
    w0: Any = None
    progress: bool = False

    def __post_init__(self) -> None:
        _checks.choice("ties", self.ties, ("any", "unseen"))
        _checks.number("tol", self.tol, 0)
        if self.max_iter is not None:
            _checks.integer("max_iter", self.max_iter)
        _checks.choice("solver", self.solver, ("auto", *scores.METHODS))
        _checks.choice("progress", self.progress, (False, True))

    def __repr__(self) -> str:
        given = [
            f"{field.name}={value!r}"
            for field in fields(self)
            if (value := getattr(self, field.name)) is not None
            and (field.default is None or value != field.default)
        ]
        return f"{type(self).__name__}({', '.join(given)})"

    @abstractmethod
    def regularization(self, problem: Problem, n: int, dim: int) -> tuple[float, Geometry]:
        """The lam and Ψ that a fit to n examples adds to the empirical risk."""

    def _fit(self, problem: Problem, sample: Sample, dim: int, record: Record) -> Fit:
        self._check_loss(problem)
        lam, geometry = self.regularization(problem, len(sample), dim)
        w0 = None if self.w0 is None else problem.check_point(self.w0, dim, "w0")
        check_lipschitz(problem, sample)
        h = Regularizer.of(problem, lam, geometry)
        with Monitor(self.tol, self.max_iter, record, self.progress) as monitor:
            w = solve(Task(problem, sample, h, w0, self.ties, self.solver), monitor)
        monitor.warn_if_unconverged()
        return Fit(
            w=w,
            params={"lam": lam, **monitor.params},
            n_iter=monitor.n_iter,
            intercept=bool(problem.intercept),
            objective=monitor.objective,
            gap=monitor.gap,
            converged=monitor.converged,
            guarantee=guarantee(problem, sample, dim, lam, geometry, monitor.gap),
            **monitor.records(),
        )

    def _check_loss(self, problem: Problem) -> None:
        loss = problem.loss
        if self.solver != "auto" and not isinstance(loss, ScoreLoss):
            raise ValueError(f"solver={self.solver!r} does not go with {loss!r}; use 'auto'")
        if self.ties != "any" and isinstance(loss, ScoreLoss | OracleLoss):
            raise ValueError(
                f"ties={self.ties!r} does not go with {loss!r}; "
                "it needs a masked loss, or use 'any'"
            )


@dataclass(frozen=True, kw_only=True, repr=False)
class ERM(Minimizer):
    """A minimiser of the empirical risk F̂ over the domain, with a proof of its accuracy.

    It stops once the fit's `gap` is at most `tol`, or warns after `max_iter` iterations. `w0` is a
    warm start, and `progress` shows a bar. For losses of a score, `solver` can name the method to
    start with: "quasi-newton", "coordinate", "dual", "interior" or "newton". Of several minimisers,
    `ties="any"` leaves unseen coordinates at 0, and "unseen" spends the ball's remaining radius on
    the first of them.
    """

    def regularization(self, problem: Problem, n: int, dim: int) -> tuple[float, Geometry]:
        return 0.0, _EUCLIDEAN


@dataclass(frozen=True, kw_only=True, repr=False)
class RegularizedERM(Minimizer):
    """The minimiser of F̂ + lam·Ψ over the domain, where Ψ is `geometry`.

    `lam` defaults to the value that gives the best `bound(delta)`: 2L/(B√(delta·n)) on a ball of
    radius B, with delta = 1 for the bound in expectation. The other options are those of `ERM`.
    """

    lam: float | None = None
    geometry: Geometry = _EUCLIDEAN
    delta: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lam is not None:
            _checks.number("lam", self.lam, 0)
        if self.delta is not None:
            _checks.fraction("delta", self.delta)
        _checks.instance("geometry", self.geometry, Geometry, "a geometry such as sco.Euclidean()")
        if not isinstance(self.geometry, Euclidean | Entropy | PNorm):
            raise ValueError(
                f"RegularizedERM does not go with {type(self.geometry).__name__}, which serves "
                "lazy mirror descent; it needs Euclidean(), Entropy() or PNorm(p)"
            )

    def regularization(self, problem: Problem, n: int, dim: int) -> tuple[float, Geometry]:
        self.geometry.check_domain(problem.domain)
        if self.lam is not None:
            return float(self.lam), self.geometry
        return theorem_lam(problem, n, dim, self.geometry, self.delta), self.geometry
