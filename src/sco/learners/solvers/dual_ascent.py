"""Dual coordinate ascent, for an h that a ridge or a ball makes strongly convex.

A ball acts as a ridge whose strength, its multiplier, is updated after each epoch. An intercept is
a constant column whose penalty is centred anew after each epoch, so that it fades.
"""

import math

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import inner
from sco._core.solvers.ascent import Ascent
from sco.learners.solvers.objective import Objective
from sco.problems.domains import Ball

NEEDS = (
    "a Ball, or an L2 term with no domain or a Box of two numbers; no geometry but Euclidean(); "
    "and a loss other than NegLog()"
)

# A row is set aside once its score is this many typical moves from changing its dual.
_PATIENCE = 3
_SWEEPS_PER_CHECK = 6
_MOST_IDLE_CHECKS = 20


def applies(objective: Objective) -> bool:
    h, box = objective.h, objective.h.box
    uniform = box is not None and not (box[0].ndim or box[1].ndim)
    curved = isinstance(h.domain, Ball) or (uniform and h.l2 > 0)
    return curved and not h.lam and not objective.is_barrier


def solve(objective: Objective, budget: float = math.inf) -> bool:
    """Says whether the monitor stopped it. `budget` is in the units of `Costs`."""
    monitor, sweep, n = objective.monitor, objective.costs.sweep, objective.n
    run = _Run(objective)
    if objective.gap <= objective.target:
        return objective.report()
    if not run.mu > 0:
        return False
    estimate, unchecked, idle = math.inf, 0.0, 0
    while True:
        cost = sweep(run.ascent.active)
        budget, unchecked = budget - 2 * cost, unchecked + cost / sweep(n)
        run.epoch()
        # The estimate is gathered during the epoch, so it lags behind.
        estimate, before = run.ascent.mismatch, estimate
        lag = min(estimate / before, 1) ** 0.75 if 0 < before < math.inf else 1
        give_up = budget < 0 or not estimate < math.inf
        hopeful = lag * estimate <= objective.target and unchecked > 0.5
        overdue = unchecked > _SWEEPS_PER_CHECK * (4 if run.ascent.active > n / 4 else 1)
        if hopeful or overdue or give_up or monitor.on_last_iteration:
            gap = objective.gap
            run.certify()
            if objective.report():
                return True
            idle = 0 if objective.gap < 0.99 * gap else idle + 1
            if give_up or idle == _MOST_IDLE_CHECKS:
                return False
            budget, unchecked = budget - sweep(n), 0.0
        elif monitor.record:
            objective.pass_over(run.primal(), run.ascent.duals())
        else:
            monitor.skip()
        run.recentre()


class _Run:
    def __init__(self, objective: Objective) -> None:
        self.objective, examples, h, dim = objective, objective.examples, objective.h, objective.dim
        self.radius = h.domain.radius if isinstance(h.domain, Ball) else math.inf
        self.low, self.high = map(float, h.box or (-math.inf, math.inf))
        # `point` is −mean(dual·x)/mu, and then the intercept.
        duals, self.point, self.mu = np.zeros(objective.n), np.zeros(examples.size), h.l2
        self.point[dim:] = objective.w[dim:]
        if objective.is_warm or self.radius < math.inf:
            _, gradient, scores, slopes = examples.gradient(objective.w)
            v = -gradient[:dim]
            objective.certify(objective.w, scores, slopes, v)
            self.mu = max(h.l2, math.sqrt(inner(v, v)) / self.radius / 2)
            if objective.is_warm and self.mu and objective.gap < objective.value / 2:
                duals, self.point[:dim] = slopes, v / self.mu
        self.ascent = Ascent(examples, duals, h.l1, self.low, self.high)
        self.centre, self.patience = self.point[dim:].copy(), math.inf
        self.lever = examples.intercept * max(
            0.3 * objective.squared_norm, self.mu * math.sqrt(objective.n)
        )

    def epoch(self) -> None:
        self.ascent.epoch(self.point, self.mu, self.lever, self.patience)
        self.patience = _PATIENCE * self.ascent.movement

    def primal(self) -> Array:
        dim, w = self.objective.dim, self.point.copy()
        w[:dim] = self._shrunken()
        if self.objective.h.domain is not None:
            w[:dim] = w[:dim].clip(self.low, self.high) / max(self._stretch(), 1)
        return w

    def certify(self) -> None:
        objective, w = self.objective, self.primal()
        scores, objective.duals = objective.examples.scores(w), self.ascent.duals()
        objective.certify(w, scores, objective.duals, self.mu * self.point[: objective.dim])
        if self.ascent.active < objective.n and objective.gap > objective.target:
            self.ascent.reconsider(scores, self.patience)

    def recentre(self) -> None:
        """Moves the centre of the intercept's penalty, and the ball's multiplier."""
        dim, point = self.objective.dim, self.point
        if self.objective.examples.intercept:
            point[dim:], self.centre = 2 * point[dim:] - self.centre, point[dim:].copy()
        if self.radius < math.inf:
            ratio = max(self.objective.h.l2 / self.mu, self._stretch(), 0.1)
            point[:dim] /= ratio
            self.mu, self.lever = self.mu * ratio, self.lever * ratio

    def _shrunken(self) -> Array:
        v, threshold = self.point[: self.objective.dim], self.objective.h.l1 / self.mu
        return v - v.clip(-threshold, threshold) if threshold else v

    def _stretch(self) -> float:
        """The norm of w before it is scaled onto the ball, in radii."""
        w = self._shrunken()
        return math.sqrt(inner(w, w)) / self.radius
