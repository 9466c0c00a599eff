"""Stability: how much a learner's loss on an example depends on having seen it."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np

from sco import _checks, bounds
from sco._checks import Array
from sco.analysis.parallel import map_trials
from sco.analysis.risk import mean_and_error
from sco.analysis.trials import AnyLearner, check_learner, check_setting, run_learner
from sco.learners.fit import Fit
from sco.learners.online import GradientDescent
from sco.learners.solvers.erm import Minimizer, RegularizedERM
from sco.problems import Ball, Euclidean, Problem, Sample
from sco.problems.distributions import Distribution
from sco.problems.seeds import derive_seed

Kind = Literal["replace", "leave-one-out"]

# A gap g leaves the loss uncertain by L√(2g/λ): at the solvers' usual 1e-8, as much as is measured.
_TIGHT_TOL = 1e-12


@dataclass(frozen=True, eq=False)
class Stability:
    """The absolute `changes` in loss, one per trial, and their `mean`, `stderr` and `max`.

    `bound` is what a theorem allows in any trial, or None where none applies.
    """

    mean: float
    stderr: float
    max: float
    bound: float | None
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
    executor: Executor | None = None,
) -> Stability:
    """How much f(w; z) changes when the example z, one of n, is replaced or left out.

    Each trial draws a sample, picks z from it at random, and fits with and without it. The
    learner's own randomness is the same in both fits, and so is a regulariser's `lam`.

    `ERM` and `RegularizedERM` are measured as the exact minimisers that they stand for: `tol` is
    tightened, and the second fit starts from the first where the minimiser is unique. One that
    `max_iter` cuts short starts afresh, and has no bound.
    """
    check_learner(learner)
    check_setting(problem, distribution)
    _checks.choice("kind", kind, ("replace", "leave-one-out"))
    n = _checks.integer("n", n, 1 if kind == "replace" else 2)
    _checks.require_memory(128 * _checks.integer("trials", trials), f"{trials} trials")
    if isinstance(learner, Minimizer):
        learner = replace(learner, tol=min(learner.tol, _TIGHT_TOL))
    work = partial(
        _trial, learner, problem, distribution, n, kind, _checks.integer("seed", seed, 0)
    )
    changes, allowed = np.transpose(map_trials(work, trials, n_jobs=n_jobs, executor=executor))
    summary = mean_and_error(changes)
    bound = float(allowed.max()) if allowed.max() < math.inf else None
    changes = _checks.read_only(changes)
    return Stability(summary.value, summary.stderr, float(changes.max()), bound, kind, n, changes)


def _trial(
    learner: AnyLearner,
    problem: Problem,
    distribution: Distribution,
    n: int,
    kind: Kind,
    seed: int,
    trial: int,
) -> tuple[float, float]:
    """The change in loss, and its bound or inf."""
    drawn = distribution.sample(n + (kind == "replace"), derive_seed(seed, trial, 0))
    learner_seed, row = derive_seed(seed, trial, 1), derive_seed(seed, trial, 2) % n
    rows = np.arange(n)
    rows[row] = n
    neighbour, example = drawn[rows if kind == "replace" else rows[rows < n]], drawn[[row]]
    first = run_learner(learner, problem, drawn[:n], learner_seed)
    second = run_learner(_for_refit(learner, problem, first), problem, neighbour, learner_seed)
    before, after = (float(problem.losses(fit.w, example)[0]) for fit in (first, second))
    change = 0.0 if before == after else abs(before - after)
    return change, _bound(learner, problem, drawn, n, kind, first)


def _for_refit(learner: AnyLearner, problem: Problem, first: Fit) -> AnyLearner:
    lam = _lam(learner, first)
    if isinstance(learner, RegularizedERM):
        learner = replace(learner, lam=lam, delta=None)
    # Among several minimisers, a warm start would stay put and hide the instability.
    unique = lam + problem.strong_convexity > 0 and not problem.intercept
    if isinstance(learner, Minimizer) and _is_solved(first) and unique:
        return replace(learner, w0=first.w)
    return learner


def _bound(
    learner: AnyLearner, problem: Problem, sample: Sample, n: int, kind: Kind, fit: Fit
) -> float:
    if not problem.loss.convex or sample.weights is not None:
        return math.inf
    dim = problem.check_sample(sample)
    if isinstance(learner, GradientDescent):
        lipschitz, step = problem.total_lipschitz(dim), fit.params["step"]
        if kind != "replace" or lipschitz is None or not isinstance(step, int | float):
            return math.inf
        return bounds.gradient_descent_stability(
            n=n, lipschitz=lipschitz, step=step, steps=learner.steps
        )
    if not isinstance(learner, Minimizer) or not _is_solved(fit) or problem.intercept:
        return math.inf
    lam = _lam(learner, fit)
    geometry = learner.geometry if isinstance(learner, RegularizedERM) else Euclidean()
    # The Euclidean norm is the smaller, so f's own curvature counts only there.
    modulus = lam + problem.strong_convexity * (geometry.norm == 2)
    lipschitz, l2 = problem.loss_lipschitz(dim), problem.strengths[1]
    if problem.domain is None and lipschitz and l2 and geometry.norm == 2:
        # Every minimiser lies in this ball, on which the penalty is Lipschitz too.
        problem = replace(problem, domain=Ball(lipschitz / l2))
    lipschitz = problem.total_lipschitz(dim, geometry.norm)
    if lipschitz is None or not modulus:
        return math.inf
    # Leaving one out also reweighs a regulariser, which L does not cover; the larger bound does.
    sharper = kind == "leave-one-out" and not lam
    theorem = bounds.leave_one_out_stability if sharper else bounds.replace_one_stability
    return theorem(n=n, lipschitz=lipschitz, strong_convexity=modulus)


def _is_solved(fit: Fit) -> bool:
    """Whether the fit stands for the minimiser, and was not cut short by `max_iter`."""
    return bool(fit.converged) or (fit.gap is not None and fit.gap <= Minimizer.tol)


def _lam(learner: AnyLearner, fit: Fit) -> float:
    return float(fit.params["lam"]) if isinstance(learner, RegularizedERM) else 0.0
