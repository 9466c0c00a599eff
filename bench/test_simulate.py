"""Studies: the cost of a trial, the gain from a second core, and the largest dimension."""

import re
import shutil
import subprocess
import sys
import sysconfig
import time

import joblib
import psutil
import pytest

import sco
from sco.cli import main
from tests.reference import study as numpy_study

LARGEST_RUN = """
import resource, sys, numpy as np, sco
truth = sco.MissingData(center=np.full(2**30, 2**-16, np.float32), dtype=np.float32)
problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0))
row = sco.simulate(problem, truth, {"SGD": sco.SGD()}, n=[30], trials=1).iloc[0]
assert 0 < row.excess_risk < row.bound
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(row.seconds, peak * (1 if sys.platform == "darwin" else 1024))
"""


def timed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@pytest.mark.parametrize("saved", [False, True])
def test_tiny_trials(report, tmp_path, saved):
    def run(trials, out=None):
        sco.simulate(*sco.instances.coin(64), {"SGD": sco.SGD()}, [64], trials, n_jobs=1, out=out)

    run(10)
    each = timed(lambda: run(100_000, tmp_path if saved else None)) * 10
    workload = "100,000 trials of SGD on Coin, n = 64, each" + ", saved to a folder" * saved
    report(workload, f"{each:.3g} µs", "limit 100 µs", 100 / each, None if saved else 1)


def test_default_study(race, capsys):
    """With 4 of the command's trials, as NumPy would take minutes over all of them."""
    race(
        "`sco simulate --trials 4`",
        lambda: main(["simulate", "--trials", "4", "--jobs", "1"]),
        {"NumPy": lambda: numpy_study.study([4, 10, 16, 22], trials=4)},
        target=5,
        rounds=1,
    )
    assert set(re.findall(r"2\^(\d+)", capsys.readouterr().out)) == {"4", "10", "16", "22"}


def test_the_command(report):
    command = [shutil.which("sco", path=sysconfig.get_path("scripts")), "simulate"]
    seconds = timed(lambda: subprocess.check_output(command))
    report("`sco simulate`, all cores", f"{seconds:.3g} s", "limit 20 s", 20 / seconds, 1)


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_two_cores(report):
    def run(trials, n_jobs):
        problem = sco.instances.shift().problem
        learners = {"ERM": sco.ERM(ties="unseen"), "SGD": sco.SGD(), "RERM": sco.RegularizedERM()}
        sco.simulate(problem, truth, learners, [8, 12, 16], trials, n_jobs=n_jobs)

    def truth(n):
        return sco.instances.shift(2**n).distribution

    run(2, 1)
    trials = round(60 * 200 / timed(lambda: run(200, 1)))
    one, two = timed(lambda: run(trials, 1)), timed(lambda: run(trials, 2))
    workload = f"a grid of 3 × 3 × {trials:,} on two cores, start-up included"
    report(workload, f"{two:.3g} s", f"one core {one:.3g} s", one / two, 1.7)


@pytest.mark.skipif(psutil.virtual_memory().available < 16e9, reason="needs 16 GB of memory")
def test_largest_run(report):
    output = subprocess.check_output([sys.executable, "-c", LARGEST_RUN], text=True)
    seconds, peak = map(float, output.split())
    workload = "SGD at n = 30, d = 2^30, float32, dense centre, all cores"
    report(workload, f"{seconds:.3g} s, {peak / 1e9:.3g} GB", "limit 16 GB", 16e9 / peak, 1)
