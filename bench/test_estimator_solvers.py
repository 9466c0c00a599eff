"""The estimators' time to a solution, against scikit-learn at its best setting in hindsight."""

from functools import cache

import pytest

import sco
from bench import recipes, tuning
from bench.peers import peers_for
from sco.learners.models import CLASSIFICATION
from sco.sklearn import Classifier

ACCURACY = {"logistic": 1e-6, "hinge": 1e-4}


@cache
def data(storage):
    if storage == "dense":
        return recipes.dense(100_000, 100, correlation=0.9)
    return recipes.sparse(200_000, 200_000, 57)


@pytest.mark.parametrize(
    ("loss", "storage", "power", "target"),
    [
        ("logistic", "dense", 1, 3),
        ("logistic", "CSR", 1, 3),
        ("hinge", "dense", 1, 2.5),
        ("hinge", "CSR", 1, 2),
        ("logistic", "dense", 0.5, 2),
        ("logistic", "CSR", 0.5, 2),
    ],
)
def test_time_to_a_solution(race, loss, storage, power, target):
    X, y = data(storage)
    alpha, accuracy = len(y) ** -power, ACCURACY[loss]
    problem = sco.Problem(CLASSIFICATION[loss], penalty=sco.L2(alpha))
    model = Classifier(loss, alpha=alpha, fit_intercept=False)
    least = model.fit(X, y).objective_ - model.gap_

    def suboptimality(w):
        return problem.empirical_risk(w, sco.Labeled(X, y)) / least - 1

    peers = {name: call for name, call in peers_for(problem, X, y).items() if "Snap" not in name}
    runs = tuning.tune(peers, suboptimality, accuracy)
    model.set_params(tol=accuracy * least)
    race(
        f"Classifier, {loss}, {storage}, alpha = 1/{'n' if power == 1 else '√n'}",
        lambda: model.fit(X, y),
        tuning.finalists(peers, runs, accuracy),
        target=target,
        rounds=3,
    )
    assert suboptimality(model.coef_[0]) <= accuracy
