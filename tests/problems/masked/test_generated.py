import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from threadpoolctl import threadpool_limits

import sco
from tests.interrupts import seconds_to_interrupt
from tests.reference import masked as twin

NORM = sco.Problem(sco.MaskedNorm())


def masks(n, dim, seed=0, p=0.5):
    return sco.MissingData(dim, p_observed=p).sample(n, seed).to_arrays()[1]


@pytest.mark.parametrize("p", [0, 0.001, 0.3, 0.5, 0.75, 1])
def test_bits_are_the_stated_function_of_seed_row_and_coordinate(instruction_set, p):
    expected = [[twin.observes(7, i, j, p) for j in range(150)] for i in range(4)]
    np.testing.assert_array_equal(masks(4, 150, 7, p), expected)


@pytest.mark.parametrize("p", [0.5, 0.3, 0.02])
def test_bits_are_independent_across_examples_coordinates_and_seeds(p):
    bits = (np.stack([masks(64, 2048, seed, p) for seed in range(8)]) - p) / math.sqrt(p * (1 - p))
    products = [bits]
    for axis, lags in enumerate([(1, 2), (1, 2, 3, 32), (1, 2, 7, 63, 64, 65, 128)]):
        products += [bits * np.roll(bits, lag, axis) for lag in lags]
    # Seed s + 1 must not replay seed s a row or a word later.
    products += [bits * np.roll(bits, (1, lag), (0, 1)) for lag in (1, -1)]
    products += [bits * np.roll(bits, (1, lag), (1, 2)) for lag in (64, -64)]
    scores = [product.mean() * math.sqrt(product.size) for product in products]
    assert np.abs(scores).max() < 4


def test_patterns_down_a_column_are_uniform():
    patterns = (2 ** np.arange(10) @ masks(10, 1 << 17, seed=5)).astype(int)
    assert stats.chisquare(np.bincount(patterns, minlength=1024)).pvalue > 1e-3


def test_noise_signs_are_fair_and_independent_of_the_masks():
    x, alpha = sco.MissingData(4096, noise=2.0).sample(64, 1).to_arrays()
    assert set(np.unique(x)) == {-2.0, 2.0}
    for product in (x / 2, x / 2 * (2 * alpha - 1), x * np.roll(x, 1, 0) / 4):
        assert abs(product.mean()) * math.sqrt(x.size) < 4


def test_a_coordinate_goes_unseen_in_63_percent_of_samples():
    truth, trials = sco.MissingData(1024), 20_000
    share = np.mean([len(truth.sample(10, seed).unseen(1)) for seed in range(trials)])
    assert abs(share - 0.6323) < 3.5 * math.sqrt(0.6323 * 0.3677 / trials)


@given(n=st.integers(1, 14), dim=st.integers(1, 9000), p=st.sampled_from([0, 0.1, 0.5, 0.7, 1]))
def test_unseen_lists_the_empty_columns(n, dim, p):
    sample = sco.MissingData(dim, p_observed=p).sample(n, seed=dim)
    expected = np.flatnonzero(~sample.to_arrays()[1].any(axis=0))
    np.testing.assert_array_equal(sample.unseen(), expected)
    np.testing.assert_array_equal(sample.unseen(limit=3), expected[:3])


def test_unseen_needs_no_memory_for_the_dimension():
    sample = sco.MissingData(2**50, center=sco.SparseVector({0: 0.5})).sample(20)
    (first,) = sample.unseen(limit=1)
    assert list(sco.MissingData(int(first) + 1).sample(20).unseen()) == [first]


def test_samples_are_prefixes_and_select_by_row():
    sample = sco.MissingData(100, noise=1.0).sample(12, seed=4)
    x, alpha = sample.to_arrays()
    parts = {
        (0, 1, 2): sco.MissingData(100, noise=1.0).sample(3, seed=4),
        (5, 6): sample[4:][1:3],
        (11, 2, 2): pickle.loads(pickle.dumps(sample[1:][[10, 1, 1]])),
        (7,): sample[::-1][4],
    }
    for rows, part in parts.items():
        np.testing.assert_array_equal(part.to_arrays(), (x[list(rows)], alpha[list(rows)]))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize(("n", "dim"), [(1, 1), (600, 7), (5, 65), (9, 2049), (3, 70_001)])
def test_passes_equal_their_twins(instruction_set, n, dim, noise, dtype):
    rng = np.random.default_rng(dim)
    truth = sco.MissingData(
        center=rng.standard_normal(dim), noise=noise, p_observed=0.4, dtype=dtype
    )
    sample, w = truth.sample(n, seed=2), rng.standard_normal(dim).astype(dtype)
    x, alpha = sample.to_arrays()
    assert x.dtype == dtype
    np.testing.assert_allclose(NORM.losses(w, sample), twin.distances(w, x, alpha), rtol=1e-13)
    expected = twin.norm_subgradient(w.astype(float), x, alpha, sample.shares())
    np.testing.assert_allclose(NORM.subgradient(w, sample), expected, atol=1e-14)


def test_same_bits_on_any_number_of_threads():
    w = np.random.default_rng(0).standard_normal(300_001)
    sample, results = sco.MissingData(w.size, noise=0.1).sample(9), []
    for threads in (1, 2):
        with threadpool_limits(threads):
            results.append(np.append(NORM.losses(w, sample), NORM.subgradient(w, sample)))
    np.testing.assert_array_equal(*results)


def test_long_passes_answer_ctrl_c():
    w = np.ones(1 << 20)
    sample = sco.MissingData(w.size).sample(10**6)
    assert seconds_to_interrupt(lambda: NORM.empirical_risk(w, sample)) < 1
    assert seconds_to_interrupt(sco.MissingData(2**60).sample(70).unseen) < 1


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({}, ValueError, "give dim"),
        ({"dim": 0}, ValueError, "dim"),
        ({"dim": 2.5}, TypeError, "integer"),
        ({"dim": 2**70}, MemoryError, "math.inf"),
        ({"dim": 3, "p_observed": 1.5}, ValueError, "p_observed"),
        ({"dim": 3, "noise": -1}, ValueError, "noise"),
        ({"dim": 3, "center": [1, 2]}, ValueError, "3 entries"),
        ({"dim": 3, "center": 1.0}, ValueError, "center"),
        ({"center": [1, np.inf]}, ValueError, "inf"),
        ({"center": [1e300], "dtype": np.float32}, ValueError, "inf"),
        ({"dim": 3, "center": sco.SparseVector({3: 1})}, ValueError, "out of range"),
        ({"dim": 3, "dtype": int}, ValueError, "dtype"),
        ({"dim": math.inf, "noise": 0.1}, ValueError, "noise"),
        ({"dim": math.inf, "center": [0.5]}, ValueError, "SparseVector"),
    ],
)
def test_bad_options_name_their_cause(options, error, cause):
    with pytest.raises(error, match=cause):
        sco.MissingData(**options)


def test_impossible_sizes_are_refused():
    sample = sco.MissingData(2**45).sample(3)
    for call in (sample.to_arrays, sample.unseen, lambda: NORM.losses(sco.SparseVector(), sample)):
        with pytest.raises(MemoryError, match="GiB"):
            call()
