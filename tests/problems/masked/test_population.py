import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import sco
from tests.reference import masked as twin

NORM, SQUARED = sco.Problem(sco.MaskedNorm()), sco.Problem(sco.MaskedSquared())


def risk(v, p=0.5, noise=0.0, problem=NORM):
    return problem.risk(v, sco.MissingData(len(v), p_observed=p, noise=noise))


def test_reference_answers(shared):
    cases = json.loads((shared / "values.json").read_text())["cases"]
    cases = [case for case in cases if case["kind"] == "population-risk"]
    assert len(cases) == 6
    for case in cases:
        given = case["input"]
        v = given.get("v") or np.full(given["copies"], given["value"], np.float32)
        truth = sco.MissingData(len(v), p_observed=given["p"], dtype=np.float32)
        expected = pytest.approx(float(case["answer"]["risk"]), abs=case["abs_tol"], rel=0)
        assert NORM.risk(v, truth) == expected, case["id"]


@given(
    v=st.lists(st.floats(-3, 3).map(lambda x: round(x, 6)), min_size=1, max_size=5),
    p=st.sampled_from([0, 1e-6, 0.01, 0.3, 0.5, 0.99, 1]),
    noise=st.sampled_from([0, 1e-9, 0.5, 1, 7]),
)
def test_equals_enumeration(v, p, noise):
    for power, problem in ((1, NORM), (2, SQUARED)):
        expected = twin.risk_by_enumeration(v, p, noise, power)
        assert risk(v, p, noise, problem) == pytest.approx(expected, rel=1e-12, abs=1e-300)


@pytest.mark.parametrize("noise", [0, 1e-3, 0.3, 1.0])
@pytest.mark.parametrize("p", [0.01, 0.5, 0.99, 1.0])
def test_summarised_coordinates_equal_the_full_integral(instruction_set, p, noise):
    rng = np.random.default_rng(0)
    v = rng.standard_normal(700) * np.exp(3 * rng.standard_normal(700))
    v[:50], v[50:60] = 0, noise
    assert risk(v, p, noise) == pytest.approx(twin.risk_by_quadrature(v, p, noise), rel=1e-12)


@pytest.mark.parametrize("p", [0.05, 0.5, 0.99])
def test_few_coordinates_among_many_zeros(p):
    v = np.zeros(1000)
    v[[3, 500, 999]] = 0.7, -0.31, 1e-4
    assert risk(v, p) == pytest.approx(twin.risk_by_enumeration(v[v != 0], p), rel=1e-12)


def test_millions_of_equal_coordinates_do_not_drift():
    d = 3_000_001
    expected = math.sqrt(0.5) * (1 - 1 / (8 * d) - 15 / (128 * d * d))
    assert risk(np.full(d, d**-0.5)) == pytest.approx(expected, abs=1e-13, rel=0)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
@pytest.mark.parametrize("d", [3, 1000])
def test_extreme_scales(scale, d):
    v = np.random.default_rng(1).standard_normal(d)
    assert risk(scale * v) / scale == pytest.approx(risk(v), rel=1e-12)


def test_agrees_with_the_samples_that_it_describes():
    truth = sco.MissingData(center=np.linspace(-1, 1, 9), p_observed=0.3, noise=0.4)
    problem, w = sco.Problem(sco.MaskedNorm(), penalty=sco.L2(0.1)), np.full(9, 0.2)
    losses = problem.losses(w, truth.sample(200_000, seed=3))
    assert abs(losses.mean() - problem.risk(w, truth)) < 4 * losses.std() / math.sqrt(len(losses))


def test_same_bits_on_any_number_of_threads():
    v = np.random.default_rng(2).standard_normal(1_500_000)
    with threadpool_limits(1):
        alone = risk(v, noise=0.5)
    with threadpool_limits(2):
        assert risk(v, noise=0.5) == alone


def test_other_losses_are_refused():
    with pytest.raises(TypeError, match="MaskedNorm"):
        sco.Problem(sco.Linear()).risk([0.0], sco.MissingData(1))
