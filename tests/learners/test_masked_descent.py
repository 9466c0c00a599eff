"""SGD on generated masks, which fuses and replays its steps, against a loop over the arrays."""

import math
import pickle

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import sco
from tests.interrupts import seconds_to_interrupt

PROBLEM = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0))
REPLAYED = 2**20 + 77


def truth_of(dim, length=2.0, noise=0.0, **options):
    center = np.random.default_rng(dim).standard_normal(dim)
    center *= length / np.linalg.norm(center)
    return sco.MissingData(center=center, noise=noise / math.sqrt(dim), **options)


def plain_sgd(sample, step, l2=0.0):
    """The points played, and then the last one."""
    points = [np.zeros(sample.dim)]
    for x, alpha in zip(*sample.to_arrays(), strict=True):
        w = points[-1]
        residual = alpha * (w - x)
        w = w - step * (residual / (np.linalg.norm(residual) or 1) + l2 * w)
        points.append(w / max(1, np.linalg.norm(w)))
    return np.array(points)


@pytest.mark.parametrize("dim", [1, 7, 63, 64, 65, 1000, 2048 + 33, 16384 + 5, 50_001])
@pytest.mark.parametrize(("noise", "p"), [(0, 0.5), (0.5, 0.5), (0, 0.3)])
def test_equals_a_numpy_loop(instruction_set, dim, noise, p):
    sample = truth_of(dim, noise=noise, p_observed=p).sample(16, seed=dim)
    fit, points = sco.SGD().fit(PROBLEM, sample), plain_sgd(sample, 1 / 4)
    assert np.linalg.norm(fit.w - points[:-1].mean(axis=0)) < 1e-10
    assert np.linalg.norm(fit.last - points[-1]) < 1e-10


@pytest.mark.parametrize("dim", [333, REPLAYED])
def test_every_average_with_a_penalty(dim):
    n = 9
    problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0), penalty=sco.L2(0.1))
    sample = truth_of(dim, noise=0.3).sample(n)
    points, t = plain_sgd(sample, 0.4, l2=0.1), np.arange(1, n + 2)
    weights = {"uniform": t <= n, "linear": t * (t <= n), "tail": (t > n / 2) & (t <= n)}
    for average, weight in (weights | {"last": t > n}).items():
        w = sco.SGD(step=0.4, average=average).fit(problem, sample).w
        assert np.linalg.norm(w - weight @ points / weight.sum()) < 1e-10, average
    w = sco.SGD(step=0.4, average="random", seed=3).fit(problem, sample).w
    assert min(np.linalg.norm(w - point) for point in points[:-1]) < 1e-10


def test_float32_stays_close_and_feasible(instruction_set):
    sample = truth_of(5001, length=9, noise=0.5, dtype=np.float32).sample(16)
    fit, points = sco.SGD().fit(PROBLEM, sample), plain_sgd(sample, 1 / 4)
    assert fit.w.dtype == fit.last.dtype == np.float32
    assert np.linalg.norm(fit.w - points[:-1].mean(axis=0)) < 1e-6
    assert np.linalg.norm(fit.last.astype(float)) <= 1


def test_same_bits_on_any_threads_in_any_chunks():
    sample = truth_of(REPLAYED).sample(15)
    with threadpool_limits(1):
        alone = sco.SGD().fit(PROBLEM, sample)
    for threads in (2, 3):
        with threadpool_limits(threads):
            run = sco.SGD().start(PROBLEM, REPLAYED, horizon=15)
            run.update(sample[:threads])
            run = pickle.loads(pickle.dumps(run))
            run.update(sample[threads:])
            for fit in (run.result(), sco.SGD().fit(PROBLEM, sample)):
                assert np.array_equal(fit.w, alone.w) and np.array_equal(fit.last, alone.last)


def test_a_long_run_answers_ctrl_c():
    sample = truth_of(2**18).sample(10**8)
    assert seconds_to_interrupt(lambda: sco.SGD().fit(PROBLEM, sample)) < 5
