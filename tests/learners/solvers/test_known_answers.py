"""Optima that are known by hand, from other solvers or from the literature."""

import math

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.svm import SVC, LinearSVC

import sco


def test_a_constraint_is_not_a_clip():
    problem = sco.Problem(sco.Squared(), sco.Box(0, math.inf))
    w = sco.ERM().fit(problem, sco.Labeled([[1, 0], [1, 1]], [2, 1])).w
    assert w[0] == pytest.approx(1.5)
    assert w[1] == 0


def test_a_quantile():
    fit = sco.ERM().fit(sco.Problem(sco.Quantile(0.7)), sco.Labeled(np.ones((5, 1)), range(1, 6)))
    assert fit.w == pytest.approx([4], abs=1e-6)
    assert fit.objective == pytest.approx(0.5, abs=1e-8)


def test_a_start_with_no_loss_is_not_the_answer():
    problem, sample = sco.Problem(sco.Hinge()), sco.Labeled([[1], [-1]], [1, -1])
    fit = sco.RegularizedERM(lam=2, w0=[1]).fit(problem, sample)
    assert fit.w == pytest.approx([0.5])
    assert fit.objective == pytest.approx(0.75)
    again = sco.RegularizedERM(lam=2, w0=fit.w).fit(problem, sample)
    assert (again.n_iter, again.converged) == (1, True)
    assert again.w == fit.w


def assert_agrees(problem, sample, model, accuracy):
    X = sparse.csr_array(sample.X)
    X = sparse.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
    model.fit(X, sample.y)
    w = sparse.csr_array(model.coef_.reshape(1, -1)).toarray().ravel()
    theirs = problem.empirical_risk(
        np.append(w, model.intercept_ if problem.intercept else []), sample
    )
    fit = sco.ERM().fit(problem, sample)
    assert fit.converged
    assert fit.objective - fit.gap - 1e-14 <= theirs <= fit.objective + accuracy
    assert np.abs(fit.w[: sample.dim] - w).max() < 1e-2


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("name", ["heart_scale", "rcv1_train.svm"])
class TestAgainstScikitLearn:
    def test_logistic(self, shared, name, intercept):
        sample = sco.read(shared / "data" / name)
        problem = sco.Problem(sco.Logistic(), penalty=sco.L2(1 / len(sample)), intercept=intercept)
        model = LogisticRegression(solver="newton-cg", tol=1e-10, fit_intercept=intercept)
        assert_agrees(problem, sample, model, 1e-9)

    def test_hinge(self, shared, name, intercept):
        sample = sco.read(shared / "data" / name)
        problem = sco.Problem(sco.Hinge(), penalty=sco.L2(1 / len(sample)), intercept=intercept)
        # LIBLINEAR would penalise the intercept, and LIBSVM always has one.
        model = LinearSVC(loss="hinge", fit_intercept=False, tol=1e-9, max_iter=10**6)
        assert_agrees(problem, sample, SVC(kernel="linear", tol=1e-8) if intercept else model, 1e-6)

    def test_elastic_net(self, shared, name, intercept):
        sample = sco.read(shared / "data" / name)
        penalty = sco.ElasticNet(1e-3, 1e-3)
        problem = sco.Problem(sco.Squared(), penalty=penalty, intercept=intercept)
        model = ElasticNet(2e-3, tol=1e-10, fit_intercept=intercept)
        assert_agrees(problem, sample, model, 1e-9)


@pytest.mark.parametrize(("loss", "scale"), [(sco.Absolute(), 2), (sco.Quantile(0.5), 1)])
def test_median_regression_agrees_with_a_linear_programme(shared, loss, scale):
    sample = sco.read(shared / "data" / "concrete.csv", target="compressive_strength")
    n, X = len(sample), np.column_stack([sample.X, np.ones(len(sample))])
    constraints = sparse.hstack([X, sparse.identity(n), -sparse.identity(n)])
    costs = np.append(np.zeros(X.shape[1]), np.full(2 * n, scale / 2 / n))
    bounds = [(None, None)] * X.shape[1] + [(0, None)] * (2 * n)
    program = linprog(costs, A_eq=constraints, b_eq=sample.y, bounds=bounds)
    fit = sco.ERM().fit(sco.Problem(loss, intercept=True), sample)
    assert fit.gap <= 1e-8
    assert fit.objective - fit.gap - 1e-12 <= program.fun <= fit.objective + 1e-12
    assert fit.w == pytest.approx(program.x[: X.shape[1]], rel=1e-3)


@pytest.mark.parametrize(("name", "wealth"), [("msci", 1.505693), ("nyse_o", 250.597075)])
def test_the_best_constant_rebalanced_portfolio(shared, name, wealth):
    days = sco.Points(np.loadtxt(shared / "data" / f"{name}.csv", delimiter=","))
    fit = sco.ERM(tol=1e-11).fit(sco.Problem(sco.NegLog(), sco.Simplex()), days)
    assert fit.converged
    assert np.prod(days.Z @ fit.w) == pytest.approx(wealth, rel=1e-6)
