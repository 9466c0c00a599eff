"""`sco fit`, `sco predict` and `sco center`."""

import csv
import gzip
import io
import json
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sco
from sco.cli import main
from sco.files import shuffling, svmlight

SVMLIGHT = "+1 1:2 3:1\n-1 1:-1 2:1\n+1 1:1 2:-1\n-1 1:-2 3:0.5\n"
TABLE = "id,a,b,kind\nr,5,0,cat\ns,6,1,cat\nt,0,5,dog\nu,1,6,dog\nv,-5,-5,eel\nw,-6,-4,eel\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with the given files. Gives its output and its messages."""
    monkeypatch.chdir(tmp_path)

    def command(words, files=(), status=0):
        for name, text in dict(files).items():
            Path(name).write_text(text, "utf-8")
        assert main(words.split()) == status
        return capsys.readouterr()

    return command


def test_fit_prints_the_objective_and_gap_of_the_saved_model(run):
    out, err = run("fit a.svm --loss logistic --l2 0.01 --out m", {"a.svm": SVMLIGHT})
    printed = dict(line.split(": ") for line in out.splitlines())
    problem = sco.Problem(sco.Logistic(), penalty=sco.L2(0.01), intercept=True)
    risk = problem.empirical_risk(sco.load("m").w, sco.read("a.svm"))
    assert float(printed["objective"]) == pytest.approx(risk)
    assert float(printed["gap"]) <= 1e-8
    assert not err


@pytest.mark.parametrize("options", ["", "--loss hinge", "--learner adagrad", "--one-pass"])
def test_predict_speaks_the_training_labels_and_ignores_new_features(run, options):
    run(f"fit a.svm --out m {options}", {"a.svm": SVMLIGHT * 20})
    out, _ = run("predict m b.svm", {"b.svm": "7 1:3 900:-50\n1:-3\n"})
    assert out == "+1\n-1\n"


@pytest.mark.parametrize("options", ["", "--one-pass"])
def test_several_classes_and_columns_matched_by_name(run, options):
    rows = TABLE + TABLE.partition("\n")[2] * 20
    _, err = run(f"fit a.csv --target kind --out m {options}", {"a.csv": rows})
    assert err == "sco: warning: skipped the text columns 'id'\n"
    assert run("predict m b.csv", {"b.csv": "B;new;A\n-5;x;-5,5\n0;y;7\n"}).out == "eel\ncat\n"
    assert json.loads(run("predict m b.csv --json").out) == {"predictions": ["eel", "cat"]}
    assert np.loadtxt(run("predict m b.csv --scores").out.split(), delimiter=",").shape == (2, 3)


@pytest.mark.parametrize("loss", ["squared", "absolute", "huber", "quantile"])
@pytest.mark.parametrize("unit", [1, 1e-7, 1e12])
def test_regression_in_any_unit(run, unit, loss):
    text = "".join(f"{x},{(100 + x / 1000) * unit}\n" for x in (1000, 2000, 3000))
    run(f"fit a.csv --target -1 --loss {loss} --out m", {"a.csv": text})
    assert float(run("predict m b.csv", {"b.csv": "2500\n"}).out) == pytest.approx(102.5 * unit)


@pytest.mark.parametrize(
    ("options", "domain"),
    [
        ("--ball 0.1", sco.Ball(0.1)),
        ("--l1-ball 0.1", sco.L1Ball(0.1)),
        ("--box -0.1 0.2", sco.Box(-0.1, 0.2)),
        ("--box -inf -1e-3 --l2 1", sco.Box(-np.inf, -1e-3)),
        ("--simplex", sco.Simplex()),
        ("--positive --l2 0.1", sco.Box(0, np.inf)),
    ],
)
def test_domains(run, options, domain):
    report = json.loads(
        run(f"fit a.svm --no-intercept --json --out m {options}", {"a.svm": SVMLIGHT}).out
    )
    assert domain.contains(sco.load("m").w)
    assert report["converged"] and repr(domain) in report["problem"]


def test_one_pass_equals_the_learner_in_memory(run, monkeypatch):
    monkeypatch.setattr(svmlight, "BLOCK_SIZE", 30)
    out, _ = run("fit a.svm --one-pass --step 0.1 --l2 0 --json --out m", {"a.svm": SVMLIGHT * 5})
    problem = sco.Problem(sco.Logistic(), intercept=True)
    fit = sco.SGD(step=0.1, average="linear").fit(problem, sco.read("a.svm"))
    assert_array_equal(sco.load("m").w, fit.w)
    assert (json.loads(out)["mean_loss"], json.loads(out)["gap"]) == (fit.mean_loss, None)


@pytest.mark.parametrize("name", ["a.csv", "a.svm"])
def test_one_pass_learns_as_well_from_a_sorted_file(run, monkeypatch, name):
    monkeypatch.setattr(shuffling, "PIECE_ENTRIES", 64)
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    table = np.column_stack([y, rng.normal(size=(3000, 3)) + 3 * np.eye(3)[y]])
    form, target = ("%d,%f,%f,%f", "--target 0") if "csv" in name else ("%d 0:%f 1:%f 2:%f", "")
    for rows, is_sorted in (table, False), (table[np.argsort(y)], True):
        np.savetxt(name, rows, form)
        out, err = run(f"fit {name} {target} --one-pass --out m")
        assert "iterations: 3000" in out and ("sorted by label" in err) == is_sorted
        assert np.mean(sco.load("m").predict(table[:, 1:]).argmax(axis=1) == y) > 0.95


