"""A primal-dual interior-point method, with Mehrotra's corrector, for every loss and every h.

It takes a few dozen factorisations however ill-conditioned the data are and however many kinks
meet at the answer. Its unknowns are, in one vector, the rows' dual variables, the variables x of
`Lifting`, and the room that is left in a ball.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sco._checks import Array
from sco._core.parts.losses import PiecewiseLoss
from sco._core.solvers.algebra import inner
from sco.learners.solvers.costs import LARGEST_FACTOR
from sco.learners.solvers.hessians import RowSystem, invert_by_columns
from sco.learners.solvers.lifting import Lifting
from sco.learners.solvers.objective import Objective

_MOST_ITERATIONS = 100
_TO_BOUNDARY = 0.995


class _Step(NamedTuple):
    unknowns: Array
    scores: Array
    distances: Array
    multipliers: Array
    level: float


class _Iterate:
    def __init__(self, objective: Objective) -> None:
        self.objective, examples, n = objective, objective.examples, objective.n
        self.lifting = lifting = Lifting(objective.h, objective.dim, examples.size)
        self.is_piecewise = isinstance(examples.loss, PiecewiseLoss)
        self.rows = objective.shares.nonzero()[0]
        spread = objective.spread(np.zeros(n))
        slope = spread if objective.smoothness == 1 else 1.0
        squares = objective.column_squares
        squares = np.where(squares > 0, squares, squares.max() or 1.0)
        self.scale = squares * slope / spread
        x = lifting.start(spread / np.sqrt(squares))
        self.scores = examples.scores(lifting.point(x))

        low, high = examples.dual_range()
        margin = np.minimum(slope, (high - low) / 2)
        duals = np.clip(0, low + margin, high - margin)
        idle = objective.shares == 0 if self.is_piecewise else slice(None)
        low[idle], high[idle] = -math.inf, math.inf
        self.capacity = lifting.radius**lifting.p / lifting.p
        room = self.capacity - lifting.derivatives(x, 0).mass if lifting.is_ball else 0.0
        self.unknowns = np.concatenate([duals, x, [room]])
        low = np.concatenate([low, lifting.low, [0 if lifting.is_ball else -math.inf]])
        high = np.concatenate([high, lifting.high, [math.inf]])
        above, below = np.flatnonzero(low > -math.inf), np.flatnonzero(high < math.inf)
        # Each bound has the index of its unknown, a side, a distance and a multiplier.
        self.index = np.concatenate([above, below])
        self.side = np.repeat([1.0, -1.0], [len(above), len(below)])
        self.distances = self.side * (
            self.unknowns[self.index] - np.append(low[above], high[below])
        )
        size = abs(examples.assess(self.scores, duals)[0]) + slope * spread
        size += abs(inner(lifting.derivatives(x, 0).slope, x))
        product = size / math.sqrt(len(self.rows))
        self.multipliers = product / self.distances
        # The multiplier of the constraint on the mass.
        self.level = product / room if lifting.is_ball else 0.0

    @property
    def duals(self) -> Array:
        return self.unknowns[: self.objective.n]

    @property
    def x(self) -> Array:
        return self.unknowns[self.objective.n : -1]

    def advance(self) -> None:
        direction, bounds = self._linearize(), max(len(self.index), 1)
        step = direction(np.zeros(len(self.index)))
        if len(self.index):
            now, length = self.complementarity(), min(self._reach(step), 1)
            then = inner(
                self.distances + length * step.distances,
                self.multipliers + length * step.multipliers,
            )
            step = direction(
                (then / now) ** 3 * now / bounds
                - (length**2 if length < 0.1 else 1) * step.distances * step.multipliers
            )
        length = self._trusted(step, min(_TO_BOUNDARY * self._reach(step), 1))
        self.unknowns = self.unknowns + length * step.unknowns
        self.scores = self.scores + length * step.scores
        self.distances += length * step.distances
        self.multipliers += length * step.multipliers
        self.level += length * step.level

    def complementarity(self) -> float:
        return inner(self.distances, self.multipliers)

    def _linearize(self) -> Callable[[Array], _Step]:
        """Factorises the Newton system. The result maps wanted distance·multiplier to a step."""
        objective, lifting, n = self.objective, self.lifting, self.objective.n
        examples, shares, count = objective.examples, objective.shares, len(self.unknowns)
        ratios = self.multipliers / self.distances
        stiffness = np.bincount(self.index, ratios, count)
        if self.is_piecewise:
            give = 1 / (shares / objective.smoothness + stiffness[:n] + (shares == 0))
            curvatures = shares * give
            residuals = shares * (
                self.scores - objective.labels - self.duals / objective.smoothness
            )
        else:
            self.duals[:], curvatures = examples.respond(self.scores, self.duals, 0)
            give = residuals = np.zeros(n)
        slope, bend, coupling, normal, mass = lifting.derivatives(self.x, self.level)
        bend += stiffness[n:-1]
        self.bend = bend
        solve = self._factorize(curvatures, lifting.fold_diagonal(bend))
        force = -slope - lifting.lift(examples.combine(self.duals))

        def respond(force: Array, shift: Array | None) -> tuple[Array, Array, Array]:
            dw, scores, duals = solve(lifting.fold(bend, force), shift)
            return lifting.unfold(bend, force, dw), scores, duals

        coupled = objective.h.box is None
        if coupled:
            unit = respond(normal, None)

        def direction(products: Array) -> _Step:
            wanted = products / self.distances
            push = np.bincount(self.index, self.side * wanted, count)
            dx, scores, duals = respond(force + push[n:-1], give * (residuals + push[:n]))
            level = room = 0.0
            if coupled:
                excess = mass + self.unknowns[-1] - self.capacity
                growth, yielding = inner(normal, dx), inner(normal, unit[0])
                if lifting.is_simplex:
                    level = pressure = (growth + excess) / yielding
                else:
                    offset = (
                        push[-1] - self.level + stiffness[-1] * excess if lifting.is_ball else 0.0
                    )
                    total = coupling + stiffness[-1]
                    pressure = (offset + total * growth) / (1 + total * yielding)
                    if lifting.is_ball:
                        level = pressure - coupling * (growth - pressure * yielding)
                        room = (push[-1] - self.level - level) / stiffness[-1]
                dx, scores, duals = (
                    a - pressure * b for a, b in zip((dx, scores, duals), unit, strict=True)
                )
            unknowns = np.concatenate([duals, dx, [room]])
            distances = self.side * unknowns[self.index]
            return _Step(
                unknowns, scores, distances, wanted - self.multipliers - ratios * distances, level
            )

        return direction

    def _factorize(
        self, curvatures: Array, diagonal: Array
    ) -> Callable[[Array, Array | None], tuple[Array, Array, Array]]:
        """Solves e·dw + mean(da·x) = rhs and da = curvature·du + shift, for (dw, du, da)."""
        objective, rows = self.objective, self.rows
        examples = objective.examples
        curvatures = np.maximum(curvatures, 1e-200)
        weights = curvatures[rows] * objective.shares[rows]
        # The smaller of the two systems is also the better conditioned.
        if len(rows) >= examples.size:
            invert = invert_by_columns(objective, curvatures, diagonal + 1e-16 * self.scale)

            def by_columns(rhs: Array, shift: Array | None) -> tuple[Array, Array, Array]:
                dw = invert(rhs if shift is None else rhs - examples.combine(shift))
                scores = examples.scores(dw)
                return dw, scores, curvatures * scores + (0 if shift is None else shift)

            return by_columns
        system = RowSystem(objective, rows, weights, np.maximum(diagonal, 1e-12 * self.scale))
        units = np.sqrt(curvatures[rows] / objective.shares[rows])

        def by_rows(rhs: Array, shift: Array | None) -> tuple[Array, Array, Array]:
            dw, scaled = system.solve(rhs, 0.0 if shift is None else shift[rows] / units)
            duals = np.zeros(objective.n)
            duals[rows] = units * scaled
            return dw, examples.scores(dw), duals

        return by_rows

    def _reach(self, step: _Step) -> float:
        """The length at which the step meets a bound."""
        rates = (step.distances / self.distances, step.multipliers / self.multipliers)
        return 1 / max(-min(float(rate.min(initial=0)) for rate in rates), 1e-9)

    def _trusted(self, step: _Step, length: float) -> float:
        """Shortens a step along which the loss or the ball curves much more than the model."""
        examples, n = self.objective.examples, self.objective.n
        dx, change = step.unknowns[n:-1], step.unknowns[:n]
        if not self.is_piecewise:
            allowed = examples.mean(change, step.scores) + inner(dx, self.bend * dx)
            for _ in range(60):
                duals = examples.respond(self.scores + length * step.scores, self.duals, 0)[0]
                error = examples.mean(duals - self.duals - length * change, step.scores)
                if error <= length * allowed + 1e-3 * self.objective.target:
                    break
                length *= 0.7
        return length


NEEDS = f"at most {LARGEST_FACTOR} rows, or at most as many columns"


def applies(objective: Objective) -> bool:
    return objective.costs.direct(objective.n) < math.inf


def solve(objective: Objective) -> bool:
    """Says whether the monitor stopped it."""
    examples, monitor, dim = objective.examples, objective.monitor, objective.dim
    objective.start()
    if objective.gap <= objective.target:
        return objective.report()
    iterate = _Iterate(objective)
    if objective.is_barrier and (iterate.scores[iterate.rows] <= 0).any():
        return False
    metric = 10 * iterate.scale[:dim]
    for _ in range(_MOST_ITERATIONS):
        try:
            iterate.advance()
        except ValueError:
            return False
        if not np.isfinite(iterate.unknowns).all():
            return False
        w, left = iterate.lifting.point(iterate.x), iterate.complementarity()
        value = examples.assess(iterate.scores, iterate.duals)[0]
        target = monitor.target(value)
        due = left < 10 * target or monitor.on_last_iteration
        if not (due or monitor.record):
            monitor.skip()
            continue
        # A short proximal step puts on their kinks and bounds the coordinates that belong there.
        w[:dim] = objective.h.minimize(
            metric * w[:dim] - examples.combine(iterate.duals)[:dim], metric
        )
        if not due:
            objective.pass_over(w, iterate.duals)
            continue
        gap, objective.duals = objective.gap, iterate.duals
        objective.certify(w, examples.scores(w), iterate.duals, rounded=True)
        if objective.report():
            return True
        if left < 1e-8 * target and not objective.gap < 0.9 * gap:
            break
    return False
