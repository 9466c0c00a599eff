"""L-BFGS for a smooth loss with a ridge: one pass over the data for each step.

While progress is slow it buys a preconditioner, from the Hessian of some of the rows, as soon as
the passes have cost as much as that will.
"""

import math

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import Secants, add_multiple, inner
from sco.learners.solvers import smooth
from sco.learners.solvers.hessians import Inverse, invert_by_columns
from sco.learners.solvers.line_search import line_search
from sco.learners.solvers.objective import Objective
from sco.learners.solvers.smooth import Point

NEEDS = "a loss with bounded curvature, no domain, and at most an L2 term"

_MEMORY = 10
_SLOW = 0.05
_FLAT = 0.02
_MOST_STEPS_PER_DECADE = 25


def applies(objective: Objective) -> bool:
    return objective.is_ridge and objective.smoothness < math.inf


def solve(objective: Objective) -> bool:
    """Says whether the monitor stopped it."""
    monitor, costs, size = objective.monitor, objective.costs, objective.examples.size
    run = _Run(objective)
    if objective.is_warm and run.certify() and objective.gap <= objective.target:
        return objective.report()
    rows, sweep = smooth.rows_to_sample(objective, size), costs.sweep(objective.n)
    # Without a ridge only a Hessian can prove anything, and a quadratic needs just one.
    credit = (8 if objective.is_quadratic or not objective.h.l2 else 2.5) * sweep
    descent, milestone, idle, slow = math.inf, math.inf, 0, True
    while True:
        if slow and credit >= costs.by_columns(rows):
            run.measure_hessian(rows)
            credit, rows = 0.0, min(2 * rows, objective.n)
        descent, before = run.advance(), descent
        slow, credit = descent > _SLOW * before, credit + sweep
        milestone, idle = (descent, 0) if descent < milestone / 10 else (milestone, idle + 1)
        solved = descent < (1e-6 if objective.h.l2 else 1e-2) * monitor.target(run.value)
        give_up = solved or idle == _MOST_STEPS_PER_DECADE or not descent > 0
        if not run.certify(give_up or monitor.on_last_iteration):
            objective.pass_over(run.point.w, run.point.slopes)
        elif objective.report():
            return True
        if give_up:
            objective.duals = run.point.slopes
            return False


class _Run:
    # The objective's value and gradient at the point, ridge included.
    point: Point
    value: float
    gradient: Array

    def __init__(self, objective: Objective) -> None:
        self.objective, size = objective, objective.examples.size
        self.secants, self.precondition = Secants(size, _MEMORY), _uniform(objective)
        self.curvatures: Array | None = None
        self._move(smooth.evaluate(objective, objective.w))

    def measure_hessian(self, rows: int) -> None:
        objective = self.objective
        self.curvatures = smooth.sampled_curvatures(objective, self.point, rows)
        ridge = objective.h.l2 * (np.arange(objective.examples.size) < objective.dim)
        self.precondition = invert_by_columns(objective, self.curvatures, ridge)
        self.secants = Secants(objective.examples.size, _MEMORY)

    def advance(self) -> float:
        """Takes a step, and gives the rate of descent at its start."""
        objective, gradient = self.objective, self.gradient
        step = self.secants.direction(gradient, self.precondition, self.curvatures is None)
        descent = -inner(gradient, step)
        if not descent > 0:
            return descent
        if objective.costs.sparse:
            # Sparse rows gain nothing from a fused pass, so each step can be of the best length.
            self._search(step, objective.examples.scores(step), descent)
        else:
            start, value = self.point, self.value
            self._move(smooth.evaluate(objective, start.w + step))
            flat = inner(self.gradient, step) <= descent / 2
            if not self.value <= value + (1e-13 * value if flat else -1e-4 * descent):
                change, self.point = self.point.scores - start.scores, start
                self._search(step, change, descent)
        self.secants.remember(step, np.subtract(self.gradient, gradient, out=gradient))
        return descent

    def certify(self, anyway: bool = False) -> bool:
        """Offers the point unless that takes a pass which is unlikely to end the run."""
        objective, point, gradient = self.objective, self.point, self.gradient
        l2, target = objective.h.l2, objective.monitor.target(self.value)
        squared = inner(gradient, gradient)
        if objective.examples.intercept:
            squared += gradient[-1] ** 2 * (objective.squared_norm / 10 + l2 - 1)
        gap = min(self.value, squared / (2 * l2) if l2 else math.inf)
        if gap > target and self.curvatures is not None:
            step = -self.precondition(gradient)
            if -inner(gradient, step) < target and gap > 1e3 * target:
                smooth.certify_by_step(objective, point, self.curvatures, step)
                return True
        if not objective.examples.intercept:
            objective.offer(point.w, self.value, gap)
        elif anyway or gap <= target:
            objective.certify(point.w, point.scores, point.slopes)
        else:
            return False
        return True

    def _move(self, point: Point) -> None:
        """Takes over the point's gradient, and adds the ridge's to it."""
        w, l2 = point.w[: self.objective.dim], self.objective.h.l2
        self.point, self.value = point, point.loss + l2 / 2 * inner(w, w)
        self.gradient = point.gradient
        add_multiple(self.gradient[: len(w)], l2, w)

    def _search(self, step: Array, change: Array, descent: float) -> None:
        """Scales `step` to its best length, and takes it. `change` is its scores."""
        examples, dim, l2 = self.objective.examples, self.objective.dim, self.objective.h.l2
        w, loss, _, scores, slopes = self.point
        offset, curvature = l2 * inner(step[:dim], w[:dim]), l2 * inner(step[:dim], step[:dim])
        # Fresh memory is slow beside a sparse pass, so the trials share theirs.
        trial = np.empty_like(scores)

        def slope_at(length: float) -> float:
            nonlocal loss
            np.add(np.multiply(length, change, out=trial), scores, out=trial)
            loss = examples.loss_at(trial, slopes)
            return examples.mean(slopes, change) + offset + length * curvature

        step *= line_search(slope_at, descent, _FLAT)
        self._move(Point(np.add(w, step), loss, examples.combine(slopes), trial, slopes))


def _uniform(objective: Objective) -> Inverse:
    """One scale for the columns, and one for the intercept."""
    typical = objective.squared_norm / min(objective.dim, 10)
    scale = 1 / (objective.smoothness * typical + objective.h.l2 or 1)

    def precondition(vector: Array) -> Array:
        scaled = scale * vector
        scaled[objective.dim :] = vector[objective.dim :] / objective.smoothness
        return scaled

    return precondition
