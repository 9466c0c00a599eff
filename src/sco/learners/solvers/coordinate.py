"""Proximal Newton steps on a working set, for a smooth loss and an h that sums over coordinates.

One pass over the rows gives the gradient, the gap and the coordinates that want to move. Coordinate
descent then minimises a quadratic model in those alone.
"""

import math

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import inner
from sco._core.solvers.coordinates import Columns
from sco.learners.solvers import smooth
from sco.learners.solvers.objective import Objective
from sco.learners.solvers.quadratics import Model
from sco.learners.solvers.smooth import Point

NEEDS = "a loss with bounded curvature, a Box or no domain, and no geometry but Euclidean()"

_MOST_IDLE_STEPS = 12
_LARGEST_GRAM = 1000
_LEAST_ROOM = 100
_ROUGH = 1e-3


def applies(objective: Objective) -> bool:
    return objective.h.box is not None and objective.smoothness < math.inf


def solve(objective: Objective) -> bool:
    """Says whether the monitor stopped it."""
    run = _Run(objective)
    if objective.gap <= objective.target:
        return objective.report()
    idle, milestone = 0, objective.gap
    while idle < _MOST_IDLE_STEPS:
        value = run.value
        moved = run.advance()
        if objective.report():
            return True
        if not moved:
            break
        gained = objective.gap < milestone / 2 or value - run.value > 0.01 * value
        idle, milestone = (0, objective.gap) if gained else (idle + 1, milestone)
    objective.duals = run.point.slopes
    return False


class _Run:
    def __init__(self, objective: Objective) -> None:
        assert objective.h.box is not None
        self.objective, costs, n = objective, objective.costs, objective.n
        self.bounds = np.empty((2, objective.dim))
        self.bounds[0], self.bounds[1] = objective.h.box
        # The Gram matrix of sparse rows has every column, so it serves only if they are few.
        self.is_narrow = objective.dim <= _LARGEST_GRAM and costs.gram(
            n, costs.size
        ) < 10 * costs.sweep(n)
        self.source: Columns | None = None
        self.model: Model | None = None
        # How much more than the least the next model may cost, and how far the last step led.
        self.effort, self.descent, self.is_slow = 1, math.inf, True
        self._move(smooth.evaluate(objective, objective.w))

    def advance(self) -> bool:
        """Takes a step, and says whether it could."""
        objective, start, dim = self.objective, self.point, self.objective.dim
        columns, complete = self._working_set()
        model = self._model(columns)
        accuracy = self._accuracy(model) if complete else _ROUGH
        w = model.minimize(start.w, start.gradient, self.bounds, accuracy)
        step, penalty = w - start.w, objective.h.value(w[:dim])
        descent = self.value - start.loss - penalty - inner(start.gradient, step)
        if complete and model.gram is not None and descent < objective.target:
            smooth.certify_by_step(objective, start, model.curvatures, step)
            if objective.gap <= objective.target:
                return True
        self.is_slow, self.descent = descent > 0.03 * self.descent, descent
        if not (np.isfinite(w).all() and step.any()):
            return False
        point, length, limit = smooth.evaluate(objective, w), 1.0, self.value * (1 + 1e-14)
        loss, change = point.loss, None
        while not loss + penalty <= limit - 0.01 * length * descent:
            if length < 1e-12:
                return False
            change = point.scores - start.scores if change is None else change
            length /= 3
            w = start.w + length * step
            w[:dim] = w[:dim].clip(*self.bounds)
            penalty = objective.h.value(w[:dim])
            loss = objective.examples.loss_at(start.scores + length * change, point.slopes)
        self.is_slow |= length < 1
        self._move(point if length == 1 else smooth.evaluate(objective, w))
        return True

    def _accuracy(self, model: Model) -> float:
        """The share of the model's gain that its minimiser may leave."""
        objective = self.objective
        if model.gram is not None:
            return 1e-24
        if not (objective.is_quadratic or self.descent < 1e-4 * self.value):
            return _ROUGH
        enough = 1e-2 * (objective.target / objective.gap) ** 2
        return min(max(objective.gap / self.value, enough), _ROUGH)

    def _move(self, point: Point) -> None:
        objective, dim = self.objective, self.objective.dim
        self.point = point
        self.value = objective.certify(point.w, point.scores, point.slopes, -point.gradient[:dim])

    def _working_set(self) -> tuple[Array, bool]:
        """The coordinates to move, and whether they hold all that want to."""
        objective, dim = self.objective, self.objective.dim
        if self.is_narrow:
            return np.arange(dim), True
        w, gradient, l1 = self.point.w[:dim], self.point.gradient[:dim], objective.h.l1
        # Those that nearly want to move come too, so that the set settles early.
        columns = ((np.abs(gradient) >= 0.95 * l1) | (w != 0)).nonzero()[0]
        w, (low, high) = w[columns], self.bounds.take(columns, axis=1)
        slope = gradient[columns] + objective.h.l2 * w
        up = np.where(w < high, -slope - np.where(w < 0, -l1, l1), -math.inf)
        down = np.where(w > low, slope - np.where(w > 0, -l1, l1), -math.inf)
        free = (low < w) & (w < high) & ((w != 0) | (l1 == 0))
        urge = np.where(free, math.inf, np.maximum(up, down))
        columns, urge = columns[urge > -0.05 * l1], urge[urge > -0.05 * l1]
        kept = int(np.count_nonzero(free))
        room = kept + max(kept, _LEAST_ROOM)
        if objective.costs.sparse or len(columns) <= room:
            return columns if len(columns) else np.arange(1), True
        order = np.argpartition(-urge, room)
        return np.sort(columns[order[:room]]), bool(urge[order[room]] <= 0)

    def _model(self, columns: Array) -> Model:
        objective, model, n = self.objective, self.model, self.objective.n
        sparse = objective.costs.sparse
        as_gram = self.is_narrow or (not sparse and len(columns) <= min(_LARGEST_GRAM, 2 * n))
        rows = self.effort * smooth.rows_to_sample(objective, len(columns)) if as_gram else n
        if model is not None and _holds(model.columns, columns):
            is_exact = objective.is_quadratic and model.curvatures.all()
            if is_exact or (model.gram is not None and not self.is_slow):
                return model
            self.effort *= 2 if rows < n else 1
        if sparse and not as_gram and self.source is None:
            self.source = Columns(objective.examples.rows)
        curvatures = smooth.sampled_curvatures(objective, self.point, rows)
        if rows >= n and not objective.is_quadratic:
            # Rows on a straight part of the loss would leave the model unbounded.
            curvatures += objective.smoothness * min(1e-4, 1e-2 * objective.gap / self.value)
        self.model = Model(objective, curvatures, columns, self.source, as_gram)
        return self.model


def _holds(outer: Array, part: Array) -> bool:
    """Whether one rising array has all the entries of another."""
    places = np.searchsorted(outer, part).clip(max=len(outer) - 1)
    return bool((outer[places] == part).all())
