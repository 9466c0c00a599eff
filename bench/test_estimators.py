"""The estimators online, and their predictions, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDClassifier

from bench import recipes
from bench.test_online import data, each_one_pass_target, reading, repeated
from sco.sklearn import Classifier

SETTINGS = {
    "hinge": {"loss": "hinge", "average": False, "fit_intercept": False},
    "logistic, averaged, intercept": {"loss": "log_loss", "average": True, "fit_intercept": True},
}


@pytest.mark.parametrize("setting", SETTINGS)
@each_one_pass_target
def test_one_pass(race, name, shuffle, target, setting):
    X, y = data(name)
    options = {**SETTINGS[setting], "shuffle": shuffle, "max_iter": 1, "random_state": 0}
    times = 20 if len(y) <= 1000 else 1
    race(
        f"Classifier, {name}, {setting}{', shuffled' * shuffle}",
        repeated(lambda: Classifier(solver="sgd", **options).fit(X, y), times),
        {"scikit-learn": repeated(lambda: SGDClassifier(tol=None, **options).fit(X, y), times)},
        floor=repeated(reading(X), times),
        target=target,
        rounds=3,
        per=times,
    )


@pytest.mark.parametrize("storage", [np.asarray, pd.DataFrame], ids=["array", "data frame"])
def test_partial_fit_of_a_row(race, storage):
    X, y = recipes.dense(2, 100)
    row, label = storage(X[:1]), y[:1]
    ours, peer = (kind("hinge") for kind in (Classifier, SGDClassifier))
    race(
        f"partial_fit of one row, {type(row).__name__}",
        repeated(lambda: ours.partial_fit(row, label, [-1, 1]), 50),
        {"scikit-learn": repeated(lambda: peer.partial_fit(row, label, [-1, 1]), 50)},
        target=1,
        per=50,
    )


@pytest.mark.parametrize("classes", [2, 10])
@pytest.mark.parametrize("name", ["dense 200,003 × 3", "dense 20,011 × 77", "CSR 20,011 × 50,021"])
def test_predict(race, name, classes):
    X, _ = recipes.sparse(20_011, 50_021, 31) if "CSR" in name else data(name)
    y = np.arange(X.shape[0]) % classes
    ours = Classifier(solver="sgd", max_iter=1).fit(X, y)
    peer = SGDClassifier(max_iter=1, tol=None).fit(X, y)
    race(
        f"predict, {name}, {classes} classes",
        lambda: ours.predict(X),
        {"scikit-learn": lambda: peer.predict(X)},
        target=1,
        rounds=10,
    )
