import math
import pickle

import numpy as np
import pytest
from scipy import stats

import sco
from sco import SparseVector
from sco.problems.masked import infinite

PROBLEM = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0))
MASK = sco.MissingData(math.inf)
SHIFT = sco.MissingData(math.inf, center=SparseVector({0: 0.5}))


def column(sample, j):
    return PROBLEM.losses(SparseVector({j: 1.0}), sample)


def test_sparse_vectors_are_a_vector_space():
    a, b = SparseVector({2**200: 4, 0: 3, 5: 0}), SparseVector([(0, 3.0), (1, -1)])
    assert list(a) == [0, 2**200]
    assert (a[5], 5 in a, a.norm()) == (0, False, 5)
    assert a - b == {1: 1, 2**200: 4}
    assert np.float64(2) * (a + b) / 4 == {0: 3, 1: -0.5, 2**200: 2}
    assert pickle.loads(pickle.dumps(a)) == a
    assert "2**20000" in repr(SparseVector({2**20000: 1}))


@pytest.mark.parametrize("entries", [{-1: 1}, {0.5: 1}, {0: math.nan}, {0: "1"}])
def test_sparse_vectors_refuse_bad_entries(entries):
    with pytest.raises((ValueError, TypeError), match=r"coordinate|entry"):
        SparseVector(entries)


def test_an_unseen_coordinate_has_no_empirical_risk_and_true_risk_one_half():
    sample = MASK.sample(1000, seed=0)
    unseen = sample.unseen(3)
    assert unseen == sorted(set(unseen))
    assert 985 < math.log2(unseen[0]) < 1006
    w = SparseVector({unseen[0]: 1.0})
    assert PROBLEM.empirical_risk(w, sample) == 0
    assert PROBLEM.risk(w, MASK) == pytest.approx(0.5, abs=1e-15)
    assert 400 < column(sample, unseen[0] + 1).sum() < 600
    assert pickle.loads(pickle.dumps(sample)).unseen(3) == unseen


@pytest.mark.parametrize(("n", "p"), [(1000, 0.5), (5000, 0.5), (300, 0.2)])
def test_the_first_unseen_coordinate_is_geometric(monkeypatch, n, p):
    monkeypatch.setattr(infinite, "_HEAD", 64)
    truth = sco.MissingData(math.inf, p_observed=p)
    firsts = [truth.sample(n, seed).unseen(1)[0] for seed in range(600)]
    scaled = [2 ** (math.log2(j) + n * math.log2(1 - p)) for j in firsts]
    assert stats.kstest(scaled, "expon").pvalue > 1e-3
    assert stats.binomtest(sum(j % 2 for j in firsts), len(firsts)).pvalue > 1e-3


@pytest.mark.parametrize(("n", "p"), [(1, 0.5), (3, 0.5), (3, 0.2)])
def test_far_columns_have_the_law_of_independent_bits(n, p):
    sample = sco.MissingData(math.inf, p_observed=p).sample(n, seed=1)
    bits = sample.restrict(range(2**80, 2**80 + 3000)).alpha
    observed = np.bincount(2 ** np.arange(n) @ bits, minlength=2**n)
    ones = np.bitwise_count(np.arange(2**n))
    assert stats.chisquare(observed, 3000 * p**ones * (1 - p) ** (n - ones)).pvalue > 1e-3


@pytest.mark.parametrize("rows", [slice(None), slice(1, None), [0, 1, 3, 3]])
def test_unseen_agrees_with_the_columns_on_both_sides_of_the_head(monkeypatch, rows):
    monkeypatch.setattr(infinite, "_HEAD", 64)
    sample = MASK.sample(4, seed=3)[rows]
    expected = np.flatnonzero(~sample.restrict(range(600)).alpha.any(axis=0)).tolist()
    assert sample.unseen(len(expected)) == expected


def test_leaving_one_row_out_uncovers_a_coordinate_half_the_time():
    moved = 0
    for seed in range(60):
        sample = MASK.sample(60, seed)
        (first,) = sample[1:].unseen(1)
        assert not column(sample, first)[1:].any()
        moved += column(sample, first)[0]
    assert stats.binomtest(int(moved), 60).pvalue > 1e-3


def test_leading_coordinates_are_those_of_finite_dimension():
    w = SparseVector({0: 0.1, 70: -0.3, 999: 0.5})
    finite = sco.MissingData(1000, center=SHIFT.center)
    for penalty in (None, sco.ElasticNet(0.1, 0.2), sco.TieBreak(0.01)):
        problem = sco.Problem(sco.MaskedNorm(), penalty=penalty)
        samples = SHIFT.sample(7, seed=2), finite.sample(7, seed=2)
        np.testing.assert_allclose(*(problem.losses(w, sample) for sample in samples), rtol=1e-14)
        gradient = problem.subgradient(w, samples[0]).at(range(1000))
        np.testing.assert_allclose(gradient, problem.subgradient(w, samples[1]), atol=1e-15)
        assert problem.risk(w, SHIFT) == pytest.approx(problem.risk(w, finite), rel=1e-13)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: MASK.sample(5).unseen(), "give a limit"),
        (lambda: MASK.sample(5).to_arrays(), "finite dim"),
        (lambda: MASK.sample(100)[:50].unseen(1), "draw a sample of 50"),
        (lambda: MASK.sample(10**10).unseen(1), "limit"),
        (lambda: PROBLEM.risk([0.0], MASK), "SparseVector"),
        (lambda: sco.Problem(sco.MaskedNorm(), sco.Simplex()).risk(SparseVector(), MASK), "a ball"),
    ],
)
def test_what_infinite_dimension_refuses(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
