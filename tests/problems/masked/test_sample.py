import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

import sco
from tests.reference import masked as twin

NORM, SQUARED = sco.Problem(sco.MaskedNorm()), sco.Problem(sco.MaskedSquared())


def stored_at(values, seen, index_type=np.int32):
    matrix = sparse.csr_array(seen.astype(values.dtype))
    matrix.data = values[seen]
    matrix.indices, matrix.indptr = (
        matrix.indices.astype(index_type),
        matrix.indptr.astype(index_type),
    )
    return matrix


def layouts(x, alpha):
    """Each way to write a sample, with the (x, alpha) that it means."""
    seen, shared = alpha > 0, np.broadcast_to(x[0], x.shape)
    yield (np.where(seen, x, np.nan),), x, seen
    yield (np.where(seen, x, np.nan), alpha), x, alpha
    yield (x, seen), x, seen
    yield (np.asfortranarray(x), seen.astype(int).tolist()), x, seen
    yield (x[0], alpha), shared, alpha
    yield (x[:1], sparse.csr_array(alpha)), shared, alpha
    yield (stored_at(x, seen),), x, seen
    yield (stored_at(x, seen, np.int64).tocoo(),), x, seen
    yield (stored_at(x, seen, np.int64), stored_at(alpha, seen)), x, alpha
    yield (x, sparse.csc_matrix(seen)), x, seen
    yield (sparse.csr_array(x), alpha), x, alpha
    yield (sparse.csr_matrix(x), sparse.csr_matrix(alpha)), x, alpha


@given(
    n=st.integers(1, 6),
    dim=st.sampled_from([1, 2, 3, 15, 16, 21, 700]),
    dtype=st.sampled_from([np.float64, np.float32]),
    seed=st.integers(0, 99),
)
def test_every_layout_equals_the_twin(instruction_set, n, dim, dtype, seed):
    rng = np.random.default_rng(seed)
    points = (rng.standard_normal((n, dim)) * (rng.random((n, dim)) < 0.8)).astype(dtype)
    confidences = (rng.random((n, dim)) * (rng.random((n, dim)) < 0.6)).astype(dtype)
    w, weights = rng.standard_normal(dim), rng.random(n) + 0.1
    for arguments, x, alpha in layouts(points, confidences):
        sample = sco.Masked(*arguments, weights=weights)
        expected = twin.distances(w, x, alpha)
        np.testing.assert_allclose(NORM.losses(w, sample), expected, rtol=1e-13)
        np.testing.assert_allclose(SQUARED.losses(w, sample[::-1]), expected[::-1] ** 2, rtol=1e-13)
        gradient = twin.norm_subgradient(w, x, alpha, weights / weights.sum())
        np.testing.assert_allclose(NORM.subgradient(w, sample), gradient, atol=1e-14)
        np.testing.assert_array_equal(sample.unseen(), np.flatnonzero(~alpha.any(axis=0)))
        restored = pickle.loads(pickle.dumps(sample)).to_arrays()
        np.testing.assert_allclose(twin.distances(w, *restored), expected, rtol=1e-13)


def test_squared_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    sample, w = sco.Masked(rng.random((5, 3)), rng.random((5, 3))), rng.random(3)
    slopes = [
        (SQUARED.empirical_risk(w + h, sample) - SQUARED.empirical_risk(w - h, sample)) / 2e-4
        for h in 1e-4 * np.eye(3)
    ]
    np.testing.assert_allclose(SQUARED.subgradient(w, sample), slopes, rtol=1e-8)


def test_an_empty_row_has_loss_zero_and_counts():
    sample = sco.Masked([[3.0, 4.0], [np.nan, np.nan]])
    assert NORM.empirical_risk([0, 0], sample) == 2.5


def test_the_subgradient_at_a_kink_is_zero():
    np.testing.assert_array_equal(NORM.subgradient([1, 9], sco.Masked([[1, np.nan]])), [0, 0])


def test_rows_of_weight_zero_observe_nothing():
    assert list(sco.Masked([[1, np.nan], [np.nan, 1]], weights=[1, 0]).unseen()) == [1]


