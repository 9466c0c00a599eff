import math
import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import sco

DIAMOND = sco.Paths([[10, 20], [10, 30], [20, 30], [30, 20], [20, 40], [30, 40]], 10, 40)


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.booleans())
def test_the_linear_minimizer_agrees_with_a_linear_programme(seed, tilted):
    """Parallel links, loops, dead ends and ties; if tilted, negative costs but no such cycle."""
    rng = np.random.default_rng(seed)
    edges = rng.integers(7, size=(20, 2))
    costs = rng.integers(4, size=(5, 20)) / 10
    if tilted:
        heights = rng.normal(size=7)
        costs += heights[edges[:, 0]] - heights[edges[:, 1]]
    incidence = (edges[:, 0] == np.arange(7)[:, None]) * 1 - (edges[:, 1] == np.arange(7)[:, None])
    supply = np.eye(7)[0] - np.eye(7)[6]
    best = [linprog(cost, A_eq=incidence, b_eq=supply, bounds=(0, 1)) for cost in costs]
    assume(best[0].success)
    paths = sco.Paths(edges, 0, 6)
    for cost, w, expected in zip(costs, paths.cheapest(costs), best, strict=True):
        assert w.tolist() == paths.linear_minimizer(cost).tolist()
        assert cost @ w == pytest.approx(expected.fun, abs=1e-9)
        assert paths.contains(w)
        assert sorted(pairwise(paths.route(w))) == sorted(map(tuple, edges[w == 1].tolist()))
        assert w.sum() <= paths.reach(20, 1)


@pytest.mark.parametrize("tilt", [0, 1])
def test_a_large_network_agrees_with_a_linear_programme(tilt):
    rng = np.random.default_rng(0)
    edges, heights = rng.integers(300, size=(2500, 2)), tilt * rng.normal(size=300)
    cost = rng.integers(9, size=2500) / 10 + heights[edges[:, 0]] - heights[edges[:, 1]]
    nodes, paths = np.arange(300)[:, None], sco.Paths(edges, 0, 299)
    incidence = (edges[:, 0] == nodes) * 1 - (edges[:, 1] == nodes)
    best = linprog(cost, A_eq=incidence, b_eq=np.eye(300)[0] - np.eye(300)[299])
    w = paths.linear_minimizer(cost)
    assert paths.contains(w)
    assert cost @ w == pytest.approx(best.fun)


@pytest.fixture
def sioux_falls(shared):
    table = np.loadtxt(shared / "data/SiouxFalls_net.tntp", comments=["<", "~", ";"])
    return table[:, :2], table[:, 4]


@pytest.mark.parametrize(("target", "minutes"), [(20, 22), (24, 15)])
def test_sioux_falls(sioux_falls, target, minutes):
    edges, times = sioux_falls
    roads = sco.Paths(edges, 1, target)
    assert times @ roads.linear_minimizer(times) == minutes
    problem = sco.Problem(sco.Linear(), roads)
    days = sco.Points(times * np.random.default_rng(0).uniform(0.5, 1.5, (3000, 76)))
    best = sco.ERM().fit(problem, days)
    assert times @ best.w == minutes
    for learner in (sco.FTL(), sco.FTPL()):
        fit = learner.fit(problem, days)
        assert roads.contains(fit.w)
        assert roads.route(fit.w) == roads.route(best.w)
        assert sco.regret(fit, problem, days) <= fit.regret_bound < 0.05 * minutes


def test_routes_and_mixes_of_them():
    upper, lower = np.array([1, 0, 0, 0, 1, 0]), np.array([0, 1, 0, 0, 0, 1])
    assert DIAMOND.route(upper) == [10, 20, 40]
    assert DIAMOND.route(0.4 * upper + 0.6 * lower) == [10, 30, 40]
    assert DIAMOND.linear_minimizer(np.zeros(6)).sum() == 2
    assert DIAMOND.route(DIAMOND.linear_minimizer(1e308 * (1 + upper / 2))) == [10, 30, 40]
    assert not any(map(DIAMOND.contains, [upper + lower, 2 * upper - lower, np.zeros(6)]))
    with pytest.raises(ValueError, match="not a unit flow"):
        DIAMOND.route(upper + lower)


def test_a_negative_cycle_is_refused():
    cost = np.array([1, 1, -2, 1.999, 1, 1])
    with pytest.raises(ValueError, match="unbounded below: a cycle"):
        DIAMOND.linear_minimizer(cost)
    assert DIAMOND.support(-cost) == math.inf
    assert DIAMOND.support([-1, -2, -2, -2, -3, -1]) == -3


def test_a_declared_constant_gives_bounds():
    problem = sco.Problem(sco.Linear(), DIAMOND, lipschitz=1, norm=1)
    days = sco.Points(np.random.default_rng(0).random((10_000, 6)))
    assert all(0 < one.fit(problem, days).bound() < 0.5 for one in (sco.FTPL(), sco.ERM()))


def test_it_is_a_value():
    assert {pickle.loads(pickle.dumps(DIAMOND))} == {DIAMOND} != {sco.Paths(DIAMOND.edges, 10, 30)}
    assert repr(DIAMOND) == "Paths(6 links, source=10, target=40)"
    assert not DIAMOND.edges.flags.writeable


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (([[0, 1], [2, 1]], 0, 2), "empty: no route leads from 0 to 2"),
        (([[0, 1]], 0, 5), "no link touches the target"),
        (([[0, 1]], 0, 2**70), "no link touches the target"),
        (([[0, 1]], 0, 0), "must differ"),
        (([0, 1], 0, 1), "shape"),
        (([[0, 1], [0.5, np.nan]], 0, 1), "link 1"),
        (([["a", "b"]], 0, 1), "numbers"),
        (([[0, 1]], "a", 1), "source must be an integer"),
    ],
)
def test_bad_networks(arguments, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        sco.Paths(*arguments)


@pytest.mark.parametrize("learner", [sco.SGD(), sco.FTRL(), sco.RegularizedERM(lam=1)], ids=repr)
def test_learners_that_project_are_refused(learner):
    with pytest.raises(ValueError, match=r"does not go with Paths.*FTPL"):
        learner.fit(sco.Problem(sco.Linear(), DIAMOND), sco.Points(np.ones((2, 6))))


def test_other_objectives_are_refused():
    with pytest.raises(ValueError, match=r"Paths does not go with NegLog.*Linear"):
        sco.FTL().start(sco.Problem(sco.NegLog(), DIAMOND), 6)
