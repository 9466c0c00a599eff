"""Dual coordinate ascent, for an h that a ridge or a ball makes strongly convex.

A ball acts as a ridge whose strength, its multiplier, is updated after each epoch. An intercept is
a constant column whose penalty is centred anew after each epoch, so that it fades.
"""

import math

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import inner
from sco._core.solvers.ascent import Ascent
from sco.learners.solvers.hessians import Costs
from sco.learners.solvers.objective import Objective
from sco.problems.domains import Ball

P = {"patience": 3, "lever": 0.3, "check": 6}


def applies(objective: Objective) -> bool:
    h = objective.h
    curved = isinstance(h.domain, Ball) or (h.domain is None and h.l2 > 0)
    return curved and not h.lam and not objective.is_barrier


def solve(objective: Objective, budget: float = math.inf) -> bool:
    """Says whether the monitor stopped it. `budget` is in the units of `Costs`."""
    examples, h, dim, monitor = objective.examples, objective.h, objective.dim, objective.monitor
    costs = Costs(objective)
    radius = h.domain.radius if isinstance(h.domain, Ball) else math.inf
    duals, point, mu = _start(objective, radius)
    if objective.gap <= objective.target:
        return objective.report()
    if not mu > 0:
        return False
    ascent, centre = Ascent(examples, duals), point[dim:].copy()
    lever = examples.intercept * max(
        P["lever"] * objective.squared_norm, mu * math.sqrt(objective.n)
    )
    patience, estimate, unchecked, idle = math.inf, math.inf, 0.0, 0
    while True:
        cost = costs.sweep(ascent.active)
        budget, unchecked = budget - 2 * cost, unchecked + cost / costs.sweep(objective.n)
        ascent.epoch(point, mu, h.l1, lever, patience)
        patience = P["patience"] * ascent.movement
        w = point.copy()
        if h.l1:
            w[:dim] -= np.clip(w[:dim], -h.l1 / mu, h.l1 / mu)
        stretch = math.sqrt(inner(w[:dim], w[:dim])) / radius if radius < math.inf else 0.0
        if stretch > 1:
            w[:dim] /= stretch
        # The estimate is gathered during the epoch, so it lags behind.
        estimate, before = ascent.mismatch, estimate
        expected = (
            estimate * min(estimate / before, 1) ** 0.75 if 0 < before < math.inf else estimate
        )
        if P.get("v"):
            print(
                monitor.n_iter,
                ascent.active,
                f"est {estimate:.1e} exp {expected:.1e} move {ascent.movement:.1e} mu {mu:.3e}",
            )
        give_up = budget < 0 or not estimate < math.inf
        overdue = unchecked > P["check"] * (1 + 3 * (ascent.active == objective.n))
        if (
            expected <= objective.target
            and unchecked > 0.5
            or overdue
            or give_up
            or monitor.on_last_iteration
        ):
            scores, gap = examples.scores(w), objective.gap
            objective.duals = ascent.duals()
            objective.certify(w, scores, objective.duals, mu * point[:dim])
            if P.get("v"):
                print("   gap", objective.gap)
            if objective.report():
                return True
            idle = 0 if objective.gap < 0.99 * gap else idle + 1
            if give_up or idle == 20:
                return False
            if ascent.active < objective.n:
                ascent.reconsider(scores, patience)
            budget, unchecked = budget - costs.sweep(objective.n), 0.0
        elif monitor.record:
            objective.pass_over(w, ascent.duals())
        else:
            monitor.skip()
        if examples.intercept:
            point[dim:], centre = 2 * point[dim:] - centre, point[dim:].copy()
        if radius < math.inf:
            ratio = max(h.l2 / mu, stretch, 0.1)
            point[:dim] /= ratio
            mu, lever = mu * ratio, lever * ratio


def _start(objective: Objective, radius: float) -> tuple[Array, Array, float]:
    """Duals, their point, and the strength of the ridge."""
    examples, dim, mu = objective.examples, objective.dim, objective.h.l2
    duals, point = np.zeros(objective.n), np.zeros(examples.size)
    point[dim:] = objective.w[dim:]
    if not objective.is_warm and radius == math.inf:
        return duals, point, mu
    _, gradient, scores, slopes = examples.gradient(objective.w)
    objective.certify(objective.w, scores, slopes, -gradient[:dim])
    mu = max(mu, math.sqrt(inner(gradient[:dim], gradient[:dim])) / radius / 2)
    if objective.is_warm and mu and objective.gap < objective.value / 2 and not examples.intercept:
        return slopes, gradient / -mu, mu
    return duals, point, mu
