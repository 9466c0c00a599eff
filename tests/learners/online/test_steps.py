"""Step rules, averages, orders of examples, and the bounds that follow from them."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, random_array

import sco
from tests.reference.online import descend, given_step

N, DIM = 64, 5
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, DIM))
X /= np.linalg.norm(X, axis=1, keepdims=True)
SAMPLE = sco.Labeled(X, RNG.choice([-1.0, 1.0], N))
ON_A_BALL = sco.Problem(sco.Hinge(), sco.Ball(3), lipschitz=2)
CURVED = sco.Problem(sco.Hinge(), penalty=sco.L2(0.5), lipschitz=1)


@pytest.mark.parametrize(
    ("learner", "problem", "rule", "step"),
    [
        (sco.SGD(), ON_A_BALL, "constant", lambda *_: 3 / (2 * 8)),
        (sco.SGD(epochs=4), ON_A_BALL, "constant", lambda *_: 3 / (2 * 16)),
        (sco.SGD(), CURVED, "1/(λt)", lambda t, *_: 2 / t),
        (
            sco.SGD(),
            sco.Problem(sco.Hinge(), sco.Ball(3)),
            "adaptive",
            lambda _t, norms, _points: 6 / math.sqrt(2 * norms @ norms),
        ),
        (
            sco.MirrorDescent(sco.Entropy()),
            sco.Problem(sco.Logistic(), sco.Simplex(), lipschitz=1, norm=1),
            "constant",
            lambda *_: math.sqrt(2 * math.log(DIM) / N),
        ),
    ],
)
def test_the_default_step_is_the_theorems(learner, problem, rule, step):
    fit, twin = learner.fit(problem, SAMPLE), descend(learner, problem, SAMPLE, step)
    assert fit.params["rule"] == rule
    assert_allclose([fit.w, fit.last], [twin.w, twin.last], 1e-10)


def test_without_a_horizon_t_stands_for_n():
    run = sco.SGD().start(ON_A_BALL, DIM)
    run.update(SAMPLE)
    twin = descend(sco.SGD(), ON_A_BALL, SAMPLE, lambda t, *_: 3 / (2 * math.sqrt(t)))
    assert_allclose(run.w, twin.last, 1e-10)


@pytest.mark.parametrize("make", [sco.SGD, sco.AdaGrad])
@pytest.mark.parametrize("loss", [sco.Squared(), sco.Absolute()])
@pytest.mark.parametrize("x_scale", [1e-6, 1, 1e6])
@pytest.mark.parametrize("y_scale", [1e-6, 1, 1e6])
def test_the_free_step_finds_any_scale(make, loss, x_scale, y_scale):
    sample = sco.Labeled(X * x_scale, X @ np.arange(DIM) * y_scale)
    fit = make(epochs=200, shuffle=True, average="tail").fit(sco.Problem(loss), sample)
    assert fit.params["rule"] == "free"
    assert_allclose(fit.w * x_scale / y_scale, np.arange(DIM), atol=0.1)


def test_a_schedule_is_called_on_arrays_of_rounds():
    calls = []
    sco.SGD(step=lambda t: calls.append(t) or 1 / t, epochs=200).fit(ON_A_BALL, SAMPLE)
    assert len(calls) < 10
    assert_array_equal(np.concatenate(calls), np.arange(1, 200 * N + 1))


@pytest.mark.parametrize("store", [np.array, csr_array])
@pytest.mark.parametrize("penalty", [None, sco.L1(0.1)])
def test_a_random_iterate_is_uniform_over_the_points_played(store, penalty, lazy_in_any_dimension):
    problem, sample = (
        sco.Problem(sco.Linear(), penalty=penalty),
        sco.Points(store(-np.ones((5, 1)))),
    )
    points = sco.SGD(step=1).fit(problem, sample, record="w").points[:, 0]
    picks = [sco.SGD(step=1, average="random", seed=s).fit(problem, sample).w for s in range(1000)]
    counts = np.isclose(picks, points).sum(axis=0)
    assert counts.sum() == 1000
    assert_allclose(counts, 200, atol=50)


def test_each_shuffled_epoch_is_a_fresh_uniform_permutation():
    problem, sample = sco.Problem(sco.Linear()), sco.Points(np.eye(3))
    fit = sco.SGD(step=1, epochs=6000, shuffle=True).fit(problem, sample, record="w")
    orders = np.diff(np.vstack([fit.points, fit.last]), axis=0).argmin(axis=1).reshape(-1, 3)
    seen, counts = np.unique(orders, axis=0, return_counts=True)
    assert_array_equal(seen, list(itertools.permutations(range(3))))
    assert_allclose(counts, 1000, atol=120)
    assert (orders[1:] == orders[:-1]).all(axis=1).mean() == pytest.approx(1 / 6, abs=0.02)


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_a_custom_geometry_can_restate_entropy(store):
    def softmin(cost):
        weights = np.exp(cost.min() - cost)
        return weights / weights.sum()

    custom = sco.CustomGeometry(lambda w: w @ np.log(w), softmin, norm=1, spread=math.log(DIM))
    problem = sco.Problem(sco.Logistic(), sco.Simplex(), lipschitz=1, norm=1)
    sample = sco.Labeled(store(X), SAMPLE.y)
    fit, known = (
        sco.MirrorDescent(geometry, lazy=True).fit(problem, sample)
        for geometry in (custom, sco.Entropy())
    )
    assert_allclose([fit.w, fit.last], [known.w, known.last], 1e-12)
    assert fit.bound() == pytest.approx(known.bound())


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_a_tie_break_enters_by_its_gradient(store):
    problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1), penalty=sco.TieBreak(0.3))
    learner, sample = sco.SGD(step=0.2), sco.Masked(X, store(X > 0))
    fit, twin = learner.fit(problem, sample), descend(learner, problem, sample, given_step(learner))
    assert_allclose([fit.w, fit.last], [twin.w, twin.last], 1e-10)


def test_a_compiled_oracle_gives_the_named_loss():
    numba = pytest.importorskip("numba")
    from scipy import LowLevelCallable

    vector, size = numba.types.CPointer(numba.float64), numba.intp

    @numba.cfunc(numba.float64(vector, vector, vector, size, size, numba.types.voidptr))
    def linear(w, z, gradient, dim, _columns, _data):
        value = 0.0
        for j in range(dim):
            value, gradient[j] = value + w[j] * z[j], z[j]
        return value

    fit, known = (
        sco.SGD().fit(sco.Problem(loss, sco.Ball(1)), sco.Points(X))
        for loss in (sco.CustomLoss(LowLevelCallable(linear.ctypes)), sco.Linear())
    )
    assert_allclose([fit.w, fit.last], [known.w, known.last], 1e-12)


def test_orthogonal_losses_meet_the_regret_bound_exactly():
    problem, sample = sco.Problem(sco.Linear(), sco.Ball(1), lipschitz=1), sco.Points(np.eye(N))
    fit = sco.SGD().fit(problem, sample)
    best = -1 / math.sqrt(N)
    assert fit.mean_loss - best == pytest.approx(fit.regret_bound)


def test_bounds_have_the_theorems_constants():
    fit, log = sco.SGD().fit(ON_A_BALL, SAMPLE), math.log(1 / 0.05)
    assert fit.bound() == pytest.approx(3 * 2 / 8)
    assert fit.bound(0.05) == pytest.approx(3 * 2 / 8 * (1 + 2 * math.sqrt(2 * log)))
    fit, harmonic = sco.SGD().fit(CURVED, SAMPLE), np.sum(1 / np.arange(1, N + 1))
    assert fit.bound() == pytest.approx(2**2 * harmonic / (2 * 0.5 * N))
    assert fit.bound(0.05) == pytest.approx(2**2 * (harmonic + 4 * log) / (0.5 * N))


@pytest.mark.parametrize(
    ("learner", "problem", "reason"),
    [
        (sco.SGD(epochs=2), ON_A_BALL, "one epoch"),
        (sco.SGD(average="last"), ON_A_BALL, "averages"),
        (sco.SGD(), sco.Problem(sco.Hinge(), sco.Ball(3)), "Lipschitz"),
        (sco.SGD(), sco.Problem(sco.Hinge(), lipschitz=1), "unbounded"),
        (sco.SGD(), sco.Problem(sco.Hinge(), sco.Ball(1), intercept=True), "intercept"),
        (sco.AdaGrad(), sco.Problem(sco.Hinge(), sco.Box(-1, 1), lipschitz=1), "AdaGrad"),
        (sco.GradientDescent(5), ON_A_BALL, "full-batch"),
    ],
)
def test_a_missing_guarantee_says_why(learner, problem, reason):
    with pytest.raises(sco.NoGuarantee, match=reason):
        learner.fit(problem, SAMPLE).bound()


def test_gradient_descent_has_an_honest_gap():
    fit, best = sco.GradientDescent(400).fit(ON_A_BALL, SAMPLE), sco.ERM().fit(ON_A_BALL, SAMPLE)
    assert 0 < fit.objective - best.objective <= fit.gap <= 3 * 2 / 20


@pytest.mark.parametrize("loss", [sco.Hinge(), sco.Logistic()])
def test_a_free_intercept_does_not_drown_sparse_columns(loss):
    rng = np.random.default_rng(0)
    words = random_array((20_000, 5000), density=0.004, format="csr", rng=rng).sign()
    y = np.where(words @ rng.normal(size=5000) > 0, 1, -1)
    sample, risks = sco.Labeled(words / 20**0.5, y), []
    for intercept in (False, True):
        problem = sco.Problem(loss, penalty=sco.L2(1e-5), intercept=intercept)
        risks.append(problem.empirical_risk(sco.SGD().fit(problem, sample).w, sample))
    assert risks[1] < 1.03 * risks[0]


@pytest.mark.parametrize("make", [sco.SGD, sco.AdaGrad])
@pytest.mark.parametrize("x_scale", [1e-4, 1, 1e4])
def test_a_free_intercept_has_its_own_scale(make, x_scale):
    sample = sco.Labeled(X * x_scale, X @ np.arange(DIM) + 30)
    learner = make(epochs=500, shuffle=True, average="tail")
    fit = learner.fit(sco.Problem(sco.Squared(), intercept=True), sample)
    assert_allclose(fit.predict(sample.X), sample.y, atol=0.05)


@pytest.mark.parametrize("intercept", [False, True])
def test_the_free_step_does_not_spoil_a_good_first_point(intercept):
    rng = np.random.default_rng(0)
    best, problem = np.ones(DIM + intercept), sco.Problem(sco.Squared(), intercept=intercept)
    for _ in range(20):
        rows = rng.normal(size=(5, DIM))
        sample = sco.Labeled(rows, rows.sum(axis=1) + intercept + rng.normal(size=5))
        assert np.linalg.norm(sco.SGD(w0=best).fit(problem, sample).last - best) < 0.5
