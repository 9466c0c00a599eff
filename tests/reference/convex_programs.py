"""The solvers' problems, written for cvxpy."""

import warnings

import cvxpy as cp
import numpy as np

import sco


def constraints(domain, w):
    match domain:
        case None:
            return []
        case sco.Simplex():
            return [w >= 0, cp.sum(w) == 1]
        case sco.Box():
            low, high = domain.bounds(w.size)
            above, below = np.flatnonzero(np.isfinite(low)), np.flatnonzero(np.isfinite(high))
            return [w[j] >= low[j] for j in above] + [w[j] <= high[j] for j in below]
    return [cp.pnorm(w, domain.p) <= domain.radius]


def penalty(problem, w, lam=0.0, geometry=None):
    l1, l2 = problem.strengths
    total = (l1 and l1 * cp.norm1(w)) + (l2 and l2 / 2 * cp.sum_squares(w))
    match geometry:
        case sco.Entropy():
            return total - lam * cp.sum(cp.entr(w))
        case sco.PNorm(p):
            return total + lam * cp.square(cp.pnorm(w, p)) / (2 * (p - 1))
    return total + (lam and lam / 2 * cp.sum_squares(w))


def losses(loss, u, y):
    match loss:
        case sco.Linear():
            return u
        case sco.NegLog():
            return -cp.log(u)
        case sco.Hinge():
            return cp.pos(1 - cp.multiply(y, u))
        case sco.SquaredHinge():
            return cp.square(cp.pos(1 - cp.multiply(y, u)))
        case sco.Logistic():
            return cp.logistic(-cp.multiply(y, u))
        case sco.Squared():
            return cp.square(u - y) / 2
        case sco.Absolute():
            return cp.abs(u - y)
        case sco.Huber(threshold):
            return cp.huber(u - y, threshold) / 2
    return cp.maximum(loss.q * (y - u), (loss.q - 1) * (y - u))


def program(problem, sample, lam=0.0, geometry=None):
    """The cvxpy problem and its variable, whose last entry is the intercept if there is one."""
    point = cp.Variable(sample.dim + problem.intercept)
    w, shares = point[: sample.dim], sample.shares()
    kept = shares > 0
    X, y = (sample.X, sample.y[kept]) if isinstance(sample, sco.Labeled) else (sample.Z, None)
    u = X[kept].astype(float) @ w + (point[-1] if problem.intercept else 0)
    objective = shares[kept] @ losses(problem.loss, u, y) + penalty(problem, w, lam, geometry)
    return cp.Problem(cp.Minimize(objective), constraints(problem.domain, w)), point


def solved(convex, variable):
    """The variable at Clarabel's best effort, or None if it fails."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            convex.solve("CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        except cp.SolverError:
            return None
    return variable.value
