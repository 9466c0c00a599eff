"""Weighted least squares over masked examples, and the lower bounds that a solution proves.

Any tangent ℓ(w') = value + ⟨v, w' − w⟩ that lies below the loss bounds the optimum from below by
value − ⟨v, w⟩ − h*(−v). Both masked losses get their tangents from these solutions.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sco._checks import Array
from sco._core.masked.ridge import ridge_step
from sco._core.solvers.algebra import inner
from sco.learners.solvers.regularizer import Regularizer
from sco.learners.solvers.task import Task
from sco.problems.domains import Ball
from sco.problems.masked.sample import Masked
from sco.problems.masked.tiebreak import TieBreak


@dataclass(slots=True)
class Solution:
    """`w` is origin + offset, rounded. Near a kink, only the two apart give the residuals."""

    w: Array
    origin: Array
    offset: Array
    h: float
    tie_break: float
    # The gradient of the weighted squares at w; None where it is −l2·w.
    gradient: Array | None


class LeastSquares:
    """Minimises ½Σ c_i‖α_i∗(w − x_i)‖² + h(w), plus `TieBreak` if the problem has it."""

    def __init__(self, task: Task, sample: Masked) -> None:
        self.sample, self.h = sample, task.h
        penalty, domain = task.problem.penalty, task.h.domain
        self.tie_break = penalty if isinstance(penalty, TieBreak) else None
        self._ridge = not (self.h.l1 or self.h.lam) and isinstance(domain, Ball | None)
        self._radius = domain.radius if isinstance(domain, Ball) else math.inf

    def solve(self, origin: Array, coefficients: Array) -> Solution:
        curvature, gradient = self._moments(origin, coefficients)
        if self._ridge:
            ridge_step(origin, curvature, gradient, self.h.l2)
            w, length = curvature, inner(curvature, curvature)
            if math.sqrt(length) <= self._radius:
                return Solution(w, origin, gradient, self.h.l2 / 2 * length, self._tie(w), None)
            self._ridge = False
            del w, curvature, gradient
            return self.solve(origin, coefficients)
        w, slope = self.h.envelope(curvature * origin - gradient, curvature)[:2].copy()
        seen = curvature > 0
        v = np.where(seen, -slope, 0)
        offset = np.divide(v - gradient, curvature, w - origin, where=seen)
        return Solution(w, origin, offset, self.h.value(w), self._tie(w), v)

    def squares(self, solution: Solution) -> Array:
        return self.sample.squared_distances(solution.origin, solution.offset)

    def lower_bound(self, solution: Solution, value: float, shrink: float = 1.0) -> float:
        """From `shrink` times the tangent that has this value and the squares' own gradient."""
        value = shrink * (value + solution.tie_break)
        if solution.gradient is None:
            return value + shrink * (2 - shrink) * solution.h
        return self._bound(solution.w, value, shrink * solution.gradient)

    def reweighted_bound(self, solution: Solution, value: float, coefficients: Array) -> float:
        """From the tangent that has this value and the gradient under other coefficients."""
        curvature, gradient = self._moments(solution.origin, coefficients)
        gradient += np.multiply(curvature, solution.offset, out=curvature)
        return self._bound(solution.w, value + solution.tie_break, gradient)

    def penalties(self, w: Array) -> float:
        return self.h.value(w) + self._tie(w)

    def _bound(self, w: Array, value: float, gradient: Array) -> float:
        value -= inner(gradient, w)
        return value - self._confined.conjugate(np.negative(gradient, out=gradient))

    @cached_property
    def _confined(self) -> Regularizer:
        """h on the columns' observed ranges, which hold a minimiser."""
        if self.h.box is None:
            return self.h
        low, high = self.sample.column_ranges()
        return self.h.within(low, np.maximum(high, 1) if self.tie_break else high)

    def _tie(self, w: Array) -> float:
        return self.tie_break.value(w) if self.tie_break else 0.0

    def _moments(self, w: Array, coefficients: Array) -> tuple[Array, Array]:
        curvature, gradient = self.sample.moments(w, coefficients)
        if self.tie_break:
            bends = 2 * self.tie_break.weights(w.size)
            curvature[: bends.size] += bends
            gradient[: bends.size] += bends * (w[: bends.size] - 1)
        return curvature, gradient
