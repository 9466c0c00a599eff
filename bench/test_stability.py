"""The stability of regularised ERM, against refitting scikit-learn's LogisticRegression."""

import itertools
import time
import warnings

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import sco
from sco.problems.seeds import derive_seed

N, DIM, TRIALS = 1000, 100, 1000
LAM = 1 / np.sqrt(N)
# Both sides must give each trial's change in loss to this share of the mean change.
ACCURACY = 1e-3
PROBLEM = sco.Problem(sco.Logistic(), lipschitz=1.0)


def draw(rng, direction):
    X = rng.standard_normal((N + 1, DIM))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return sco.Labeled(X, np.where(rng.random(N + 1) < expit(3 * X @ direction), 1.0, -1.0))


def ours(pool, trials):
    drawn = itertools.cycle(pool)
    truth = sco.CustomDistribution(lambda n, rng: next(drawn))
    return sco.stability(sco.RegularizedERM(lam=LAM), PROBLEM, truth, N, trials, n_jobs=1).changes


def refit(pool, trials, solver, tol):
    """The same trials, warm-started where the solver allows it."""
    changes = []
    for trial, sample in zip(range(trials), itertools.cycle(pool)):
        X, y, row = sample.X, sample.y, derive_seed(0, trial, 2) % N
        rows = np.where(np.arange(N) == row, N, np.arange(N))
        model = LogisticRegression(
            C=1 / (N * LAM), fit_intercept=False, solver=solver, tol=tol, warm_start=True
        )
        scores = [model.fit(X[part], y[part]).coef_[0] @ X[row] for part in (slice(N), rows)]
        changes.append(abs(np.subtract(*np.logaddexp(0, -y[row] * np.array(scores)))))
    return np.array(changes)


def fastest_setting(pool, exact):
    """Scikit-learn's quickest solver and tolerance that are accurate enough, in hindsight."""
    seconds = {}
    for solver in ("lbfgs", "newton-cg", "newton-cholesky", "liblinear"):
        for tol in 10.0 ** -np.arange(2, 11, 0.5):
            start = time.perf_counter()
            with warnings.catch_warnings(action="ignore"):
                changes = refit(pool, len(exact), solver, tol)
            if np.abs(changes - exact).max() <= ACCURACY * exact.mean():
                seconds[solver, tol] = time.perf_counter() - start
                break
    return min(seconds, key=seconds.get)


def test_stability_of_regularised_erm(race):
    rng = np.random.default_rng(0)
    direction = rng.standard_normal(DIM)
    pool = [draw(rng, direction) for _ in range(50)]
    exact = refit(pool, 10, "newton-cholesky", 1e-12)
    assert np.abs(ours(pool, 10) - exact).max() <= ACCURACY * exact.mean()
    solver, tol = fastest_setting(pool, exact)
    race(
        f"stability, logistic {N:,} × {DIM}, {TRIALS:,} trials",
        lambda: ours(pool, TRIALS),
        {f"scikit-learn {solver}, tol {tol:.1g}": lambda: refit(pool, TRIALS, solver, tol)},
        target=2,
        rounds=2,
    )
