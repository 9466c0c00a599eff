import math

import cvxpy as cp
import numpy as np
import pytest

import sco
from tests.learners.solvers.cases import SETTINGS
from tests.reference import convex_programs

settings = pytest.mark.parametrize(("domain", "geometry"), SETTINGS[1:], ids=repr)


def test_values():
    assert sco.Euclidean().value([3, 4]) == 12.5
    assert sco.Entropy().value([0.5, 0.5, 0]) == pytest.approx(-math.log(2))
    assert sco.Entropy().value([1.5, -0.5]) == math.inf
    assert sco.PNorm(1.5).value([1, -1]) == pytest.approx(2 ** (4 / 3))


@settings
@pytest.mark.parametrize("size", [0.1, 5])
def test_argmin_agrees_with_cvxpy(domain, geometry, size):
    theta, w = size * np.random.default_rng(0).normal(size=5), cp.Variable(5)
    objective = theta @ w + convex_programs.penalty(sco.Problem(sco.Linear()), w, 1, geometry)
    program = cp.Problem(cp.Minimize(objective), convex_programs.constraints(domain, w))
    expected = convex_programs.solved(program, w)
    np.testing.assert_allclose(geometry.argmin(theta, domain), expected, atol=1e-4)


@settings
def test_bregman_distances_lie_between_the_modulus_and_the_declared_largest(domain, geometry):
    rng = np.random.default_rng(0)
    points = geometry.argmins(rng.normal(size=(40, 5)) * rng.uniform(0, 9, (40, 1)), domain)
    least = geometry.value(geometry.minimizer(domain, 5))
    for u, w in zip(points, points[::-1], strict=True):
        bregman = geometry.value(u) - geometry.value(w) - geometry.gradient(w) @ (u - w)
        assert np.linalg.norm(u - w, geometry.norm) ** 2 / 2 <= bregman + 1e-12
        assert bregman <= geometry.largest_divergence(domain, w) + 1e-12
        assert -1e-12 <= geometry.value(u) - least <= geometry.range(domain, 5) + 1e-12


@settings
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_extreme_costs_give_feasible_points(domain, geometry, unit):
    w = geometry.argmin(unit * np.array([1, -2, 0, 0.5]), domain)
    assert np.isfinite(w).all()
    assert domain is None or domain.contains(w, tol=1e-14)


@pytest.mark.parametrize(
    ("geometry", "domain", "remedy"),
    [
        (sco.Entropy(), sco.Ball(), "Simplex"),
        (sco.Entropy(), None, "Simplex"),
        (sco.PNorm(1.5), sco.LpBall(1.25), r"LpBall\(1.5\) or no domain"),
        (sco.Euclidean(), sco.LpBall(1.5), r"PNorm\(1.5\)"),
    ],
)
def test_a_mismatch_names_what_would_work(geometry, domain, remedy):
    with pytest.raises(ValueError, match=f"does not go with .*{remedy}"):
        sco.FTRL(geometry, strength=1).start(sco.Problem(sco.Linear(), domain), 3)


def test_a_custom_geometry_plays_as_the_built_in_one():
    def softmin(theta):
        return np.exp(theta.min() - theta) / np.exp(theta.min() - theta).sum()

    custom = sco.CustomGeometry(sco.Entropy().value, softmin, norm=1, spread=math.log(4))
    problem = sco.Problem(sco.Linear(), sco.Simplex(), lipschitz=1, norm=1)
    sample = sco.Points(np.random.default_rng(0).random((50, 4)))
    for learner in (sco.FTRL, lambda geometry: sco.MirrorDescent(geometry, lazy=True)):
        ours, theirs = (learner(one).fit(problem, sample) for one in (sco.Entropy(), custom))
        np.testing.assert_allclose(theirs.w, ours.w, rtol=1e-12)
        assert theirs.bound() == pytest.approx(ours.bound())


@pytest.mark.parametrize(
    ("answer", "reason"),
    [([1, 1], "outside Simplex"), ([1], "2 entries"), ([np.nan, 1], "NaN"), ("w", "real numbers")],
)
def test_a_custom_geometrys_answers_are_checked(answer, reason):
    learner = sco.FTRL(sco.CustomGeometry(np.sum, lambda theta: answer), strength=1)
    with pytest.raises((ValueError, TypeError), match=f"argmin_linear.*{reason}"):
        learner.start(sco.Problem(sco.Linear(), sco.Simplex()), 2)
