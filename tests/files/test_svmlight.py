import bz2
import gzip
import lzma
import zipfile
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import sco
from sco._core.files.svmlight import Malformed, Parsed
from sco.files import svmlight
from tests.interrupts import seconds_to_interrupt
from tests.reference import svmlight as reference

CLEAN = "1 0:1 2:0.5\n-1 1:-2\n1\n"
CLEAN_X = [[1, 0, 0.5], [0, -2, 0], [0, 0, 0]]


def parse(text):
    try:
        parsed = Parsed(text, 2**63, True)
    except Malformed as fault:
        return fault.args[0] + 1
    entries = list(zip(parsed.indices.tolist(), parsed.values.tolist(), strict=True))
    rows = [entries[start:stop] for start, stop in pairwise(parsed.starts)]
    return list(zip(parsed.labels.tolist(), rows, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "# é: 1,2\n\n+1 qid:7 0:1\t2:.5 # note\n  \n-1.0 qid:7 1:-2e0 \n1#\n",
        "1 2:0.5 0:1\n-1 1:-3 1:1\n1\n",
    ],
)
@pytest.mark.parametrize("name", ["data.svm", "data.txt", "data"])
def test_files_as_people_write_them(saved, text, name):
    sample = sco.read(saved(text, name))
    assert_array_equal(sample.X.toarray(), CLEAN_X)
    assert_array_equal(sample.y, [1, -1, 1])


@pytest.mark.parametrize(
    "line", ["1 3", "1 4:", "1 :4", "1 -1:2", "1 2:nan", "1 2:1e999", "a 1:1", "1,2 1:1", "3:1"]
)
def test_a_faulty_line_is_refused_by_number(saved, monkeypatch, line):
    monkeypatch.setattr(svmlight, "BLOCK_SIZE", 20)
    with pytest.raises(ValueError, match=r"data\.txt: line 32: '"):
        sco.read(saved(f"{CLEAN * 10}\n{line}\n{CLEAN}", "data.txt"))


def test_an_index_is_the_same_column_in_every_file(saved):
    train = sco.read(saved("1 0:1 2:1\n", "train.svm"))
    assert_array_equal(sco.read(saved("1 2:1\n", "test.svm")).X.toarray(), [[0, 0, 1]])
    wider = saved("1 1:1 2:2 99999999999:3\n", "wider.svm")
    assert_array_equal(sco.read(wider, like=train).X.toarray(), [[0, 1, 2]])
    assert sco.read(saved("1 1:1\n", "narrower.svm"), dim=7).dim == 7


def test_indices_widen_when_a_late_one_needs_it(saved, monkeypatch):
    monkeypatch.setattr(svmlight, "BLOCK_SIZE", 4)
    sample = sco.read(saved("1 3:1\n1 5:1\n1 8589934592:2\n1 4:1\n", "data.svm"))
    assert sample.dim == 2**33 + 1
    assert_array_equal(sample.X.indices, [3, 5, 2**33, 4])


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("chunksize", [1, 7, 1000])
def test_chunks_share_the_columns_of_the_whole(saved, monkeypatch, chunksize, threads):
    monkeypatch.setattr(svmlight, "BLOCK_SIZE", 50)
    path = saved("".join(f"{k} {k // 2}:1 {k + 1}:{k}\n" for k in range(30)), "data.svm")
    with threadpool_limits(threads):
        whole, chunks = sco.read(path), list(sco.read(path, chunksize=chunksize))
    assert {len(chunk) for chunk in chunks[:-1]} <= {chunksize}
    assert_array_equal(np.vstack([chunk.X.toarray() for chunk in chunks]), whole.X.toarray())
    assert_array_equal(np.concatenate([chunk.y for chunk in chunks]), np.arange(30))


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_files_and_their_damage(tmp_path, suffix, module):
    path, packed = tmp_path / f"data.{suffix}", module.compress(CLEAN.encode())
    path.write_bytes(packed)
    assert_array_equal(sco.read(path).X.toarray(), CLEAN_X)
    for damaged in packed[:-6], CLEAN.encode():
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            sco.read(path)


def test_a_zip_of_one_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.svm", CLEAN)
    assert_array_equal(sco.read(tmp_path / "data.zip").X.toarray(), CLEAN_X)


@pytest.mark.parametrize(("name", "line"), [("a.svm.gz", b"1 1:2\n"), ("a.csv.gz", b"1,5,2\n")])
def test_ctrl_c_stops_a_long_read(tmp_path, name, line):
    (tmp_path / name).write_bytes(gzip.compress(line * 1_000_000) * 500)
    assert seconds_to_interrupt(lambda: sco.read(tmp_path / name, chunksize=10)) < 1


def test_public_files_match_scikit_learn(shared):
    datasets = pytest.importorskip("sklearn.datasets")
    for name in "heart_scale", "rcv1_test.svm", "svmlight_classification.txt":
        X, y = datasets.load_svmlight_file(shared / "data" / name, zero_based=True)
        sample = sco.read(shared / "data" / name)
        assert (sample.X != X).nnz == 0
        assert_array_equal(sample.y, y)
    with pytest.raises(ValueError, match="line 1: 'python'"):
        sco.read(shared / "data" / "svmlight_invalid.txt")


PIECES = [*"019  \t\n\n::.-+eE#,\0é", "qid:", "1 2:3", " 4:", "9" * 19, "0" * 19, "e-330", "e308"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_fuzzed_text_agrees_with_the_reference(text):
    assert parse(text) == reference.parse(text)


def test_mutated_lines_agree_with_the_reference():
    rng = np.random.default_rng(0)
    for _ in range(10_000):
        text = list("+1 qid:3 2:0.5 17:-3.25e-2 # c\n-1 4:7\n")
        for place in rng.integers(len(text), size=rng.integers(1, 4)):
            text[place] = "" if rng.random() < 0.3 else PIECES[rng.integers(len(PIECES))]
        text = "".join(text)
        assert parse(text) == reference.parse(text), text


def test_every_number_is_rounded_as_python_rounds_it():
    rng = np.random.default_rng(0)
    values = rng.normal(size=20_000) * 10.0 ** rng.integers(-100, 100, 20_000)
    words = [form % value for form in ("%r", "%.16g", "%.18e", "%.3f") for value in values.tolist()]
    # Integers at and beside the midpoints of neighbouring doubles.
    for low in rng.uniform(2**53, 2**63, 5000).tolist():
        middle = (Fraction(low) + Fraction(np.nextafter(low, np.inf))) // 2
        words += [str(middle + step) for step in (-1, 0, 1)]
    words += ["5e-324", "1e-400", "1.7976931348623157e308", "0." + "0" * 30 + "1", "-0", "0e99999"]
    parsed = Parsed("\n".join(words), 1, True).labels
    assert parsed.tobytes() == np.array([float(word) for word in words]).tobytes()
