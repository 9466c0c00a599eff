"""Whatever comes in, a stream gives finite, feasible points or a clear error."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

import sco
from sco.problems.matrices import csr
from tests.learners.online.test_contract import DIM, LOSSES, METHODS

pytestmark = pytest.mark.usefixtures("lazy_in_any_dimension")

SIZES = st.sampled_from([1e-300, 1e-150, 1e-20, 0.5, 1.0, 1e20, 1e150, 1e300])
ENTRIES = st.sampled_from([0.0, 0.0, 1.0, -1.0, 0.3])
FAULTS = st.sampled_from([math.nan, math.inf, 1e300, -1e300, 1e-300, 5e-324, 1e100, 0.0])


@st.composite
def streams(draw):
    make, domain = draw(st.sampled_from(METHODS))
    loss = draw(st.sampled_from([loss for loss in LOSSES if type(loss) is not sco.CustomLoss]))
    l1, l2 = (draw(st.just(0) | SIZES) for _ in range(2))
    penalty = sco.ElasticNet(l1, l2) if l1 or l2 else None
    intercept = loss.sample_type is sco.Labeled and draw(st.booleans())
    problem = sco.Problem(loss, domain, penalty=penalty, intercept=intercept)
    step = draw(st.sampled_from([None, "free"]) | SIZES)
    average = draw(st.sampled_from(["uniform", "linear", "random", "last"]))
    return problem, make(step=step, average=average).start(problem, DIM)


def assert_sound(problem, run):
    fit = run.result()
    for w in (fit.w, fit.last):
        assert np.isfinite(w).all()
        assert problem.domain is None or problem.domain.contains(w[:DIM], tol=1e-9)
    assert not fit.n_iter or (math.isfinite(fit.mean_loss) and not math.isnan(fit.regret_bound))


def attempt(call):
    """An error must be one of the library's own, which say where or what."""
    try:
        call()
    except ValueError as error:
        assert any(word in str(error) for word in ("row", "holds", "malformed", "large")), error


@settings(max_examples=400)
@given(streams(), st.data())
def test_extreme_numbers(stream, data):
    problem, run = stream
    kind = problem.loss.sample_type
    for _ in range(3):
        X = data.draw(arrays(float, (4, DIM), elements=ENTRIES)) * data.draw(SIZES)
        X[data.draw(st.integers(0, 3)), 1] = data.draw(FAULTS)
        labels = [np.array([1, -1, -1, 1.0]) * data.draw(st.just(1) | SIZES)] * (
            kind is sco.Labeled
        )
        weights = data.draw(st.none() | arrays(float, 4, elements=SIZES))
        matrix = data.draw(st.sampled_from([np.asfortranarray, csr_array]))(X)
        attempt(lambda: run.update(kind(matrix, *labels, weights=weights)))  # noqa: B023
        assert_sound(problem, run)
    attempt(lambda: run.step_gradient(np.resize(X, DIM + problem.intercept)))
    assert_sound(problem, run)


@settings(max_examples=150)
@given(streams(), st.sampled_from(["indices", "indptr"]), st.data())
def test_a_matrix_damaged_after_it_was_borrowed(stream, part, data):
    problem, run = stream
    index_type = data.draw(st.sampled_from([np.int32, np.int64]))
    indices, starts = np.tile([0, 2, 5], 12).astype(index_type), np.arange(0, 37, 3, index_type)
    matrix, kind = csr(np.ones(36), indices, starts, DIM), problem.loss.sample_type
    sample = kind(matrix, *[np.ones(12)] * (kind is sco.Labeled))
    limits = np.iinfo(index_type)
    damage = st.integers(-2, 40) | st.sampled_from([limits.min, limits.max])
    getattr(matrix, part)[data.draw(st.integers(0, 12))] = data.draw(damage)
    attempt(lambda: run.update(sample))
    assert_sound(problem, run)
