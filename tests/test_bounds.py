import inspect
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sco
from sco import bounds
from sco.analysis.trials import run_learner

CONSTANTS = {
    "lipschitz": 2.0,
    "radius": 3.0,
    "strong_convexity": 0.5,
    "diameter": 6.0,
    "dim": 4,
    "regret": lambda n: 5 / math.sqrt(n),
    "step": 0.1,
    "steps": 9,
}
H, ELL = sum(1 / t for t in range(1, 101)), math.log(20)
COVER = 4 * math.log(201)
# Each theorem at n = 100, in expectation and for delta = 0.05, worked by hand.
VALUES = {
    bounds.sgd: (0.6, 0.6 * (1 + 2 * math.sqrt(2 * ELL))),
    bounds.sgd_strongly_convex: (0.04 * H, 0.08 * (H + 4 * ELL)),
    bounds.online_to_batch: (0.5, 0.5 + 1.2 * math.sqrt(2 * ELL)),
    bounds.online_to_batch_strongly_convex: (0.5, 1 + 0.32 * ELL),
    bounds.random_iterate: (0.5, 10),
    bounds.strongly_convex_erm: (0.16, 3.2),
    bounds.regularized_erm: (1.2, 1.2 * math.sqrt(20)),
    bounds.glm_deviation: (2.4, 0.6 * (2 + math.sqrt(2 * math.log(40)))),
    bounds.glm_erm: (1.2, 1.2 * (2 + math.sqrt(2 * math.log(40)))),
    bounds.glm_strongly_convex_erm: (0.64, 2.56 * math.log(20 * math.sqrt(2))),
    bounds.finite_dimension_erm: [
        0.24 + 1.2 * math.sqrt(2 * (COVER + math.log(tail))) for tail in (2, 40)
    ],
    bounds.ogd_regret: [0.6],
    bounds.ogd_strongly_convex_regret: [0.04 * H],
    bounds.ftl_regret: [0.08 * H],
    bounds.ftrl_regret: [0.6],
    bounds.replace_one_stability: [0.16],
    bounds.leave_one_out_stability: [0.08],
}


def constants_of(theorem):
    if theorem is bounds.regularized_erm:
        return {"lipschitz": 2.0, "radius": 3.0}
    known = CONSTANTS | {"spread": 4.5}
    return {name: known[name] for name in inspect.signature(theorem).parameters if name in known}


@pytest.mark.parametrize("theorem", VALUES)
def test_constants(theorem):
    for options, value in zip(({}, {"delta": 0.05}), VALUES[theorem], strict=False):
        assert theorem(n=100, **constants_of(theorem), **options) == pytest.approx(value)


@given(theorem=st.sampled_from(list(VALUES)), target=st.floats(1e-5, 1))
def test_the_inverse_is_the_least_sufficient_size(theorem, target):
    constants = constants_of(theorem)
    n = bounds.sample_size(theorem, target, **constants)
    assert theorem(n=n, **constants) <= target < theorem(n=n - 1, **constants)


def test_a_target_below_the_floor_is_refused():
    with pytest.raises(ValueError, match=r"still 0\.05"):
        bounds.sample_size(bounds.regularized_erm, 0.01, lipschitz=1, radius=1, lam=0.1)


def test_optimisation_error_is_added():
    constants = {"n": 100, "lipschitz": 2, "strong_convexity": 0.5, "gap": 0.01}
    assert bounds.strongly_convex_erm(**constants) == pytest.approx(0.16 + 0.4)
    assert bounds.strongly_convex_erm(**constants, penalized=True) == pytest.approx(0.16 + 0.81)
    assert bounds.glm_strongly_convex_erm(**constants) == pytest.approx(0.64 + 0.02)


def test_a_linear_model_pays_only_a_logarithm_for_high_confidence():
    constants = {"n": 100, "lipschitz": 2, "strong_convexity": 0.5, "glm": True}
    assert bounds.strongly_convex_erm(**constants, delta=0.05) == pytest.approx(3.2)
    rare = bounds.strongly_convex_erm(**constants, delta=1e-6, gap=0.01)
    assert rare == pytest.approx(0.02 + 2.56 * math.log(1e6 * math.sqrt(2)))


@pytest.mark.parametrize("n", [0, 1, 199, 200, 5000])
def test_harmonic(n):
    assert bounds.harmonic(n) == pytest.approx(math.fsum(1 / t for t in range(1, n + 1)), 1e-14)


@pytest.mark.parametrize("bad", [{"n": 0}, {"delta": 1}, {"lipschitz": -1}, {"radius": math.nan}])
def test_bad_constants_are_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must"):
        bounds.sgd(**{"n": 5, "lipschitz": 1, "radius": 1} | bad)


@pytest.mark.parametrize(
    ("name", "learner"),
    [
        ("coin", sco.SGD()),
        ("coin", sco.ERM()),
        ("coin", sco.RegularizedERM(delta=0.2)),
        ("coin", sco.FTRL()),
        ("ridge", sco.SGD()),
        ("ridge", sco.ERM()),
        ("ridge", sco.FTL()),
    ],
    ids=str,
)
def test_a_fits_bound_is_exceeded_in_at_most_delta_of_trials(name, learner):
    problem, truth = sco.instances.by_name(name, 256)
    best = sco.optimum(problem, truth).objective
    fits = [learner.fit(problem, truth.sample(256, seed)) for seed in range(300)]
    excess = np.array([problem.risk(fit.w, truth) - best for fit in fits])
    for delta in (0.05, 0.2, 0.5):
        assert np.mean(excess > [fit.bound(delta) for fit in fits]) <= delta
    # The instance attains the rate, so the bound is not vacuous here.
    assert fits[0].bound() / 50 < excess.mean() <= fits[0].bound()


@pytest.mark.parametrize(
    "learner",
    [
        sco.SGD(step=1.0),
        sco.SGD(step=1e-4, w0=[0.4, 0.6]),
        sco.SGD(step="adaptive"),
        sco.SGD(average="random"),
        sco.MirrorDescent(sco.Euclidean(), lazy=True),
        sco.ERM(tol=0.3),
        sco.RegularizedERM(lam=100.0),
    ],
    ids=str,
)
def test_a_badly_tuned_fit_still_meets_its_bound(learner):
    X = np.array([[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]]) / math.sqrt(2)
    truth = sco.Empirical(sco.Labeled(X, 1.3 * X[:, 1], weights=[3, 4, 2, 3]))
    samples = [truth.sample(64, seed) for seed in range(20)]
    domains = (sco.Ball(1.0), sco.L1Ball(2.0), sco.Simplex(), sco.Box(0.4, 3))
    for domain, penalty in itertools.product(domains, (None, sco.L2(0.3))):
        problem = sco.Problem(sco.Absolute(), domain, penalty=penalty, lipschitz=1.0)
        best = sco.optimum(problem, truth).objective
        fits = [run_learner(learner, problem, sample, k) for k, sample in enumerate(samples)]
        excess = np.array([problem.risk(fit.w, truth) - best for fit in fits])
        assert excess.mean() <= np.mean([fit.bound() for fit in fits])
        assert np.mean(excess > [fit.bound(0.2) for fit in fits]) <= 0.2
