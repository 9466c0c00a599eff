"""Agreement with scikit-learn and with published figures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import SGDClassifier

import sco

LOSSES = {"hinge": sco.Hinge(), "log_loss": sco.Logistic(), "squared_hinge": sco.SquaredHinge()}
SCHEDULES = {"constant": 0.02, "invscaling": lambda t: 0.02 / t**0.5}


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["heart_scale", "rcv1_train.svm"])
def test_sgd_gives_scikit_learns_weights(shared, name, loss, schedule):
    X, y = load_svmlight_file(shared / "data" / name)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    # On sparse input scikit-learn damps the intercept's step, so that is compared on dense input.
    for matrix, intercept in [(X, False), *[(X.toarray(), True)] * (name == "heart_scale")]:
        peer = SGDClassifier(
            loss,
            alpha=0.01,
            learning_rate=schedule,
            eta0=0.02,
            max_iter=3,
            tol=None,
            shuffle=False,
            fit_intercept=intercept,
        ).fit(matrix, y)
        problem = sco.Problem(LOSSES[loss], penalty=sco.L2(0.01), intercept=intercept)
        fit = sco.SGD(step=SCHEDULES[schedule], epochs=3).fit(problem, sco.Labeled(matrix, y))
        assert_allclose(fit.last, np.r_[peer.coef_[0], peer.intercept_[:intercept]], 1e-9, 1e-13)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("name", "wealth"), [("msci.csv", 0.926016), ("nyse_o.csv", 27.094890)])
def test_exponentiated_gradient_earns_the_known_wealth(shared, name, wealth, lazy):
    days = sco.Points(np.loadtxt(shared / "data" / name, delimiter=","))
    learner = sco.MirrorDescent(sco.Entropy(), lazy=lazy, step=0.05)
    fit = learner.fit(sco.Problem(sco.NegLog(), sco.Simplex()), days)
    assert np.exp(-fit.mean_loss * len(days)) == pytest.approx(wealth, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("make", [sco.SGD, sco.AdaGrad])
def test_the_default_step_copes_with_unscaled_data(shared, make, seed):
    table = np.loadtxt(shared / "data" / "concrete.csv", delimiter=",", skiprows=1)
    X, y = table[:, :-1], table[:, -1]
    learner = make(epochs=20, shuffle=True, seed=seed)
    fit = learner.fit(sco.Problem(sco.Squared(), intercept=True), sco.Labeled(X, y))
    assert 1 - np.mean((fit.predict(X) - y) ** 2) / y.var() > 0.5
