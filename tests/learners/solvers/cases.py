"""Random problems of every supported kind, on awkward data."""

import math

import numpy as np
from scipy import sparse

import sco

LOSSES = [
    sco.Hinge(),
    sco.SquaredHinge(),
    sco.Logistic(),
    sco.Squared(),
    sco.Absolute(),
    sco.Huber(0.5),
    sco.Quantile(0.8),
    sco.NegLog(),
    sco.Linear(),
]
SETTINGS = [
    (None, sco.Euclidean()),
    (None, sco.Euclidean()),
    (sco.Ball(2.0), sco.Euclidean()),
    (sco.L1Ball(1.5), sco.Euclidean()),
    (sco.Simplex(), sco.Euclidean()),
    (sco.Box(-0.5, 1.0), sco.Euclidean()),
    (sco.Box(0, math.inf), sco.Euclidean()),
    (sco.Simplex(), sco.Entropy()),
    (sco.LpBall(1.5, 2.0), sco.PNorm(1.5)),
    (None, sco.PNorm(1.25)),
]
PENALTIES = [None, None, sco.L2(0.01), sco.L1(0.02), sco.ElasticNet(0.01, 1e-4)]
SHAPES = [(1, 3), (6, 40), (40, 1), (30, 5), (120, 12)]
QUIRKS = ["none", "separable", "repeated", "unscaled", "collinear", "holes"]


def pick(rng, options):
    return options[rng.integers(len(options))]


def features(rng, n, d, quirk):
    X = rng.normal(size=(n, d))
    if quirk == "repeated":
        X[n // 2 :], X[:, -1] = X[: n - n // 2], X[:, 0]
    if quirk == "unscaled":
        X = (X + 3 * rng.normal(size=d)) * 10 ** rng.uniform(-2, 3, d)
    if quirk == "collinear":
        X = X[:, :1] + 1e-3 * X
    if quirk == "holes":
        X *= rng.random((n, d)) < 0.4
        X[0] = X[:, -1] = 0
    return X


def random_case(seed, shapes=SHAPES):
    """(problem, sample, lam, geometry), with an objective that is bounded below."""
    rng = np.random.default_rng(seed)
    loss, (domain, geometry), quirk = pick(rng, LOSSES), pick(rng, SETTINGS), pick(rng, QUIRKS)
    (n, d), lam = pick(rng, shapes), pick(rng, [0.0, 10 ** rng.uniform(-8, 3)])
    X, labeled = features(rng, n, d, quirk), loss.sample_type is sco.Labeled
    y = X @ (rng.normal(size=d) / (X.std(axis=0) + 0.01)) / math.sqrt(d)
    y += (quirk != "separable") * rng.normal(size=n)
    if loss in LOSSES[:3]:
        y = np.where(y > np.median(y), 1.0, -1.0)
    if loss == sco.NegLog():
        X = np.abs(X)
        X[:, 0] += 0.01
    if not labeled and not lam and (domain is None or domain.reach(d) == math.inf):
        lam = 0.1
    weights = pick(rng, [None, np.append(rng.integers(3, size=n - 1), 0.5)])
    X = pick(rng, [X, X, X.astype(np.float32), sparse.csr_array(X)])
    sample = sco.Labeled(X, y, weights=weights) if labeled else sco.Points(X, weights=weights)
    intercept = labeled and bool(rng.integers(2))
    problem = sco.Problem(loss, domain, penalty=pick(rng, PENALTIES), intercept=intercept)
    return problem, sample, lam, geometry
