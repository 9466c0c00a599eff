import math
import pickle

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sco
from tests.interrupts import seconds_to_interrupt
from tests.reference import convex_programs, parts

EXACT = [sco.Ball(2), sco.L1Ball(1.5), sco.Simplex(), sco.Box(-0.5, 1), sco.Box(0, math.inf)]
EXACT += [kind(radius) for kind in (sco.Ball, sco.L1Ball) for radius in (1e-300, 1e300)]
CURVED = [sco.LpBall(1.001), sco.LpBall(1.5, 2), sco.LpBall(2), sco.LpBall(1.2, 1e-200)]
BOUNDED = [*EXACT[:4], CURVED[1], sco.Box([0, 1, -3, 2], [1, 1, -2, 4])]

any_floats = st.floats(allow_nan=False, allow_infinity=False)
vectors = st.one_of(
    arrays(float, st.integers(1, 40), elements=elements)
    for elements in (any_floats, st.floats(-2, 2), st.floats(1e17, 1e17 + 64), st.integers(-2, 2))
)


@pytest.mark.parametrize(
    ("v", "expected"),
    [([-1, 0.5], [0, 1]), ([0.1, 0.2, 0.1], [0.3, 0.4, 0.3]), ([1e17, 1e17, 0], [0.5, 0.5, 0])],
)
def test_known_projections_on_the_simplex(v, expected):
    np.testing.assert_allclose(sco.Simplex().project(v), expected, rtol=1e-15)


@pytest.mark.parametrize("domain", EXACT, ids=repr)
@settings(max_examples=120)
@given(vectors)
def test_projections_are_exact_and_feasible_for_any_floats(domain, v):
    before, w = v.copy(), domain.project(v)
    expected = parts.projection(domain, v)
    np.testing.assert_allclose(w, expected, rtol=0, atol=1e-14 * np.abs(expected).max() + 1e-320)
    assert domain.contains(w, tol=1e-14)
    assert not isinstance(domain, sco.Simplex | sco.Box) or w.min() >= getattr(domain, "low", 0)
    assert np.array_equal(v, before)
    assert not np.shares_memory(v, w)


@pytest.mark.parametrize("domain", CURVED, ids=repr)
@settings(max_examples=120)
@given(vectors)
def test_no_point_of_an_lp_ball_is_nearer(domain, v):
    w = domain.project(v)
    assert domain.contains(w, tol=1e-14)
    if domain.contains(v, tol=0):
        assert np.array_equal(w, v)
    else:
        normal = (v - w) / np.abs(v).max()
        assert domain.support(normal) - normal @ w <= 1e-11 * domain.radius


def test_a_long_projection_on_an_lp_ball_is_exact_and_answers_ctrl_c():
    ball, v = sco.LpBall(1.1), np.resize([3.0, -1, 0], 10**7)
    w = ball.project(short := v[:70_001])
    assert ball.support(short - w) == pytest.approx((short - w) @ w, 1e-11)
    assert seconds_to_interrupt(lambda: ball.project(v), after=0.1) < 1


LONG = {
    "normal": lambda rng, d: rng.normal(size=d),
    "small": lambda rng, d: rng.random(d) * 4 / d,
    "inside": lambda rng, d: rng.normal(size=d) / d,
    "equal": lambda rng, d: np.full(d, 0.1),
    "ties": lambda rng, d: rng.integers(-3, 3, d) / d,
    "sorted": lambda rng, d: np.linspace(-1, 1, d) / 1000,
    "periodic": lambda rng, d: (np.arange(d) % 384 == 0) / 10,
    "heavy tail": lambda rng, d: rng.standard_cauchy(d) / d,
    "one spike": lambda rng, d: np.append(rng.random(d - 1) * 4 / d, 0.9),
    "far away": lambda rng, d: 1e12 + rng.random(d),
    "geometric": lambda rng, d: -(1.005 ** (np.arange(d) % 50_000)),
    "huge": lambda rng, d: rng.uniform(-1, 1, d) * 1e308,
}


@pytest.mark.parametrize("domain", [sco.Simplex(), sco.L1Ball()], ids=repr)
@pytest.mark.parametrize("kind", LONG)
def test_long_vectors_meet_the_optimality_conditions(domain, kind, instruction_set):
    v = LONG[kind](np.random.default_rng(0), 2**17 + 77)
    w = domain.project(v)
    if domain == sco.L1Ball():
        if kind == "inside":
            assert np.array_equal(w, v)
            return
        assert np.all(np.sign(w) * v >= 0)
        v, w = np.abs(v), np.abs(w)
    levels, rounding = (v - w)[w > 0], 4 * np.spacing(np.abs(v[w > 0]).max() + w.max())
    assert w.min() >= 0
    assert abs(w.sum() - 1) < 1e-12
    assert max(levels.max(), v[w == 0].max(initial=-math.inf)) <= levels.min() + rounding


