"""The leaders, by solving every prefix afresh with cvxpy."""

import numpy as np

from tests.reference import convex_programs


def leaders(problem, sample, strength, geometry):
    """The minimisers of the first t summed losses plus strength·Ψ, for t = 1, ..., n."""
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    found = []
    for t in range(1, len(sample) + 1):
        lam = strength / weights[:t].sum()
        program = convex_programs.program(problem, sample[:t], lam, geometry)
        found.append(convex_programs.solved(*program))
    return found


def ridge_leaders(X, y, weights, strength, l2, intercept):
    """The same for least squares, with ties going to the least norm."""
    found, dim = [], X.shape[1]
    for t in range(1, len(y) + 1):
        a = weights[:t]
        x_mean, y_mean = (intercept * np.average(part[:t], 0, a) for part in (X, y))
        ridge = np.sqrt(strength + l2 * a.sum()) * np.eye(dim)
        rows = np.vstack([np.sqrt(a)[:, None] * (X[:t] - x_mean), ridge])
        targets = np.append(np.sqrt(a) * (y[:t] - y_mean), np.zeros(dim))
        w = np.linalg.pinv(rows, 1e-11) @ targets if np.abs(rows).max() > 1e-12 else np.zeros(dim)
        found.append(np.append(w, y_mean - x_mean @ w) if intercept else w)
    return np.array(found)
