"""The leaders, against what a user writes with NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import sco


def past_costs(Z):
    return np.cumsum(Z, axis=0) - Z


def leader(Z):
    return Z[np.arange(len(Z)), past_costs(Z).argmin(axis=1)].mean()


def hedge(Z):
    points = softmax(-past_costs(Z) / 50, axis=1)
    return np.einsum("ij,ij", points, Z) / len(Z), points.mean(axis=0)


def perturbed(Z):
    choices = (past_costs(Z) + 50 * np.random.default_rng(0).random(Z.shape)).argmin(axis=1)
    return Z[np.arange(len(Z)), choices].mean()


@pytest.mark.parametrize(("n", "dim"), [(300_007, 3), (20_011, 101), (23, 100_003)])
@pytest.mark.parametrize(
    ("learner", "peer"),
    [
        (sco.FTL(), leader),
        (sco.FTRL(sco.Entropy(), strength=50), hedge),
        (sco.FTPL(scale=50), perturbed),
    ],
    ids=["FTL", "FTRL", "FTPL"],
)
def test_experts(race, learner, peer, n, dim):
    Z, problem = np.random.default_rng(0).random((n, dim)), sco.Problem(sco.Linear(), sco.Simplex())
    race(
        f"{type(learner).__name__} on experts, {n:,} × {dim:,}",
        lambda: learner.fit(problem, sco.Points(Z)),
        {"NumPy, all rounds at once": lambda: peer(Z)},
        target=1,
        rounds=3,
    )


def recursive_least_squares(X, y):
    inverse, w = np.eye(X.shape[1]), np.zeros(X.shape[1])
    for x, label in zip(X, y, strict=True):
        gain = inverse @ x
        scaled = gain / (1 + x @ gain)
        w += scaled * (label - x @ w)
        inverse -= np.outer(scaled, gain)
    return w


def growing_ridge(X, y):
    gram, pull, ridge = np.zeros((X.shape[1],) * 2), np.zeros(X.shape[1]), 0.01 * np.eye(X.shape[1])
    for x, label in zip(X, y, strict=True):
        gram += np.outer(x, x) + ridge
        pull += label * x
        w = np.linalg.solve(gram, pull)
    return w


@pytest.mark.parametrize(("n", "dim"), [(10_007, 3), (2_003, 37), (401, 211)])
@pytest.mark.parametrize("growing", [False, True], ids=["FTRL", "FTL"])
def test_least_squares(race, growing, n, dim):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n, dim)), rng.normal(size=n)
    problem = sco.Problem(sco.Squared(), penalty=sco.L2(0.01) if growing else None)
    learner = sco.FTL() if growing else sco.FTRL(strength=1)
    peer = growing_ridge if growing else recursive_least_squares
    np.testing.assert_allclose(learner.fit(problem, sco.Labeled(X, y)).last, peer(X, y), atol=1e-9)
    race(
        f"{'FTL with L2' if growing else 'FTRL'} on Squared(), {n:,} × {dim}",
        lambda: learner.fit(problem, sco.Labeled(X, y)),
        {"NumPy loop": lambda: peer(X, y)},
        target=1,
        rounds=2,
    )


def test_logistic(race):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(203, 11)), np.resize([1.0, -1.0], 203)

    def refits():
        model = LogisticRegression(fit_intercept=False, warm_start=True, solver="newton-cholesky")
        for t in range(2, len(y) + 1):
            model.fit(X[:t], y[:t])

    race(
        "FTRL on Logistic(), 203 × 11",
        lambda: sco.FTRL(strength=1).fit(sco.Problem(sco.Logistic()), sco.Labeled(X, y)),
        {"scikit-learn, warm-started": refits},
        target=1,
        rounds=2,
    )


@pytest.mark.parametrize(("side", "n"), [(5, 2_003), (101, 23)])
def test_routes(race, side, n):
    nodes = np.arange(side * side).reshape(side, side)
    edges = np.vstack([np.column_stack([a[:-1].ravel(), a[1:].ravel()]) for a in (nodes, nodes.T)])
    edges = np.unique(np.vstack([edges, edges[:, ::-1]]), axis=0)
    rng, target = np.random.default_rng(0), nodes.size - 1
    Z, problem = rng.random((n, len(edges))), sco.Problem(sco.Linear(), sco.Paths(edges, 0, target))

    def daily_searches():
        graph = sparse.csr_array((np.ones(len(edges)), edges.T.astype(np.int32)))
        for costs in past_costs(Z):
            graph.data = costs + 10 * rng.random(len(edges))
            before, route = dijkstra(graph, indices=0, return_predecessors=True)[1], [target]
            while route[-1]:
                route.append(before[route[-1]])

    race(
        f"FTPL on a grid of {len(edges):,} links, {n:,} rounds",
        lambda: sco.FTPL(scale=10).fit(problem, sco.Points(Z)),
        {"SciPy, a search a round": daily_searches},
        target=1,
        rounds=2,
    )
