"""The solvers for `Distance` and `CustomLoss`."""

import math
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sco
from tests.interrupts import seconds_to_interrupt
from tests.learners.solvers import oracle_cases
from tests.learners.solvers.oracle_cases import absolute, largest, softplus, squares

LOSSES = [*map(sco.Distance, (1, 1.5, 2, math.inf)), sco.CustomLoss(largest)]


@pytest.mark.parametrize("custom", [False, True], ids=["Distance", "CustomLoss"])
@settings(max_examples=100)
@given(st.integers(0, 10**6))
def test_objective_and_gap_enclose_the_optimum(custom, seed):
    case = problem, sample, lam, geometry = oracle_cases.random_case(seed, custom)
    optimum = oracle_cases.cvxpy_objective(*case)
    for max_iter in (None, 1, 2, 7):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore" if max_iter else "error", sco.ConvergenceWarning)
            learner = sco.RegularizedERM(lam=lam, geometry=geometry, max_iter=max_iter)
            fit = learner.fit(problem, sample)
        rounding, optimum = 1e-10 * (1 + abs(fit.objective)), min(optimum, fit.objective)
        assert problem.domain is None or problem.domain.contains(fit.w, tol=1e-12)
        assert abs(fit.objective - oracle_cases.objective_at(fit.w, *case)) <= rounding
        assert fit.objective - fit.gap <= optimum + rounding
        assert fit.n_iter <= max_iter if max_iter else fit.objective <= optimum + 1e-6 + rounding


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("points", "median"),
    [([[7e5, 7e5]] * 2, [7e5, 7e5]), ([[0, 0], *[[1, 0]] * 3, [-3, 0]], [1, 0])],
)
def test_a_median_that_sits_on_a_data_point(storage, points, median):
    fit = sco.ERM().fit(sco.Problem(sco.Distance(2)), sco.Points(storage(points)))
    assert fit.converged
    np.testing.assert_allclose(fit.w, median, atol=1e-7)


def test_known_minimisers():
    Z = np.random.default_rng(0).normal(size=(31, 4))
    assert np.array_equal(sco.ERM().fit(sco.Problem(LOSSES[0]), sco.Points(Z)).w, np.median(Z, 0))
    fermat = sco.ERM(tol=1e-14).fit(sco.Problem(LOSSES[2]), sco.Points([[-1, 0], [1, 0], [0, 5]]))
    np.testing.assert_allclose(fermat.w, [0, 3**-0.5], atol=1e-7)
    mean = sco.ERM().fit(sco.Problem(sco.CustomLoss(squares, strong_convexity=1)), sco.Points(Z))
    np.testing.assert_allclose(mean.w, Z.mean(axis=0), atol=1e-4)


def test_median_regression_on_unscaled_data(shared):
    table = np.loadtxt(shared / "data/concrete.csv", delimiter=",", skiprows=1)[::5]
    fit = sco.ERM().fit(sco.Problem(sco.CustomLoss(absolute, dim=8)), sco.Points(table))
    exact = sco.ERM().fit(sco.Problem(sco.Absolute()), sco.Labeled(table[:, :8], table[:, 8]))
    assert fit.gap <= 1e-8
    assert fit.objective == pytest.approx(exact.objective, abs=2e-8)


@pytest.mark.parametrize("loss", LOSSES[:4], ids=repr)
@pytest.mark.parametrize(("unit", "offset"), [(1e-300, 0), (1e-20, 0), (1, 1e3), (1e300, 0)])
def test_the_datas_units_and_origin_change_nothing(loss, unit, offset):
    Z, problem = np.random.default_rng(0).normal(size=(20, 3)), sco.Problem(loss)
    moved = sco.ERM(tol=1e-8 * unit).fit(problem, sco.Points(unit * Z + offset))
    assert moved.converged
    assert moved.objective / unit == pytest.approx(sco.ERM().fit(problem, sco.Points(Z)).objective)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_a_warm_start_is_never_made_worse_and_the_trace_closes_in(loss):
    problem = sco.Problem(loss, sco.Ball(0.5))
    sample = sco.Points(np.random.default_rng(0).normal(1, size=(20, 3)))
    fit = sco.ERM(w0=[9, -9, 9]).fit(problem, sample, record=True)
    assert fit.trace.gap.is_monotonic_decreasing
    assert (len(fit.trace), fit.trace.objective.iloc[-1]) == (fit.n_iter, fit.objective)
    with warnings.catch_warnings(action="ignore", category=sco.ConvergenceWarning):
        assert sco.ERM(w0=fit.w, max_iter=1).fit(problem, sample).objective <= fit.objective + 1e-15


