"""Stability: how much a learner's loss on an example depends on having seen it."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from sco import _checks, bounds
from sco._checks import Array
from sco.analysis.parallel import map_trials
from sco.analysis.risk import mean_and_error
from sco.analysis.trials import AnyLearner, check_learner, check_setting, run_learner
from sco.learners.fit import Fit
from sco.learners.online import GradientDescent
from sco.learners.solvers.erm import Minimizer, RegularizedERM
from sco.learners.solvers.monitor import ConvergenceWarning
from sco.problems import Ball, Problem, Sample
from sco.problems.distributions import Distribution
from sco.problems.norms import norm
from sco.problems.seeds import derive_seed
from sco.problems.sparse_vector import SparseVector

if TYPE_CHECKING:
    from concurrent.futures import Executor

Kind = Literal["replace", "leave-one-out"]

# A gap g leaves the loss uncertain by L√(2g/λ): at the solvers' usual 1e-8, as much as is measured.
_TIGHT_TOL = 1e-12
# A warm start is trusted if it moves this many times farther than the gaps leave uncertain.
_CLEAR_MOVE = 50


@dataclass(frozen=True, eq=False)
class Stability:
    """The absolute `changes` in loss, one per trial, and their `mean`, `stderr` and `max`.

    `bound` is what a theorem allows in any trial, and `solver_error` is the most by which a
    solver's gaps can have falsified a change. Each is None where no theorem applies.
    """

    mean: float
    stderr: float
    max: float
    bound: float | None
    solver_error: float | None
    kind: Kind
    n: int
    changes: Array = field(repr=False)


def stability(
    learner: AnyLearner,
    problem: Problem,
    distribution: Distribution,
    n: int,
    trials: int = 100,
    seed: int = 0,
    *,
    kind: Kind = "replace",
    n_jobs: int | None = None,
    executor: "Executor | None" = None,
) -> Stability:
    """How much f(w; z) changes when the example z, one of n, is replaced or left out.

    Each trial draws a sample, picks z from it at random, and fits with and without it. The
    learner's own randomness is the same in both fits, and so is a regulariser's `lam`.

    `ERM` and `RegularizedERM` are measured as the exact minimisers that they stand for: `tol` is
    tightened, and the second fit starts from the first where the minimiser is unique. One that
    `max_iter` cuts short starts afresh, warns, and has no bound.
    """
    check_learner(learner)
    check_setting(problem, distribution)
    _checks.choice("kind", kind, ("replace", "leave-one-out"))
    n = _checks.integer("n", n, 1 if kind == "replace" else 2)
    _checks.require_memory(32 * n, f"a trial of {n} examples")
    _checks.require_memory(128 * _checks.integer("trials", trials), f"{trials} trials")
    experiment = _Experiment(
        learner, problem, distribution, n, kind, _checks.integer("seed", seed, 0)
    )
    # A trial silences its own process, but only this outer block is safe among threads.
    with experiment.silence():
        results = map_trials(experiment, trials, n_jobs=n_jobs, executor=executor)
    changes, allowed, errors, unsolved = np.array(results, dtype=float).T
    if unsolved.any():
        warnings.warn(
            f"in {unsolved.sum():.0f} of {trials} trials the solver stopped short of its tol, "
            "so the changes are not those of the exact minimiser",
            ConvergenceWarning,
            stacklevel=2,
        )
    summary = mean_and_error(changes)
    return Stability(
        mean=summary.value,
        stderr=summary.stderr,
        max=float(changes.max()),
        bound=_largest(allowed),
        solver_error=_largest(errors),
        kind=kind,
        n=n,
        changes=_checks.read_only(changes),
    )


def _largest(limits: Array) -> float | None:
    return float(limits.max()) if limits.max() < math.inf else None


class _Trial(NamedTuple):
    change: float
    bound: float = math.inf
    solver_error: float = math.inf
    unsolved: bool = False


@dataclass(frozen=True)
class _Experiment:
    """Called with a trial's number, it runs that trial."""

    learner: AnyLearner
    problem: Problem
    distribution: Distribution
    n: int
    kind: Kind
    seed: int

    def __call__(self, trial: int) -> _Trial:
        sample, neighbour, example = self.draw(trial)
        if isinstance(self.learner, Minimizer):
            with self.silence():
                return self.solve(self.learner, sample, neighbour, example)
        seed = derive_seed(self.seed, trial, 1)
        fits = [run_learner(self.learner, self.problem, s, seed) for s in (sample, neighbour)]
        return _Trial(self.change(fits, example), self.descent_bound(fits[0], sample))

    def draw(self, trial: int) -> tuple[Sample, Sample, Sample]:
        """A sample, its neighbour, and the example that only the first holds."""
        n, replacing = self.n, self.kind == "replace"
        drawn = self.distribution.sample(n + replacing, derive_seed(self.seed, trial, 0))
        row, rows = derive_seed(self.seed, trial, 2) % n, np.arange(n)
        rows[row] = n
        return drawn[:n], drawn[rows if replacing else rows[rows < n]], drawn[row]

    def change(self, fits: list[Fit], example: Sample) -> float:
        before, after = (float(self.problem.losses(fit.w, example)[0]) for fit in fits)
        return 0.0 if before == after else abs(before - after)

    @contextlib.contextmanager
    def silence(self) -> Iterator[None]:
        """A solver may miss the tightened tolerance, which the user never asked for."""
        if isinstance(self.learner, Minimizer):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                yield
        else:
            yield

    def solve(self, asked: Minimizer, sample: Sample, neighbour: Sample, example: Sample) -> _Trial:
        problem, dim = self.problem, self.problem.check_sample(sample)
        lam, geometry = asked.regularization(problem, self.n, dim)
        fixed: dict[str, Any] = {"lam": lam} if isinstance(asked, RegularizedERM) else {}
        solver = replace(asked, tol=min(asked.tol, _TIGHT_TOL), **fixed)
        # The Euclidean norm is the smallest of the geometries', so f's curvature counts only there.
        p = geometry.norm if lam else 2
        modulus = 0.0 if problem.intercept else lam + problem.strong_convexity * (p == 2)

        def is_solved(fit: Fit) -> bool:
            return bool(fit.converged) or (fit.gap is not None and fit.gap <= asked.tol)

        fits = [solver.fit(problem, sample)]
        # Among several minimisers, a warm start would stay put and hide the instability.
        if modulus and is_solved(fits[0]):
            fits.append(replace(solver, w0=fits[0].w).fit(problem, neighbour))
        # It also stops short of a tiny move, whereas two cold starts make nearly the same error.
        if len(fits) == 1 or _move(*fits) < _CLEAR_MOVE * _uncertainty(fits, modulus):
            fits[1:] = [solver.fit(problem, neighbour)]
        trial = _Trial(self.change(fits, example), unsolved=not all(map(is_solved, fits)))
        lipschitz = _lipschitz_at_minimizers(problem, dim, lam, p)
        if lipschitz is None or not modulus:
            return trial
        trial = trial._replace(solver_error=lipschitz * _uncertainty(fits, modulus))
        if trial.unsolved or sample.weights is not None:
            return trial
        # Leaving one out also reweighs a regulariser, which only the larger bound covers.
        sharper = self.kind == "leave-one-out" and not lam
        theorem = bounds.leave_one_out_stability if sharper else bounds.replace_one_stability
        return trial._replace(
            bound=theorem(n=self.n, lipschitz=lipschitz, strong_convexity=modulus)
        )

    def descent_bound(self, fit: Fit, sample: Sample) -> float:
        learner, problem = self.learner, self.problem
        if not isinstance(learner, GradientDescent) or self.kind != "replace":
            return math.inf
        lipschitz = problem.total_lipschitz(problem.check_sample(sample))
        plain = problem.loss.convex and sample.weights is None
        if lipschitz is None or not plain or fit.params["rule"] != "constant":
            return math.inf
        return bounds.gradient_descent_stability(
            n=self.n, lipschitz=lipschitz, step=fit.params["step"], steps=learner.steps
        )


def _move(first: Fit, second: Fit) -> float:
    step: Any = second.w - first.w
    return step.norm() if isinstance(step, SparseVector) else norm(step)


def _uncertainty(fits: list[Fit], modulus: float) -> float:
    """The fits' distances from their exact minimisers add up to at most this."""
    return sum(math.sqrt(2 * (fit.gap or 0) / modulus) for fit in fits)


def _lipschitz_at_minimizers(problem: Problem, dim: int, lam: float, p: float) -> float | None:
    """f's constant in the ℓ_p norm, on a set that holds every sample's minimiser."""
    lipschitz, l2 = problem.loss_lipschitz(dim), problem.strengths[1]
    if problem.domain is None and lipschitz and l2 and p == 2:
        problem = replace(problem, domain=Ball(lipschitz / (l2 + lam)))
    return problem.total_lipschitz(dim, p)
