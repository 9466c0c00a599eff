"""One pass with the other losses, penalties, domains and geometries, on untuned sizes."""

import math
from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import SGDClassifier, SGDRegressor

import sco
from bench import recipes
from tests.interrupts import seconds_to_interrupt

DATA = {
    "dense 200,003 × 3": lambda: recipes.dense(200_003, 3),
    "dense 20,011 × 77": lambda: recipes.dense(20_011, 77),
    "dense 31 × 100,003": lambda: recipes.dense(31, 100_003),
    "CSR 50,021 × 200,003": lambda: recipes.sparse(50_021, 200_003, 57),
}
LOGISTIC, L2 = sco.Logistic(), sco.L2(1e-4)
WITH_A_PEER = {
    "squared hinge": (sco.SquaredHinge(), L2, SGDClassifier("squared_hinge")),
    "squared": (sco.Squared(), L2, SGDRegressor()),
    "Huber": (sco.Huber(0.1), L2, SGDRegressor("huber")),
    "absolute": (sco.Absolute(), L2, SGDRegressor("epsilon_insensitive", epsilon=0)),
    "logistic, L1": (LOGISTIC, sco.L1(1e-4), SGDClassifier("log_loss", penalty="l1")),
    "squared, elastic net": (
        sco.Squared(),
        sco.ElasticNet(1.5e-5, 8.5e-5),
        SGDRegressor(penalty="elasticnet"),
    ),
}
WITHOUT_A_PEER = {
    "L1Ball": (sco.SGD(), sco.L1Ball(20)),
    "Box": (sco.SGD(), sco.Box(0, math.inf)),
    "Entropy": (sco.MirrorDescent(sco.Entropy()), sco.Simplex()),
    "PNorm": (sco.MirrorDescent(sco.PNorm(1.4)), sco.LpBall(1.4, 20)),
    "AdaGrad": (sco.AdaGrad(), None),
}


@cache
def data(name):
    return DATA[name]()


def one_pass_of(peer, X, y):
    peer.set_params(max_iter=1, tol=None, shuffle=False, fit_intercept=False)
    return lambda: peer.fit(X, y)


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("model", WITH_A_PEER)
def test_other_losses_and_penalties(race, model, name):
    (X, y), (loss, penalty, peer) = data(name), WITH_A_PEER[model]
    problem = sco.Problem(loss, penalty=penalty)
    race(
        f"{name}, {model}",
        lambda: sco.SGD(average="last").fit(problem, sco.Labeled(X, y)),
        {"scikit-learn": one_pass_of(peer, X, y)},
        target=1,
    )


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("model", WITHOUT_A_PEER)
def test_other_domains_and_geometries(race, model, name):
    (X, y), (learner, domain) = data(name), WITHOUT_A_PEER[model]
    race(
        f"{name}, logistic, {model}, averaged",
        lambda: learner.fit(sco.Problem(LOGISTIC, domain), sco.Labeled(X, y)),
        {"plain scikit-learn": one_pass_of(SGDClassifier("log_loss", average=True), X, y)},
    )


@pytest.mark.parametrize("dim", [10**4, 10**6, 10**7])
def test_sparse_masks(race, dim):
    rng, (n, count) = np.random.default_rng(0), (100_000, 100)
    columns = np.arange(count) * (dim // count) + rng.integers(dim // count, size=(n, count))
    starts = np.arange(n + 1, dtype=np.int32) * count
    X = csr_array((rng.normal(size=n * count), columns.ravel().astype(np.int32), starts), (n, dim))
    problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1))
    race(
        f"masked norm, 100,000 rows that observe 100 of {dim:,}",
        lambda: sco.SGD().fit(problem, sco.Masked(X)),
        {"scikit-learn's regression": one_pass_of(SGDRegressor(average=True), X, np.ones(n))},
        target=1,
        rounds=3,
    )


@pytest.mark.parametrize("shape", [(3, 2), (2, 10**7), (5 * 10**7, 1)])
@pytest.mark.parametrize(
    "learner", [sco.SGD(epochs=10**9, shuffle=True), sco.GradientDescent(10**9)]
)
def test_ctrl_c(report, learner, shape):
    sample, problem = sco.Labeled(np.ones(shape), np.ones(shape[0])), sco.Problem(LOGISTIC)
    delay = max(seconds_to_interrupt(lambda: learner.fit(problem, sample), t) for t in (0.1, 0.4))
    name = f"Ctrl-C, {type(learner).__name__} on {shape[0]:,} × {shape[1]:,}"
    report(name, f"{1e3 * delay:.3g} ms", "the limit, 1 s", 1 / delay, 1)
