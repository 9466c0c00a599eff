"""The solvers' compiled parts against NumPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

import sco
from sco._core.rows import Rows
from sco._core.solvers.algebra import Secants, add_outer_products, gather
from sco._core.solvers.ascent import Ascent
from sco._core.solvers.coordinates import Columns, Curvature
from sco._core.solvers.examples import Examples
from sco._core.solvers.symmetric import Cholesky, add_gram, mirror
from sco.problems.matrices import csr


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-11)


def wide_indices(X):
    X = sparse.csr_array(X)
    return csr(X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64), X.shape[1])


STORAGES = [np.float64, np.float32, sparse.csr_array, wide_indices]


def logistic_examples(n, dim, store, intercept):
    """The examples, and their rows with the intercept's column, labels and shares."""
    rng = np.random.default_rng(n)
    X = rng.integers(-4, 5, (n, dim)) * (rng.random((n, dim)) < 0.6) / 4
    y, shares = rng.choice([-1.0, 1.0], n), rng.integers(3, size=n) / n
    examples = Examples(sco.Logistic().kernel(), Rows(store(X)), y, shares, intercept)
    return examples, np.column_stack([X, np.ones((n, int(intercept)))]), y, shares


@pytest.mark.parametrize("store", STORAGES)
@pytest.mark.parametrize(("n", "dim"), [(1, 1), (37, 3), (70, 45), (9, 1100), (9001, 67)])
def test_sweeps(instruction_set, store, n, dim):
    examples, X, y, shares = logistic_examples(n, dim, store, intercept=n % 2)
    rng = np.random.default_rng(0)
    factors = rng.normal(size=n) * (rng.random(n) < 0.3)
    for w in (np.zeros(X.shape[1]), rng.normal(size=X.shape[1])):
        loss, gradient, scores, slopes = examples.gradient(w)
        close(scores, X @ w)
        close(slopes, -y * expit(-y * scores))
        close(loss, shares @ np.logaddexp(0, -y * scores))
        close(gradient, (shares * slopes) @ X)
    close(examples.scores(w), X @ w)
    close(examples.combine(factors), (shares * factors) @ X)
    close(examples.squares(factors), (shares * factors) @ X**2)
    close(examples.product(factors, w), (shares * factors * (X @ w)) @ X)


@pytest.mark.parametrize("store", STORAGES)
def test_gathered_rows_and_their_outer_products(store):
    examples, X, _, _ = logistic_examples(20, 7, store, intercept=True)
    rows, factors = np.array([3, 0, 19]), np.array([2.0, -1, 0.5])
    block, matrix = X[rows] * factors[:, None], np.zeros((8, 8))
    close(gather(examples, rows, factors), block)
    add_outer_products(examples, rows, factors, matrix)
    close(matrix, np.triu(block.T @ block))
    with pytest.raises(IndexError):
        gather(examples, rows + 1, factors)


@pytest.mark.parametrize("size", [1, 2, 7, 16, 17, 49, 150])
def test_gram_and_cholesky(instruction_set, size):
    rng = np.random.default_rng(size)
    block, rhs = rng.normal(size=(2 * size + 1, size)), rng.normal(size=size)
    expected = block.T @ block + np.identity(size)
    for of_rows in (False, True):
        matrix = np.identity(size)
        add_gram(matrix, block.T.copy() if of_rows else block, of_rows)
        close(Cholesky(matrix)(rhs), np.linalg.solve(expected, rhs))
        mirror(matrix)
        close(matrix, expected)


def test_cholesky_of_a_singular_matrix_solves_a_consistent_system():
    block = np.random.default_rng(0).normal(size=(3, 60))
    block[:, 5] = 0
    matrix = block.T @ block
    close(matrix @ Cholesky(matrix)(matrix[0]), matrix[0])
    with pytest.raises(ValueError, match="overflows"):
        Cholesky(np.full((2, 2), np.inf))


def test_secants_follow_the_bfgs_formula():
    rng = np.random.default_rng(0)
    secants, inverse = Secants(4, 5), np.identity(4)
    for step in rng.normal(size=(3, 4)):
        change = step * [1, 2, 3, 4]
        secants.remember(step, change)
        factor = np.identity(4) - np.outer(step, change) / (step @ change)
        inverse = factor @ inverse @ factor.T + np.outer(step, step) / (step @ change)
    gradient = rng.normal(size=4)
    close(secants.direction(gradient, np.copy, False), -inverse @ gradient)


@pytest.mark.parametrize("store", STORAGES)
def test_ascent_keeps_its_point_in_step_with_its_duals(instruction_set, store):
    examples, X, y, shares = logistic_examples(50, 19, store, intercept=False)
    ascent, point = Ascent(examples, np.zeros(50), 0.01, -0.1, 0.2), np.zeros(19)
    for _ in range(200):
        ascent.epoch(point, 0.5, 0.0, np.inf)
    close(point, -(shares * ascent.duals()) @ X / 0.5)
    w = np.clip(point - point.clip(-0.02, 0.02), -0.1, 0.2)
    close(ascent.duals(), -y * expit(-y * (X @ w)) * (shares > 0))


@pytest.mark.parametrize("form", ["gram", "dense", "sparse"])
def test_coordinate_descent_meets_the_optimality_conditions(form):
    rng = np.random.default_rng(0)
    X, unit = rng.normal(size=(30, 8)) * (rng.random((30, 8)) < 0.5), np.full(30, 30**-0.5)
    rows = {
        "gram": X.T @ X,
        "dense": X.T.copy(),
        "sparse": csr(*Columns(Rows(sparse.csr_array(X))).scaled(np.arange(8), np.ones(30)), 30),
    }[form]
    curvature = Curvature(Rows(rows), form == "gram", 0.3, unit @ X if form == "gram" else unit)
    hessian = 29 * np.cov(X.T) + 0.3 * np.identity(8)
    start, w = 5 * rng.normal(size=8), np.zeros(8)
    close(curvature.multiply(start, np.arange(8)), hessian @ start)
    slope = start.copy()
    curvature.descend(w, slope, 1.0, np.repeat([[-0.2], [0.3]], 8, axis=1), 1e-28, 1000)
    close(slope, start + hessian @ w)
    close(w, np.clip(w - slope - (w - slope).clip(-1, 1), -0.2, 0.3))