def test_medians_of_many_sparse_columns():
    rng, problem = np.random.default_rng(0), sco.Problem(LOSSES[0])
    Z = rng.normal(1, size=(41, 3000)) * (rng.random((41, 3000)) < 0.7)
    for storage in (np.array, sparse.csr_array):
        assert np.array_equal(sco.ERM().fit(problem, sco.Points(storage(Z))).w, np.median(Z, 0))


@pytest.mark.parametrize("penalty", [None, sco.L2(0.01)])
def test_a_smooth_oracle_takes_fewer_iterations_than_it_has_coordinates(penalty):
    Z = np.random.default_rng(0).normal(size=(400, 60))
    fit = sco.ERM().fit(sco.Problem(sco.CustomLoss(softplus), penalty=penalty), sco.Points(Z))
    exact = sco.ERM().fit(sco.Problem(sco.Logistic(), penalty=penalty), sco.Labeled(-Z, [1] * 400))
    assert fit.converged
    assert fit.n_iter < 60
    assert fit.objective == pytest.approx(exact.objective, abs=2e-8)


@pytest.mark.parametrize("unit", [1e-3, 1e-12])
def test_a_column_in_tiny_units_does_not_pass_for_converged(unit):
    Z = np.random.default_rng(0).normal(0.3, size=(50, 3))
    problem = sco.Problem(sco.CustomLoss(softplus))
    plain, scaled = (sco.ERM().fit(problem, sco.Points(Z * [1, 1, u])) for u in (1, unit))
    assert scaled.objective == pytest.approx(plain.objective, abs=2e-8)


@pytest.mark.parametrize("n", [2, 6, 10, 12, 1000])
def test_a_flat_piece_gets_a_finite_gap(n):
    sample = sco.Points(np.column_stack([np.ones(n), np.arange(n)]))
    assert sco.ERM().fit(sco.Problem(sco.CustomLoss(absolute, dim=1)), sample).gap <= 1e-8


@pytest.mark.parametrize("unit", [1e-4, 1e12, 1e17, 1e19, 1e30, 1e300])
def test_huge_data_are_solved_or_refused(unit):
    Z, problem = np.random.default_rng(0).normal(1, size=(9, 3)), sco.Problem(LOSSES[4])
    if unit > 1e18:
        with pytest.raises(ValueError, match="rescale them"):
            sco.ERM().fit(problem, sco.Points(unit * Z))
    else:
        plain, scaled = (sco.ERM().fit(problem, sco.Points(u * Z)).objective for u in (1, unit))
        assert scaled == pytest.approx(unit * plain, abs=1e-8, rel=1e-8)


def test_a_step_to_where_the_loss_is_infinite_is_taken_back():
    def barrier(w, z):
        return (z[0] * w[0] - math.log(w[0]), z - 1 / w) if w[0] > 0 else (math.inf, w)

    fit = sco.ERM(w0=[1]).fit(sco.Problem(sco.CustomLoss(barrier)), sco.Points([[50], [150]]))
    assert fit.objective == pytest.approx(1 + math.log(100), abs=1e-8)


@pytest.mark.parametrize(
    ("loss", "reason"),
    [
        (sco.CustomLoss(lambda w, z: (w @ z, z)), "unbounded below"),
        (sco.CustomLoss(squares, convex=False), "convex=False"),
        (sco.CustomLoss(lambda w, z: (-squares(w, z)[0], z - w)), "not those of a convex loss"),
        (sco.CustomLoss(lambda w, z: (squares(w, z)[0], z - w)), "check its subgradient"),
        (sco.CustomLoss(softplus, strong_convexity=5), "5-strongly convex"),
    ],
)
def test_refusals(loss, reason):
    with pytest.raises(ValueError, match=reason):
        sco.ERM().fit(sco.Problem(loss), sco.Points([[1, 2], [3, -1]]))


@pytest.mark.parametrize("loss", LOSSES[3:], ids=["Distance", "CustomLoss"])
def test_ctrl_c(loss):
    sample = sco.Points(np.random.default_rng(0).normal(size=(20_000, 60)))
    assert seconds_to_interrupt(lambda: sco.ERM(tol=0).fit(sco.Problem(loss), sample)) < 1
