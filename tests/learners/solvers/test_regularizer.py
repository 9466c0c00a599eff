import math

import cvxpy as cp
import numpy as np
import pytest

import sco
from sco.learners.solvers.regularizer import Regularizer
from tests.reference import convex_programs

SHAPES = [
    (sco.Box(-0.3, [0.1, 0.2, 5, 5, 0.0]), sco.Euclidean()),
    (sco.Ball(0.7), sco.Euclidean()),
    (sco.L1Ball(0.7), sco.Euclidean()),
    (sco.Simplex(), sco.Euclidean()),
    (sco.Simplex(), sco.Entropy()),
    (sco.LpBall(1.5, 0.7), sco.PNorm(1.5)),
    (sco.LpBall(1.25, 50.0), sco.PNorm(1.25)),
    (None, sco.PNorm(1.5)),
    (None, sco.Euclidean()),
]
each_shape = pytest.mark.parametrize(("domain", "geometry"), SHAPES, ids=repr)


@each_shape
@pytest.mark.parametrize(("l1", "l2", "lam"), [(0, 0, 0), (0.3, 0, 0.4), (0.1, 0.5, 0.01)])
def test_minimize_and_conjugate_agree_with_cvxpy(domain, geometry, l1, l2, lam):
    if domain is None and not lam:
        return
    rng = np.random.default_rng(0)
    problem = sco.Problem(sco.Linear(), domain, penalty=sco.ElasticNet(l1, l2))
    h, pull = Regularizer.of(problem, lam, geometry), rng.normal(size=5)
    for curvature in (np.array([0, 2, 0, 30, 0.5]), np.zeros(5)):
        x = cp.Variable(5)
        cost = curvature @ cp.square(x) / 2 - pull @ x
        cost += convex_programs.penalty(problem, x, lam, geometry)
        convex = cp.Problem(cp.Minimize(cost), convex_programs.constraints(domain, x))
        convex_programs.solved(convex, x)
        w = h.minimize(pull, curvature)
        assert domain is None or domain.contains(w, tol=1e-14)
        value = curvature @ w**2 / 2 - pull @ w + h.value(w)
        assert value == pytest.approx(convex.value, rel=1e-7, abs=1e-7)
    assert h.conjugate(pull) == pytest.approx(-value, rel=1e-12)


@each_shape
def test_envelope_has_the_derivatives_of_minimize(domain, geometry):
    rng = np.random.default_rng(1)
    h = Regularizer.of(sco.Problem(sco.Linear(), domain, penalty=sco.L1(0.05)), 0.2, geometry)
    pull, c, nudge = rng.normal(size=5), rng.uniform(1, 3, 5), 1e-6 * rng.normal(size=5)
    w, slope, diagonal, rank_one = h.envelope(pull, c)
    np.testing.assert_allclose(slope, pull - c * w, atol=1e-12)
    change = h.envelope(pull + c * nudge, c)[1] - slope
    np.testing.assert_allclose(change, diagonal * nudge + rank_one * (rank_one @ nudge), atol=1e-10)


def test_a_box_that_holds_the_minimiser_makes_the_conjugate_finite():
    h, v = Regularizer(sco.Box(0, math.inf), l1=1.0), np.array([3.0, -5.0])
    assert not h.coercive
    assert h.conjugate(v) == math.inf
    assert h.within(-1, np.array([2, 7], np.float32)).conjugate(v) == 4


def test_float32_in_place():
    pull = np.array([3, 0, 4], np.float32)
    assert Regularizer(sco.Ball(1.0)).minimize(pull, np.zeros(3, np.float32), out=pull) is pull
    np.testing.assert_allclose(pull, [0.6, 0, 0.8], rtol=1e-7)
