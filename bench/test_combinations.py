"""The other losses, penalties and domains, against the usual library or cvxpy."""

import math
from functools import cache

import numpy as np
import pytest

import sco
from bench import recipes
from bench.peers import cvxpy_peers, peers_for
from bench.tuning import Contest

SHAPES = {
    "tall": lambda: recipes.dense(20_011, 53, correlation=0.9),
    "wide": lambda: recipes.dense(211, 3001),
    "sparse": lambda: recipes.sparse(5003, 20_011, 40),
    "small": lambda: recipes.dense(503, 31, correlation=0.5),
}


@cache
def data(shape, classifies):
    X, y = SHAPES[shape]()
    if classifies:
        return X, y
    rng = np.random.default_rng(0)
    scores = X @ rng.standard_normal(X.shape[1])
    return X, scores / scores.std() + rng.standard_normal(len(y)) + 1


def penalty_for(kind, X, y):
    """L2 is scikit-learn's default. L1 is about a tenth of what would make w all 0."""
    l1, l2 = np.abs(X.T @ (y - y.mean())).max() / len(y) / 20, 1 / len(y)
    return {"L1": sco.L1(l1), "L2": sco.L2(l2), "ElasticNet": sco.ElasticNet(l1, l2)}.get(kind)


def compete(race, shape, loss, kind, domain, find_peers):
    X, y = data(shape, loss.kernel().classifies)
    # LIBLINEAR and Snap ML penalise an intercept, so their rows have none.
    intercept = (
        find_peers is cvxpy_peers or loss == sco.Squared() or (loss, kind) == (sco.Logistic(), "L2")
    )
    problem = sco.Problem(loss, domain, penalty=penalty_for(kind, X, y), intercept=intercept)
    contest = Contest(problem, X, y, 1e-6 if loss.kernel().smoothness < math.inf else 1e-4)
    peers = contest.tune(find_peers(problem, X, y), most_iterations=4096)
    parts = ", ".join(str(part) for part in (loss, kind, domain, "intercept" * intercept) if part)
    race(
        f"{parts}, {shape} {X.shape[0]:,} × {X.shape[1]:,}", contest.ours, peers, target=1, rounds=3
    )


@pytest.mark.parametrize("shape", ["tall", "wide", "sparse"])
@pytest.mark.parametrize(
    ("loss", "kind"),
    [
        (sco.Logistic(), "L2"),
        (sco.Logistic(), "L1"),
        (sco.Squared(), "L2"),
        (sco.Squared(), "L1"),
        (sco.Squared(), "ElasticNet"),
        (sco.SquaredHinge(), "L2"),
        (sco.Hinge(), "L2"),
        (sco.Absolute(), "L2"),
    ],
    ids=str,
)
def test_against_the_usual_library(race, shape, loss, kind):
    compete(race, shape, loss, kind, None, peers_for)


@pytest.mark.parametrize("shape", ["small", "wide"])
def test_non_negative_least_squares(race, shape):
    compete(race, shape, sco.Squared(), "L1", sco.Box(0, math.inf), peers_for)


@pytest.mark.parametrize(
    ("loss", "kind", "domain"),
    [
        (sco.Quantile(0.9), None, None),
        (sco.Hinge(), "L1", None),
        (sco.Hinge(), "L2", sco.Simplex()),
        (sco.Absolute(), None, sco.Box(-1, 1)),
        (sco.Logistic(), None, sco.L1Ball(5)),
        (sco.Huber(1), None, sco.Ball(2)),
    ],
    ids=str,
)
def test_against_cvxpy(race, loss, kind, domain):
    compete(race, "small", loss, kind, domain, cvxpy_peers)


@pytest.mark.parametrize(
    ("loss", "domain", "penalty"),
    [
        (sco.Logistic(), None, sco.L2(0.01)),
        (sco.Squared(), None, sco.L1(0.01)),
        (sco.Hinge(), sco.Ball(1), sco.L2(0.1)),
        (sco.Hinge(), None, sco.L2(0.01)),
        (sco.Logistic(), sco.L1Ball(5), None),
        (sco.Absolute(), None, None),
    ],
    ids=str,
)
def test_a_refit_with_one_more_row(race, loss, domain, penalty):
    X, y = data("small", loss.kernel().classifies)
    problem, sample = sco.Problem(loss, domain, penalty=penalty), sco.Labeled(X, y)
    warm, cold = sco.ERM(w0=sco.ERM().fit(problem, sample[1:]).w), sco.ERM()
    parts = ", ".join(str(part) for part in (loss, penalty, domain) if part)
    race(
        f"warm start, {parts}, 503 × 31",
        lambda: warm.fit(problem, sample),
        {"cold start": lambda: cold.fit(problem, sample)},
        rounds=20,
    )