@pytest.mark.parametrize("domain", BOUNDED, ids=repr)
def test_linear_minimizers_and_sizes_agree_with_cvxpy(domain):
    rng, w, cost = np.random.default_rng(0), cp.Variable(4), cp.Parameter(4)
    program = cp.Problem(cp.Minimize(cost @ w), convex_programs.constraints(domain, w))
    corners = []
    for cost.value in [np.zeros(4), *np.eye(4), *-np.eye(4), *rng.normal(size=(12, 4))]:
        corners.append(corner := domain.linear_minimizer(cost.value))
        least = cost.value @ convex_programs.solved(program, w)
        assert domain.contains(corner, tol=1e-15)
        assert cost.value @ corner == pytest.approx(least, abs=1e-8)
        assert domain.support(-cost.value) == pytest.approx(-least, abs=1e-8)
    corners = np.array(corners)
    for p in (1, 2, math.inf):
        widest = np.linalg.norm(corners[:, None] - corners, p, axis=2).max()
        longest = np.linalg.norm(corners, p, axis=1).max()
        assert longest - 1e-12 <= domain.reach(4, p) <= 1.2 * longest
        assert widest - 1e-12 <= domain.diameter(4, p) <= 1.2 * widest
    assert (
        np.linalg.norm(corners - corners[-1], axis=1).max() <= domain.farthest(corners[-1]) + 1e-12
    )
    assert domain.clearance(4) == pytest.approx(np.linalg.norm(domain.innermost(4)))


def test_an_open_box_has_no_cheapest_point():
    assert sco.Box(0, math.inf).linear_minimizer([1, 0]).tolist() == [0, 0]
    assert sco.Box(0, math.inf).support([-1, 1]) == math.inf
    with pytest.raises(ValueError, match=r"unbounded below.*coordinate 1"):
        sco.Box(0, math.inf).linear_minimizer([1, -1])


@pytest.mark.parametrize(
    ("domain", "inside", "outside"),
    [
        (sco.Ball(5), [3, 4], [3, 4.0001]),
        (sco.Ball(1e-200), [1e-200, 0], [1e-200, 1e-200]),
        (sco.Ball(1), np.float32([0.6, 0.8]), np.float32([0.6, 0.8001])),
        (sco.L1Ball(1), [0.5, -0.5], [0.5, -0.5001]),
        (sco.Simplex(), [0.1, 0.2, 0.7], [-0.5, 0.5]),
        (sco.Simplex(), [1, 0], [0.5, 0.4]),
        (sco.Box(0, math.inf), [1e12, 0], [1e12, -1]),
        (sco.Box(0, 1e-12), [1e-12, 0], [2e-12, 0]),
        (sco.Box(-math.inf, math.inf), [1e308], [math.inf]),
    ],
)
def test_contains(domain, inside, outside):
    assert domain.contains(inside) is True
    assert domain.contains(outside) is False
    assert domain.contains(np.full(len(inside), np.nan)) is False


def test_balls_take_sparse_vectors():
    v = sco.SparseVector({0: 3, 2**100: -4})
    assert sco.Ball(2.5).project(v) == v / 2
    assert sco.L1Ball().project(v) == sco.SparseVector({2**100: -1})
    assert sco.Ball().project(v * 0) == v * 0
    assert (sco.Ball(5).contains(v), sco.Ball(4.9).contains(v)) == (True, False)
    with pytest.raises(TypeError, match="to_array"):
        sco.Simplex().project(v)


@pytest.mark.parametrize("domain", BOUNDED, ids=repr)
def test_domains_are_values(domain):
    assert {pickle.loads(pickle.dumps(domain))} == {domain} != {sco.Box(0, 7)}
    assert eval(repr(domain), vars(sco) | {"array": np.array}) == domain
    with pytest.raises(AttributeError):
        domain.radius = 3


def test_a_box_keeps_its_own_bounds():
    high = np.ones(2)
    box = sco.Box(0, high)
    high[:] = -1
    assert box.project([5, -5]).tolist() == [1, 0]
    assert not box.high.flags.writeable
    with pytest.raises(ValueError, match="has 2 coordinates, but w has 3"):
        box.project(np.ones(3))


@pytest.mark.parametrize(
    ("kind", "arguments", "reason"),
    [
        (sco.Ball, [0], "radius must be positive"),
        (sco.Ball, [math.inf], "radius must be finite"),
        (sco.L1Ball, [math.nan], "radius must be finite"),
        (sco.Ball, ["1"], "radius must be a number"),
        (sco.LpBall, [1], "p must be above 1"),
        (sco.LpBall, [3], "at most 2"),
        (sco.Box, [[0, 2], 1], "empty: in coordinate 1"),
        (sco.Box, [math.inf, math.inf], "empty"),
        (sco.Box, [math.nan, 1], "NaN"),
        (sco.Box, [None, 1], "NaN"),
        (sco.Box, [[0, 0], [1, 1, 1]], "low has 2 entries"),
        (sco.Box, [[], 1], "number or a vector"),
    ],
)
def test_bad_domains_are_refused(kind, arguments, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        kind(*arguments)
