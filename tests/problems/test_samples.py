import pickle
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import sparse

import sco
from sco.problems.matrices import arrays_of

X, Y = np.array([[1.0, 0], [0, 1], [1, 1], [0, 0], [3, -2]]), np.arange(5.0)
SQUARED, LINEAR = sco.Problem(sco.Squared()), sco.Problem(sco.Linear())


def entries(sample):
    """The matrix, as the core reads it."""
    points = sco.Points(sample.X) if isinstance(sample, sco.Labeled) else sample
    return np.column_stack([LINEAR.losses(w, points) for w in np.eye(sample.dim)])


def csr(matrix, index_type):
    matrix = sparse.csr_array(matrix)
    matrix.indices, matrix.indptr = (a.astype(index_type) for a in arrays_of(matrix)[1:])
    return matrix


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("storage", ["dense", "mapped", np.int32, np.int64])
def test_arrays_are_borrowed_and_left_unchanged(dtype, storage, tmp_path):
    rng = np.random.default_rng(0)
    matrix, y = rng.random((500, 400), dtype), rng.random(500, dtype)
    weights, size = rng.random(500), matrix.nbytes
    if storage == "mapped":
        np.save(tmp_path / "X.npy", matrix)
        matrix = np.load(tmp_path / "X.npy", mmap_mode="r")
    elif storage != "dense":
        matrix = csr(matrix, storage)
    for array in (*arrays_of(matrix), y, weights):
        array.flags.writeable = False
    tracemalloc.start()
    try:
        sample = sco.Labeled(matrix, y, weights=weights)
        SQUARED.subgradient(np.ones(400), sample[100:])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size / 10
    held = (*arrays_of(sample.X), sample.y, sample.weights)
    assert all(map(np.shares_memory, held, (*arrays_of(matrix), y, weights)))


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.int8,
        np.float16,
        np.longdouble,
        pd.DataFrame,
        np.ma.array,
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: np.frombuffer(b"0" + X.tobytes(), offset=1).reshape(X.shape),
        lambda X: sparse.csr_matrix(X.astype(int)),
        *(getattr(sparse, f"{name}_array") for name in ("csc", "coo", "lil", "dok", "bsr", "dia")),
    ],
)
def test_anything_else_is_converted(convert):
    assert np.array_equal(entries(sco.Points(convert(X))), X)


def test_unsorted_and_repeated_indices_add_up():
    matrix = sparse.csr_array(([1.0, 1, 1, -2], [1, 0, 0, 0], [0, 3, 4]), shape=(2, 2))
    sample = sco.Points(matrix)
    assert entries(sample).tolist() == [[2, 1], [-2, 0]]
    assert sco.Problem(sco.Distance(1)).losses([0, 0], sample).tolist() == [3, 2]
    assert sco.ERM().fit(sco.Problem(sco.Distance(2)), sample).objective == pytest.approx(
        17**0.5 / 2
    )
    assert matrix.indices.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    "key",
    [2, -1, np.s_[1:4], np.s_[::-2], np.s_[3:99], [4, 0, -1], np.uint8([1, 2]), Y > 2],
    ids=str,
)
def test_selecting_rows(storage, key):
    part = sco.Labeled(storage(X), Y, weights=Y + 1)[key]
    rows = np.atleast_1d(np.arange(5)[key])
    assert (len(part), part.dim) == (rows.size, 2)
    assert np.array_equal(entries(part), X[rows])
    assert (part.y.tolist(), part.weights.tolist()) == (Y[rows].tolist(), (Y[rows] + 1).tolist())


@pytest.mark.parametrize(
    ("key", "error"),
    [
        (5, IndexError),
        ([0, -6], IndexError),
        (np.s_[2:2], ValueError),
        ([], ValueError),
        ([True, False], TypeError),
        ([[0, 1]], TypeError),
        (1.5, TypeError),
        ("x", TypeError),
        (np.s_[:, 0], TypeError),
    ],
    ids=str,
)
def test_bad_selections(key, error):
    with pytest.raises(error, match="row"):
        sco.Points(X)[key]


def test_weights_act_as_repeats_in_any_units():
    repeated = SQUARED.empirical_risk([1, -1], sco.Labeled(X, Y)[[0, 0, 2, 4, 4, 4]])
    for unit in (1, 1e-320, 5e307):
        sample = sco.Labeled(X, Y, weights=unit * np.array([2, 0, 1, 0, 3]))
        assert SQUARED.empirical_risk([1, -1], sample) == pytest.approx(repeated)
    with pytest.raises(ValueError, match="all weights are 0"):
        SQUARED.empirical_risk([1, -1], sco.Labeled(X, Y, weights=0 * Y))


@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_samples_are_immutable_and_picklable(storage):
    sample = pickle.loads(pickle.dumps(sco.Labeled(storage(X), Y, weights=Y)))
    assert repr(sample) == "Labeled(n=5, dim=2, weighted)"
    assert np.array_equal(entries(sample), X)
    assert np.array_equal(entries(pickle.loads(pickle.dumps(sco.Points(storage(X))))), X)
    with pytest.raises(AttributeError):
        sample.y = Y


def test_a_sample_follows_scipys_edits_in_place():
    matrix = sparse.csr_array(X)
    sample = sco.Points(matrix)
    with pytest.warns(sparse.SparseEfficiencyWarning):
        matrix[3, 1] = 7
    assert np.array_equal(entries(sample), matrix.toarray())
    matrix.data[:-1] = 0
    matrix.eliminate_zeros()
    assert np.array_equal(entries(sample), matrix.toarray())
    matrix.resize(5, 1)
    with pytest.raises(ValueError, match=r"changed shape from \(5, 2\) to \(5, 1\)"):
        entries(sample)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"X": np.empty((0, 2)), "y": []}, "at least one row"),
        ({"X": np.empty((5, 0))}, "at least one column"),
        ({"X": sparse.csr_array((5, 0))}, "at least one column"),
        ({"X": Y}, r"one row per example, but has shape \(5,\)"),
        ({"X": None}, "one row per example"),
        ({"X": [[1, 2], [3]]}, "regular array"),
        ({"X": X + 1j}, "complex"),
        ({"X": sparse.csr_array(X + 1j)}, "complex"),
        ({"X": X.astype(str)}, "real numbers"),
        ({"y": Y[:4]}, "y must be a vector of 5 entries"),
        ({"y": X}, "y must be a vector of 5 entries"),
        ({"weights": Y[:4]}, "weights must be a vector of 5 entries"),
        ({"weights": 2 - Y}, "row 4 has a negative weight"),
        ({"weights": [1, np.nan, 1, 1, 1]}, "weights holds NaN at position 1"),
    ],
)
def test_bad_samples(arguments, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        sco.Labeled(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize("loss", [sco.Linear(), sco.Distance(2)], ids=repr)
def test_a_pass_that_cannot_fit_is_refused_at_once(loss, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**8))
    sample = sco.Points(np.zeros((10**7, 1), np.float32))
    with pytest.raises(MemoryError, match="a pass over 10000000 rows"):
        sco.Problem(loss).empirical_risk([1], sample)


def test_a_copy_that_cannot_fit_is_refused_at_once():
    with pytest.raises(MemoryError, match="contiguous copy of Z"):
        sco.Points(np.broadcast_to(1.0, (10**7, 10**7)))
