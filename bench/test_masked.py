"""The masked norm against the best that a skilled user writes: Numba over byte masks."""

import math
import subprocess
import sys

import cvxpy as cp
import numba
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from threadpoolctl import threadpool_limits

import sco

PROBLEM = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0))


def dense_center(dim):
    center = np.random.default_rng(0).standard_normal(dim)
    center *= 0.5 / np.linalg.norm(center)
    return center


def byte_masks(n, dim):
    generator = np.random.SFC64(0)
    for _ in range(n):
        yield np.unpackbits(generator.random_raw(dim // 64).view(np.uint8))


@numba.njit(fastmath=True)
def numba_distance(w, x, mask, scale):
    total = 0.0
    for j in range(w.size):
        total += mask[j] * (scale * w[j] - x[j]) ** 2
    return math.sqrt(total)


@numba.njit(fastmath=True)
def numba_step(w, played, x, mask, scale, step):
    """Two sweeps. The projection is only a scale, which the next step applies."""
    distance = numba_distance(w, x, mask, scale)
    pull, length = step / distance if distance else 0.0, 0.0
    for j in range(w.size):
        point = scale * w[j]
        played[j] += point
        w[j] = point - pull * mask[j] * (point - x[j])
        length += w[j] * w[j]
    return 1 / max(1.0, math.sqrt(length))


def numba_sgd(n, x):
    w, played, scale = np.zeros(x.size), np.zeros(x.size), 1.0
    for mask in byte_masks(n, x.size):
        scale = numba_step(w, played, x, mask, scale, 1 / math.sqrt(n))
    played /= n
    return played


def numba_risk(n, w, x):
    return np.mean([numba_distance(w, x, mask, 1.0) for mask in byte_masks(n, x.size)])


def read(*vectors, times=1):
    for _ in range(times):
        for vector in vectors:
            np.bitwise_or.reduce(vector.view(np.uint64))


@pytest.mark.parametrize(("log_dim", "n", "rounds"), [(16, 64, 30), (24, 24, 3)])
def test_sgd(race, log_dim, n, rounds):
    x = dense_center(2**log_dim)
    w = x.copy()
    race(
        f"masked SGD, d = 2^{log_dim}, n = {n}, per coordinate and example",
        lambda: sco.SGD().fit(PROBLEM, sco.MissingData(center=x).sample(n)),
        {"Numba": lambda: numba_sgd(n, x)},
        floor=lambda: read(w, x, times=n),
        target=2,
        rounds=rounds,
        per=n * x.size,
    )


@pytest.mark.parametrize(("log_dim", "n", "rounds"), [(16, 64, 30), (24, 24, 3)])
def test_empirical_risk(race, log_dim, n, rounds):
    x = dense_center(2**log_dim)
    w, truth = x[::-1].copy(), sco.MissingData(center=x)
    race(
        f"masked empirical risk, d = 2^{log_dim}, n = {n}, per coordinate and example",
        lambda: PROBLEM.empirical_risk(w, truth.sample(n)),
        {"Numba": lambda: numba_risk(n, w, x)},
        floor=lambda: read(w, x),
        target=5,
        rounds=rounds,
        per=n * x.size,
    )


@pytest.mark.parametrize("job", ["SGD", "empirical risk"])
def test_two_threads(race, job):
    truth = sco.MissingData(center=dense_center(2**24))
    w = truth.center[::-1].copy()

    def run(threads):
        with threadpool_limits(threads, "openmp"):
            if job == "SGD":
                return sco.SGD().fit(PROBLEM, truth.sample(24))
            return PROBLEM.empirical_risk(w, truth.sample(24))

    workload = f"masked {job} on two threads, d = 2^24"
    race(workload, lambda: run(2), {"one thread": lambda: run(1)}, target=1.7)


@numba.njit
def make_words(count, rows):
    """The generator's own arithmetic, with nothing else: `rows` words for each of `count`."""
    u, merged = np.uint64, np.uint64(0)
    for counter in range(count * rows):
        z = u(counter) * u(0x9E3779B97F4A7C15)
        z = (z ^ (z >> u(30))) * u(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> u(27))) * u(0x94D049BB133111EB)
        merged ^= z ^ (z >> u(31))
    return merged


def test_unseen(race):
    race(
        "all unseen coordinates, n = 34, d = 2^34",
        lambda: sco.MissingData(2**34).sample(34).unseen(),
        {"13 words per 64 coordinates": lambda: make_words(2**34 // 64, 13)},
        target=1 / 1.5,
        rounds=1,
    )


def test_population_risk(race):
    x = dense_center(2**24)
    w, truth = x[::-1].copy(), sco.MissingData(center=x)
    race(
        "exact population risk, d = 2^24",
        lambda: PROBLEM.risk(w, truth),
        {
            "Numba Monte Carlo": lambda: numba_risk(1000, w, x),
            "sco's own Monte Carlo": lambda: PROBLEM.empirical_risk(w, truth.sample(1000)),
        },
        floor=lambda: read(w, x),
        target=10,
        rounds=1,
    )


def cvxpy_center(table):
    seen, w = ~np.isnan(table), cp.Variable(table.shape[1])
    residuals = cp.multiply(seen, w[None, :] - np.nan_to_num(table))
    return cp.Problem(cp.Minimize(cp.mean(cp.norm(residuals, axis=1)))).solve("CLARABEL")


def numpy_center(table):
    """Reweighted least squares, to the same certified gap."""
    seen = ~np.isnan(table)
    x, alpha, weights = np.where(seen, table, 0), seen.astype(float), np.ones(len(table))
    while True:
        w = (weights @ x) / (weights @ alpha)
        residuals = alpha * w - x
        distances = np.sqrt(np.einsum("ij,ij->i", residuals, residuals))
        ratios = distances * weights
        if distances.mean() - (distances * ratios).mean() / ratios.max() <= 1e-8:
            return distances.mean()
        weights = 1 / distances


@pytest.mark.parametrize(
    ("name", "peer", "target", "rounds"),
    [("cvxpy", cvxpy_center, 200, 5), ("NumPy", numpy_center, 3, 50)],
)
def test_yeast(race, shared, name, peer, target, rounds):
    table = pd.read_csv(shared / "data/spellman_yeast.csv").iloc[:, 1:].to_numpy().copy(order="C")

    def ours():
        return sco.ERM().fit(sco.Problem(sco.MaskedNorm()), sco.Masked(table)).objective

    assert peer(table) == pytest.approx(ours(), abs=1e-6)
    race(
        "certified centre of 800 × 77 yeast data",
        ours,
        {name: lambda: peer(table)},
        target=target,
        rounds=rounds,
    )


PEAK = """
import psutil, resource, numpy as np, sco
problem = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0))
sco.SGD().fit(problem, sco.MissingData(4).sample(2))
before = psutil.Process().memory_info().rss
sco.SGD().fit(problem, sco.MissingData(center=np.full(2**28, 2.0**-15)).sample(12))
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 2**31)
"""


def test_peak_memory(report):
    vectors = float(subprocess.check_output([sys.executable, "-c", PEAK]))
    workload = "peak memory of masked SGD, d = 2^28, centre included"
    report(workload, f"{vectors:.2f} vectors", "limit 3.5 vectors", 3.5 / vectors, 1)


@numba.njit(fastmath=True)
def numba_sparse_sgd(values, indices, starts, dim, step):
    """Unconstrained and not averaged, which is less than sco is asked for."""
    w = np.zeros(dim)
    for i in range(starts.size - 1):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += (w[indices[k]] - values[k]) ** 2
        for k in range(starts[i], starts[i + 1]):
            w[indices[k]] -= step * (w[indices[k]] - values[k]) / math.sqrt(total)
    return w


def test_sparse_masks(race):
    n, width, dim, rng = 100_000, 100, 10**8, np.random.default_rng(0)
    indices = rng.integers(dim // width, size=(n, width)) + np.arange(width) * (dim // width)
    starts = np.arange(n + 1) * width
    x = sparse.csr_array((rng.standard_normal(n * width), indices.ravel(), starts), (n, dim))
    race(
        "masked SGD, 100,000 sparse rows of 100, d = 10^8",
        lambda: sco.SGD().fit(PROBLEM, sco.Masked(x)),
        {"Numba, last iterate only": lambda: numba_sparse_sgd(x.data, x.indices, starts, dim, 0.1)},
        rounds=2,
    )


@pytest.mark.parametrize("learner", [sco.SGD(), sco.ERM(ties="unseen"), sco.RegularizedERM()])
def test_infinite_dimension(benchmark, report, learner):
    truth = sco.MissingData(math.inf, center=sco.SparseVector({0: 0.5}))
    benchmark.pedantic(
        lambda: PROBLEM.risk(learner.fit(PROBLEM, truth.sample(1000)).w, truth), rounds=5
    )
    seconds = benchmark.stats.stats.min
    workload = f"sample, {type(learner).__name__} and exact risk, n = 1000, d = ∞"
    report(workload, f"{1e3 * seconds:.3g} ms", "limit 100 ms", 0.1 / seconds, 1)
