"""What `import sco` gives, and the choice of instructions and threads."""

import multiprocessing
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import sco
from sco._core import runtime

needs_openmp = pytest.mark.skipif(not runtime.HAS_OPENMP, reason="built without OpenMP")


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )


def test_no_public_name_needs_a_heavy_library():
    done = python("import sys; from sco import *; print(*sys.modules)")
    loaded = set(done.stdout.split())
    assert "sco.experiments.study" in loaded
    assert not loaded & {"scipy", "pandas", "joblib", "tqdm", "matplotlib", "sklearn"}


def test_names_are_listed_and_unknown_ones_refused():
    assert {"Problem", "SGD", "Fit", "regret", "simulate", "read"} <= set(dir(sco))
    assert sco.bounds.__name__ == "sco.bounds"
    with pytest.raises(AttributeError, match="Sgd"):
        _ = sco.Sgd


@pytest.mark.parametrize("name", runtime.INSTRUCTION_SETS)
def test_environment_chooses_instructions_and_threads(name):
    shown = python("import sco; sco.show_config()", SCO_SIMD=name, OMP_NUM_THREADS="3").stdout
    assert f"vector instructions: {name} " in shown
    assert f"threads: {3 if runtime.HAS_OPENMP else 1} " in shown


def test_unknown_instruction_set_is_refused():
    assert "SCO_SIMD='mmx'" in python("import sco; sco.Ball", SCO_SIMD="mmx").stderr


@needs_openmp
def test_threadpoolctl_sets_the_threads():
    for count in (1, 3):
        with threadpool_limits(count, user_api="openmp"):
            assert runtime.max_threads() == count


def threaded_risk():
    truth = sco.MissingData(center=np.full(1 << 21, 1e-4))
    return sco.Problem(sco.MaskedNorm()).empirical_risk(np.zeros(1 << 21), truth.sample(4))


@needs_openmp
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_child_forked_after_threads_ran_does_not_hang():
    with threadpool_limits(2, user_api="openmp"):
        expected = threaded_risk()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(threaded_risk).get(timeout=120) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.skipif(
    "asan" in os.environ.get("LD_PRELOAD", ""), reason="the sanitiser maps too much"
)
def test_a_cap_on_memory_counts_as_the_memory_there_is():
    done = python(
        "import resource, sco\n"
        "resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))\n"
        "sco.SGD().fit(sco.Problem(sco.MaskedNorm()), sco.MissingData(2**29).sample(3))"
    )
    assert re.search(r"MemoryError: .* but [0-3][.\d]* GiB is available", done.stderr)
