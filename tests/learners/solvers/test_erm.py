"""The options and refusals of ERM and RegularizedERM, with losses of a score."""

import math
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

import sco
from sco.learners.solvers.scores import METHODS
from tests.interrupts import seconds_to_interrupt
from tests.learners.solvers.cases import random_case

RIDGE = sco.Problem(sco.Logistic(), penalty=sco.L2(1e-3), intercept=True)
each_solver = pytest.mark.parametrize("solver", ["auto", *METHODS])


def labelled(n=200, dim=7):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, dim))
    return sco.Labeled(X, np.sign(X[:, 0] + rng.normal(size=n)))


@each_solver
def test_the_trace_encloses_the_optimum_and_does_not_change_the_answer(solver):
    learner, sample = sco.ERM(solver=solver), labelled()
    fit, optimum = learner.fit(RIDGE, sample, record="w"), sco.ERM(tol=0).fit(RIDGE, sample)
    trace = fit.trace
    assert fit.params["solver"].startswith(solver.removeprefix("auto"))
    assert list(trace["iteration"]) == list(range(1, fit.n_iter + 1))
    assert trace["seconds"].is_monotonic_increasing
    assert (trace["objective"] - trace["gap"] <= optimum.objective + 1e-14).all()
    risks = [RIDGE.empirical_risk(w, sample) for w in fit.points]
    assert list(trace["objective"]) == pytest.approx(risks)
    assert (fit.w == learner.fit(RIDGE, sample).w).all()


@each_solver
def test_a_refit_from_the_answer_stops_at_once(solver):
    start = sco.ERM(tol=0).fit(RIDGE, labelled()).w
    start.flags.writeable = False
    assert sco.ERM(solver=solver, w0=start).fit(RIDGE, labelled()).n_iter == 1


@each_solver
@pytest.mark.parametrize("loss", [sco.Logistic(), sco.SquaredHinge()])
def test_each_method_finishes_from_a_nearby_start_by_itself(solver, loss):
    problem, sample = sco.Problem(loss, penalty=sco.L2(0.1), intercept=True), labelled()
    fit = sco.ERM(solver=solver, w0=sco.ERM().fit(problem, sample[5:]).w).fit(problem, sample)
    assert fit.converged
    assert "then" not in fit.params["solver"]


@each_solver
def test_a_weight_counts_as_repeats(solver):
    sample, counts = labelled(), np.arange(200) % 3
    weighted = sco.Labeled(sample.X, sample.y, weights=counts)
    fits = [
        sco.ERM(solver=solver).fit(RIDGE, one)
        for one in (weighted, sample[np.repeat(np.arange(200), counts)])
    ]
    assert fits[0].objective == pytest.approx(fits[1].objective, abs=1e-8)


@each_solver
def test_a_start_that_is_very_far_off_leaves_no_false_bound(solver):
    X, w = labelled().X, np.arange(7.0)
    problem, sample = sco.Problem(sco.Squared(), penalty=sco.L2(1e-9)), sco.Labeled(X, X @ w)
    fit = sco.ERM(solver=solver, w0=np.full(7, 1e9), tol=1e-7, max_iter=300).fit(problem, sample)
    assert fit.objective - fit.gap <= problem.empirical_risk(w, sample)


def test_stopping_early_warns():
    with pytest.warns(sco.ConvergenceWarning, match="raise max_iter"):
        fit = sco.ERM(max_iter=1).fit(RIDGE, labelled())
    assert (fit.converged, fit.n_iter) == (False, 1)


def test_the_progress_bar_is_optional(capsys):
    sco.ERM().fit(RIDGE, labelled())
    assert not capsys.readouterr().err
    sco.ERM(progress=True).fit(RIDGE, labelled())
    assert "solving" in capsys.readouterr().err


def test_learners_pickle_and_show_their_options():
    learner = pickle.loads(pickle.dumps(sco.RegularizedERM(lam=0.1, tol=1e-4)))
    assert repr(learner) == "RegularizedERM(tol=0.0001, lam=0.1)"


