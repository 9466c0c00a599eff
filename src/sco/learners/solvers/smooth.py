"""What the methods for smooth losses share: points, and Hessians from a sample of the rows."""

from typing import NamedTuple

import numpy as np

from sco._checks import Array
from sco.learners.solvers.objective import Objective

_ROWS_PER_COLUMN = 30
# Multiples of this, modulo 2^32, are spread evenly and match no period in the data.
_GOLDEN = np.uint32(2654435769)


class Point(NamedTuple):
    """The result of `Examples.gradient` at w."""

    w: Array
    loss: float
    gradient: Array
    scores: Array
    slopes: Array


def evaluate(objective: Objective, w: Array) -> Point:
    return Point(w, *objective.examples.gradient(w))


def rows_to_sample(objective: Objective, columns: int) -> int:
    """All rows, if that costs little or if they are sparse: a sample would miss most columns."""
    costs, n = objective.costs, objective.n
    affordable = 6 if objective.is_quadratic else 2
    if costs.sparse or costs.gram(n, columns) < affordable * costs.sweep(n):
        return n
    return min(n, max(_ROWS_PER_COLUMN * columns, 1000))


def sampled_curvatures(objective: Objective, point: Point, count: int) -> Array:
    """The loss's curvatures, 0 in all but about `count` rows and scaled up in those."""
    curvatures = objective.examples.curvatures(point.scores, point.slopes)
    if count >= objective.n:
        return curvatures
    weights = curvatures * objective.shares
    unit = weights.sum() / count
    marks = np.arange(objective.n, dtype=np.uint32)
    marks *= _GOLDEN
    rows = np.flatnonzero(marks * (unit / 2**32) < weights)
    sampled = np.zeros(objective.n)
    sampled[rows] = np.maximum(curvatures[rows], unit / objective.shares[rows])
    return sampled


def certify_by_step(objective: Objective, point: Point, curvatures: Array, step: Array) -> None:
    """Offers the point with the duals that a quadratic model predicts at its own minimiser.

    They balance h's slope there exactly, however rough the model's `curvatures` are. So their gap
    is of second order in the step, where that of the point's slopes is of first order, or inf.
    """
    duals = point.slopes + curvatures * objective.examples.scores(step)
    objective.certify(point.w, point.scores, duals, rounded=True)