def test_arrays_are_borrowed_and_left_alone():
    x, alpha = np.ones((3, 2), np.float32), np.ones((3, 2), bool)
    x.flags.writeable = alpha.flags.writeable = False
    sample = sco.Masked(x, alpha)
    assert sample.x is x
    assert sample.alpha is alpha


def test_unsorted_and_repeated_entries_are_summed():
    x = sparse.csr_array(([1.0, 1, 1, -2], [1, 0, 0, 0], [0, 3, 4]), shape=(2, 2))
    np.testing.assert_array_equal(sco.Masked(x).to_arrays(), ([[2, 1], [-2, 0]], [[1, 1], [1, 0]]))
    assert list(x.indices) == [1, 0, 0, 0]


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_extreme_values(scale):
    sample = sco.Masked([[3 * scale, 4 * scale]])
    assert NORM.empirical_risk([0, 0], sample) == pytest.approx(5 * scale, rel=1e-15, abs=0)
    np.testing.assert_allclose(NORM.subgradient([0, 0], sample), [-0.6, -0.8])


def test_no_cancellation_far_from_the_origin():
    assert NORM.empirical_risk([1e9 + 3, 1e9 + 4], sco.Masked([[1e9, 1e9]])) == 5


def test_same_bits_on_any_number_of_threads():
    x = np.random.default_rng(0).standard_normal((30_001, 37))
    sample, results = sco.Masked(np.where(x > 1, np.nan, x)), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(np.append(NORM.losses(x[0], sample), NORM.subgradient(x[0], sample)))
    np.testing.assert_array_equal(*results)
    expected = twin.norm_subgradient(x[0], *sample.to_arrays(), sample.shares())
    np.testing.assert_allclose(results[0][-37:], expected, atol=1e-13)


def malformed(**arrays):
    matrix = sparse.csr_array(np.eye(3))
    vars(matrix).update({name: np.array(value, np.int32) for name, value in arrays.items()})
    return matrix


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1, 2], [3, np.inf]],), "inf in row 1, column 1"),
        ((np.ones((0, 2)),), "empty"),
        ((np.ones((2, 0)),), "empty"),
        ((np.ones(3),), "one row per example"),
        ((np.ones((2, 3)), np.ones((2, 2))), "shape"),
        ((np.ones(3), np.ones((2, 2), bool)), "shape"),
        (([[1, 1]], [[0.5, 1.5]]), r"1.5 in row 0, column 1; confidences must lie in \[0, 1\]"),
        (([[1, 1]], [[-0.5, 1]]), "confidences"),
        (([[1, 1]], [[np.nan, 1]]), "confidences"),
        ((np.ones(3), 2 * sparse.eye_array(3)), "confidences"),
        (([[np.nan, 1]], [[0.5, 1]]), "NaN in row 0, column 0"),
        ((malformed(indices=[0, 3, 1]),), "out of range in row 1"),
        ((malformed(indices=[0, -1, 1]),), "out of range"),
        ((malformed(indices=[0, 1]),), "malformed"),
        ((malformed(indptr=[0, 2, 1, 3]),), "indptr"),
        ((malformed(indptr=[0, 1, 2, 9]),), "indptr"),
        ((np.ones(3), malformed(indices=[0, 7, 1])), "out of range"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        sco.Masked(*arguments)


def test_indices_changed_after_borrowing_are_refused():
    x = sparse.csr_array(np.eye(3))
    sample = sco.Masked(x)
    x.indices[1] = 10**9
    with pytest.raises(ValueError, match="row 1"):
        NORM.subgradient(np.ones(3), sample)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_column_ranges_hold_zero_and_the_observed_values(instruction_set, dtype):
    x = np.random.default_rng(0).normal(1, 1, (11, 21)).astype(dtype)
    x[::2, ::3] = x[:, 5] = np.nan
    expected = np.nan_to_num(x).min(axis=0, initial=0), np.nan_to_num(x).max(axis=0, initial=0)
    for sample in (sco.Masked(x), sco.Masked(sparse.csr_array(x))):
        assert np.array_equal(sample.column_ranges(), expected)
