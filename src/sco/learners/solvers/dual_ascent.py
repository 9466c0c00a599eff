"""Dual coordinate ascent, which needs a ridge and makes one if h has none.

A ball acts as a ridge whose strength, its multiplier, is updated after each epoch. An ℓ1 term and
an intercept get a ridge that is centred anew on the point after each epoch, so that it fades.
"""

import math

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import inner
from sco._core.solvers.ascent import Ascent
from sco.learners.solvers.objective import Objective
from sco.problems.domains import Ball

NEEDS = (
    "a Ball, or a penalty with no domain or a Box of two numbers; no geometry but Euclidean(); "
    "and a loss other than NegLog()"
)

# A row is set aside once its score is this many typical moves from changing its dual.
_PATIENCE = 3
_SWEEPS_PER_CHECK = 6
_MOST_IDLE_CHECKS = 20


def applies(objective: Objective) -> bool:
    h, box = objective.h, objective.h.box
    uniform = box is not None and not (box[0].ndim or box[1].ndim)
    curved = isinstance(h.domain, Ball) or (uniform and h.l1 + h.l2 > 0)
    return curved and not h.lam and not objective.is_barrier


def solve(objective: Objective, budget: float = math.inf) -> bool:
    """Says whether the monitor stopped it. `budget` is in the units of `Costs`."""
    monitor, costs, n = objective.monitor, objective.costs, objective.n
    run = _Run(objective)
    if objective.gap <= objective.target:
        return objective.report()
    if not run.mu > 0:
        return False
    # The multiplier of a ball that does not bind falls to 0, which leaves no ridge.
    least_mu = 1e-12 * run.mu
    estimate, spent, unchecked, idle, limit = math.inf, 0.0, 0.0, 0, budget
    while True:
        cost = costs.epoch(run.ascent.active) + (3 * objective.dim if run.drag else 0)
        spent, unchecked = spent + cost, unchecked + cost / costs.epoch(n)
        run.epoch()
        # The estimate is gathered during the epoch, so it lags behind.
        estimate, before = run.ascent.mismatch, estimate
        lag = min(estimate / before, 1) ** 0.75 if 0 < before < math.inf else 1
        give_up = spent > limit or run.mu < least_mu or not estimate < math.inf
        hopeful = lag * estimate <= objective.target and unchecked > 0.5 and not run.drag
        overdue = unchecked > _SWEEPS_PER_CHECK * (4 if run.ascent.active > n / 4 else 1)
        if hopeful or overdue or give_up or monitor.on_last_iteration:
            gap = objective.gap
            run.certify()
            if objective.report():
                return True
            idle = 0 if objective.gap < 0.99 * gap else idle + 1
            if give_up or idle == _MOST_IDLE_CHECKS:
                return False
            spent, unchecked = spent + costs.sweep(n), 0.0
            if run.drag and budget < math.inf:
                # A working set can finish the job on the columns in use.
                used = int(np.count_nonzero(run.primal()))
                limit = min(
                    budget, 8 * (5 * costs.sweep(n) + costs.gram(n, used) + costs.factor(used))
                )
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
        # The strength of the fading ridge.
        self.drag = 0.0
        if h.l1 and h.box is not None:
            curvature = min(objective.smoothness, 1 / objective.spread(np.zeros(objective.n)))
            self.drag = max(0.1 * curvature * objective.squared_norm / objective.n - h.l2, 0)
        duals, v, self.mu = np.zeros(objective.n), np.zeros(examples.size), h.l2 + self.drag
        if objective.is_warm or self.radius < math.inf:
            _, gradient, scores, slopes = examples.gradient(objective.w)
            pull = -gradient[:dim]
            objective.certify(objective.w, scores, slopes, pull)
            self.mu = max(self.mu, math.sqrt(inner(pull, pull)) / self.radius / 2)
            if objective.is_warm and objective.gap < objective.value / 2:
                duals, v = slopes, -gradient
        self.ascent, self.patience = Ascent(examples, duals, h.l1, self.low, self.high), math.inf
        self.lever = examples.intercept * max(
            0.3 * objective.squared_norm, self.mu * math.sqrt(objective.n)
        )
        # With v = −mean(dual·x), `point` is (v + drag·centre)/mu, and then centre + lever·v/mu.
        self.point, self.centre = objective.w.copy(), objective.w.copy()
        self.point[:dim] = (v[:dim] + self.drag * self.centre[:dim]) / self.mu
        self.centre[dim:] -= self.lever * v[dim:] / self.mu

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
        v = None if self.drag else self.mu * self.point[: objective.dim]
        objective.certify(w, scores, objective.duals, v)
        if self.ascent.active < objective.n and objective.gap > objective.target:
            self.ascent.reconsider(scores, self.patience)

    def recentre(self) -> None:
        """Moves the centre of the fading ridge, and the ball's multiplier."""
        dim, point = self.objective.dim, self.point
        if self.drag:
            w = self.primal()[:dim]
            point[:dim] += self.drag / self.mu * (w - self.centre[:dim])
            self.centre[:dim] = w
        if self.objective.examples.intercept:
            point[dim], self.centre[dim] = 2 * point[dim] - self.centre[dim], point[dim]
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
