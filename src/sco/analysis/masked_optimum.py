"""The population minimiser of a masked loss under `MissingData`.

The loss's risk is convex and even about the centre, so the centre is the answer unless the domain
or a penalty objects. Then reweighted least squares runs on the population itself: coordinate j has
the weight E[α_j/‖α∗(w − x)‖], which is one more integral of the kind that gives the risk.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sco._checks import Array
from sco.learners.solvers.regularizer import Regularizer
from sco.problems.domains import NormBall
from sco.problems.masked.losses import MaskedSquared
from sco.problems.masked.missing_data import MissingData
from sco.problems.masked.population import outcomes
from sco.problems.masked.tiebreak import TieBreak
from sco.problems.problem import Problem
from sco.problems.sparse_vector import SparseVector

_ITERATIONS = 2000
_LOG_STEP = 0.5
_TIMES = np.exp(np.arange(-50, 66, _LOG_STEP))[:, None]
# Stands for 0 as a distance, relative to the whole, so that its weight is finite.
_CLOSEST = 1e-13
# Beyond this many distinct distances, weights are interpolated.
_KNOTS = 512
_COPIED_AT_ONCE = 1 << 23  # Ctrl-C is heard in between


def minimizer(problem: Problem, truth: MissingData) -> Any:
    truth.check_loss(problem)
    if truth.dim == math.inf:
        coordinates = problem.coordinates_in_play(truth.sparse_center)
        finite = replace(truth, dim=None, center=truth.sparse_center.at(coordinates))
        return SparseVector(zip(coordinates, minimizer(problem, finite).tolist(), strict=True))
    center, domain = truth.dense_center, problem.domain
    if problem.penalty is None and (domain is None or domain.contains(center, tol=0)):
        return _copy_of_center(truth)
    inert = isinstance(domain, NormBall | None) and not isinstance(problem.penalty, TieBreak)
    if inert and not truth.noise and 0 < np.count_nonzero(center) < center.size:
        w, support = np.zeros_like(center), np.flatnonzero(center)
        w[support] = minimizer(problem, replace(truth, dim=None, center=center[support]))
        return w
    return _reweighted(problem, replace(truth, center=center, dtype=float)).astype(truth.dtype)


def _copy_of_center(truth: MissingData) -> Array:
    w = truth.sparse_center.to_array(truth.dim, truth.dtype)
    if isinstance(truth.center, np.ndarray):
        for start in range(0, w.size, _COPIED_AT_ONCE):
            w[start : start + _COPIED_AT_ONCE] = truth.center[start : start + _COPIED_AT_ONCE]
    return w


def _reweighted(problem: Problem, truth: MissingData) -> Array:
    h, center = Regularizer.of(problem), truth.dense_center
    bends = np.zeros(center.size)
    if isinstance(problem.penalty, TieBreak):
        weights = problem.penalty.weights(center.size)
        bends[: weights.size] = 2 * weights
    squares = np.full(center.size, 2 * truth.p_observed)
    w = h.minimize(squares * center + bends, squares + bends)
    if isinstance(problem.loss, MaskedSquared) or not truth.p_observed:
        return w
    risk = problem.risk(w, truth)
    for _ in range(_ITERATIONS):
        if not truth.noise and np.array_equal(w, center):
            break
        near, far = _weights(w, truth)
        pull = (near + far) * center + (near - far) * np.sign(w - center) * truth.noise
        step, before = h.minimize(pull + bends, near + far + bends) - w, risk
        while (lower := problem.risk(trial := h.project(w + step), truth)) < risk:
            w, risk, step = trial, lower, 2 * step
        if before - risk <= 1e-15 * risk:
            break
    nearest = h.project(center)
    return nearest if problem.risk(nearest, truth) <= risk else w


def _weights(w: Array, truth: MissingData) -> Array:
    """E[α_j/‖α∗(w − x)‖] on the event that x_j is the nearer of its two values, and the farther."""
    p, noise = min(truth.p_observed, 1 - 1e-12), truth.noise
    near, far, counts = outcomes(w, truth.dense_center, noise)
    unit = math.sqrt(np.sum(counts * far**2))

    def chances(distances: Array) -> Array:
        decay: Array = np.exp(-_TIMES * np.maximum(distances[:, None] / unit, _CLOSEST) ** 2)
        return p / 2 * decay

    transform = np.exp(np.log(1 - p + chances(np.array([near, far])).sum(axis=0)) @ counts)
    measure = transform * np.sqrt(_TIMES[:, 0] / np.pi) * _LOG_STEP / unit
    offsets = np.log(np.maximum(np.abs(w - truth.dense_center), _CLOSEST * unit))
    knots, places = np.unique(offsets, return_inverse=True)
    if interpolate := knots.size > _KNOTS:
        knots = np.linspace(knots[0], knots[-1], _KNOTS)
    own = chances(np.abs(np.exp(knots) + np.array([[-noise], [noise]])))
    weights: Array = measure @ (own / (1 - p + own.sum(axis=0)))
    if not interpolate:
        return weights[:, places]
    from scipy.interpolate import make_interp_spline

    return np.exp(make_interp_spline(knots, np.log(weights), axis=1)(offsets))
