import math
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import expit

import sco
from sco.learners.solvers.monitor import ConvergenceWarning

RIDGE = sco.instances.ridge(dim=1)


def draw_labelled(n, rng):
    X = rng.standard_normal((n, 5))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return sco.Labeled(X, np.sign(X[:, 0] + 0.5 * rng.standard_normal(n)))


LABELLED = sco.CustomDistribution(draw_labelled)


@pytest.mark.parametrize(
    ("kind", "mean", "bound"), [("replace", 1 / 10, 0.8), ("leave-one-out", 19 / 180, 0.4)]
)
def test_ridge_matches_its_closed_form_and_its_plain_function(kind, mean, bound):
    found = sco.stability(sco.ERM(), *RIDGE, n=10, trials=400, kind=kind)
    assert abs(found.mean - mean) < 4 * found.stderr < mean / 4
    assert found.max <= found.bound == pytest.approx(bound)
    twin = sco.stability(lambda _, s, rng: -s.Z.mean(axis=0), *RIDGE, n=10, trials=400, kind=kind)
    assert twin.changes == pytest.approx(found.changes)
    assert twin.bound is None


def test_the_learners_randomness_is_fixed_within_a_trial_only():
    draws = []

    def noise(problem, sample, rng):
        draws.append(rng.uniform(-1, 1))
        return draws[-1:]

    assert sco.stability(noise, *RIDGE, n=5, trials=20, n_jobs=1).max == 0
    assert len(set(draws)) == 20


@pytest.mark.parametrize("position", [0, -1])
def test_every_position_is_tried(position):
    found = sco.stability(lambda _, s, rng: s.Z[position], *RIDGE, n=4, trials=600)
    assert abs(found.mean - 1 / 4) < 4 * found.stderr


@pytest.mark.parametrize("loss", [sco.Logistic(), sco.Hinge()], ids=str)
@pytest.mark.parametrize("kind", ["replace", "leave-one-out"])
def test_a_loose_tolerance_and_a_warm_start_change_nothing(loss, kind):
    problem = sco.Problem(loss, penalty=sco.L2(0.1), lipschitz=1.0)

    def cold(problem, sample, rng):
        return sco.ERM(tol=1e-13).fit(problem, sample).w

    loose, exact = (
        sco.stability(learner, problem, LABELLED, n=200, trials=15, kind=kind)
        for learner in (sco.ERM(tol=0.1), cold)
    )
    assert loose.changes == pytest.approx(exact.changes, abs=2e-5)
    assert 1e-3 < loose.max <= loose.bound


@pytest.mark.parametrize("scale", [1, 1e-2, 1e-4])
def test_changes_far_below_the_solvers_resolution_are_still_measured(scale):
    def draw(n, rng):
        sample = draw_labelled(n, rng)
        return sco.Labeled(scale * sample.X, sample.y)

    def fixed_point(problem, sample, rng):
        w = np.zeros(5)
        for _ in range(40):
            w = sample.X.T @ (sample.y * expit(-sample.y * (sample.X @ w))) / len(sample)
        return w

    problem = sco.Problem(sco.Logistic(), lipschitz=scale)
    found, exact = (
        sco.stability(learner, problem, sco.CustomDistribution(draw), n=1000, trials=5)
        for learner in (sco.RegularizedERM(lam=1), fixed_point)
    )
    assert found.changes == pytest.approx(exact.changes, rel=0.02, abs=0)
    assert np.abs(found.changes - exact.changes).max() <= found.solver_error + 1e-15


def test_a_solver_that_is_cut_short_warns_once_and_has_no_bound():
    problem = sco.Problem(sco.Logistic(), penalty=sco.L2(1e-4), lipschitz=1.0)
    filters = list(warnings.filters)
    with pytest.warns(ConvergenceWarning, match="in 6 of 6 trials") as caught:
        found = sco.stability(sco.ERM(max_iter=1), problem, LABELLED, n=50, trials=6)
    assert len(caught) == 1
    assert found.bound is None
    assert warnings.filters == filters


def test_tied_minimisers_are_unstable_in_infinite_dimension_and_a_regulariser_is_not():
    shift = sco.instances.shift()
    tied = sco.stability(sco.ERM(ties="unseen"), *shift, n=200, trials=100)
    assert abs(tied.mean - math.sqrt(3) / 4) < 4 * tied.stderr < 0.2
    assert tied.bound is None
    steady = sco.stability(sco.RegularizedERM(lam=2.0), *shift, n=200, trials=30)
    assert steady.max == pytest.approx(1 / 400, rel=1e-3)
    assert steady.bound == pytest.approx(1 / 200)


def test_gradient_descent_has_a_bound_at_a_constant_step():
    found = sco.stability(sco.GradientDescent(16, step=0.1), *RIDGE, n=8, trials=20)
    assert 0 < found.max <= found.bound == pytest.approx(0.8 * (4 + 4))
    shrinking = sco.GradientDescent(16, step=lambda t: 1 / t**3)
    assert sco.stability(shrinking, *RIDGE, n=8, trials=2).bound is None


def test_workers_do_not_change_the_result():
    learner = sco.SGD(shuffle=True, average="random")
    alone = sco.stability(learner, *RIDGE, n=20, trials=40, n_jobs=1)
    with ThreadPoolExecutor(2) as pool:
        shared = sco.stability(learner, *RIDGE, n=20, trials=40, executor=pool)
    assert np.array_equal(alone.changes, shared.changes)
    assert alone.max > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "swap"}, "kind"),
        ({"n": 1, "kind": "leave-one-out"}, "n must"),
        ({"trials": 0}, "trials"),
        ({"learner": sco.ERM}, "the class ERM"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sco.stability(**RIDGE._asdict() | {"learner": sco.ERM(), "n": 5} | options)
