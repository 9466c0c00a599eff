"""Distance(p). Any u_i of dual norm 1 gives the minorant Σ share_i·⟨u_i, w − z_i⟩, and so a gap."""

import math
from dataclasses import dataclass

import numpy as np

from sco._checks import Array
from sco._core.parts.distances import distances, ranges
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.oracle import medians, multipliers
from sco.learners.solvers.oracle.descent import Expansion, descend
from sco.learners.solvers.oracle.progress import Incumbent, lowest
from sco.learners.solvers.regularizer import Regularizer
from sco.learners.solvers.task import Task
from sco.problems.losses import Linear
from sco.problems.oracles import Distance
from sco.problems.samples import Points

# Descent gives way to the method of multipliers if this many steps do not halve the gap.
_PATIENCE = 15


def solve(task: Task, monitor: Monitor) -> Array:
    loss, sample = task.problem.loss, task.sample
    assert isinstance(loss, Distance)
    assert isinstance(sample, Points)
    shares = sample.shares()
    mean = Linear().subgradient(np.zeros(sample.dim), sample)  # which also checks every row
    if not shares.all():
        sample, shares = sample[shares > 0], shares[shares > 0]
    if loss.p == 1 and (w := medians.plain_medians(sample, task.h)) is not None:
        monitor.params["solver"] = "medians"
        monitor.step(w, _Objective(sample, shares, 1.0, task.h).risk(w), 0.0)
        return w
    h = task.h.within(*_hull(sample, bool(task.h.l1 or task.h.l2)))
    objective = _Objective(sample, shares, float(loss.p), h)
    best = Incumbent(monitor, h.project(mean if task.w0 is None else task.w0.astype(float)))
    if loss.p == 1:
        monitor.params["solver"] = "medians"
        w, point, slope = medians.minimizer(sample.Z, shares, task.h)
        w = h.project(w)
        best.offer(w, objective.value(w), objective.risk(point) + lowest(h, slope, point))
        return best.w
    monitor.params["solver"] = "scaled descent"
    start, patience = objective.expansion(best.w), _PATIENCE if loss.p < math.inf else 0
    stiffness = max(loss.p - 1, 1)
    if not descend(objective.expansion, start, h, best, stiffness=stiffness, patience=patience):
        monitor.params["solver"] = "multipliers"
        multipliers.solve(sample.Z, shares, objective.p, h, objective.value, best)
    return best.w


def _hull(sample: Points, with_origin: bool) -> tuple[Array, Array]:
    """A box that holds a minimiser: moving w into it shortens every residual."""
    low, high = ranges(sample.rows)
    return (np.minimum(low, 0), np.maximum(high, 0)) if with_origin else (low, high)


@dataclass(frozen=True)
class _Objective:
    sample: Points
    shares: Array
    p: float
    h: Regularizer

    def risk(self, w: Array) -> float:
        return float(np.sum(self.shares * distances(self.sample.rows, w, self.p)[0]))

    def value(self, w: Array) -> float:
        return self.risk(w) + self.h.value(w)

    def expansion(self, w: Array) -> Expansion:
        values, gradient, curvature = distances(self.sample.rows, w, self.p, self.shares, True)
        typical = float(curvature[0] if self.p == 2 else np.median(curvature))
        floor = 1e-6 * (typical if typical > 0 else float(curvature.max()) or 1.0)
        return Expansion(
            w, float(np.sum(self.shares * values)), gradient, np.maximum(curvature, floor)
        )
