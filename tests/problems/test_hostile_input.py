"""Whatever is thrown at samples, problems and domains gives the right answer or a clear error."""

import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes
from scipy import sparse

import sco
from tests.learners.solvers.cases import LOSSES
from tests.learners.solvers.oracle_cases import squares
from tests.reference import parts

EVERY_LOSS = [*LOSSES, *(sco.Distance(p) for p in (1, 2, 3, math.inf))]
DOMAINS = [sco.Ball(), sco.L1Ball(), sco.LpBall(1.5), sco.Simplex(), sco.Box(-1, 2)]
BALL = sco.Problem(sco.Linear(), sco.Ball())
# Each reads every row of a sample of points, by a way of its own.
READERS = [
    lambda sample: BALL.losses(np.arange(1.0, 5), sample),
    lambda sample: BALL.subgradient(np.ones(4), sample),
    lambda sample: BALL.subgradient(np.ones(4), sample[::-1]),
    lambda sample: [BALL.empirical_risk(np.ones(4), sample[i]) for i in range(len(sample))],
    lambda sample: sco.Problem(sco.Distance(1.5)).subgradient(np.ones(4), sample),
    lambda sample: sco.Problem(sco.CustomLoss(squares)).subgradient(np.ones(4), sample),
    lambda sample: sco.ERM().fit(sco.Problem(sco.Distance(1)), sample).objective,
    lambda sample: sco.ERM().fit(sco.Problem(sco.Distance(2)), sample).objective,
    lambda sample: sco.FTL().fit(BALL, sample).last,
    lambda sample: sco.FTL().fit(sco.Problem(sco.Distance(1)), sample).n_iter,
]

awkward = st.sampled_from([0, 1, -1, 0.5, 3, 1e300, -1e300, 1e-300, 5e-324, math.nan, math.inf])
anything = st.one_of(
    arrays(scalar_dtypes(), array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)),
    arrays(float, array_shapes(max_dims=2, min_side=0, max_side=3), elements=awkward),
    st.recursive(st.none() | st.integers() | awkward | st.text(max_size=2), st.lists, max_leaves=4),
    st.sampled_from([{}, {1}, 10**400, [10**400], len, range(2), b"ab", sco.SparseVector({1: 2})]),
)


def laid_out(array, layout):
    """The same numbers, strided, backwards or in Fortran's order."""
    return [array, np.repeat(array, 2, 0)[::2], array[::-1].copy()[::-1], array.T.copy().T][layout]


@settings(max_examples=400)
@given(st.sampled_from(EVERY_LOSS), st.integers(0, 4), st.sampled_from([1, 2, 9]), st.data())
def test_extreme_numbers(loss, layout, dim, data):
    mostly_tame = st.one_of(awkward, *[st.sampled_from([0, 1, -1])] * data.draw(st.integers(1, 9)))
    X, y, w = (
        data.draw(arrays(float, shape, elements=mostly_tame)) for shape in ((3, dim), 3, dim)
    )
    labels = [laid_out(y, layout % 4)] * (loss.sample_type is sco.Labeled)
    sample = loss.sample_type(sparse.csr_array(X) if layout == 4 else laid_out(X, layout), *labels)
    with np.errstate(all="ignore"):
        values, gradients = parts.examples(loss, w, X, y)
        # Where huge terms cancel, the order of a sum decides its value.
        settled = np.all((np.abs(X * w) > 1e100).sum(axis=1) < 2) or loss not in LOSSES
    valid = all(np.isfinite(a).all() for a in (X, w, *labels))
    valid &= loss not in LOSSES[:3] or (np.abs(y) == 1).all()
    tame = valid and np.isfinite(values).all() and np.isfinite(gradients).all() and settled
    problem, w = sco.Problem(loss), laid_out(w, layout % 4)
    try:
        found = problem.losses(w, sample), problem.subgradient(w, sample)
    except ValueError:
        with np.errstate(all="ignore"):
            assert not tame or not np.isfinite(X @ w).all()
        return
    assert valid
    assert not any(np.isnan(part).any() for part in found)
    if tame:
        np.testing.assert_allclose(found[0], values, 1e-12, 1e-307)
        error = np.abs(found[1] - (gradients / 3).sum(axis=0))
        assert np.all(error <= 1e-12 * np.abs(gradients).max() + 1e-307)


def by_definition(matrix):
    """What the three arrays mean, or None if they are malformed."""
    data, indices, starts = matrix.data, matrix.indices, matrix.indptr
    if starts.size != 4 or data.size != indices.size or starts[0] < 0 or starts[3] > data.size:
        return None
    used = indices[starts[0] : starts[3]]
    if (starts[1:] < starts[:-1]).any() or ((used < 0) | (used >= 4)).any():
        return None
    dense = np.zeros((3, 4))
    np.add.at(dense, (np.repeat(range(3), np.diff(starts)), used), data[starts[0] : starts[3]])
    return dense


