import os
import pickle
import signal
import time
from dataclasses import replace

import numpy as np
import pytest

import sco
from tests.experiments.studies import PROBLEM, assert_same_table, learners, normal, study
from tests.interrupts import seconds_to_interrupt


def test_each_row_is_what_its_sample_gives():
    results = study(seed=3)
    assert list(results) == [
        *("learner", "n", "trial", "empirical_risk", "risk", "risk_se"),
        *("excess_risk", "bound", "seconds"),
    ]
    assert len(results) == 2 * 2 * 12 and results["empirical_risk"].is_unique
    for row in results[results["learner"] == "mean"].itertuples():
        mean = normal().sample(row.n, sco.trial_seed(3, row.n, row.trial)).Z.mean(axis=0)
        half = mean @ mean / 2
        assert (row.empirical_risk, row.risk, row.excess_risk) == pytest.approx((-half, half, half))
    assert (results["risk_se"] == 0).all() and results["bound"].isna().all()


def test_a_row_does_not_depend_on_the_rest_of_the_grid():
    part = study({"one": learners()["one"]}, n=[16], trials=5)
    whole = study().query("learner == 'one' and n == 16 and trial < 5")
    assert_same_table(part, whole.reset_index(drop=True))


def test_everything_may_be_a_function_of_n():
    def constant(n):
        return lambda problem, sample, rng: np.ones(n)

    forms = lambda n: {"c": constant(n)}, {"c": constant}, {"c": lambda n, a=1, b=2: constant(n)}
    for named in forms:
        results = sco.simulate(lambda n: PROBLEM, lambda n: normal(n), named, n=[2, 6], trials=1)
        assert list(results["risk"]) == [1, 3]


def test_a_risk_with_no_exact_form_is_estimated():
    def run(**known):
        return sco.simulate(PROBLEM, normal(**known), learners(), n=[4], trials=8, test_size=2000)

    exact, estimated = run(), run(optimum=[0.0, 0.0])
    errors = (estimated["risk"] - exact["risk"]) / estimated["risk_se"]
    assert 0.3 < errors.abs().max() < 4
    assert np.allclose(estimated["excess_risk"], estimated["risk"])
    assert run(risk=None)["excess_risk"].isna().all()


def test_a_draw_may_reuse_its_buffer():
    buffer = np.empty((4, 2))
    reusing = replace(normal(), draw=lambda n, rng: sco.Points(rng.standard_normal(out=buffer)))
    options = {"n": [4], "trials": 400, "n_jobs": 1}
    assert_same_table(sco.simulate(PROBLEM, reusing, learners(), **options), study(**options))


def picky(problem, sample, rng):
    if sample.Z[0, 0] > 1:
        raise ArithmeticError("too large")
    return np.zeros(2)


def test_a_failing_trial_is_reported_and_loses_no_other():
    with pytest.warns(UserWarning, match=r"'picky' at n = \d+, trial \d+, seed \d+: Arith"):
        results = study({"picky": picky} | learners())
    failures = results.attrs["failures"]
    assert 0 < len(failures) == results["risk"].isna().sum() < 24
    assert all(normal().sample(f["n"], f["seed"]).Z[0, 0] > 1 for f in failures)
    assert results[:5].attrs["failures"] is failures
    assert pickle.loads(pickle.dumps(results)).attrs["failures"] == failures
    assert_same_table(results[24:].reset_index(drop=True), study())


def test_a_crash_costs_one_row():
    fatal = normal().sample(4, sco.trial_seed(0, 4, 1)).Z

    def crash(problem, sample, rng):
        if np.array_equal(sample.Z, fatal):
            os.kill(os.getpid(), signal.SIGKILL)
        return np.zeros(2)

    with pytest.warns(UserWarning, match="'crash' at n = 4, trial 1, .*WorkerDied"):
        results = study({"crash": crash} | learners(), n=[4], trials=2, n_jobs=2)
    assert list(results["risk"].isna()) == [False, True, False, False, False, False]


def test_a_study_with_no_result_raises():
    with pytest.raises(TypeError, match=r"every trial failed.*Hinge.*Labeled sample"):
        sco.simulate(sco.Problem(sco.Hinge()), normal(), learners(), n=[4], trials=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": []}, "at least one"),
        ({"n": [4, 4]}, "more than once"),
        ({"n": [0]}, "n must be at least 1"),
        ({"n": [2.5]}, "integer"),
        ({"n": [2**70]}, "at most 2"),
        ({"n": range(1, 10**15)}, "at most 100,000"),
        ({"named": {"a" * 10**6: picky}}, "name"),
        ({"named": {"\udc80": picky}}, "name"),
        ({"trials": 0}, "trials"),
        ({"trials": 10**13}, "memory"),
        ({"seed": -1}, "seed"),
        ({"named": [picky]}, "dict"),
        ({"named": {1: picky}}, "name"),
        ({"named": {"": picky}}, "name"),
        ({"named": {"x": 3}}, "learner 'x'"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        study(**options)


def test_ctrl_c_keeps_what_has_finished(tmp_path):
    def slow(problem, sample, rng):
        time.sleep(0.02)
        return np.zeros(2)

    study(trials=1)  # imports
    options = {"trials": 10_000, "n_jobs": 1, "out": tmp_path}
    assert seconds_to_interrupt(lambda: study({"slow": slow}, **options), after=0.6) < 1
    assert len(sco.read_results(tmp_path)) > 0


def test_the_progress_bar_needs_a_terminal(capsys, monkeypatch):
    study()
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr("sco.analysis.progress._REDRAW_SECONDS", 0)
    with pytest.warns(UserWarning):
        failures = study({"picky": picky}).attrs["failures"]
    shown = capsys.readouterr().err
    assert f"24/24 trials, {len(failures)} failed" in shown and "left" in shown
