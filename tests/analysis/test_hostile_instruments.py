"""Whatever the instruments are given, they answer rightly or refuse clearly, and heed Ctrl-C."""

import inspect
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

import sco
from sco import bounds, instances
from tests.interrupts import seconds_to_interrupt

REFUSALS = (ValueError, TypeError, MemoryError)
RIDGE = instances.ridge()
ODD = st.sampled_from(
    [0, 1, 3, -1, 0.5, 1e-300, 1e300, 10**30, 10**400, math.inf, math.nan, None, True, "1", [1]]
)
EXTREME = st.sampled_from([0.0, 1.0, -2.5, 1e-300, 1e300, -1e300])
THEOREMS = [
    function
    for name, function in inspect.getmembers(bounds, inspect.isfunction)
    if "lipschitz" in inspect.signature(function).parameters and not name.startswith("_")
]


@pytest.mark.parametrize("theorem", THEOREMS)
@settings(max_examples=25)
@given(data=st.data())
def test_a_theorem_gives_a_number_or_names_a_bad_constant(theorem, data):
    parameters = inspect.signature(theorem).parameters
    constants = {name: 2 for name, p in parameters.items() if p.default is p.empty}
    constants |= {"radius": 2} if theorem is bounds.regularized_erm else {}
    odd = data.draw(st.dictionaries(st.sampled_from(list(parameters)), ODD, min_size=1, max_size=2))
    try:
        value = theorem(**constants | odd)
    except REFUSALS as refusal:
        assert re.match(r"\w+ (must|is too large)|give either", str(refusal))
    else:
        assert value >= 0 or "regret" in odd


@pytest.mark.parametrize("name", instances.NAMED)
@given(n=ODD, dim=st.none() | ODD)
def test_an_instance_is_drawn_or_refused(name, n, dim):
    try:
        problem, truth = instances.by_name(name, n, **({} if dim is None else {"dim": dim}))
        sample = truth.sample(2)
    except REFUSALS:
        return
    assert len(sample) == 2
    assert problem.check_sample(sample) >= 1


@given(option=st.sampled_from(["n", "trials", "seed", "n_jobs", "kind", "executor"]), value=ODD)
def test_stability_is_measured_or_refused(option, value):
    if option == "n_jobs" and value in (3, -1, 10**30, 10**400):
        return
    try:
        found = sco.stability(sco.SGD(), *RIDGE, **{"n": 3, "trials": 2, option: value})
    except REFUSALS:
        return
    assert 0 <= found.mean <= found.max <= 4


@given(
    Z=arrays(float, (5, 2), elements=EXTREME),
    weights=st.none() | arrays(float, 5, elements=st.sampled_from([1.0, 1e-300, 1e300])),
    store=st.sampled_from([np.asfortranarray, csr_array, lambda Z: np.repeat(Z, 2, 1)[:, ::2]]),
)
def test_extreme_data_is_estimated_and_searched_without_overflow(Z, weights, store):
    problem = sco.Problem(sco.Linear(), sco.Ball(1.0))
    truth = sco.Empirical(sco.Points(store(Z), weights=weights))
    found = sco.estimate_risk(problem, [1, 0], truth, n=400)
    slack = 1e-12 * np.abs(Z).max()
    assert abs(found.value - problem.risk([1, 0], truth)) <= 5 * found.stderr + slack
    sample = truth.sample(3)
    gap = problem.subgradient([0, 0], truth.data) - problem.subgradient([0, 0], sample)
    witness = sco.deviation_witness(problem, sample, truth)
    assert witness.value == pytest.approx(math.hypot(*gap), rel=1e-4, abs=slack)


@pytest.mark.parametrize("w", [[], [1.0], [[0.0] * 3], [0, math.nan, 0], "abc", None])
def test_a_bad_point_is_named(w):
    with pytest.raises(REFUSALS, match=r"^w "):
        sco.estimate_risk(RIDGE.problem, w, RIDGE.distribution)


def test_a_data_set_spoilt_after_it_was_borrowed_is_refused():
    dense, sparse = np.ones((4, 2)), csr_array(np.ones((4, 2)))
    truths = [sco.Empirical(sco.Points(Z)) for Z in (dense, sparse)]
    dense[:], sparse.indices[:] = math.nan, 10**6
    for truth in truths:
        with pytest.raises(ValueError, match="row"):
            sco.estimate_risk(RIDGE.problem, [0, 0], truth)
        with pytest.raises(ValueError, match="row"):
            sco.stability(sco.SGD(), RIDGE.problem, truth, n=3)


def test_a_sample_from_another_distribution_is_refused():
    problem, truth = instances.mask(5)
    for other in (instances.mask(6), instances.mask(), RIDGE):
        with pytest.raises(REFUSALS):
            sco.deviation_witness(problem, other.distribution.sample(3), truth)


@pytest.mark.parametrize(
    "call",
    [
        lambda: sco.stability(sco.SGD(), *instances.shift(), n=10**13),
        lambda: sco.stability(sco.SGD(), *RIDGE, n=2, trials=10**13),
        lambda: sco.estimate_risk(RIDGE.problem, [0] * 3, RIDGE.distribution, 10**13),
        lambda: instances.ridge(10**30),
        lambda: instances.unstable_descent(2, 10**30),
    ],
)
def test_an_impossible_size_is_refused_before_any_allocation(call):
    with pytest.raises(MemoryError, match="is available"):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: sco.stability(sco.ERM(), *RIDGE, n=100, trials=10**6, n_jobs=1),
        lambda: sco.estimate_risk(RIDGE.problem, [0] * 999, instances.ridge(999)[1], 10**7),
        lambda: sco.deviation_witness(
            instances.mask(2**20).problem,
            instances.mask(2**20).distribution.sample(10**6),
            instances.mask(2**20).distribution,
        ),
    ],
    ids=["stability", "estimate_risk", "deviation_witness"],
)
def test_ctrl_c(call):
    assert seconds_to_interrupt(call) < 1