@settings(max_examples=600)
@given(st.sampled_from(READERS), st.sampled_from([np.int32, np.int64]), st.booleans(), st.data())
def test_malformed_csr_before_and_after_it_is_borrowed(read, index_type, borrowed_first, data):
    matrix = sparse.csr_array(np.array([[1.0, 0, 2, 0], [0, 3, 4, 5], [6, 0, 0, 7]]))
    matrix.indices, matrix.indptr = index_type(matrix.indices), index_type(matrix.indptr)
    sample = sco.Points(matrix) if borrowed_first else None
    limits = np.iinfo(index_type)
    numbers = st.integers(-1, 8) | st.sampled_from([limits.min, limits.max])
    for name in data.draw(st.lists(st.sampled_from(["indices", "indptr"]), min_size=1, max_size=2)):
        array = getattr(matrix, name)
        array[data.draw(st.integers(0, array.size - 1))] = data.draw(numbers)
    if name := data.draw(st.sampled_from([None] * 9 + ["data", "indices", "indptr"])):
        setattr(matrix, name, getattr(matrix, name)[:-1])
    if (dense := by_definition(matrix)) is None:
        with pytest.raises(ValueError, match=r"malformed CSR|out of range"):
            read(sample or sco.Points(matrix))
    else:
        found = read(sample or sco.Points(matrix))
        np.testing.assert_allclose(found, read(sco.Points(dense)), atol=1e-7)


@pytest.mark.parametrize("form", ["csc", "coo", "bsr"])
@pytest.mark.parametrize("index", [-1, 10**9])
def test_other_malformed_sparse_formats(form, index):
    matrix = sparse.eye_array(3, format=form)
    (matrix.col if form == "coo" else matrix.indices)[1] = index
    with pytest.raises(ValueError, match=r"ind(ex|ices)"):
        sco.Points(matrix)


@pytest.mark.parametrize("read", READERS[1:3] + READERS[4:])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("part", "value"), [("matrix", 9), ("matrix", np.nan), ("weights", -1), ("weights", np.nan)]
)
def test_an_array_that_changes_after_it_is_borrowed(read, storage, part, value):
    matrix, weights = storage(np.arange(1.0, 13).reshape(3, 4) ** 2), np.ones(3)
    sample = sco.Points(matrix, weights=weights)
    read(sample)
    stored = matrix.data if sparse.issparse(matrix) else matrix.ravel()
    (stored if part == "matrix" else weights)[2] = value
    if value == 9:
        np.testing.assert_array_equal(read(sample), read(sco.Points(matrix.copy())))
    else:
        with pytest.raises(ValueError, match=r"NaN|negative weight"):
            read(sample)


@settings(max_examples=300)
@given(st.sampled_from(DOMAINS), anything)
def test_domains_take_anything(domain, v):
    with suppress(TypeError, ValueError):
        assert domain.contains(v) in (True, False)
    for method in (domain.project, domain.linear_minimizer):
        try:
            w = method(v)
        except (TypeError, ValueError):
            continue
        assert domain.contains(w, tol=1e-14)
        assert isinstance(v, sco.SparseVector) or np.array_equal(w, method(np.array(v, float)))


@pytest.mark.parametrize("domain", DOMAINS, ids=repr)
@pytest.mark.parametrize("dim", [1, 21, 2**17 + 5])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_domains_name_an_entry_that_is_not_finite(domain, dim, bad):
    v = np.random.default_rng(0).normal(size=dim)
    v[-1] = bad
    for method in (domain.project, domain.linear_minimizer, domain.support):
        with pytest.raises(ValueError, match=f"at position {dim - 1}"):
            method(v)


@settings(max_examples=400)
@given(st.sampled_from(["X", "y", "weights", "w", "sample"]), anything)
def test_problems_take_anything(name, value):
    given = {"X": np.eye(2), "y": [1, 2], "weights": None, "w": [3, 5]} | {name: value}
    problem = sco.Problem(sco.Absolute())
    try:
        sample = sco.Labeled(given["X"], given["y"], weights=given["weights"])
        risk = problem.empirical_risk(given["w"], given.get("sample", sample))
    except (TypeError, ValueError):
        return
    w = value.to_array(2) if isinstance(value, sco.SparseVector) else np.array(given["w"], float)
    errors = np.abs(np.array(given["X"], float) @ w - np.array(given["y"], float))
    assert risk == pytest.approx(errors @ sample.shares())


@settings(max_examples=200)
@given(st.sampled_from(["loss", "domain", "penalty", "intercept", "lipschitz", "norm"]), anything)
def test_a_problems_refusal_names_the_option(name, value):
    try:
        problem = sco.Problem(**{"loss": sco.Hinge()} | {name: value})
    except (TypeError, ValueError) as error:
        assert name in str(error)
    else:
        assert problem.empirical_risk([0] * (1 + problem.intercept), sco.Labeled([[1]], [1])) == 1
