import json
import math
import tracemalloc
import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

import sco
from tests.interrupts import seconds_to_interrupt
from tests.reference import convex_programs

pytestmark = pytest.mark.filterwarnings("error::sco.ConvergenceWarning")
FREE, BALL = sco.Problem(sco.MaskedNorm()), sco.Problem(sco.MaskedNorm(), sco.Ball(1.0))
EUCLIDEAN = sco.Euclidean()


def cvxpy_optimum(problem, sample, lam=0.0, geometry=EUCLIDEAN):
    """The objective at cvxpy's answer, made feasible: at or just above the true optimum."""
    (x, alpha), w = sample.to_arrays(), cp.Variable(sample.dim)
    losses = cp.norm(cp.multiply(alpha, w[None, :] - x), axis=1)
    if problem.loss == sco.MaskedSquared():
        losses = cp.square(losses)
    total = sample.shares() @ losses + convex_programs.penalty(problem, w, lam, geometry)
    if isinstance(problem.penalty, sco.TieBreak):
        total += problem.penalty.eps * 0.5 ** np.arange(1, sample.dim + 1) @ cp.square(w - 1)
    constraints = convex_programs.constraints(problem.domain, w)
    point = convex_programs.solved(cp.Problem(cp.Minimize(total), constraints), w)
    if point is None:
        return None
    point = point if problem.domain is None else problem.domain.project(point)
    return problem.empirical_risk(point, sample) + (lam and lam * geometry.value(point))


def cases(shared, kind):
    found = [
        c for c in json.loads((shared / "values.json").read_text())["cases"] if c["kind"] == kind
    ]
    assert found
    return found


def table(shared, name):
    return pd.read_csv(shared / "data" / name).iloc[:, 1:]


def test_reference_answers(shared, instruction_set):
    for case in cases(shared, "regularised-erm"):
        given, answer = case["input"], case["answer"]
        problem = sco.Problem(sco.MaskedNorm(), sco.Ball(given["B"]))
        sample = sco.Masked(given["x"], given["alpha"])
        fit = sco.RegularizedERM(lam=given["lam"], tol=1e-12).fit(problem, sample)
        assert fit.objective == pytest.approx(answer["objective"], abs=1e-9), case["id"]
        np.testing.assert_allclose(fit.w, answer["w"], atol=1e-5)
        assert np.sum(problem.losses(fit.w, sample) == 0) == answer["zero_residuals"]


@pytest.mark.parametrize(
    ("penalty", "expected"), [(None, 4.45487300967), (sco.L2(0.01), 4.45992328794)]
)
def test_yeast(shared, penalty, expected):
    problem = sco.Problem(sco.MaskedNorm(), penalty=penalty)
    fit = sco.ERM().fit(problem, sco.Masked(table(shared, "spellman_yeast.csv")))
    assert fit.objective - fit.gap - 1e-10 <= expected <= fit.objective + 1e-10
    assert fit.gap <= 1e-8


def test_house_votes_with_their_empty_row(shared):
    sample = sco.Masked(table(shared, "house_votes_84.csv"))
    fit = sco.ERM().fit(FREE, sample)
    assert len(sample) == 435
    assert np.sum(FREE.losses(fit.w, sample) == 0) == 1
    assert fit.objective == pytest.approx(cvxpy_optimum(FREE, sample), abs=2e-8)


@pytest.mark.parametrize(
    ("rows", "center"),
    [
        ([[7e5, 7e5]] * 2, [7e5, 7e5]),
        ([[7e5, 7e5]] * 2 + [[7e5 + 1, 7e5]], [7e5, 7e5]),
        ([[0, 0]] + [[1, 0]] * 3 + [[-3, 0]], [1, 0]),
        ([[0, 0]] * 3 + [[10, np.nan]] * 5, [10, 0]),
    ],
)
def test_a_centre_that_sits_on_data(rows, center):
    np.testing.assert_allclose(sco.ERM().fit(FREE, sco.Masked(rows)).w, center, rtol=0, atol=1e-14)


SETTINGS = [
    (None, EUCLIDEAN),
    (sco.Ball(0.5), EUCLIDEAN),
    (sco.Ball(30), EUCLIDEAN),
    (sco.L1Ball(0.7), EUCLIDEAN),
    (sco.Simplex(), EUCLIDEAN),
    (sco.Box(0, math.inf), EUCLIDEAN),
    (sco.Box(0.25, 1), EUCLIDEAN),
    (sco.Simplex(), sco.Entropy()),
    (sco.LpBall(1.5, 0.8), sco.PNorm(1.5)),
    (None, sco.PNorm(1.3)),
]


