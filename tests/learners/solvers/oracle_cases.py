"""Random problems with `Distance` and `CustomLoss`, and their cvxpy twins."""

import math

import cvxpy as cp
import numpy as np
from scipy import sparse

import sco
from tests.learners.solvers.cases import PENALTIES, QUIRKS, SETTINGS, features, pick
from tests.reference import convex_programs

SHAPES = [(1, 3), (2, 2), (5, 20), (25, 1), (20, 4), (40, 8)]


def absolute(w, z):
    residual = w @ z[:-1] - z[-1]
    return abs(residual), np.sign(residual) * z[:-1]


def squares(w, z):
    return (w - z) @ (w - z) / 2, w - z


def softplus(w, z):
    return np.logaddexp(0, w @ z), z * (1 + math.tanh(w @ z / 2)) / 2


def largest(w, z):
    j = np.abs(w - z).argmax()
    return abs(w[j] - z[j]), np.sign(w[j] - z[j]) * (np.arange(w.size) == j)


def twin(loss, w, Z):
    """The loss of each row, for cvxpy."""
    differences = cp.vstack([w] * len(Z)) - Z if w.size == Z.shape[1] else None
    if isinstance(loss, sco.Distance):
        return cp.hstack([cp.pnorm(row, loss.p) for row in differences])
    return {
        absolute: lambda: cp.abs(Z[:, :-1] @ w - Z[:, -1]),
        squares: lambda: cp.sum(cp.square(differences), axis=1) / 2,
        softplus: lambda: cp.logistic(Z @ w),
        largest: lambda: cp.max(cp.abs(differences), axis=1),
    }[loss.oracle]()


def random_case(seed, custom):
    """(problem, sample, lam, geometry)."""
    rng = np.random.default_rng(seed)
    (domain, geometry), (n, d) = pick(rng, SETTINGS), pick(rng, SHAPES)
    loss = sco.Distance(pick(rng, [1, 1.25, 1.5, 2, 2, 3, 8, math.inf]))
    if custom:
        oracle = pick(rng, [absolute, squares, softplus, largest])
        modulus = pick(rng, [0, 1]) if oracle is squares else 0
        loss = sco.CustomLoss(oracle, strong_convexity=modulus, dim=d)
    Z = features(rng, n, d + (custom and loss.oracle is absolute), pick(rng, QUIRKS))
    weights = pick(rng, [None, np.append(rng.integers(3, size=n - 1), 0.5)])
    sample = sco.Points(pick(rng, [Z, Z, Z.astype("f"), sparse.csr_array(Z)]), weights=weights)
    problem = sco.Problem(loss, domain, penalty=pick(rng, PENALTIES))
    return problem, sample, pick(rng, [0.0, 10 ** rng.uniform(-8, 3)]), geometry


def objective_at(w, problem, sample, lam, geometry):
    return problem.empirical_risk(w, sample) + lam * geometry.value(w)


def cvxpy_objective(problem, sample, lam, geometry):
    """The objective at cvxpy's answer, made feasible: never below the optimum."""
    w = cp.Variable(problem.check_sample(sample))
    Z = (sample.Z.toarray() if sparse.issparse(sample.Z) else sample.Z).astype(float)
    objective = sample.shares() @ twin(problem.loss, w, Z)
    objective += convex_programs.penalty(problem, w, lam, geometry)
    program = cp.Problem(cp.Minimize(objective), convex_programs.constraints(problem.domain, w))
    if (point := convex_programs.solved(program, w)) is None:
        return math.inf
    point = point if problem.domain is None else problem.domain.project(point)
    return objective_at(point, problem, sample, lam, geometry)
