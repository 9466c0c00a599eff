import gzip

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import sco
from sco.files import arrays

X = np.arange(30.0).reshape(10, 3)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_BYTES", 80)


@pytest.mark.parametrize("stored", [X, np.asfortranarray(X), X.astype(">i2"), X.astype("f4")])
def test_npy_whole_in_chunks_and_compressed(tmp_path, stored):
    path = tmp_path / "x.npy"
    np.save(path, stored)
    assert_array_equal(sco.read(path).Z, X)
    assert sco.read(path).Z.dtype == ("f4" if stored.dtype == "f4" else "f8")
    chunks = list(sco.read(path, target=-1, chunksize=4))
    assert_array_equal(np.vstack([np.column_stack([c.X, c.y]) for c in chunks]), X)
    (tmp_path / "x.npy.gz").write_bytes(gzip.compress(path.read_bytes()))
    assert_array_equal(sco.read(tmp_path / "x.npy.gz").Z, X)


def test_npz_with_text_labels(tmp_path):
    np.savez_compressed(tmp_path / "d.npz", X=X, y=["b"] * 7 + ["a"] * 3, notes=[1])
    with pytest.warns(UserWarning, match="notes"):
        sample = sco.read(tmp_path / "d.npz")
    assert_array_equal(sample.X, X)
    assert_array_equal(sample.y, [1] * 7 + [-1] * 3)
    assert sample.schema.classes == ("a", "b")


def test_sparse_npz(tmp_path):
    path = tmp_path / "d.npz"
    scipy.sparse.save_npz(path, scipy.sparse.csc_array(X))
    assert_array_equal(sco.read(path).Z.toarray(), X)
    assert_array_equal(sco.read(path, dim=2).Z.toarray(), X[:, :2])
    assert_array_equal(sco.read(path, target=0).y, X[:, 0])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"X": X, "y": np.ones(9)}, "shape"),
        ({"X": X, "y": np.ones(11)}, "shape"),
        ({"a": X, "b": X}, "must be called X"),
        ({"X": X.astype(object)}, "real numbers"),
        ({"X": X, "y": np.ones(10, object)}, "allow_pickle"),
        ({"X": np.ones((2, 2, 2))}, "matrix"),
        ({"format": "csr", "shape": (1, 2), "data": [1], "indices": [9], "indptr": [0, 1]}, "ind"),
    ],
)
def test_other_archives_are_refused(tmp_path, content, message):
    np.savez(tmp_path / "d.npz", **content)
    with pytest.raises(ValueError, match=message):
        sco.read(tmp_path / "d.npz")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["npy", "npz", "sparse"])
def test_a_changed_byte_is_read_or_refused(tmp_path, form):
    path = tmp_path / ("x.npy" if form == "npy" else "x.npz")
    if form == "sparse":
        scipy.sparse.save_npz(path, scipy.sparse.csr_array(X))
    else:
        np.save(path, X) if form == "npy" else np.savez(path, X=X, y=X[:, 0])
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(128 if form == "npy" else len(content), size=300):
        changed = rng.choice(list(b"\0\xff09(',<ifO")).astype(np.uint8).tobytes()
        path.write_bytes(content[:place] + changed + content[place + 1 :])
        try:
            assert len(sco.read(path)) <= len(X)
        except ValueError as error:
            refused += 1
            assert path.name in str(error)
    assert refused > 100


def test_a_short_file_is_refused(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, X)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ValueError, match="cut short"):
        sco.read(path)
