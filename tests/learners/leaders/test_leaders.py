"""The leaders play what their definitions say, and their bounds hold."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sco
from tests.learners.solvers.cases import pick
from tests.reference import leaders as reference

pytestmark = pytest.mark.filterwarnings("error::sco.ConvergenceWarning")

SETTINGS = [
    (None, sco.Euclidean()),
    (sco.Ball(1.5), sco.Euclidean()),
    (sco.L1Ball(1.5), sco.Euclidean()),
    (sco.Simplex(), sco.Euclidean()),
    (sco.Box(0.25, 1.0), sco.Euclidean()),
    (sco.Simplex(), sco.Entropy()),
    (sco.LpBall(1.5, 2.0), sco.PNorm(1.5)),
    (None, sco.PNorm(1.5)),
]
PENALTIES = [None, None, sco.L2(0.3), sco.L1(0.2), sco.ElasticNet(0.1, 0.2)]
LOSSES = [sco.Linear()] * 3 + [sco.Squared()] * 2 + [sco.Hinge(), sco.Logistic(), sco.Absolute()]


def random_case(seed, n=5):
    rng = np.random.default_rng(seed)
    loss, (domain, geometry) = pick(rng, LOSSES), pick(rng, SETTINGS)
    X = rng.normal(size=(n, 3)) * (rng.random((n, 3)) < 0.8)
    X = pick(rng, [X, X.astype(np.float32), sparse.csr_array(X)])
    weights = pick(rng, [None, rng.uniform(0.5, 2, n)])
    if loss == sco.Linear():
        sample = sco.Points(X, weights=weights)
    else:
        sample = sco.Labeled(X, rng.choice([-1.0, 1.0], n), weights=weights)
    intercept = loss == sco.Squared() and bool(rng.integers(2))
    problem = sco.Problem(loss, domain, penalty=pick(rng, PENALTIES), intercept=intercept)
    return problem, sample, geometry, 0.7 if domain is None else pick(rng, [0.0, 0.7])


@settings(max_examples=80)
@given(st.integers(0, 10**6))
def test_each_point_minimises_the_losses_before_it(seed):
    problem, sample, geometry, strength = random_case(seed)
    learner = sco.FTRL(geometry, strength=strength) if strength else sco.FTL()
    fit = learner.fit(problem, sample, record="w")
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights

    def summed(w, t):
        return weights[:t] @ problem.losses(w, sample[:t]) + strength * geometry.value(w[:3])

    theirs = reference.leaders(problem, sample, strength, geometry)
    for t, (ours, other) in enumerate(zip([*fit.points[1:], fit.last], theirs, strict=True), 1):
        if problem.domain is not None:
            assert problem.domain.contains(ours[:3])
            other[:3] = problem.domain.project(other[:3])
        assert summed(ours, t) <= summed(other, t) + 1e-8
    suffered = [weights[t] * problem.losses(w, sample[t])[0] for t, w in enumerate(fit.points)]
    np.testing.assert_allclose(fit.losses, suffered, atol=1e-12)
    np.testing.assert_allclose(fit.w, fit.points.mean(axis=0), atol=1e-14)
    assert fit.mean_loss == pytest.approx(np.mean(suffered))
    if problem.domain is not None:
        regret = sco.regret(fit, problem, sample)
        slack = strength * geometry.range(problem.domain, 3) / len(sample)
        assert regret <= fit.regret_bound <= regret + slack + 1e-7
        assert fit.trace.gap.iloc[-1] == fit.regret_bound


@pytest.mark.parametrize("quirk", ["none", "collinear", "constant", "unscaled"])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("strength", "l2"), [(0, 0), (2, 0), (0, 0.1), (0.5, 1e-3)])
def test_least_squares_in_closed_form(strength, l2, intercept, quirk):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(90, 6)), rng.normal(size=90), rng.uniform(0.5, 2, 90)
    X[:, 2] = {"collinear": X[:, 0] - X[:, 1], "constant": 0.1}.get(quirk, X[:, 2])
    X *= 10.0 ** np.arange(-2, 4) if quirk == "unscaled" else 1
    problem = sco.Problem(sco.Squared(), penalty=sco.L2(l2), intercept=intercept)
    sample = sco.Labeled(X, y, weights=weights)
    fit = sco.FTRL(strength=strength).fit(problem, sample, record="w")
    expected = reference.ridge_leaders(X, y, weights, strength, l2, intercept)
    assert fit.params["solver"] == "closed form"
    np.testing.assert_allclose([*fit.points[1:], fit.last], expected, rtol=1e-7, atol=1e-9)
    if not strength:
        assert fit.regret_bound == pytest.approx(sco.regret(fit, problem, sample), 1e-9, 1e-7)


def test_the_masked_squared_leader_is_each_columns_running_mean():
    rng = np.random.default_rng(0)
    x, alpha = rng.normal(size=(30, 4)) + 1e3, rng.random((30, 4)) < 0.5
    problem, sample = sco.Problem(sco.MaskedSquared()), sco.Masked(x, alpha)
    fit = sco.BTL().fit(problem, sample, record="w")
    means = np.cumsum(x * alpha, axis=0) / np.maximum(np.cumsum(alpha, axis=0), 1)
    np.testing.assert_allclose(fit.points, means)
    best = problem.empirical_risk(means[-1], sample)
    assert fit.regret_bound == pytest.approx(fit.mean_loss - best, abs=1e-8)


LINE = sco.Problem(sco.Linear(), sco.Ball(1.0), lipschitz=1.0)
ZIGZAG = sco.Points(np.resize([1.0, -1.0], (100, 1)))
TRAP = sco.Points(np.vstack([[0.5], ZIGZAG.Z[1:]]))


@pytest.mark.parametrize(
    ("learner", "sample", "regret"),
    [
        (sco.BTL(), TRAP, -0.99),
        (sco.FTL(), TRAP, 0.995),
        (sco.FTRL(), ZIGZAG, 0.05),
        (sco.FTRL(strength=2), ZIGZAG, 0.25),
    ],
)
def test_regrets_that_are_known_exactly(learner, sample, regret):
    assert sco.regret(learner.fit(LINE, sample), LINE, sample) == pytest.approx(regret)


def test_on_ridge_the_leader_plays_as_gradient_descent_does():
    problem, truth = sco.instances.ridge()
    sample = truth.sample(50)
    leader, descent = (one.fit(problem, sample, record="w") for one in (sco.FTL(), sco.SGD()))
    np.testing.assert_allclose(leader.points, descent.points, atol=1e-14)
    assert leader.bound() == sco.bounds.ftl_regret(n=50, lipschitz=2, strong_convexity=1)


@pytest.mark.parametrize(("domain", "geometry"), SETTINGS[1:7])
def test_on_linear_losses_ftrl_is_lazy_mirror_descent(domain, geometry):
    problem = sco.Problem(sco.Linear(), domain)
    sample = sco.Points(np.random.default_rng(1).normal(size=(40, 5)))
    lazy = sco.MirrorDescent(geometry, lazy=True, step=0.25).fit(problem, sample)
    custom = sco.CustomGeometry(geometry.value, lambda theta: geometry.argmin(theta, domain))
    for one in (geometry, custom):
        np.testing.assert_allclose(sco.FTRL(one, strength=4).fit(problem, sample).w, lazy.w)


@pytest.mark.parametrize("lipschitz", [1.0, None])
@pytest.mark.parametrize("horizon", [2000, None])
@pytest.mark.parametrize("learner", [sco.FTRL(sco.Entropy()), sco.FTRL(), sco.FTPL()], ids=repr)
def test_the_default_strength_escapes_the_leaders_trap(learner, horizon, lipschitz):
    problem = sco.Problem(sco.Linear(), sco.Simplex(), lipschitz=lipschitz, norm=1)
    sample = sco.Points(np.vstack([[0.5, 0], np.resize([[0, 1.0], [1, 0]], (1999, 2))]))
    assert sco.regret(sco.FTL().fit(problem, sample), problem, sample) > 0.49
    run = learner.start(problem, 2, horizon)
    run.update(sample)
    regret = sco.regret(run.result(), problem, sample)
    assert regret <= run.result().regret_bound < 0.05
    if lipschitz:
        assert regret < run.result().bound() < 0.25


def test_the_default_strength_and_bound_are_the_theorems():
    fit = sco.FTRL().fit(LINE, ZIGZAG)
    assert fit.params["strength"] == pytest.approx(10)
    assert fit.regret_bound == pytest.approx(0.1)
    assert fit.bound(0.05) == pytest.approx(0.1 * (1 + 2 * math.sqrt(2 * math.log(20))))


def test_an_adaptive_strength_is_blind_to_the_costs_units():
    problem, Z = sco.Problem(sco.Linear(), sco.Simplex()), np.random.default_rng(0).random((50, 4))
    Z[:2] = 0
    for learner in (sco.FTRL(sco.Entropy()), sco.FTRL(), sco.FTPL()):
        small, large = (learner.fit(problem, sco.Points(Z * unit)).w for unit in (2.0**-40, 2**40))
        np.testing.assert_array_equal(small, large)


def test_the_seed_fixes_the_perturbations():
    problem, sample = sco.Problem(sco.Linear(), sco.Simplex()), sco.Points(np.zeros((4000, 4)))
    first, again, other = (sco.FTPL(scale=1, seed=s).fit(problem, sample).w for s in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    np.testing.assert_allclose(first, 0.25, atol=0.03)


@pytest.mark.parametrize(
    ("learner", "problem", "sample", "reason"),
    [
        (sco.BTL(), LINE, ZIGZAG, "sees each example"),
        (sco.FTL(), LINE, ZIGZAG, "strongly convex"),
        (sco.FTRL(), sco.Problem(sco.Linear(), sco.Ball()), ZIGZAG, "Lipschitz"),
        (sco.FTRL(strength=1), sco.Problem(sco.Linear(), lipschitz=1), ZIGZAG, "unbounded"),
        (sco.FTRL(), LINE, sco.Points([[1.0]], weights=[2]), "unweighted"),
    ],
)
def test_no_bound_without_a_theorem(learner, problem, sample, reason):
    with pytest.raises(sco.NoGuarantee, match=reason):
        learner.fit(problem, sample).bound()


@pytest.mark.parametrize(
    ("learner", "problem", "reason"),
    [
        (sco.FTL(), sco.Problem(sco.Linear()), "row 0: the objective is unbounded"),
        (sco.FTL(), sco.Problem(sco.Linear(), sco.Box(-math.inf, 0)), "unbounded below"),
        (sco.FTL(), sco.Problem(sco.Linear(), sco.Ball(), intercept=True), "unbounded below"),
        (sco.FTRL(), sco.Problem(sco.Linear()), "strength has no default"),
        (sco.FTRL(sco.Entropy()), LINE, "Entropy.* does not go with Ball"),
        (sco.FTPL(), sco.Problem(sco.Linear()), "FTPL does not go with"),
        (sco.FTPL(), sco.Problem(sco.NegLog(), sco.Simplex()), "FTPL does not go with.*NegLog"),
        (sco.FTL(), sco.Problem(sco.CustomLoss(print, convex=False)), "convex=False"),
        (sco.FTL(), sco.Problem(sco.Linear(), sco.Ball(), lipschitz=0.7), "row 1 contradicts"),
        (sco.FTL(), sco.Problem(sco.NegLog(), sco.Simplex()), "row 1: .*infinite"),
    ],
)
def test_refusals(learner, problem, reason):
    with pytest.raises(ValueError, match=reason):
        learner.fit(problem, TRAP)
