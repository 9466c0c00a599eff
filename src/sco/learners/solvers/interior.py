"""A primal-dual interior-point method, with Mehrotra's corrector, for every loss and every h.

It takes a few dozen factorisations however ill-conditioned the data are and however many kinks
meet at the answer. Its unknowns are, in one vector, the rows' dual variables, the variables x of
`Lifting`, and the room that is left in a ball.
"""

import math
from typing import NamedTuple

import numpy as np

from sco._checks import Array
from sco._core.parts.losses import PiecewiseLoss
from sco._core.solvers.algebra import inner
from sco.learners.solvers.costs import LARGEST_FACTOR
from sco.learners.solvers.hessians import SaddleSystem
from sco.learners.solvers.lifting import Lifting
from sco.learners.solvers.objective import Objective

NEEDS = f"at most {LARGEST_FACTOR} rows, or at most as many columns"

_MOST_ITERATIONS = 100
_TO_BOUNDARY = 0.995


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
    metric, value = 10 * iterate.scale[:dim], math.inf
    for _ in range(_MOST_ITERATIONS):
        try:
            iterate.advance()
        except (ValueError, ZeroDivisionError):  # the system has overflowed
            return False
        if not np.isfinite(iterate.unknowns).all():
            return False
        w, left = iterate.lifting.point(iterate.x), iterate.complementarity()
        value, before = examples.assess(iterate.scores, iterate.duals)[0], value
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
        if left < 1e-8 * target and abs(value - before) < target and not objective.gap < 0.9 * gap:
            break
    return False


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
        """A predictor aims at complementarity 0, and its success sets the corrector's aim."""
        model = _Linearization(self)
        step = model.step(np.zeros(len(self.index)))
        if len(self.index):
            now, length = self.complementarity(), min(self._reach(step), 1)
            then = inner(
                self.distances + length * step.distances,
                self.multipliers + length * step.multipliers,
            )
            overshoot = (length**2 if length < 0.1 else 1) * step.distances * step.multipliers
            step = model.step((then / now) ** 3 * now / len(self.index) - overshoot)
        length = min(_TO_BOUNDARY * self._reach(step), 1)
        if not self.is_piecewise:
            length = self._trusted(step, length, model.bend)
        self.unknowns = self.unknowns + length * step.unknowns
        self.scores = self.scores + length * step.scores
        self.distances += length * step.distances
        self.multipliers += length * step.multipliers
        self.level += length * step.level

    def complementarity(self) -> float:
        return inner(self.distances, self.multipliers)

    def _reach(self, step: _Step) -> float:
        """The length at which the step meets a bound."""
        rates = (step.distances / self.distances, step.multipliers / self.multipliers)
        return 1 / max(-min(float(rate.min(initial=0)) for rate in rates), 1e-9)

    def _trusted(self, step: _Step, length: float, bend: Array) -> float:
        """Shortens a step along which the loss curves much more than its model."""
        examples, n = self.objective.examples, self.objective.n
        dx, change = step.unknowns[n:-1], step.unknowns[:n]
        allowed = examples.mean(change, step.scores) + inner(dx, bend * dx)
        for _ in range(60):
            duals = examples.respond(self.scores + length * step.scores, self.duals, 0)[0]
            error = examples.mean(duals - self.duals - length * change, step.scores)
            if error <= length * allowed + 1e-3 * self.objective.target:
                break
            length *= 0.7
        return length


class _Linearization:
    """The optimality conditions at one iterate, with the bounds' multipliers eliminated."""

    def __init__(self, iterate: _Iterate) -> None:
        self.iterate, objective, lifting = iterate, iterate.objective, iterate.lifting
        examples, shares, n = objective.examples, objective.shares, objective.n
        self.ratios = iterate.multipliers / iterate.distances
        stiffness = np.bincount(iterate.index, self.ratios, len(iterate.unknowns))
        if iterate.is_piecewise:
            self.give = 1 / (shares / objective.smoothness + stiffness[:n] + (shares == 0))
            curvatures, rounding = shares * self.give, iterate.duals / objective.smoothness
            self.residuals = shares * (iterate.scores - objective.labels - rounding)
        else:
            iterate.duals[:], curvatures = examples.respond(iterate.scores, iterate.duals, 0)
            self.give = self.residuals = np.zeros(n)
        self.h = lifting.derivatives(iterate.x, iterate.level)
        self.bend, self.room_stiffness = self.h.bend + stiffness[n:-1], stiffness[-1]
        diagonal = lifting.fold_diagonal(self.bend)
        self.system = SaddleSystem(objective, curvatures, diagonal, iterate.scale)
        self.force = -self.h.slope - lifting.lift(examples.combine(iterate.duals))
        # The response to a unit of pressure from the constraint on the mass.
        self.unit = self._respond(self.h.normal, None) if objective.h.box is None else None

    def step(self, products: Array) -> _Step:
        """Newton's step towards these values of distance·multiplier."""
        iterate, n = self.iterate, self.iterate.objective.n
        wanted = products / iterate.distances
        push = np.bincount(iterate.index, iterate.side * wanted, len(iterate.unknowns))
        response = self._respond(self.force + push[n:-1], self.give * (self.residuals + push[:n]))
        level = room = 0.0
        if self.unit is not None:
            pressure, level, room = self._press(response[0], self.unit[0], push[-1])
            for part, unit in zip(response, self.unit, strict=True):
                part -= pressure * unit
        dx, scores, duals = response
        unknowns = np.concatenate([duals, dx, [room]])
        distances = iterate.side * unknowns[iterate.index]
        multipliers = wanted - iterate.multipliers - self.ratios * distances
        return _Step(unknowns, scores, distances, multipliers, level)

    def _respond(self, force: Array, shift: Array | None) -> tuple[Array, Array, Array]:
        """The changes of x, of the scores and of the duals, if the mass were free."""
        lifting = self.iterate.lifting
        dw, scores, duals = self.system.solve(lifting.fold(self.bend, force), shift)
        return lifting.unfold(self.bend, force, dw), scores, duals

    def _press(self, dx: Array, unit: Array, push: float) -> tuple[float, float, float]:
        """The pressure that holds the mass in place, and the changes of its level and room."""
        iterate, coupling, stiffness = self.iterate, self.h.coupling, self.room_stiffness
        excess = self.h.mass + iterate.unknowns[-1] - iterate.capacity
        growth, yielding = inner(self.h.normal, dx), inner(self.h.normal, unit)
        if iterate.lifting.is_simplex:
            pressure = (growth + excess) / yielding
            return pressure, pressure, 0.0
        if not iterate.lifting.is_ball:
            return coupling * growth / (1 + coupling * yielding), 0.0, 0.0
        offset, total = push - iterate.level + stiffness * excess, coupling + stiffness
        pressure = (offset + total * growth) / (1 + total * yielding)
        level = pressure - coupling * (growth - pressure * yielding)
        return pressure, level, (push - iterate.level - level) / stiffness
