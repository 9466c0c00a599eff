"""The gap is true, whichever method runs and whenever it stops."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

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
    check_every_method(random_case(seed))


@settings(max_examples=20)
@given(seeds)
def test_they_do_with_far_more_columns_than_rows(seed):
    check_every_method(random_case(seed, [(3, 400), (25, 450)]))


@pytest.mark.parametrize("loss", [sco.Hinge(), sco.Logistic(), sco.Quantile(0.3)])
@pytest.mark.parametrize("domain", [sco.L1Ball(3), sco.Simplex()])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_working_set_finds_the_optimum_over_all_columns(loss, domain, store):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 900)) * (rng.random((60, 900)) < 0.2)
    problem = sco.Problem(loss, domain, intercept=True)
    sample = sco.Labeled(store(X), rng.choice([-1, 1], 60))
    fit, case = sco.ERM().fit(problem, sample), (problem, sample, 0.0, sco.Euclidean())
    assert (fit.params["solver"], fit.converged) == ("working set", True)
    check(fit, case, cvxpy_objective(*case))


@given(seeds, st.sampled_from([1e-6, 1e-2, 1, 100]))
def test_any_warm_start_reaches_the_optimum(seed, distance):
    problem, sample, lam, geometry = random_case(seed)
    cold = sco.RegularizedERM(lam=lam, geometry=geometry).fit(problem, sample)
    w0 = cold.w + distance * np.random.default_rng(seed).normal(size=len(cold.w))
    warm = sco.RegularizedERM(lam=lam, geometry=geometry, w0=w0).fit(problem, sample)
    assert warm.converged
    assert warm.objective == pytest.approx(cold.objective, abs=2e-8, rel=1e-11)


def check_every_method(case):
    problem, sample, lam, geometry = case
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