@settings(max_examples=150)
@given(
    loss=st.sampled_from([sco.MaskedNorm()] * 3 + [sco.MaskedSquared()]),
    setting=st.sampled_from(SETTINGS),
    penalty=st.sampled_from([None, None, sco.L2(0.3), sco.L1(0.1), sco.ElasticNet(0.05, 1e-3)]),
    lam=st.sampled_from([0, 0, 1e-8, 0.05, 1e3]),
    seed=st.integers(0, 10**6),
)
def test_the_gap_brackets_an_independent_optimum(loss, setting, penalty, lam, seed):
    rng, (domain, geometry) = np.random.default_rng(seed), setting
    n, dim = rng.choice([1, 3, 12, 40]), rng.choice([1, 2, 6, 30])
    x = rng.standard_normal((n, dim)).round(rng.choice([0, 9]))[rng.integers(n, size=n)]
    alpha = (rng.random((n, dim)) < rng.choice([0.1, 0.5, 1])) * rng.choice([1, 1, 0.3], (n, dim))
    weights = [None, np.append(1, rng.integers(3, size=n - 1))][rng.integers(2)]
    sample = sco.Masked(x, [alpha, sparse.csr_array(alpha)][rng.integers(2)], weights=weights)
    problem = sco.Problem(loss, domain, penalty=penalty)
    optimum = cvxpy_optimum(problem, sample, lam, geometry)
    assume(optimum is not None)
    w0 = [None, rng.standard_normal(dim)][rng.integers(2)]
    for max_iter in (1, 2, None):
        learner = sco.RegularizedERM(lam=lam, geometry=geometry, max_iter=max_iter, w0=w0)
        with warnings.catch_warnings(action="ignore" if max_iter else "error"):
            fit = learner.fit(problem, sample)
        objective = problem.empirical_risk(fit.w, sample) + (lam and lam * geometry.value(fit.w))
        assert fit.objective == pytest.approx(objective, rel=1e-12, abs=1e-14)
        assert domain is None or domain.contains(fit.w)
        assert math.isfinite(fit.gap)
        assert fit.objective - fit.gap <= optimum + 1e-12 * (1 + abs(optimum))
    assert fit.converged


@pytest.mark.parametrize(("n", "dim", "p"), [(2001, 1, 1), (600, 100, 0.015), (200, 400, 0.01)])
def test_converges_where_most_rows_are_kinks(n, dim, p):
    rng = np.random.default_rng(0)
    x = np.where(rng.random((n, dim)) < p, 1e3 * rng.standard_normal((n, dim)), np.nan)
    assert sco.ERM().fit(FREE, sco.Masked(x)).converged


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("noise", "lam"), [(0, None), (0, 3.0), (0.02, None), (0.02, 0)])
def test_generated_masks_give_the_answer_of_their_arrays(noise, lam, dtype):
    center = np.random.default_rng(0).standard_normal(1001) / 50
    sample = sco.MissingData(center=center, noise=noise, dtype=dtype).sample(9, seed=1)
    learner = sco.RegularizedERM(lam=lam)
    fit, stored = learner.fit(BALL, sample), learner.fit(BALL, sco.Masked(*sample.to_arrays()))
    assert fit.w.dtype == dtype
    assert fit.objective == pytest.approx(stored.objective, abs=1e-8)
    assert not fit.w[sample.unseen()].any()


def test_same_bits_on_any_number_of_threads():
    sample, fits = sco.MissingData(center=np.full(400_001, 1e-3), noise=1e-3).sample(8), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fits.append(sco.RegularizedERM().fit(BALL, sample))
    np.testing.assert_array_equal(fits[0].w, fits[1].w)


def test_the_regulariser_returns_the_centre_exactly_up_to_its_threshold():
    sample = sco.MissingData(8, center=sco.SparseVector({0: 0.5})).sample(100)
    threshold = 2 * sample.to_arrays()[1][:, 0].mean()
    assert list(sco.RegularizedERM(lam=0.99 * threshold).fit(BALL, sample).w) == [0.5] + [0] * 7
    beyond = sco.RegularizedERM(lam=1.25 * threshold, tol=1e-12).fit(BALL, sample)
    assert beyond.w[0] == pytest.approx(0.4, abs=1e-5)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_ties_are_left_at_zero_or_spent_on_the_first_unseen_coordinate(noise):
    sample = sco.MissingData(center=np.full(400, 0.02), noise=noise).sample(6)
    plain, bad = (sco.ERM(ties=ties).fit(BALL, sample) for ties in ("any", "unseen"))
    assert not plain.w[sample.unseen()].any()
    assert list(np.flatnonzero(bad.w != plain.w)) == list(sample.unseen(1))
    assert np.linalg.norm(bad.w) == pytest.approx(1)
    assert BALL.empirical_risk(bad.w, sample) == pytest.approx(plain.objective, abs=1e-15)


