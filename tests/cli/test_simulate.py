import subprocess
import sys

import numpy as np
import pytest

import sco
from sco.cli import main
from tests.reference import study


def blocks_of(text):
    """Each learner's rows, as lists of cells without the bar."""
    blocks = []
    for line in text.split("\n\n")[1].splitlines()[1:]:
        if line.startswith(" "):
            blocks[-1].append(line.rstrip("# ").split())
        else:
            blocks.append([])
    return blocks


def test_the_table_shows_the_separation(tmp_path, capsys):
    assert main(["simulate", "--n", "8,12", "--trials", "30", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    assert printed.err == "" and printed.out.isascii()
    assert max(map(len, printed.out.splitlines())) < 80
    erm_rows = sco.read_results(tmp_path).query("learner == 'unseen-coordinate ERM'")
    erm, sgd, regularised = blocks_of(printed.out)
    for n, dim, unseen, empirical, excess, *_ in erm:
        risks = erm_rows.query(f"n == {n}")["excess_risk"]
        assert (dim, unseen) == (f"2^{n}", f"{(risks > 0.4).sum()}/30")
        assert float(empirical) == 0 and float(excess) == round(risks.mean(), 4) > 0.15
    for *_, excess, _, bound in sgd + regularised:
        assert float(excess) < min(0.12, float(bound))
    assert f"In the {(erm_rows['excess_risk'] > 0.4).sum()} trials" in " ".join(printed.out.split())


def test_the_numpy_study_is_the_same_study():
    """The benchmark's peer computes what the command does."""
    problem, truth = sco.instances.shift(2**7)
    learners = {"ERM": sco.ERM(ties="unseen"), "SGD": sco.SGD(), "RERM": sco.RegularizedERM()}
    for trial, rows in sco.simulate(problem, truth, learners, [7], 20).groupby("trial"):
        masks = truth.sample(7, sco.trial_seed(0, 7, trial)).to_arrays()[1].astype(np.uint8)
        assert np.allclose(rows[["empirical_risk", "excess_risk"]], study.trial(masks), atol=1e-4)


def test_small_risks_keep_their_digits(capsys):
    assert main(["simulate", "--instance", "ridge", "--n", "100000", "--trials", "3"]) == 0
    assert all(0 < float(row[2]) < 1e-4 for [row] in blocks_of(capsys.readouterr().out)[:2])


def test_it_needs_no_optional_package(tmp_path):
    script = f"""
import sys
sys.modules.update(dict.fromkeys(["matplotlib", "distributed", "dask", "sklearn", "pyarrow"]))
from sco.cli import main
small = ["simulate", "--n", "4", "--trials", "2"]
assert main([*small, "--out", {str(tmp_path)!r}]) == 0
assert main([*small, "--plot", "figure.png"]) == 1
assert main([*small, "--scheduler", "127.0.0.1:0"]) == 1
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert len(blocks_of(run.stdout)) == 3
    assert "pip install matplotlib" in run.stderr and 'pip install "dask' in run.stderr


@pytest.mark.parametrize("name", sco.instances.NAMED)
def test_every_instance_runs(name, capsys):
    assert main(["simulate", "--instance", name, "--n", "3", "--trials", "2"]) == 0
    assert [float(row[-3]) >= 0 for [row] in blocks_of(capsys.readouterr().out)] == [True] * 3


@pytest.mark.parametrize(("dim", "shown"), [("100", "100"), ("2^5", "2^5"), ("inf", "inf")])
def test_dimension_and_seed(dim, shown, capsys):
    tables = []
    for seed in "001":
        assert main(["simulate", "--n", "5", "--trials", "9", "--dim", dim, "--seed", seed]) == 0
        tables.append(blocks_of(capsys.readouterr().out))
    assert tables[0] == tables[1] != tables[2] and tables[0][0][0][1] == shown


def test_the_figure_is_saved(tmp_path):
    pytest.importorskip("matplotlib")
    figure = tmp_path / "figure.svg"
    assert main(["simulate", "--n", "4", "6", "--trials", "3", "--plot", str(figure)]) == 0
    assert "regularised ERM" in figure.read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--n 0", "n must be at least 1"),
        ("--n 45", "memory"),
        ("--n 1000", "--dim inf"),
        ("--trials 0", "trials"),
        ("--dim 0", "dim"),
        ("--instance coin --dim 3", "own dimension"),
        ("--plot figure.docx", ".png"),
        ("--plot no/such/folder/figure.png", "no folder"),
    ],
)
def test_bad_options_get_one_line(words, message, capsys):
    assert main(["simulate", *words.split()]) == 1
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and printed.out == ""
