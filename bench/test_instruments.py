"""The instruments on odd shapes, against what a NumPy user would write, or the fits they need."""

import math

import numpy as np
import pytest
from scipy import sparse

import sco


def data_set(kind):
    rng = np.random.default_rng(0)
    n, dim = {"narrow": (50_001, 3), "long rows": (37, 300_007)}.get(kind, (20_011, 131))
    if kind == "sparse":
        X = sparse.random_array((n, 700_001), density=7e-5, format="csr", rng=rng)
    else:
        X = rng.standard_normal((n, dim), np.float32 if kind == "float32" else float) / dim**0.5
    weights = rng.random(n) if kind == "weighted" else None
    X = np.asfortranarray(X) if kind == "Fortran" else X
    return X, rng.choice([-1.0, 1.0], n), weights


KINDS = ("narrow", "odd", "float32", "Fortran", "weighted", "long rows", "sparse")


@pytest.mark.parametrize("share", [0.3, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_estimate_risk(race, kind, share):
    X, y, weights = data_set(kind)
    w, n = np.random.default_rng(1).standard_normal(X.shape[1]), int(share * len(y))
    problem, truth = sco.Problem(sco.Logistic()), sco.Empirical(sco.Labeled(X, y, weights=weights))

    def numpy(losses_of):
        chances = None if weights is None else weights / weights.sum()
        rows = np.random.default_rng(0).choice(len(y), n, p=chances)
        losses = losses_of(rows)
        return losses.mean(), losses.std(ddof=1) / math.sqrt(n)

    def logistic(X, y):
        return np.logaddexp(0, -y * (X @ w.astype(X.dtype)))

    race(
        f"estimate_risk, {kind}, {share} draws a row",
        lambda: sco.estimate_risk(problem, w, truth, n),
        {
            "NumPy, rows first": lambda: numpy(lambda rows: logistic(X[rows], y[rows])),
            "NumPy, losses first": lambda: numpy(lambda rows: logistic(X, y)[rows]),
        },
        target=1,
        rounds=3,
    )


@pytest.mark.parametrize("kind", ["narrow", "float32", "long rows", "sparse"])
@pytest.mark.parametrize("learner", [sco.SGD(), sco.RegularizedERM(lam=0.01)], ids=["SGD", "RERM"])
def test_stability(race, kind, learner):
    """A plain loop over the same two fits; for the solver, at the same accuracy."""
    X, y, _ = data_set(kind)
    problem, truth = sco.Problem(sco.Logistic(), sco.Ball(9.0)), sco.Empirical(sco.Labeled(X, y))
    n, trials = len(y) // 3, 5
    exact = sco.RegularizedERM(lam=0.01, tol=1e-12) if hasattr(learner, "tol") else learner

    def loop():
        for trial in range(trials):
            drawn = truth.sample(n + 1, trial)
            for rows in (slice(n), np.r_[n, 1:n]):
                problem.losses(exact.fit(problem, drawn[rows]).w, drawn[0])

    race(
        f"stability, {type(learner).__name__}, {kind}",
        lambda: sco.stability(learner, problem, truth, n, trials, n_jobs=1),
        {"a loop of cold fits": loop},
        rounds=3,
    )


@pytest.mark.parametrize("dim", [3, 10_007, 100_003, 1_000_003])
def test_deviation_witness(race, dim):
    """No library searches for one, so the yardstick is one value each of F and F̂."""
    problem, truth = sco.instances.mask(dim)
    sample, w = truth.sample(13), problem.domain.project(np.random.default_rng(0).random(dim))
    race(
        f"deviation_witness, Mask, d = {dim:,}",
        lambda: sco.deviation_witness(problem, sample, truth),
        {"one point": lambda: problem.risk(w, truth) - problem.empirical_risk(w, sample)},
        rounds=2,
    )