def test_unseen_ties_need_a_ball():
    with pytest.raises(ValueError, match="needs a ball"):
        sco.ERM(ties="unseen").fit(FREE, sco.Masked([[1.0]]))


def test_a_refit_from_the_answer_stops_at_once():
    sample = sco.Masked(np.random.default_rng(0).standard_normal((50, 8)))
    fit = sco.RegularizedERM(lam=0.1).fit(FREE, sample)
    assert sco.RegularizedERM(lam=0.1, w0=fit.w).fit(FREE, sample).n_iter == 1


def test_memory_does_not_grow_with_the_number_of_generated_examples():
    sample = sco.MissingData(center=np.full(50_000, 1e-3), noise=1e-3).sample(300)
    tracemalloc.start()
    sco.RegularizedERM().fit(BALL, sample)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9 * 8 * sample.dim


def test_few_entries_in_a_huge_dimension():
    x = sparse.csr_array(([1.0, 2, 9], [10**8 - 1] * 3, range(4)), shape=(3, 10**8))
    assert sco.ERM().fit(FREE, sco.Masked(x)).w[-1] == 2


def test_impossible_problems_are_refused():
    with pytest.raises(MemoryError, match="GiB"):
        sco.RegularizedERM().fit(BALL, sco.MissingData(2**45).sample(3))
    with pytest.raises(ValueError, match="rescale"):
        sco.ERM().fit(FREE, sco.Masked([[1e300], [0]]))


def test_a_long_fit_answers_ctrl_c():
    sample = sco.MissingData(center=np.full(1 << 20, 1e-4), noise=1e-4).sample(10**6)
    assert seconds_to_interrupt(lambda: sco.RegularizedERM().fit(BALL, sample)) < 1


def test_tie_break_reference_answers(shared):
    for case in cases(shared, "eq13-finite"):
        given = case["input"]
        problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1), penalty=sco.TieBreak(given["eps"]))
        sample = sco.Masked(np.zeros(len(given["alpha"][0])), given["alpha"])
        fit = sco.ERM(tol=0.1).fit(problem, sample)
        np.testing.assert_allclose(fit.w, case["answer"]["w"], atol=1e-4)
        assert fit.objective == pytest.approx(case["answer"]["objective"], abs=1e-9)


def test_tie_break_divides_the_radius_in_the_log_domain(shared):
    from sco.learners.solvers.masked.ties import divide_radius

    problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1), penalty=sco.TieBreak(0.01))
    for case in cases(shared, "eq13-seen-zero"):
        unseen, answer = [int(j) - 1 for j in case["input"]["unseen"]], case["answer"]
        w = divide_radius(unseen, 1.0)
        np.testing.assert_allclose(w, np.array(answer["w_unseen"], float), rtol=1e-12, atol=0)
        risk = problem.risk(
            sco.SparseVector(zip(unseen, w, strict=True)), sco.MissingData(math.inf)
        )
        assert risk == pytest.approx(float(answer["population_risk"]), abs=1e-13)


@given(
    domain=st.sampled_from([None, sco.Box(-1, 0.5), *map(sco.Ball, (0.01, 0.7, 1, 1.5, 9))]),
    eps=st.sampled_from([0.01, 0.5, 5]),
    size=st.sampled_from([0, 0, 0.2]),
    seed=st.integers(0, 999),
)
def test_tie_break_agrees_with_cvxpy(domain, eps, size, seed):
    problem = sco.Problem(sco.MaskedNorm(), domain, penalty=sco.TieBreak(eps))
    sample = sco.MissingData(center=np.full(9, size), p_observed=0.3).sample(3, seed)
    fit, optimum = sco.ERM().fit(problem, sample), cvxpy_optimum(problem, sample)
    assume(optimum is not None)
    assert domain is None or domain.contains(fit.w)
    assert fit.objective == pytest.approx(problem.empirical_risk(fit.w, sample), abs=1e-14)
    assert fit.objective - fit.gap <= optimum + 1e-12


@pytest.mark.parametrize("loss", [sco.MaskedNorm(), sco.MaskedSquared()])
@pytest.mark.parametrize("domain", [sco.Simplex(), sco.Ball(0.1), sco.Box(-0.1, 0.1)], ids=repr)
def test_rounding_to_float32_never_costs_the_certificate(loss, domain):
    truth, problem = sco.MissingData(center=[3, -2], dtype=np.float32), sco.Problem(loss, domain)
    for seed in range(6):
        fit = sco.RegularizedERM(lam=0.5).fit(problem, truth.sample(8, seed))
        assert fit.converged and fit.gap <= 1e-8
