"""L-BFGS for a smooth loss with a ridge: one pass over the data for each step.

While progress is slow it buys a preconditioner, from the Hessian of some of the rows, as soon as
the passes have cost as much as that will.
"""

import math
from typing import NamedTuple

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import Secants, inner
from sco.learners.solvers.hessians import Costs, Inverse, invert_by_columns
from sco.learners.solvers.line_search import line_search
from sco.learners.solvers.objective import Objective

_MEMORY = 10
_ROWS_PER_COLUMN = 30
_SLOW = 0.05
_MOST_STEPS_PER_DECADE = 25


class _Point(NamedTuple):
    w: Array
    value: float
    gradient: Array
    scores: Array
    slopes: Array


def applies(objective: Objective) -> bool:
    return objective.is_ridge and objective.smoothness < math.inf


def rows_to_sample(objective: Objective) -> int:
    """A sample of sparse rows would miss most columns."""
    if objective.examples.rows.sparse:
        return objective.n
    return min(objective.n, max(_ROWS_PER_COLUMN * objective.examples.size, 1000))


def solve(objective: Objective) -> bool:
    """Says whether the monitor stopped it."""
    examples, costs = objective.examples, Costs(objective)
    ridge = np.zeros(examples.size)
    ridge[: objective.dim] = objective.h.l2
    point = _evaluate(objective, objective.w, ridge)
    if objective.is_warm and _certify(objective, point) and objective.gap <= objective.target:
        return objective.report()

    secants, precondition, is_hessian = Secants(examples.size, _MEMORY), _uniform(objective), False
    rows, sweep = rows_to_sample(objective), costs.sweep(objective.n)
    credit, slow = 2 * sweep, True
    descent, milestone, idle = math.inf, math.inf, 0
    while True:
        if slow and credit >= costs.by_columns(rows):
            secants, precondition = (
                Secants(examples.size, _MEMORY),
                _hessian(objective, point, rows, ridge),
            )
            credit, is_hessian = 0.0, True
            rows = min(2 * rows, objective.n)
        direction = secants.direction(point.gradient, precondition, not is_hessian)
        descent, before = -inner(point.gradient, direction), descent
        slow, credit = descent > _SLOW * before, credit + sweep
        milestone, idle = (descent, 0) if descent < milestone / 10 else (milestone, idle + 1)
        if descent > 0:
            point, previous = _advance(objective, point, direction, descent, ridge), point
            secants.remember(point.w - previous.w, point.gradient - previous.gradient)
        # Newton's duals prove what the gradient cannot when the ridge is weak.
        solved = descent < (1e-6 if objective.h.l2 else 1) * objective.monitor.target(point.value)
        give_up = solved or idle == _MOST_STEPS_PER_DECADE or not descent > 0
        if not _certify(objective, point, give_up or objective.monitor.on_last_iteration):
            objective.pass_over(point.w, point.slopes)
        elif objective.report():
            return True
        if give_up:
            objective.duals = point.slopes
            return False


def _evaluate(objective: Objective, w: Array, ridge: Array) -> _Point:
    loss, gradient, scores, slopes = objective.examples.gradient(w)
    pull = ridge * w
    return _Point(w, loss + inner(pull, w) / 2, gradient + pull, scores, slopes)


def _certify(objective: Objective, point: _Point, anyway: bool = False) -> bool:
    """Offers the point unless that takes a pass which is unlikely to end the run."""
    l2, squared = objective.h.l2, inner(point.gradient, point.gradient)
    if objective.examples.intercept:
        squared += point.gradient[-1] ** 2 * (objective.squared_norm / 10 + l2 - 1)
    gap = min(point.value, squared / (2 * l2) if l2 else math.inf)
    if not objective.examples.intercept:
        objective.offer(point.w, point.value, gap)
    elif anyway or gap <= objective.monitor.target(point.value):
        objective.certify(point.w, point.scores, point.slopes)
    else:
        return False
    return True


def _advance(
    objective: Objective, start: _Point, direction: Array, descent: float, ridge: Array
) -> _Point:
    point = _evaluate(objective, start.w + direction, ridge)
    if (
        point.value < start.value - 1e-4 * descent
        or inner(point.gradient, direction) <= descent / 2
        and point.value <= start.value * (1 + 1e-13)
    ):
        return point
    examples, change, pull = objective.examples, point.scores - start.scores, ridge * direction
    offset, curvature = inner(pull, start.w), inner(pull, direction)

    def slope_at(step: float) -> float:
        slopes = examples.respond(start.scores + step * change, start.slopes, 0)[0]
        return examples.mean(slopes, change) + offset + step * curvature

    return _evaluate(objective, start.w + line_search(slope_at, descent) * direction, ridge)


def _uniform(objective: Objective) -> Inverse:
    """One scale for the columns, and one for the intercept."""
    examples = objective.examples
    typical = objective.squared_norm / min(objective.dim, 10)
    scale = np.full(examples.size, 1 / (objective.smoothness * typical + objective.h.l2 or 1))
    scale[objective.dim :] = 1 / objective.smoothness
    return scale.__mul__


def _hessian(objective: Objective, point: _Point, count: int, ridge: Array) -> Inverse:
    curvatures = objective.examples.respond(point.scores, point.slopes, 0)[1]
    weights = (curvatures + 1e-6 * objective.smoothness) * objective.shares
    if count == objective.n:
        return invert_by_columns(objective, np.arange(count), weights, ridge)
    # Rows are drawn in proportion to their weight, at irrational strides that no period can match.
    totals = np.cumsum(weights)
    marks = (np.arange(count) + np.arange(count) ** 2 * math.sqrt(2) % 1) * (totals[-1] / count)
    rows = np.minimum(np.searchsorted(totals, marks), objective.n - 1)
    return invert_by_columns(objective, rows, np.full(count, totals[-1] / count), ridge)
