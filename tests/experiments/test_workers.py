"""The table does not depend on where its trials run, or on what is killed meanwhile."""

import os
import pickle
import signal
import sys
import time
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

import sco
from sco.cli import main
from tests.experiments.studies import assert_same_table

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # By default a cluster gives up on a killed worker that takes 15 s to return, as it can in CI.
    patience = {"distributed.deploy.lost-worker-timeout": "10 minutes"}
    with (
        pytest.importorskip("dask").config.set(patience),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def separation(fuse=None, **options):
    """The first worker to remove the file `fuse` is killed."""

    def noisy(problem, sample, rng):
        time.sleep(float(os.environ.get("PAUSE", 0)))
        if fuse and len(sample) == 8 and rng.spawn(1)[0].random() < 0.3:
            try:
                fuse.unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        # Long enough for BLAS to split the sum between threads, if it were allowed to.
        draws = rng.normal(size=50_000)
        return np.full(sample.dim, draws @ draws / 1e6)

    learners = {
        "ERM": sco.ERM(ties="unseen"),
        "SGD": sco.SGD(shuffle=True),
        "regularised": lambda n: sco.RegularizedERM(lam=n**-0.5),
        "noisy": noisy,
    }
    return sco.simulate(
        sco.Problem(sco.MaskedNorm(), sco.Ball(1.0)),
        lambda n: sco.MissingData(center=np.linspace(0, 0.03, 2**n)),
        learners,
        n=[4, 8],
        trials=20,
        **options,
    )


@pytest.fixture(scope="module")
def expected():
    table = separation(n_jobs=1)
    assert table["excess_risk"].notna().all()
    return table


def test_two_jobs(expected):
    assert_same_table(separation(n_jobs=2), expected)


def test_threads(expected):
    with ThreadPoolExecutor(3) as pool:
        assert_same_table(separation(executor=pool), expected)


def test_a_cluster(client, expected, tmp_path):
    assert_same_table(separation(executor=client.get_executor(), out=tmp_path), expected)


@pytest.mark.parametrize("place", ["joblib", "cluster"])
def test_a_worker_is_killed(place, expected, tmp_path, request):
    options = {"n_jobs": 2}
    if place == "cluster":
        options = {"executor": request.getfixturevalue("client").get_executor()}
    (fuse := tmp_path / "fuse").touch()
    assert_same_table(separation(fuse, **options), expected)
    assert not fuse.exists()


def test_a_trial_that_always_kills_a_clusters_worker_costs_one_row(client):
    problem, truth = sco.instances.coin(64)
    fatal = truth.sample(64, sco.trial_seed(0, 64, 1)).Z

    def crash(problem, sample, rng):
        if np.array_equal(sample.Z, fatal):
            os.kill(os.getpid(), signal.SIGKILL)
        return [0.0]

    with pytest.warns(UserWarning, match="trial 1, .*WorkerDied"):
        results = sco.simulate(
            problem, truth, {"crash": crash}, 64, 3, executor=client.get_executor()
        )
    assert list(results["risk"].isna()) == [False, True, False]


def test_the_command_on_a_cluster(client, capsys):
    command = ["simulate", "--n", "4", "6", "--trials", "5"]
    assert main(command) == 0
    local = capsys.readouterr().out
    with client.as_current():
        before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        assert main([*command, "--scheduler", client.scheduler.address]) == 0
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    assert capsys.readouterr().out == local


def test_stability_takes_the_same_options(client):
    def changes(**options):
        found = sco.stability(sco.SGD(), *sco.instances.shift(64), n=6, trials=30, **options)
        return found.mean, found.stderr, found.max

    assert changes(n_jobs=1) == changes(n_jobs=2) == changes(executor=client.get_executor())


def test_only_descriptions_travel():
    class Measuring(Executor):
        def submit(self, call, *arguments):
            sizes.append(len(pickle.dumps(arguments)))
            (future := Future()).set_result(call(*arguments))
            return future

    sizes = []
    sco.simulate(*sco.instances.shift(2**20), {"SGD": sco.SGD()}, [20], 3, executor=Measuring())
    assert 0 < max(sizes) < 2000


def test_a_killed_run_resumes_to_the_same_table(expected, tmp_path):
    script = f"from {__name__} import separation; separation(n_jobs=2, out={str(tmp_path)!r})"
    slowly = os.environ | {"PAUSE": "0.3"}
    with psutil.Popen([sys.executable, "-c", script], env=slowly, cwd=ROOT) as run:
        try:
            while not any(tmp_path.glob("part-*.csv")):
                assert run.poll() is None
                time.sleep(0.02)
            with pytest.raises(ValueError, match="another run"):
                separation(out=tmp_path)
            workers = run.children()
        finally:
            run.kill()
    kept = sco.read_results(tmp_path)
    assert 0 < len(kept) < len(expected)
    resumed = separation(out=tmp_path)
    assert_same_table(resumed, expected)
    assert set(kept["seconds"]) <= set(resumed["seconds"])
    deadline = time.monotonic() + 30
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline, "the killed run's workers went on"
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
