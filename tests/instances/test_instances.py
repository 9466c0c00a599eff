import pickle

import numpy as np
import pytest

import sco
from sco import instances

SMALL = {"mask": 6, "shift": 6, "center-of-mass": 6, "feldman": 8, "unstable-descent": 5}


@pytest.fixture(params=instances.NAMED)
def instance(request):
    options = {"dim": SMALL[request.param]} if request.param in SMALL else {}
    return pickle.loads(pickle.dumps(instances.by_name(request.param, 3, **options)))


def points_of(problem, truth, count):
    dim = len(sco.optimum(problem, truth).w)
    return [problem.domain.project(v) for v in np.random.default_rng(0).normal(size=(count, dim))]


def test_the_exact_risk_is_the_mean_loss(instance):
    problem, truth = instance
    for w in points_of(problem, truth, 3):
        found = sco.estimate_risk(problem, w, truth, n=1500)
        assert abs(found.value - problem.risk(w, truth)) <= 4 * found.stderr + 1e-12


def test_no_point_beats_the_optimum(instance):
    problem, truth = instance
    best = sco.optimum(problem, truth)
    for w in points_of(problem, truth, 10):
        for share in (1, 1e-3, 1e-9):
            nearby = best.w + share * (w - best.w)
            assert problem.risk(nearby, truth) >= best.objective - 1e-18


def test_subgradients_support_the_loss_and_respect_the_declared_constant(instance):
    problem, truth = instance
    sample, points = truth.sample(4), points_of(problem, truth, 8)
    for w, other in zip(points, reversed(points), strict=True):
        slope = problem.subgradient(w, sample)
        rise = problem.empirical_risk(other, sample) - problem.empirical_risk(w, sample)
        assert rise >= slope @ (other - w) - 1e-12
        assert np.linalg.norm(slope) <= (problem.total_lipschitz(len(w)) or 4) + 1e-12


def test_feldmans_unseen_word_is_an_erm_of_risk_three_quarters():
    problem, truth = instances.feldman(32)
    sample = truth.sample(12)
    word = instances.feldman_erm(problem, sample)
    assert problem.empirical_risk(word, sample) == pytest.approx(0.5)
    assert problem.risk(word, truth) == pytest.approx(0.75)


def test_refusals():
    with pytest.raises(ValueError, match="'coin'"):
        instances.by_name("die", 5)
    with pytest.raises(ValueError, match="at most 20"):
        instances.overfitting_descent(1000)
    with pytest.raises(ValueError, match="one of"):
        instances.feldman(64)
