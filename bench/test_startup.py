"""How long a new process takes before it can do anything."""

import subprocess
import sys

import pytest

from bench.timing import duration, seconds_of

TIMED = "import numpy, time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"


@pytest.mark.parametrize(
    ("statement", "target"),
    [("import sco", 1), ("from sco import Problem, SGD", None), ("from sco import *", None)],
)
def test_import(report, statement, target):
    command = [sys.executable, "-c", TIMED.format(statement)]
    seconds = min(float(subprocess.check_output(command)) for _ in range(5))
    report(f"`{statement}`, after NumPy", duration(seconds), "limit 50 ms", 0.05 / seconds, target)


@pytest.mark.parametrize("words", ["--help", "simulate --help", "fit --help"])
def test_help(report, words):
    command = [sys.executable, "-m", "sco", *words.split()]
    seconds = min(seconds_of(lambda: subprocess.check_output(command)) for _ in range(5))
    report(f"`sco {words}`", duration(seconds), "limit 300 ms", 0.3 / seconds, 1)
