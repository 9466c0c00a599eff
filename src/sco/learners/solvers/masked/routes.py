"""Chooses how to solve a masked problem, and certifies the point that is returned."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from sco import _checks
from sco._checks import Array
from sco._core.solvers.algebra import inner
from sco.learners.solvers.masked.reweighting import Reweighting
from sco.learners.solvers.masked.squares import LeastSquares
from sco.learners.solvers.masked.ties import break_ties, is_plain, seen_coordinates_vanish
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.task import Task
from sco.problems.domains import Ball, NormBall
from sco.problems.masked.generated import GeneratedMasks
from sco.problems.masked.losses import MaskedSquared
from sco.problems.masked.sample import Masked
from sco.problems.masked.tiebreak import TieBreak
from sco.problems.matrices import csr
from sco.problems.norms import norm

_LARGEST_VALUE = 1e100
# Iterations without a gap smaller by a hundredth, after which there is no hope of one.
_PATIENCE = 300
_ROUNDING = 16 * np.finfo(float).eps


def solve(task: Task, monitor: Monitor) -> Array:
    sample, domain = task.sample, task.h.domain
    assert isinstance(sample, Masked)
    if task.ties == "unseen" and not isinstance(domain, NormBall):
        raise ValueError(f"ties='unseen' does not go with the domain {domain!r}; it needs a ball")
    _checks.require_memory(sample.dtype.itemsize * sample.dim, f"w in {sample.dim} coordinates")
    if (w := _exact(task, sample)) is not None:
        break_ties(w, task, sample)
        monitor.params["solver"] = "exact"
        monitor.step(w, task.problem.penalty_value(w), 0.0)
        return w
    if monitor.record != "w" and (packed := _pack(task, sample)) is not None:
        return _solve_on_columns(task, *packed, monitor)
    _checks.require_memory(48 * sample.dim, f"solving in {sample.dim} coordinates")
    start = np.zeros(sample.dim) if task.w0 is None else task.w0.astype(float)
    if max(sample.magnitude, 0 if task.w0 is None else norm(start, math.inf)) > _LARGEST_VALUE:
        raise ValueError(f"the solver takes values up to {_LARGEST_VALUE:g}; rescale the data")
    method = _solve_squared if isinstance(task.problem.loss, MaskedSquared) else _solve_norm
    return method(task, LeastSquares(task, sample), start, monitor)


def _exact(task: Task, sample: Masked) -> Array | None:
    """A minimiser at which every loss is 0, where all examples share a point that allows one."""
    penalty, domain = task.problem.penalty, task.h.domain
    if not is_plain(task) or not isinstance(domain, NormBall | None):
        return None
    if isinstance(penalty, TieBreak):
        possible = isinstance(domain, Ball | None) and not sample.magnitude
        vanishes = possible and seen_coordinates_vanish(penalty, sample)
        return np.zeros(sample.dim, sample.dtype) if vanishes else None
    if sample.shared_point is None:
        return None
    w = sample.shared_point.astype(sample.dtype)
    w[sample.unseen()] = 0
    return w if domain is None or norm(w, domain.p) <= domain.radius else None


def _pack(task: Task, sample: Masked) -> tuple[Array, Masked] | None:
    """The columns in which x is ever nonzero, if few, and the sample on them. Elsewhere w is 0."""
    if not isinstance(task.h.domain, NormBall | None) or isinstance(task.problem.penalty, TieBreak):
        return None
    if isinstance(sample, GeneratedMasks):
        truth = sample.distribution
        support = len(truth.sparse_center)
        if truth.noise or truth.dtype != float or not 0 < support * len(sample) < sample.dim:
            return None
        columns = np.array(sorted(truth.sparse_center), np.int64)
        alpha = sample.masks(sample.dim).columns(columns)
        return columns, Masked(truth.dense_center[columns], alpha)
    if not (sample.examples.sparse and 0 < sample.x.data.size < sample.dim):
        return None
    x = sample.x
    columns, places = np.unique(x.indices, return_inverse=True)
    places = places.astype(x.indptr.dtype)
    given = [x] if sample.alpha is None else [x, sample.alpha]
    arrays = [csr(matrix.data, places, x.indptr, columns.size) for matrix in given]
    return columns, Masked(*arrays, weights=sample.weights)


def _solve_on_columns(task: Task, columns: Array, packed: Masked, monitor: Monitor) -> Array:
    assert isinstance(task.sample, Masked)
    w0 = None if task.w0 is None else task.w0[columns]
    w = np.zeros(task.sample.dim)
    w[columns] = solve(replace(task, sample=packed, w0=w0, ties="any"), monitor)
    break_ties(w, task, task.sample)
    return w


def _solve_squared(task: Task, squares: LeastSquares, start: Array, monitor: Monitor) -> Array:
    monitor.params["solver"] = "least squares"
    shares = squares.sample.shares()
    # One solve is exact but for rounding, which a second, from its answer, takes out.
    for _ in range(2):
        solution = squares.solve(start, 2 * shares)
        lower = squares.lower_bound(solution, inner(shares, squares.squares(solution)))
        w, objective = _evaluated(solution.w, task, squares, lower + monitor.target(lower))
        if monitor.step(w, objective, _gap(objective, lower)):
            break
        start = solution.w
    return w


def _solve_norm(task: Task, squares: LeastSquares, start: Array, monitor: Monitor) -> Array:
    monitor.params["solver"] = "reweighting"
    if squares.tie_break and not squares.sample.magnitude:
        monitor.tol = min(monitor.tol, 1e-13)
    search = Reweighting(squares, monitor)
    trials = search.trials(start, warm=task.w0 is not None)
    del start
    smallest, stalled = math.inf, 0
    while True:
        next(trials)
        w, objective = search.best.w, search.best.objective
        gap, target = _gap(objective, search.lower), monitor.target(objective)
        smallest, stalled = (gap, 0) if gap < 0.99 * smallest else (smallest, stalled + 1)
        hopeless = stalled >= _PATIENCE or gap <= target / 4
        if gap <= target or hopeless or monitor.on_last_iteration:
            w, objective = _polished(search, task)
            gap = _gap(objective, search.lower)
        if monitor.step(w, objective, gap) or hopeless:
            return w


def _polished(search: Reweighting, task: Task) -> tuple[Array, float]:
    enough = search.lower + search.monitor.target(search.best.objective)
    if (snapped := search.snapped()) is not None:
        w, objective = _evaluated(snapped, task, search.squares, enough)
        if objective <= search.best.objective + _ROUNDING * abs(objective):
            return w, objective
    return _evaluated(search.best.w, task, search.squares, enough)


def _evaluated(
    point: Array, task: Task, squares: LeastSquares, enough: float
) -> tuple[Array, float]:
    """The point as it will be returned, and the objective there.

    It stays float64 where rounding to float32 would lift the objective above `enough`.
    """
    sample = squares.sample

    def rounded(dtype: DTypeLike) -> tuple[Array, float]:
        w = point.astype(dtype, copy=task.ties != "any" or squares.tie_break is not None)
        break_ties(w, task, sample)
        return w, inner(sample.shares(), task.problem.loss.values(w, sample)) + squares.penalties(w)

    answer = rounded(sample.dtype)
    if answer[1] > enough and sample.dtype != float and (exact := rounded(float))[1] <= enough:
        return exact
    return answer


def _gap(objective: float, lower: float) -> float:
    return float(objective - lower + _ROUNDING * abs(objective))
