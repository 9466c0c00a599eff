"""The population risk: its minimiser, and its estimate where it has no exact form."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco.analysis import masked_optimum
from sco.analysis.trials import check_setting
from sco.learners import solvers
from sco.learners.fit import Fit
from sco.problems.distributions import Distribution
from sco.problems.masked.missing_data import MissingData
from sco.problems.norms import norm
from sco.problems.problem import Problem
from sco.problems.samples import Sample
from sco.problems.sampling import Empirical, row_bytes
from sco.problems.seeds import derive_seed
from sco.problems.sparse_vector import SparseVector

_BATCH_BYTES = 1 << 21
_BATCH_ROWS = 1 << 14
_ESTIMATE_STREAM = 0x7269736B
_NOT_LEARNT = "this is the population minimiser, which was not learnt from a sample"


@dataclass(frozen=True)
class Estimate:
    """A Monte Carlo `value`, with its standard error."""

    value: float
    stderr: float

    def __float__(self) -> float:
        return self.value


def optimum(problem: Problem, distribution: Distribution) -> Fit:
    """A population minimiser `w`, with its risk as `objective`.

    For `Empirical` it is solved for, and `gap` certifies it.
    """
    check_setting(problem, distribution)
    if isinstance(distribution, Empirical):
        return replace(solvers.ERM().fit(problem, distribution.data), guarantee=_NOT_LEARNT)
    if isinstance(distribution, MissingData):
        w = masked_optimum.minimizer(problem, distribution)
    else:
        w = distribution.minimizer(problem)
    risk = problem.risk(w, distribution)
    return Fit(w=w, intercept=problem.intercept, objective=risk, guarantee=_NOT_LEARNT)


def estimate_risk(
    problem: Problem,
    w: ArrayLike | SparseVector,
    distribution: Distribution,
    n: int = 10_000,
    seed: int = 0,
) -> Estimate:
    """F(w) from n fresh examples, drawn in batches.

    They are independent of `distribution.sample(..., seed)`, so the seed that w was learnt with
    can be used again.
    """
    check_setting(problem, distribution)
    n = _checks.integer("n", n, 2)
    _checks.require_memory(32 * n, f"the losses of {n} examples")
    if isinstance(distribution, Empirical) and len(distribution.data) <= 2 * n:
        # Reading every row once is cheaper than copying this many.
        rows = distribution.rows(n, derive_seed(seed, _ESTIMATE_STREAM))
        return mean_and_error(problem.losses(w, distribution.data)[rows])
    return _estimate_in_batches(problem, w, distribution, n, seed)


def _estimate_in_batches(
    problem: Problem, w: ArrayLike | SparseVector, distribution: Distribution, n: int, seed: int
) -> Estimate:
    losses, weights = np.empty(n), None
    # Where the size of a row is unknown, a small first batch finds it.
    start, rows = 0, _batch_rows(distribution.data) if isinstance(distribution, Empirical) else 4
    while start < n:
        batch = slice(start, min(start + rows, n))
        sample = distribution.sample(batch.stop - start, derive_seed(seed, _ESTIMATE_STREAM, start))
        losses[batch] = problem.losses(w, sample)
        if sample.weights is not None:
            weights = np.ones(n) if weights is None else weights
            weights[batch] = sample.weights
        start, rows = batch.stop, _batch_rows(sample)
    if weights is None:
        return mean_and_error(losses)
    if not weights.any():
        raise ValueError("all the examples drawn have weight 0")
    return mean_and_error(losses[weights > 0], weights[weights > 0] / weights.max())


def _batch_rows(sample: Sample) -> int:
    """Enough rows like these to fill the cache, and to outweigh the cost of reading w."""
    room = _BATCH_BYTES + (32 * sample.dim if sample.dim < math.inf else 0)
    return int(np.clip(room / (1 + row_bytes(sample)), 1, _BATCH_ROWS))


def mean_and_error(values: Any, weights: Any = None) -> Estimate:
    """The mean of independent `values`. Its error is NaN for one value, or an infinite mean."""
    values = np.asarray(values, dtype=float)
    n = len(values)
    shares = 1 / n if weights is None else weights / weights.sum()
    mean = float(np.sum(shares * values))
    if n < 2 or not math.isfinite(mean):
        return Estimate(mean, math.nan)
    return Estimate(mean, norm(shares * (values - mean)) * math.sqrt(n / (n - 1)))
