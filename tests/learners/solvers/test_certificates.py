"""The gap is true, whichever method runs and whenever it stops."""

import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sco
from sco.learners.solvers.scores import METHODS
from tests.learners.solvers.cases import random_case
from tests.reference import convex_programs

seeds = st.integers(0, 10**6)


def objective_at(w, problem, sample, lam, geometry):
    return problem.empirical_risk(w, sample) + lam * geometry.value(w[: sample.dim])


def cvxpy_objective(problem, sample, lam, geometry):
    """The objective at cvxpy's answer, made feasible: never below the optimum."""
    w = convex_programs.solved(*convex_programs.program(problem, sample, lam, geometry))
    if w is None:
        return float("inf")
    if problem.domain is not None:
        w[: sample.dim] = problem.domain.project(w[: sample.dim])
    return objective_at(w, problem, sample, lam, geometry)


def check(fit, case, optimum):
    problem, sample = case[:2]
    assert problem.domain is None or problem.domain.contains(fit.w[: sample.dim], tol=1e-12)
    assert fit.objective == pytest.approx(objective_at(fit.w, *case), rel=1e-10, abs=1e-10)
    assert fit.objective - fit.gap <= optimum + 1e-10 * (1 + abs(optimum))


@settings(max_examples=250)
@given(seeds)
def test_objective_and_gap_enclose_the_optimum(seed):
    case = problem, sample, lam, geometry = random_case(seed)
    fit = sco.RegularizedERM(lam=lam, geometry=geometry).fit(problem, sample)
    optimum = min(cvxpy_objective(*case), fit.objective)
    assert fit.converged
    assert fit.gap <= max(1e-8, 1e-12 * abs(fit.objective))
    check(fit, case, optimum)
    for solver in ("auto", *METHODS):
        for max_iter in (1, 2, 7):
            learner = sco.RegularizedERM(
                lam=lam, geometry=geometry, solver=solver, max_iter=max_iter
            )
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", sco.ConvergenceWarning)
                try:
                    early = learner.fit(problem, sample)
                except ValueError as refusal:
                    assert f"solver={solver!r} does not go with" in str(refusal)
                    break
            assert early.n_iter <= max_iter
            check(early, case, optimum)
