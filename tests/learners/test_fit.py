import json
import math
import zipfile
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sco
from sco.learners import archive
from sco.learners.fit import Guarantee

SAVED = Path(__file__).parent / "saved_fits"

# The files in SAVED hold these two. Neither they nor these may ever change.
FINITE = sco.Fit(
    w=np.array([0.5, -2, 1], np.float32),
    params={"lam": 0.25, "solver": "newton", "steps": (1, None), "shape": [{2: True}]},
    n_iter=7,
    intercept=True,
    objective=0.1,
    gap=math.inf,
    converged=False,
    last=np.array([1.0, 2, 3]),
    mean_loss=0.75,
    regret_bound=1e-300,
    losses=np.array([0.5, 1]),
    points=np.eye(3),
    trace=pd.DataFrame({"iteration": [1, 2], "gap": [math.nan, 0.5]}),
    schema=sco.Schema(
        dim=2,
        columns=("größe", "=b"),
        fields=("größe", "id", "=b", "y"),
        header=True,
        target="y",
        classes=("no", "yes"),
    ),
    guarantee=Guarantee("sgd", {"n": 100, "lipschitz": 2.0, "radius": 3.0}),
)
INFINITE = sco.Fit(w=sco.SparseVector({0: 0.5, 2**20000 + 1: -1.0}), guarantee="no theorem")


def assert_same(loaded, fit):
    for field in fields(fit):
        got, expected = getattr(loaded, field.name), getattr(fit, field.name)
        assert type(got) is type(expected)
        if isinstance(expected, np.ndarray):
            assert_array_equal(got, expected, strict=True)
        else:
            assert got.equals(expected) if isinstance(got, pd.DataFrame) else got == expected


def edit(path, change):
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    document = json.loads(members["sco.json"])
    change(document)
    with zipfile.ZipFile(path, "w") as file:
        for name, content in {**members, "sco.json": json.dumps(document)}.items():
            file.writestr(name, content)


@pytest.fixture
def path(tmp_path):
    FINITE.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("fit", [FINITE, INFINITE])
def test_every_field_survives(tmp_path, fit):
    fit.save(str(tmp_path / "model"))
    assert_same(sco.load(tmp_path / "model"), fit)


@pytest.mark.parametrize("version", range(1, archive.VERSION + 1))
def test_files_of_every_version_open(version):
    finite = sco.load(SAVED / f"finite-{version}.sco")
    assert_same(finite, FINITE)
    assert finite.bound() == pytest.approx(0.6)
    infinite = sco.load(SAVED / f"infinite-{version}.sco")
    assert_same(infinite, INFINITE)
    with pytest.raises(sco.NoGuarantee, match="no theorem"):
        infinite.bound()


def test_a_function_is_kept_as_its_repr(path):
    replace(FINITE, params={"step": math.sqrt}).save(path)
    assert sco.load(path).params == {"step": repr(math.sqrt)}


def test_a_newer_file_is_refused(path):
    edit(path, lambda document: document.update(version=archive.VERSION + 1))
    with pytest.raises(ValueError, match="newer sco"):
        sco.load(path)


@pytest.mark.parametrize("name", ["_markov", "math", "Callable", "sample_size", "harmonic", "x"])
def test_a_file_names_only_theorems(path, name):
    edit(path, lambda doc: doc["content"]["fit"]["guarantee"]["guarantee"].update(theorem=name))
    with pytest.raises(ValueError, match="not a theorem"):
        sco.load(path)


def test_damage_is_refused_unless_it_changes_nothing(path):
    whole = path.read_bytes()
    refusals = 0
    for place in range(0, len(whole), 11):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match="damaged"):
            sco.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        try:
            assert_same(sco.load(path), FINITE)
        except ValueError as error:
            assert "damaged" in str(error)
            refusals += 1
    assert refusals > len(whole) / 22


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(*args, **options):
        raise OSError("disk full")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk full"):
        patch.setattr(np.lib.format, "write_array", fail)
        replace(FINITE, n_iter=0).save(path)
    assert list(path.parent.iterdir()) == [path]
    assert_same(sco.load(path), FINITE)


def test_predict():
    assert_array_equal(FINITE.predict([[2, 1]]), [0])
    assert_array_equal(replace(FINITE, w=np.eye(3)).predict([[2, 5]]), [[2, 5, 1]])
    with pytest.raises(ValueError, match="3 columns, but the fit has 2"):
        FINITE.predict([[1, 2, 3]])
