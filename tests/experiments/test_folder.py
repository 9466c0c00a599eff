import csv
import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sco
from sco.experiments import folder, table
from tests.experiments.studies import PROBLEM, assert_same_table, learners, normal, study


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_pandas_opens_the_folder(tmp_path):
    results = study(out=tmp_path / "new" / "study")
    saved = pd.read_csv(tmp_path / "new/study/results.csv")
    pd.testing.assert_frame_equal(saved, results, rtol=1e-12)
    record = json.loads((tmp_path / "new/study/settings.json").read_text())
    assert (record["format"], record["seed"], list(record["sizes"])) == (1, 0, ["4", "16"])


def test_a_rerun_does_only_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setattr(folder, "_PART_CHARACTERS", 300)
    first = study({"one": learners()["one"]}, n=[16], trials=5, out=tmp_path)
    grown = study(out=tmp_path)
    assert_same_table(grown, study())
    # No two runs take the same time, so equal seconds show that a row was kept.
    assert set(first["seconds"]) <= set(grown["seconds"])
    pd.testing.assert_frame_equal(study(out=tmp_path), grown, check_exact=True)
    assert len(study(n=[4], trials=2, out=tmp_path)) == 4
    assert len(sco.read_results(tmp_path)) == len(grown)


def scaled(factor):
    return {"mean": lambda problem, sample, rng: factor * sample.Z.mean(axis=0)}


@pytest.mark.parametrize("n", [[4], [8]])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 1}, "seed was 0"),
        ({"problem": sco.Problem(sco.Linear())}, "the problem was"),
        ({"distribution": normal(3)}, "the distribution"),
        ({"learners": scaled(-2)}, "learner 'mean'"),
        ({"learners": lambda n: scaled(-2)}, "learner 'mean'"),
    ],
)
def test_other_settings_are_refused(tmp_path, n, change, message):
    settings = {"problem": PROBLEM, "distribution": normal(), "learners": scaled(-1)}
    sco.simulate(**settings, n=[4], trials=2, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        sco.simulate(**settings | change, n=n, trials=3, out=tmp_path)
    assert contents(tmp_path) == before


def test_a_learner_that_always_failed_may_be_mended(tmp_path):
    with pytest.warns(UserWarning, match="24 of 72"):
        study(learners() | {"new": lambda problem, sample, rng: 1 / 0}, out=tmp_path)
    mended = study(learners() | {"new": lambda problem, sample, rng: np.zeros(2)}, out=tmp_path)
    assert mended["risk"].notna().all()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("results.csv", "my own data", "no settings.json"),
        ("settings.json", '{"theme": "dark"}', "not a record"),
        ("settings.json", '{"format": 2}', "newer sco"),
    ],
)
def test_others_files_are_left_alone(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=message):
        study(out=tmp_path)
    assert (tmp_path / name).read_text() == text


def test_names_stay_text(tmp_path):
    names = ["=1+1", "@x", "-1", "007", "NA", "None", "'q", 'a,"b"\nc', " λ ", "banana,nan"]
    named = dict.fromkeys(names, learners()["mean"])
    first = study(named, n=[4], trials=1, out=tmp_path)
    assert list(first["learner"]) == names
    pd.testing.assert_frame_equal(study(named, n=[4], trials=1, out=tmp_path), first)
    with open(tmp_path / "results.csv", newline="", encoding="utf-8") as file:
        assert not any(row[0].startswith(tuple("=+-@0 ")) for row in csv.reader(file))
    assert pd.read_csv(tmp_path / "results.csv")["learner"].nunique() == len(names)


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1),
    st.lists(st.floats(), min_size=6, max_size=6),
)
def test_csv_keeps_every_bit(tmp_path, name, values):
    rows = [(name, 2**40, 0, *values)]
    (tmp_path / "t.csv").write_bytes((table.HEADER + table.to_csv(rows)).encode())
    assert repr(table.read_csv(tmp_path / "t.csv")) == repr(rows)


def saved_study(out, trials):
    """What made tests/experiments/format_1, with 2 trials; the second was left in a part."""
    return sco.simulate(
        sco.Problem(sco.MaskedNorm(), sco.Ball(1.0)),
        lambda n: sco.MissingData(2**n, center=sco.SparseVector({0: 0.5})),
        {"ERM": sco.ERM(ties="unseen"), "=SGD": sco.SGD(shuffle=True)},
        n=[3, 5],
        trials=trials,
        seed=7,
        out=out,
    )


@pytest.mark.filterwarnings("ignore:the folder's results come from sco")
def test_a_folder_of_format_1_still_opens_and_resumes(tmp_path):
    out = shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "old")
    kept = sco.read_results(out)
    assert len(kept) == 8 and set(kept["learner"]) == {"ERM", "=SGD"}
    resumed, fresh = saved_study(out, 3), saved_study(None, 3)
    assert set(kept["seconds"]) < set(resumed["seconds"])
    pd.testing.assert_frame_equal(resumed.drop(columns="seconds"), fresh.drop(columns="seconds"))


@given(st.sampled_from(["settings.json", "results.csv"]), st.floats(0, 1), st.binary(max_size=4))
def test_a_damaged_folder_opens_or_is_refused_untouched(name, where, junk):
    with tempfile.TemporaryDirectory() as scratch:
        out = shutil.copytree(Path(__file__).with_name("format_1"), Path(scratch, "old"))
        text = (out / name).read_bytes()
        start = int(where * len(text))
        (out / name).write_bytes(text[:start] + junk + text[start + 3 :])
        before = contents(out)
        try:
            assert len(saved_study(out, 2)) == 8
        except ValueError as error:
            assert str(out) in str(error)
            assert contents(out) == before | {".lock": b""}


@pytest.mark.parametrize(
    "change",
    [{"sizes": []}, {"sizes": {"3": {}}}, {"sizes": {"3": None}}, {"versions": 1}, {"format": "1"}],
)
def test_an_edited_record_is_refused(tmp_path, change):
    saved_study(tmp_path, 1)
    record = tmp_path / "settings.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    with pytest.raises(ValueError, match="not a record"):
        saved_study(tmp_path, 2)


def test_a_second_thread_is_refused(tmp_path):
    def nested(problem, sample, rng):
        with pytest.raises(ValueError, match="another run"), ThreadPoolExecutor(1) as pool:
            pool.submit(sco.simulate, problem, normal(), {"x": sco.SGD()}, 2, out=tmp_path).result()
        return [0, 0]

    assert study({"nested": nested}, n=[4], trials=1, out=tmp_path)["risk"].notna().all()
