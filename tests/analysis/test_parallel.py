import os
import signal
import threading
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from sco._core import runtime
from sco.analysis import cores
from sco.analysis.backlog import Backlog, Job
from sco.analysis.parallel import map_trials, run_jobs
from tests.interrupts import seconds_to_interrupt


@pytest.fixture
def eager(monkeypatch):
    """Any job repays workers, and there are two cores."""
    monkeypatch.setattr(cores, "_COLD_SECONDS", 0)
    monkeypatch.setattr(cores, "_WARM_SECONDS", 0)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)


@pytest.mark.parametrize("n_jobs", [None, 1, 2, -1])
def test_results_come_in_order(n_jobs):
    assert map_trials(lambda t: t * t, 500, n_jobs=n_jobs) == [t * t for t in range(500)]


def test_executors_carry_lambdas():
    for pool in ThreadPoolExecutor(2), ProcessPoolExecutor(1, get_context("spawn")):
        with pool:
            assert map_trials(lambda t: -t, 600, executor=pool) == [-t for t in range(600)]


def test_a_small_job_starts_no_worker():
    assert set(map_trials(lambda _: os.getpid(), 50)) == {os.getpid()}


def test_a_long_job_moves_to_workers_of_one_thread(eager):
    def where(_):
        return os.getpid(), runtime.max_threads()

    moved = {threads for pid, threads in map_trials(where, 200) if pid != os.getpid()}
    assert moved == {1}


def test_blas_has_one_thread_during_trials_only():
    def blas_threads(_):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    assert map_trials(blas_threads, 1) == [{1}]
    before = blas_threads(0)
    map_trials(blas_threads, 1)
    assert blas_threads(0) == before


def test_trials_that_fill_the_memory_run_one_at_a_time(eager, monkeypatch):
    monkeypatch.setattr("sco._checks.available_memory", lambda: 320 << 20)

    def hungry(_):
        block = np.ones(8 << 20)
        time.sleep(0.03)
        return os.getpid() * block[0]

    assert set(map_trials(hungry, 5)) == {os.getpid()}


def test_work_that_cannot_be_pickled_stays_here(eager):
    lock = threading.Lock()
    assert map_trials(lambda _: lock.locked(), 100) == [False] * 100


def test_a_trial_that_kills_its_worker_loses_no_other():
    def work(trials):
        if 3 in trials:
            os.kill(os.getpid(), signal.SIGKILL)

    done, dead = [], []
    job = Job(work, range(4), lambda trials, _: done.extend(trials), lambda t, _: dead.append(t))
    run_jobs([job], n_jobs=2)
    assert (sorted(done), dead) == ([0, 1, 2], [3])


def test_trials_that_die_only_in_company_go_on_one_at_a_time(tmp_path):
    def crowded(trial):
        (mine := tmp_path / f"running-{os.getpid()}").touch()
        time.sleep(0.15)
        others = {int(file.name.split("-")[1]) for file in tmp_path.glob("running-*")}
        if any(map(psutil.pid_exists, others - {os.getpid()})):
            (tmp_path / f"death-{os.getpid()}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        mine.unlink()
        return trial

    assert map_trials(crowded, 18, n_jobs=2) == list(range(18))
    assert len(list(tmp_path.glob("death-*"))) <= 4  # two crowds of two


def test_jobs_of_one_trial_move_to_workers_too(eager):
    places = []
    jobs = [Job(lambda _: [os.getpid()], [0], lambda _, pids: places.extend(pids))] * 8
    run_jobs(jobs)
    assert len(places) == 8 and places.count(os.getpid()) == 2


@pytest.mark.parametrize(("unsent", "size"), [(100, 20), (25_600, 100), (10**6, 500)])
def test_batches_are_long_only_while_much_remains(unsent, size):
    backlog = Backlog(Job(list, range(100 + unsent), print), sent=100, done=100, seconds=0.01)
    assert len(backlog.take().trials) == pytest.approx(size, abs=1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_warning_reaches_the_caller_once(n_jobs):
    with pytest.warns(FutureWarning, match="trial 0") as caught:
        map_trials(lambda t: warnings.warn(f"trial {t}", FutureWarning, 1), 50, n_jobs=n_jobs)
    assert len(caught) == 1


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_exception_reaches_the_caller(n_jobs):
    with pytest.raises(ZeroDivisionError):
        map_trials(lambda t: 1 / (t - 7), 10, n_jobs=n_jobs)


def test_ctrl_c_stops_workers():
    assert seconds_to_interrupt(lambda: map_trials(lambda _: time.sleep(60), 4, n_jobs=2)) < 1


@pytest.mark.parametrize("options", [{"n_jobs": 0}, {"n_jobs": 1.5}, {"executor": "dask"}])
def test_bad_options_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        map_trials(abs, 1, **options)