def test_the_bound_includes_the_optimisation_error():
    X = labelled().X
    sample = sco.Labeled(X / np.linalg.norm(X, axis=1, keepdims=True), labelled().y)
    problem = sco.Problem(sco.Hinge(), sco.Ball(2), lipschitz=1)
    exact, rough = (sco.RegularizedERM(tol=tol).fit(problem, sample) for tol in (1e-12, 0.1))
    assert exact.params["lam"] == pytest.approx(2 / (2 * math.sqrt(200)))
    assert rough.bound() >= exact.bound() + rough.gap > exact.bound()
    assert exact.bound(1e-6) < 10 * exact.bound(1e-3)
    with pytest.raises(sco.NoGuarantee, match="lipschitz"):
        sco.ERM().fit(sco.Problem(sco.Hinge(), sco.Ball(2)), sample).bound()


@pytest.mark.parametrize(
    ("problem", "rows", "cause"),
    [
        (sco.Problem(sco.Linear()), [[0, 1]], "unbounded below.*coordinate 1"),
        (sco.Problem(sco.Linear(), penalty=sco.L1(0.5)), [[0, 1]], "unbounded below"),
        (sco.Problem(sco.Linear(), sco.Box(0, math.inf)), [[1, -1]], "unbounded below"),
        (sco.Problem(sco.Linear(), sco.Ball(), intercept=True), [[1]], "unbounded.*intercept"),
        (sco.Problem(sco.NegLog(), sco.Ball(), intercept=True), [[1]], "unbounded.*intercept"),
        (sco.Problem(sco.NegLog()), [[1, 2], [2, -1]], "unbounded below"),
        (sco.Problem(sco.NegLog(), sco.Simplex()), [[1, 2], [0, 0]], "infinite everywhere"),
        (sco.Problem(sco.NegLog(), sco.Ball()), [[1, 2], [-1, -2]], "infinite everywhere"),
    ],
)
def test_an_objective_with_no_minimum_is_refused(problem, rows, cause):
    with pytest.raises(ValueError, match=cause):
        sco.ERM().fit(problem, sco.Points(rows))


def test_an_empty_domain_is_refused():
    with pytest.raises(ValueError, match="empty"):
        sco.ERM().fit(sco.Problem(sco.Squared(), sco.Box([0, 1], [1, 0])), labelled(dim=2))


def test_neglog_finds_where_it_is_finite():
    rows = sco.Points([[1, -3], [-1, 4], [0.1, 0.1]])
    fit = sco.ERM().fit(sco.Problem(sco.NegLog(), sco.Simplex()), rows)
    assert fit.converged
    assert 0.75 < fit.w[0] < 0.8


def test_a_method_that_does_not_apply_is_refused():
    with pytest.raises(ValueError, match=r"quasi-newton.*Hinge"):
        sco.ERM(solver="quasi-newton").fit(sco.Problem(sco.Hinge()), labelled())


@each_solver
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("value", [math.nan, math.inf])
@pytest.mark.parametrize("loss", [sco.Logistic(), sco.Squared()])
def test_a_value_that_is_not_finite_is_refused_by_its_row(solver, store, value, loss):
    sample = labelled()
    sample.X[17, 2] = value
    with pytest.raises(ValueError, match="row 17"):
        sco.ERM(solver=solver).fit(
            sco.Problem(loss, penalty=sco.L2(0.1)), sco.Labeled(store(sample.X), sample.y)
        )


@each_solver
@pytest.mark.parametrize("index", [-1, 7, 2**31 - 1])
def test_indices_changed_after_they_were_borrowed_are_refused(solver, index):
    X = sparse.csr_array(labelled().X)
    sample = sco.Labeled(X, labelled().y)
    X.indices[100] = index
    with pytest.raises(ValueError, match="row 14: column index"):
        sco.ERM(solver=solver).fit(RIDGE, sample)


