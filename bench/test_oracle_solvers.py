"""The solvers for `Distance` and `CustomLoss`, against what a user would write or call instead."""

import math

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit

import sco

SHAPES = [(100_003, 3), (2_003, 51), (11, 20_011)]


def points(n, dim):
    return np.random.default_rng(0).standard_t(3, size=(n, dim))


def weiszfeld(Z, target):
    """It is told the optimum, so it stops without a certificate."""
    w = Z.mean(axis=0)
    while True:
        residuals = Z - w
        lengths = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
        if lengths.mean() <= target:
            return w
        w = w + (1 / lengths) @ residuals / np.sum(1 / lengths)


@pytest.mark.parametrize(("n", "dim"), SHAPES)
@pytest.mark.parametrize("p", [1, 2])
def test_medians(race, p, n, dim):
    Z, problem = points(n, dim), sco.Problem(sco.Distance(p))
    fit = sco.ERM().fit(problem, sco.Points(Z))
    assert fit.converged
    peers = (
        {"np.median": lambda: np.median(Z, axis=0)}
        if p == 1
        else {"Weiszfeld in NumPy": lambda: weiszfeld(Z, fit.objective + 1e-8)}
    )
    name = f"ERM on Distance({p}), {n:,} × {dim:,}"
    race(name, lambda: sco.ERM().fit(problem, sco.Points(Z)), peers, target=1, rounds=3)


@pytest.mark.parametrize(("n", "dim"), [(1_003, 3), (101, 31)])
@pytest.mark.parametrize("p", [1.1, 3, math.inf])
def test_other_distances(race, p, n, dim):
    Z, problem = points(n, dim), sco.Problem(sco.Distance(p), sco.Simplex())

    def linear_programme():
        w = cp.Variable(dim, nonneg=True)
        risk = cp.mean(cp.max(cp.abs(cp.outer(np.ones(n), w) - Z), axis=1))
        return cp.Problem(cp.Minimize(risk), [cp.sum(w) == 1]).solve("CLARABEL")

    def risk(w):
        slopes = np.copysign(np.abs(w - Z) ** (p - 1), w - Z)
        sums = np.einsum("ij,ij->i", slopes, w - Z)
        return np.mean(sums ** (1 / p)), sums ** (1 / p - 1) @ slopes / n

    def slsqp():
        simplex = {"bounds": [(0, 1)] * dim, "constraints": LinearConstraint(np.ones(dim), 1, 1)}
        return minimize(risk, np.ones(dim) / dim, jac=True, method="SLSQP", tol=1e-8, **simplex).fun

    name, peer = ("cvxpy", linear_programme) if p == math.inf else ("SLSQP", slsqp)
    assert sco.ERM().fit(problem, sco.Points(Z)).objective == pytest.approx(peer(), 1e-5)
    race(
        f"ERM on Distance({p}) over the simplex, {n:,} × {dim}",
        lambda: sco.ERM().fit(problem, sco.Points(Z)),
        {name: peer},
        target=1,
        rounds=2,
    )


def softplus(w, z):
    score = w @ z
    return np.logaddexp(0, score), expit(score) * z


@pytest.mark.parametrize("dim", [3, 23, 101])
@pytest.mark.parametrize("lam", [0.01, 0])
def test_a_smooth_oracle(race, lam, dim):
    Z = np.random.default_rng(0).normal(size=(5 * dim + 100, dim))
    problem = sco.Problem(sco.CustomLoss(softplus), penalty=sco.L2(lam))

    def objective(w):
        values, gradients = zip(*(softplus(w, z) for z in Z), strict=True)
        return np.mean(values) + lam / 2 * w @ w, np.mean(gradients, axis=0) + lam * w

    def peer():
        return minimize(objective, np.zeros(dim), jac=True, method="L-BFGS-B").fun

    assert sco.ERM().fit(problem, sco.Points(Z)).objective == pytest.approx(peer(), abs=1e-7)
    race(
        f"ERM on a smooth CustomLoss with L2({lam}), {len(Z)} × {dim}",
        lambda: sco.ERM().fit(problem, sco.Points(Z)),
        {"L-BFGS-B, with no certificate": peer},
        target=1,
        rounds=2,
    )
