"""`sco fit` on large files, from the start of the process to its end, and `sco.read` alone."""

import json
import os
import subprocess
import sys
import time
from itertools import islice

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import sco
from bench import recipes

ROWS, DIM = 160_000, 200_000
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
# liblinear's dual is scikit-learn's fastest solver here. It stops at its loosest tolerance, far
# short of the gap that sco proves.
PEER = """
import sys
from sklearn.datasets import load_svmlight_file
from sklearn.linear_model import LogisticRegression
X, y = load_svmlight_file(sys.argv[1])
X.indices, X.indptr = X.indices.astype("int32"), X.indptr.astype("int32")
LogisticRegression(solver="liblinear", dual=True, tol=1).fit(X, y)
"""
TABLE_PEER = """
import sys
import pandas as pd
from sklearn.linear_model import LogisticRegression
X = pd.read_csv(sys.argv[1])
y = X.pop("y")
LogisticRegression().fit(X, y)
"""


@pytest.fixture(scope="module")
def path(request):
    path = request.config.cache.mkdir("files") / "sparse.svm"
    if not path.exists():
        dump_svmlight_file(*recipes.sparse(ROWS, DIM, 57), f"{path}.part")
        os.replace(f"{path}.part", path)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The same rows in each format."""
    folder, (X, y) = tmp_path_factory.mktemp("formats"), recipes.dense(50_000, 50)
    X = X.round(6)
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(folder / "rows.csv", index=False)
    dump_svmlight_file(X, y, str(folder / "rows.svm"))
    np.savez(folder / "rows.npz", X=X, y=y)
    return folder


def python(*words):
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, env=ONE_THREAD, check=True, capture_output=True).stdout


def peak_memory(*words):
    # The peak that the system reports for a child can be its parent's, so it is sampled.
    child = psutil.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    peak = 0
    while child.poll() is None:
        peak = max(peak, child.memory_info().rss)
        time.sleep(0.002)
    assert child.returncode == 0
    return peak


def test_fit_from_start_to_finish(race, path, tmp_path):
    def ours():
        options = "--l2", 1 / ROWS, "--json", "--out", tmp_path / "model"
        assert json.loads(python("-m", "sco", "fit", path, *options))["converged"]

    workload = f"sco fit, {path.stat().st_size / 1e6:.0f} MB of svmlight"
    race(workload, ours, {"scikit-learn": lambda: python("-c", PEER, path)}, target=2, rounds=2)


def test_fit_of_a_table_from_start_to_finish(race, folder):
    path = folder / "rows.csv"
    race(
        f"sco fit, {path.stat().st_size / 1e6:.0f} MB of CSV",
        lambda: python("-m", "sco", "fit", path, "--target", "y", "--l2", 1 / 50_000),
        {"pandas and scikit-learn": lambda: python("-c", TABLE_PEER, path)},
        target=1,
        rounds=2,
    )


@pytest.mark.parametrize(
    ("suffix", "name", "peer"),
    [
        ("svm", "scikit-learn", load_svmlight_file),
        ("csv", "pandas", lambda path: np.ascontiguousarray(pd.read_csv(path))),
        ("npz", "NumPy", lambda path: dict(np.load(path))),
    ],
    ids=["svm", "csv", "npz"],
)
def test_read(race, folder, suffix, name, peer):
    path = folder / f"rows.{suffix}"
    workload = f"sco.read, 50,000 × 50, .{suffix}"
    race(workload, lambda: sco.read(path), {name: lambda: peer(path)}, target=1, rounds=3)


def test_one_pass_memory(report, path, tmp_path):
    tenth = tmp_path / "tenth.svm"
    with path.open() as file:
        tenth.write_text("".join(islice(file, ROWS // 10)))
    small, large = (peak_memory("-m", "sco", "fit", file, "--one-pass") for file in (tenth, path))
    peer = f"a tenth of the file {small / 1e6:.0f} MB"
    report("sco fit --one-pass, peak memory", f"{large / 1e6:.0f} MB", peer, small / large, 0.95)
