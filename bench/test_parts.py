"""Risks, subgradients and projections on sizes that nothing was tuned to, against NumPy."""

import math

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import sco

SHAPES = {
    "100,003 × 3": (100_003, 3, np.float64),
    "9,001 × 101": (9_001, 101, np.float64),
    "9,001 × 101 float32": (9_001, 101, np.float32),
    "1 × 1,000,003": (1, 1_000_003, np.float64),
    "CSR 30,011 × 700,001": (30_011, 700_001, None),
}


def matrix(shape):
    (n, dim, dtype), rng = SHAPES[shape], np.random.default_rng(0)
    if dtype is None:
        return sparse.random_array((n, dim), density=49 / dim, format="csr", rng=rng)
    return rng.standard_normal((n, dim), dtype)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("loss", [sco.Hinge(), sco.Logistic()], ids=repr)
def test_score_losses(race, loss, shape):
    X, rng, problem = matrix(shape), np.random.default_rng(1), sco.Problem(loss)
    w, y = rng.normal(size=X.shape[1]) / math.sqrt(X.shape[1]), rng.choice([-1.0, 1.0], X.shape[0])
    narrow, hinge = w.astype(X.dtype), loss == sco.Hinge()

    def risk():
        margins = y * (X @ narrow)
        return np.mean(np.maximum(1 - margins, 0) if hinge else np.logaddexp(0, -margins))

    def gradient():
        margins = y * (X @ narrow)
        return (-y * (margins < 1 if hinge else expit(-margins)) / y.size).astype(X.dtype) @ X

    for name, peer in (("empirical_risk", risk), ("subgradient", gradient)):
        method = getattr(problem, name)
        np.testing.assert_allclose(method(w, sco.Labeled(X, y)), peer(), atol=1e-5)
    race(
        f"risk and subgradient of {loss!r}, {shape}",
        lambda: (problem.empirical_risk(w, s := sco.Labeled(X, y)), problem.subgradient(w, s)),
        {"NumPy": lambda: (risk(), gradient())},
        target=1,
    )


@pytest.mark.parametrize("shape", list(SHAPES)[:4])
@pytest.mark.parametrize("p", [1, 2, 2.5, math.inf])
def test_distances(race, p, shape):
    Z, problem = matrix(shape), sco.Problem(sco.Distance(p))
    w = np.random.default_rng(1).normal(size=Z.shape[1])
    peer = {"NumPy": lambda: np.linalg.norm(w - Z, p, axis=1).mean()}
    assert problem.empirical_risk(w, sco.Points(Z)) == pytest.approx(peer["NumPy"]())
    name = f"risk of Distance({p}), {shape}"
    race(name, lambda: problem.empirical_risk(w, sco.Points(Z)), peer, target=1, rounds=3)


def sorted_simplex(v):
    falling = np.sort(v)[::-1]
    return np.maximum(v - np.max((np.cumsum(falling) - 1) / np.arange(1, v.size + 1)), 0)


@pytest.mark.parametrize("dim", [3, 1_001, 1_000_003])
@pytest.mark.parametrize(
    ("domain", "peer"),
    [
        (sco.Ball(), lambda v: v / max(1, np.linalg.norm(v))),
        (sco.Box(-0.5, 1), lambda v: np.clip(v, -0.5, 1)),
        (sco.Simplex(), sorted_simplex),
    ],
    ids=["ball", "box", "simplex"],
)
def test_projections(race, domain, peer, dim):
    v, times = np.random.default_rng(0).normal(size=dim), range(1 + 200_000 // (dim + 1000))
    np.testing.assert_allclose(domain.project(v), peer(v), atol=1e-12)
    race(
        f"{domain!r}.project, d = {dim:,}",
        lambda: [domain.project(v).size for _ in times],
        {"NumPy": lambda: [peer(v).size for _ in times]},
        target=1,
        per=len(times),
    )
