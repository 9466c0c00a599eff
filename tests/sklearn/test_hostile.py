"""Awkward input gives the plain input's answer, or a clear error."""

import subprocess
import sys
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from sco.sklearn import Center, Classifier, Regressor
from tests.interrupts import seconds_to_interrupt

RNG = np.random.default_rng(0)
X = RNG.integers(-4, 5, (60, 3)).astype(float)
Y = np.digitize(X @ [1, -1, 0.5] + RNG.normal(size=60), [-2, 2])
STORAGES = {
    "list": np.ndarray.tolist,
    "integers": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "big-endian": lambda X: X.astype(">f8"),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "frame": pd.DataFrame,
    "mixed frame": lambda X: pd.DataFrame(X).astype({0: int, 1: np.float32}),
    "nullable frame": lambda X: pd.DataFrame(X).astype("Int64"),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo of integers": lambda X: sparse.coo_array(X.astype(int)),
}
estimators = pytest.mark.parametrize("kind", [Classifier, Regressor, Center])
solvers = pytest.mark.parametrize("solver", ["auto", "sgd"])


def output(model, X):
    name = next(n for n in ("decision_function", "predict", "transform") if hasattr(model, n))
    return getattr(model, name)(X)


@estimators
@solvers
@pytest.mark.parametrize("storage", STORAGES)
def test_storage_does_not_change_the_answer(kind, solver, storage):
    stored = STORAGES[storage](X)
    model, plain = (kind(alpha=0.1, solver=solver, max_iter=99, random_state=0) for _ in range(2))
    if kind is Center and sparse.issparse(stored):
        with pytest.raises(TypeError, match="Sparse"):
            model.fit(stored)
        return
    model.fit(stored, Y), plain.fit(X, Y)
    assert_allclose(model._points(), plain._points(), atol=2e-3)
    assert_allclose(output(model, stored), output(model, X), atol=1e-12)


@estimators
@solvers
@given(
    value=st.sampled_from([np.nan, np.inf, -np.inf, 1e300, -1e300, 1e-300, 0]),
    place=st.sampled_from(["entry", "column", "matrix", "label", "weight"]),
    order=st.sampled_from("CF"),
)
def test_extreme_values_give_finite_answers_or_errors(kind, solver, value, place, order):
    rows, y, weights = X.copy(order), Y.astype(float), np.ones(60)
    parts = {"entry": rows[7, 1:2], "column": rows[:, 1], "matrix": rows}
    {**parts, "label": y[7:8], "weight": weights[7:8]}[place][...] = value
    model = kind(solver=solver, max_iter=30)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        try:
            model.fit(rows, y, weights)
        except ValueError as error:
            assert any(word in str(error) for word in CAUSES), error
        else:
            assert np.isfinite(model._points()).all()
            assert np.isfinite(value) or kind is Center


CAUSES = ("NaN", "inf", "overflow", "rescale", "negative weight", "label type")


@pytest.mark.parametrize("y", [Y, Y > 0])
@pytest.mark.parametrize("storage", ["float32", "Fortran", "frame", "csr", "csc"])
def test_predicting_from_nan_names_the_row(y, storage):
    faulty = X.copy()
    faulty[7, 1] = np.nan
    with pytest.raises(ValueError, match="row 7 holds NaN"):
        Classifier().fit(X, y).predict(STORAGES[storage](faulty))


@pytest.mark.parametrize("kind", [Classifier, Regressor])
@pytest.mark.parametrize(("part", "value"), [("indices", -1), ("indices", 9**9), ("indptr", 9**9)])
@pytest.mark.parametrize("storage", ["csr", "csc"])
def test_a_malformed_sparse_matrix_is_refused(kind, part, value, storage):
    faulty = STORAGES[storage](X)
    getattr(faulty, part)[2] = value
    calls = [kind(solver=solver).fit for solver in ("auto", "sgd")] + [kind().fit(X, Y).score]
    for call in calls:
        with pytest.raises(ValueError, match=r"malformed|out of range"):
            call(faulty, Y)


@estimators
def test_lengths_must_match(kind):
    for rows, weights in (X[:0], None), (X[:, :0], None), (X[0], None), (X, np.ones(59)):
        with pytest.raises(ValueError, match=r"0 sample|0 feature|2D|60 entries"):
            kind().fit(rows, Y[: len(rows)], weights)


@pytest.mark.parametrize(
    "name", ["loss", "alpha", "l1_ratio", "C", "positive", "domain", "solver", "tol", "n_jobs"]
)
def test_a_bad_parameter_is_named(name):
    with pytest.raises((TypeError, ValueError), match=name):
        Classifier(**{name: "no"}).fit(X, Y)


def test_a_failed_refit_leaves_no_wrong_model():
    model = Regressor().fit(X, Y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((60, 2), np.nan), Y)
    with pytest.raises(ValueError, match="features"):
        model.predict(X[:, :2])


def test_a_faulty_chunk_leaves_a_stream_usable():
    model = Regressor().partial_fit(X[:30], Y[:30])
    model.predict(X)
    with pytest.raises(ValueError, match="row 10 holds NaN"):
        model.partial_fit(np.vstack([X[30:40], [np.nan] * 3]), Y[30:41])
    assert_allclose(model.coef_, Regressor().partial_fit(X[:40], Y[:40]).coef_)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_ctrl_c_stops_a_fit_and_its_threads(n_jobs):
    model = Classifier(solver="sgd", max_iter=10**9, n_jobs=n_jobs)
    before = set(threading.enumerate())
    assert seconds_to_interrupt(lambda: model.fit(X, Y)) < 1
    started = set(threading.enumerate()) - before
    assert all(isinstance(thread, threading.Timer) for thread in started)


def test_a_missing_extra_says_what_to_install():
    script = "import sys; sys.modules['sklearn'] = None; import sco.sklearn"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install scikit-learn" in result.stderr
