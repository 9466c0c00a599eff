"""The objective of a score loss, and the proof that a point is close to its minimum.

For dual variables a_i and v = −mean(a_i·x_i), the duality gap at w is a sum of terms that are each
at least 0: mean(ℓ(u_i) + ℓ*(a_i) − a_i·u_i) + h(w) + h*(v) − ⟨v, w⟩. It holds for any a, however it
was found, so the methods only have to propose points and duals.
"""

import math
from functools import cached_property

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import inner, typical_squared_norm
from sco._core.solvers.examples import Examples
from sco.learners.solvers.costs import Costs
from sco.learners.solvers.monitor import Monitor, carried
from sco.learners.solvers.task import Task
from sco.problems.losses import NegLog, ScoreLoss, Squared
from sco.problems.samples import Labeled, Points

_EPSILON = float(np.finfo(float).eps)


class Objective:
    """Keeps the best point that any method has offered, and reports it to the monitor."""

    def __init__(self, task: Task, monitor: Monitor) -> None:
        loss, sample = task.problem.loss, task.sample
        assert isinstance(loss, ScoreLoss) and isinstance(sample, Labeled | Points)
        self.task, self.h, self.monitor = task, task.h, monitor
        self.dim, self.n = sample.dim, len(sample)
        self.matrix = sample.X if isinstance(sample, Labeled) else sample.Z
        self.labels = sample.labels() if isinstance(sample, Labeled) else np.zeros(self.n)
        self.shares = sample.shares()
        self.examples = Examples(
            loss.kernel(), sample.rows, self.labels, self.shares, task.problem.intercept
        )
        self.costs = Costs(self.examples)
        self.smoothness = self.examples.loss.smoothness
        self.is_barrier, self.is_quadratic = isinstance(loss, NegLog), isinstance(loss, Squared)
        self.squared_norm = typical_squared_norm(self.examples)
        # Whether h is just l2/2·‖w‖².
        self.is_ridge = self.h.domain is None and not (self.h.l1 or self.h.lam)

        self.w = np.zeros(self.examples.size) if task.w0 is None else task.w0.astype(float)
        if self.h.domain is not None:
            self.w[: self.dim] = self.h.project(self.w[: self.dim])
        self.value, self.gap = math.inf, math.inf
        self.is_warm = task.w0 is not None
        # The dual variables that a method leaves for the next one.
        self.duals: Array | None = None

    @property
    def target(self) -> float:
        return self.monitor.target(self.value)

    @cached_property
    def column_squares(self) -> Array:
        squares = self.examples.squares(np.ones(self.n))
        if not np.isfinite(squares).all():
            self.examples.scores(np.zeros_like(squares))  # refuses NaN and inf by name
            column = int(np.isfinite(squares).argmin())
            raise ValueError(f"the squares of column {column} overflow; rescale the data")
        return squares

    def spread(self, scores: Array) -> float:
        """The scale on which the loss changes, in units of a score."""
        if self.examples.loss.classifies or self.is_barrier:
            return 1.0
        return inner(self.shares, np.abs(scores - self.labels)) or 1.0

    def offer(self, w: Array, value: float, gap: float) -> None:
        """Takes a feasible point, and a proved gap for it."""
        if value <= self.value + _EPSILON * abs(self.value):
            kept = carried(self.gap, self.value, value)
            self.w, self.value, self.gap = w, value, min(math.inf, gap, kept)
        else:
            self.gap = min(self.gap, carried(gap, value, self.value))

    def certify(
        self, w: Array, scores: Array, duals: Array, v: Array | None = None, rounded: bool = False
    ) -> float:
        """Offers w with the gap that `duals` prove, and gives its value. v is theirs, if known.

        `rounded` takes as 0 whatever part of v is within the rounding error of its own sum. Without
        that, no computed v would lie in the domain of h* where this has no interior.
        """
        if v is None or self.examples.intercept:
            duals = self.examples.admissible(duals)
            v = -self.examples.combine(duals)[: self.dim]
        if rounded and self.h.box is not None:
            size = np.sqrt(self.examples.mean(duals, duals) * self.column_squares[: self.dim])
            error = 8 * _EPSILON * (16 + math.sqrt(self.n)) * size
            v = v - np.clip(v, -error, error)
        if self.h.l1 and (excess := self.h.steepest_open_side(v) / self.h.l1) > 1:
            scale = (1 - 4 * _EPSILON) / excess
            duals, v = scale * duals, scale * v
        loss, mismatch = self.examples.assess(scores, duals)
        penalty = self.h.value(w[: self.dim])
        gap = mismatch + (penalty + self.h.conjugate(v) - inner(v, w[: self.dim]))
        if not gap < loss and not self.is_barrier:
            # The other losses are never negative.
            gap = min(loss + penalty + self.h.conjugate(np.zeros(self.dim)), gap)
        self.offer(w, loss + penalty, gap)
        return loss + penalty

    def start(self) -> tuple[Array, Array]:
        """The scores and duals at the best point so far, which is certified if none was yet."""
        examples = self.examples
        scores = examples.scores(self.w)
        if self.duals is not None:
            return scores, self.duals
        duals = np.zeros(self.n)
        if self.is_barrier:
            np.divide(-1, scores, out=duals, where=scores > 0)
        elif self.is_warm:
            duals = examples.respond(scores, duals, 1e-100)[0]
        self.certify(self.w, scores, duals, rounded=True)
        return scores, duals

    def report(self) -> bool:
        """Ends an iteration, and says whether to stop."""
        return self.monitor.step(self.w, self.value, self.gap)

    def pass_over(self, w: Array, duals: Array) -> None:
        """Ends an iteration that the method does not certify. A trace still gets its row."""
        if not self.monitor.record:
            self.monitor.skip()
            return
        kept = self.w, self.value, self.gap
        self.certify(w, self.examples.scores(w), duals)
        self.monitor.skip((self.w, self.value, self.gap))
        self.w, self.value, self.gap = kept
