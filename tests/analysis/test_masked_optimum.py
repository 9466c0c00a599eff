import itertools
import math

import numpy as np
import pytest

import sco

CENTER = np.array([0.9, -0.6, 0.0, 0.3])


def population(truth):
    """Every example that the distribution can give, weighted by its probability."""
    p, noise = truth.p_observed, truth.noise
    states = np.array(list(itertools.product((0, -1, 1), repeat=truth.dim)))
    weights = np.where(states, p / 2, 1 - p).prod(axis=1)
    return sco.Masked(truth.center + noise * states, states != 0, weights=weights)


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize(
    "problem",
    [
        sco.Problem(sco.MaskedNorm(), sco.Ball(2)),
        sco.Problem(sco.MaskedNorm(), sco.Ball(0.5)),
        sco.Problem(sco.MaskedNorm(), sco.Simplex()),
        sco.Problem(sco.MaskedNorm(), penalty=sco.L2(0.1)),
        sco.Problem(sco.MaskedNorm(), penalty=sco.L2(1)),
        sco.Problem(sco.MaskedNorm(), sco.Box(0, 1), penalty=sco.L1(0.2)),
        sco.Problem(sco.MaskedNorm(), sco.Ball(1), penalty=sco.TieBreak(0.5)),
        sco.Problem(sco.MaskedSquared(), sco.Ball(0.5), penalty=sco.L2(0.3)),
    ],
    ids=repr,
)
def test_equals_the_minimiser_over_every_possible_example(problem, noise):
    truth = sco.MissingData(center=CENTER, p_observed=0.4, noise=noise)
    expected = sco.ERM(tol=1e-11).fit(problem, population(truth))
    assert sco.optimum(problem, truth).objective == pytest.approx(expected.objective, abs=1e-9)


def test_in_high_dimension_no_nearby_point_is_better():
    rng = np.random.default_rng(0)
    truth = sco.MissingData(center=rng.standard_normal(2000) * rng.random(2000) ** 6, noise=0.01)
    problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1))
    best = sco.optimum(problem, truth)
    assert best.objective < problem.risk(problem.domain.project(truth.center), truth)
    for direction in (truth.center**3, rng.standard_normal(2000)):
        for step in (1e-5, -1e-5):
            nearby = problem.domain.project(best.w + step * direction)
            assert problem.risk(nearby, truth) >= best.objective - 1e-13


@pytest.mark.parametrize(("lam", "expected"), [(0.5, 0.5), (2.0, 0.25)])
def test_in_infinite_dimension(lam, expected):
    truth = sco.MissingData(math.inf, center=sco.SparseVector({2**70: 0.5}))
    best = sco.optimum(sco.Problem(sco.MaskedNorm(), sco.Ball(1), penalty=sco.L2(lam)), truth)
    assert dict(best.w) == pytest.approx({2**70: expected}, abs=1e-6)


def test_the_optimum_of_equation_13_is_zero():
    problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1), penalty=sco.TieBreak(0.01))
    best = sco.optimum(problem, sco.MissingData(math.inf))
    assert best.w == {}
    assert best.objective == pytest.approx(0.01)