@each_solver
def test_unsorted_and_repeated_indices_add_up(solver):
    X = sparse.csr_array(([1.0, 1, 1, -2], [1, 0, 0, 0], [0, 3, 4]), shape=(2, 2))
    problem = sco.Problem(sco.Squared(), penalty=sco.L2(0.1))
    fit = sco.ERM(solver=solver, tol=1e-14).fit(problem, sco.Labeled(X, [1, 2]))
    dense = np.array([[2, 1], [-2, 0]])
    expected = np.linalg.solve(dense.T @ dense + 0.2 * np.identity(2), dense.T @ [1, 2])
    assert fit.w == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("domain", [None, sco.Ball(0.5), sco.Box(0.01, 1), sco.Simplex()])
def test_columns_that_no_row_stores_change_nothing(domain):
    sample = labelled(20)
    X = sparse.csr_array(sample.X)
    wide = sco.Labeled(
        sparse.csr_array((X.data, 1500 * X.indices, X.indptr), (20, 10_001)), sample.y
    )
    problem = sco.Problem(sco.Logistic(), domain, penalty=sco.L2(0.1), intercept=True)
    fits = [
        sco.ERM(w0=np.ones(10_002)).fit(problem, one)
        for one in (wide, sco.Labeled(wide.X.toarray(), wide.y))
    ]
    assert fits[0].objective == pytest.approx(fits[1].objective, abs=1e-8)
    assert fits[0].w == pytest.approx(fits[1].w, abs=1e-3)


def test_a_size_beyond_the_memory_is_refused():
    X = sparse.csr_array(([1.0], [5], [0, 1]), (1, 2**40))
    with pytest.raises(MemoryError):
        sco.ERM().fit(sco.Problem(sco.Hinge(), sco.Simplex()), sco.Labeled(X, [1]))


def rescaled(sample, scale, everywhere):
    matrix = sparse.csr_array(
        sample.X if isinstance(sample, sco.Labeled) else sample.Z, dtype=float
    )
    matrix.data[: None if everywhere else 1] *= scale
    labels = [sample.y] if isinstance(sample, sco.Labeled) else []
    return type(sample)(matrix.toarray(), *labels, weights=sample.weights)


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.sampled_from([1e-300, 1e-150, 1e30, 1e150, 1e300]), st.booleans())
def test_extreme_values_give_a_true_answer_or_a_clear_error(seed, scale, everywhere):
    problem, sample, lam, geometry = random_case(seed)
    sample = rescaled(sample, scale, everywhere)
    try:
        with warnings.catch_warnings(action="ignore", category=sco.ConvergenceWarning):
            fit = sco.RegularizedERM(lam=lam, geometry=geometry).fit(problem, sample)
    except ValueError as refusal:
        assert "rescale the data" in str(refusal)
        return
    w = fit.w[: sample.dim]
    assert problem.domain is None or problem.domain.contains(w)
    value = problem.empirical_risk(fit.w, sample) + (lam and lam * geometry.value(w))
    assert fit.objective == pytest.approx(value, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("solver", METHODS)
def test_threads_do_not_change_a_bit(solver):
    sample = labelled(20_000, 220) if solver == "quasi-newton" else labelled(400, 120)

    def fit(_=None):
        return sco.ERM(solver=solver).fit(RIDGE, sample).w

    with threadpool_limits(1):
        alone = fit()
    with ThreadPoolExecutor(2) as pool:
        assert all((w == alone).all() for w in pool.map(fit, range(2)))


@pytest.mark.parametrize("solver", METHODS)
def test_ctrl_c(solver):
    X = labelled(3000, 2500).X
    sample = sco.Labeled(X.cumsum(axis=1), np.sign(X[:, -1]))
    learner = sco.ERM(solver=solver, tol=0)
    problem = sco.Problem(sco.Logistic(), penalty=sco.L2(1e-9))
    assert seconds_to_interrupt(lambda: learner.fit(problem, sample), after=0.15) < 1
