"""The estimators' time to a solution, against scikit-learn at its best setting in hindsight."""

import pytest

import sco
from bench.peers import peers_for
from bench.test_solutions import ACCURACY, LOSSES, data
from bench.tuning import Contest
from sco.sklearn import Classifier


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
    contest = Contest(sco.Problem(LOSSES[loss], penalty=sco.L2(alpha)), X, y, accuracy)
    peers = peers_for(contest.problem, X, y)
    tol = accuracy * contest.best.objective
    model = Classifier(loss, alpha=alpha, fit_intercept=False, tol=tol)
    race(
        f"Classifier, {loss}, {storage}, alpha = 1/{'n' if power == 1 else '√n'}",
        lambda: model.fit(X, y),
        contest.tune({name: peer for name, peer in peers.items() if "Snap ML" not in name}),
        target=target,
        rounds=3,
    )
    assert contest.suboptimality(model.coef_[0]) <= accuracy