@pytest.mark.parametrize("arrange", [list, sorted])
def test_one_pass_memory_does_not_grow(run, monkeypatch, arrange):
    monkeypatch.setattr(svmlight, "BLOCK_SIZE", 1 << 13)
    monkeypatch.setattr(shuffling, "PIECES_AT_ONCE", 4)
    peaks = []
    for repeats in 1, 2000, 20_000:
        Path("a.svm").write_text("".join(arrange(SVMLIGHT.splitlines(True) * repeats)))
        tracemalloc.start()
        run("fit a.svm --one-pass")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_predict_takes_a_fit_saved_from_python(run):
    sco.Fit(w=np.array([2.0, 1.0])).save("m")
    assert run("predict m b.csv", {"b.csv": "a,b\n1,0.5\n"}).out == "2.5\n"


def test_an_empty_column_is_named_and_left_out_of_a_fit(run):
    _, err = run("fit a.csv --target y --out m", {"a.csv": "a,notes,y\n1,,x\n-1,,z\n"})
    assert "skipped the empty columns 'notes'" in err
    assert run("predict m a.csv").out == "x\nz\n"


def test_standard_input_serves_as_the_file(run, monkeypatch):
    expected = run("fit a.svm", {"a.svm": SVMLIGHT}).out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SVMLIGHT.encode())))
    assert run("fit -").out == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"1 4:\n")))
    assert "standard input: line 1" in run("fit -", status=1).err


def test_center(run):
    text = "name,=1+1,never,b\n" + "x,0,,0\n" * 3 + "y,10,NA,?\n" * 5
    out, err = run("center a.csv", {"a.csv": text})
    names, values = zip(*csv.reader(out.splitlines()), strict=True)
    assert names == ("column", "'=1+1", "never", "b")
    assert (values[0], values[2]) == ("value", "")
    assert_allclose([float(values[1]), float(values[3])], [10, 0], atol=1e-6)
    assert "text columns 'name'" in err
    report = json.loads(run("center a.csv --json").out)
    assert (report["center"]["never"], report["skipped"]) == (None, ["name"])
    assert report["center"]["=1+1"] == float(values[1])


def test_center_of_public_data(run, shared):
    Path("yeast.csv").symlink_to(shared / "data" / "spellman_yeast.csv")
    for options, least in ("", 4.45487300967), ("--l2 0.01", 4.45992328794):
        report = json.loads(run(f"center yeast.csv --json {options}").out)
        assert report["objective"] == pytest.approx(least, abs=2e-8)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fit nowhere.svm", "nowhere.svm"),
        ("fit a.csv", "which column is the target"),
        ("fit a.csv --target kin", "no column 'kin'"),
        ("fit a.csv --target kind --loss squared", "line 2, column 'kind': 'cat'"),
        ("fit gap.csv --target y", "line 3, column 'a': the value is missing"),
        ("fit stray.csv --target y", "line 3, column 'y': 'oops'"),
        ("fit real.csv --target y", "a regression loss"),
        ("fit counts.svm --one-pass", "a regression loss"),
        ("fit one.svm", "at least 2 classes"),
        ("fit a.svm --l2 -1", "at least 0"),
        ("fit a.svm --epochs 3", "--epochs does not go with --learner erm"),
        ("fit a.svm --quantile 0.9", "--quantile does not go with --loss logistic"),
        ("fit a.svm --one-pass --step big", "'adaptive'"),
        ("fit wide.svm", "iB"),
        ("center wide.svm", "GiB of memory"),
        ("center huge.csv", "rescale"),
        ("fit a.svm --one-pass --learner erm", "does not go with"),
        ("fit a.svm --out a.svm", "overwrite the data"),
        ("fit a.svm --out nowhere/m", "folder that exists"),
        ("predict a.svm a.svm", "not a saved fit"),
        ("center stray.csv", "'oops'"),
    ],
)
def test_an_error_is_one_line(run, words, message):
    files = {
        "a.csv": TABLE,
        "a.svm": SVMLIGHT,
        "counts.svm": "".join(f"{k} 1:{k}\n" for k in range(50)),
        "wide.svm": f"1 1:1\n-1 {10**17}:1\n",
        "huge.csv": "a\n1e308\n-1e308\n",
        "one.svm": "1 1:1\n",
        "gap.csv": "a,b,y\n1,2,0\n,3,1\n",
        "stray.csv": "a,y\n1,0\n2,oops\n3,1\n4,1\n",
        "real.csv": "a,y\n1,0.3\n2,1.7\n3,2.2\n",
    }
    out, err = run(words, files, status=1)
    assert (out, err.count("\n")) == ("", 1)
    assert err.startswith("sco: error: ") and message in err
    assert Path("a.svm").read_text() == SVMLIGHT


def test_the_manuals_examples(run):
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text("utf-8")
    houses = "id,area,price\n1,50,100\n2,80,170\n3,65,120\n"
    files = {"train.svm": SVMLIGHT, "test.svm": SVMLIGHT, "houses.csv": houses}
    Path("huge.svm.gz").write_bytes(gzip.compress(SVMLIGHT.encode()))
    commands = re.findall(r"^sco ((?:fit|predict) [^>\n]*)", page, re.MULTILINE)
    assert commands and all(run(words, files).out for words in commands)

    table, shown = re.search(r"survey.csv\n(.*?)\$ .*?(column,value.*?)sco:", page, re.S).groups()
    out = run("center survey.csv", {"survey.csv": table}).out
    printed, promised = (np.genfromtxt(text.splitlines(), delimiter=",") for text in (out, shown))
    assert_allclose(printed, promised, atol=1e-6)


def test_fitting_svmlight_imports_neither_pandas_nor_scikit_learn(tmp_path):
    (tmp_path / "a.svm").write_text(SVMLIGHT)
    script = (
        "import sys, sco.cli; "
        "sys.exit(sco.cli.main(['fit', 'a.svm']) or bool({'pandas', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
