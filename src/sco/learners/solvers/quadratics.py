"""The quadratic model of a smooth loss on some of the coordinates, and its minimiser with h.

The intercept is eliminated exactly, which centres the columns without changing them.
"""

import math

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.rows import Rows
from sco._core.solvers.algebra import gather, inner
from sco._core.solvers.coordinates import Columns, Curvature
from sco._core.solvers.symmetric import Cholesky, mirror
from sco.learners.solvers import hessians
from sco.learners.solvers.objective import Objective
from sco.problems.matrices import csr

_MOST_ROUNDS = 40
_MOST_PRODUCTS = 15
_BLOCK_ENTRIES = 1 << 16


class Model:
    """The Hessian mean(curvature·x·xᵀ) in `columns`: a Gram matrix, or the scaled columns."""

    def __init__(
        self,
        objective: Objective,
        curvatures: Array,
        columns: Array,
        source: Columns | None,
        as_gram: bool,
    ) -> None:
        self.objective, self.curvatures, self.columns = objective, curvatures, columns
        count, weights = len(columns), curvatures * objective.shares
        # The root of the intercept's own curvature.
        self.root = math.sqrt(weights.sum()) if objective.examples.intercept else 0.0
        self.gram: Array | None = None
        if as_gram:
            whole = hessians.gram(
                objective, curvatures, None if count == objective.dim else columns
            )
            mirror(whole)
            matrix = self.gram = np.ascontiguousarray(whole[:count, :count])
            along = whole[-1, :count]
        elif source is not None:
            along = np.sqrt(weights)
            matrix = csr(*source.scaled(columns, along), objective.n)
        else:
            rows = np.flatnonzero(weights != 0)
            along = np.sqrt(weights[rows])
            matrix = _dense_columns(objective, rows, along, columns)
        self.entries = matrix.size
        self.hessian = Curvature(
            Rows(matrix), as_gram, objective.h.l2, along / self.root if self.root else None
        )

    def minimize(self, w: Array, gradient: Array, bounds: Array, accuracy: float) -> Array:
        """The model's minimiser, for the loss's `gradient` at w, to a share `accuracy` of its gain.

        Coordinate descent finds the face, and Newton's steps on that face undo ill-conditioning.
        """
        h, hessian, columns = self.objective.h, self.hessian, self.columns
        start, bounds = w[columns], bounds.take(columns, axis=1)
        x, slope = start.copy(), gradient[columns] + h.l2 * start
        if self.root:
            slope -= hessian.centre * (gradient[-1] / self.root)
        # A round's epochs cost about as much as its step on the face.
        epochs = (8 if self.objective.is_quadratic else 3) + int(
            1.5e5 / (self.entries + 20 * len(x))
        )
        epochs += 0 if self.gram is None else len(x) // 20
        gained = 0.0
        for _ in range(_MOST_ROUNDS):
            last, gain = hessian.descend(x, slope, h.l1, bounds, accuracy, epochs)
            gained += gain
            if not last > accuracy * gained:
                break
            gained += self._step_on_face(x, slope, bounds, math.sqrt(accuracy * gained / last))
        moved = w.copy()
        moved[columns] = x
        if self.root:
            moved[-1] -= (gradient[-1] / self.root + inner(hessian.centre, x - start)) / self.root
        return moved

    def _step_on_face(self, x: Array, slope: Array, bounds: Array, accuracy: float) -> float:
        """Moves the coordinates that are off their kinks and bounds, and gives the gain."""
        h, hessian = self.objective.h, self.hessian
        free = np.flatnonzero((bounds[0] < x) & (x < bounds[1]) & ((x != 0) | (h.l1 == 0)))
        if not len(free):
            return 0.0
        here, (low, high) = x[free], bounds[:, free]
        if h.l1:
            low = np.where(here > 0, np.maximum(low, 0), low)
            high = np.where(here < 0, np.minimum(high, 0), high)
        force = -(slope[free] + h.l1 * np.sign(here))
        if self.gram is not None:
            block = self.gram[free].take(free, axis=1) - np.outer(
                hessian.centre[free], hessian.centre[free]
            )
            np.fill_diagonal(block, hessian.diagonal[free] * (1 + 1e-12))
            direction = Cholesky(block)(force)
        else:
            scale = 1 / np.maximum(hessian.diagonal[free], 1e-300)
            direction, _ = hessians.conjugate_gradients(
                lambda v: hessian.multiply(v, free),
                scale.__mul__,
                force,
                max(accuracy, 1e-3),
                _MOST_PRODUCTS,
            )
        # The path bends at each bound. Up to the first one it is sure to descend.
        rooms = np.where(direction > 0, high - here, here - low) / np.abs(direction)
        safe, everything, step = float(rooms.min()), np.arange(len(x)), np.zeros(len(x))
        for length in (1.0, 0.3, 0.1, 0.01, 0.0):
            there = np.clip(here + min(max(length, safe), 1) * direction, low, high)
            step[free] = there - here
            change = hessian.multiply(step, everything)
            gain = inner(force, there - here) - inner(step, change) / 2
            if gain > 0:
                x[free] = there
                slope += change
                return gain
            if length <= safe:
                break
        return 0.0


def _dense_columns(objective: Objective, rows: Array, factors: Array, columns: Array) -> Array:
    _checks.require_memory(8 * len(rows) * len(columns), "a copy of the columns in play")
    matrix = np.empty((len(columns), len(rows)))
    count = max(_BLOCK_ENTRIES // len(columns), 32)
    for start in range(0, len(rows), count):
        part = slice(start, start + count)
        block = gather(objective.examples, rows[part], factors[part], columns)
        matrix[:, part] = block[:, : len(columns)].T
    return matrix
