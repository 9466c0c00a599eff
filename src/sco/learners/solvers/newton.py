"""Newton's method inside the method of multipliers, for every loss and every h.

A loss with a kink, and any h but a ridge, is replaced by its Moreau envelope around the current
multipliers. The envelopes are smooth, and only rows near a kink enter the Hessian. Once Newton's
method has nearly minimised them, the multipliers move and the envelopes tighten.
"""

import math
from typing import NamedTuple

import numpy as np

from sco._checks import Array
from sco._core.solvers.algebra import inner
from sco.learners.solvers.hessians import NewtonSystems
from sco.learners.solvers.line_search import line_search
from sco.learners.solvers.objective import Objective

_LEAST_DAMPING = 1e-14
_TIGHTEST = 1e9
_MOST_STEPS_PER_ROUND = 40
_MOST_IDLE_ROUNDS = 12


class _State(NamedTuple):
    """A point, and the first two derivatives of the envelopes there."""

    w: Array
    scores: Array
    duals: Array
    curvatures: Array
    feasible: Array
    slope: Array
    diagonal: Array
    rank_one: Array | None


class _Envelopes:
    def __init__(self, objective: Objective, scores: Array, duals: Array) -> None:
        self.objective, self.anchors = objective, duals
        examples, h = objective.examples, objective.h
        self.slope = np.zeros(examples.size)
        self.stiffness, self.tightness = 0.0, 1.0
        if objective.is_barrier:
            if objective.value == math.inf:
                self.stiffness = examples.mean(scores, scores) or objective.squared_norm or 1.0
            scale = examples.squares(examples.respond(scores, duals, self.stiffness)[1])
        elif objective.smoothness < math.inf:
            scale = objective.column_squares * objective.smoothness
        else:
            self.stiffness = objective.spread(scores)
            scale = objective.column_squares / self.stiffness
        # The size of the Hessian's diagonal, which makes the method blind to the columns' units.
        self.scale = np.where(scale > 0, scale, scale.max() or 1.0)
        self.metric = 0.1 * self.scale[: objective.dim] + h.l2 + h.lam
        self.ridge = np.zeros(examples.size)
        self.ridge[: objective.dim] = h.l2
        self.is_exact = objective.is_ridge and not self.stiffness

    def warm_up(self) -> None:
        """Near the answer the multipliers can be guessed, and the envelopes can start tight."""
        objective = self.objective
        nearness = (abs(objective.value) + objective.is_barrier) / objective.gap
        if not nearness > 2:
            return
        if not objective.is_ridge:
            self.slope = -objective.examples.combine(self.anchors)
        self.tighten(min(nearness, 100) if self.stiffness else min(10 * nearness, 1000))

    def at(self, w: Array, scores: Array) -> _State:
        objective, dim = self.objective, self.objective.dim
        response = objective.examples.respond(scores, self.anchors, self.stiffness)
        if objective.is_ridge:
            return _State(w, scores, *response, w, self.ridge * w, self.ridge, None)
        parts = objective.h.envelope(self.slope[:dim] + self.metric * w[:dim], self.metric)
        if objective.examples.intercept:
            parts = np.concatenate([parts, [[w[dim]], [0], [0], [0]]], axis=1)
        feasible, slope, diagonal, rank_one = parts
        coupled = rank_one if objective.h.box is None else None
        return _State(w, scores, *response, feasible, slope, diagonal, coupled)

    def distance(self, state: _State) -> float:
        """How far the multipliers would move, in units of the objective."""
        objective, total = self.objective, 0.0
        if self.stiffness:
            change = state.duals - self.anchors
            total += self.stiffness * objective.examples.mean(change, change)
        if not objective.is_ridge:
            change = (state.slope - self.slope)[: objective.dim]
            total += inner(change, change / self.metric)
        return total

    def move(self, state: _State, factor: float) -> None:
        self.anchors, self.slope = state.duals, state.slope
        self.tighten(factor)

    def tighten(self, factor: float) -> None:
        factor = min(factor, _TIGHTEST / self.tightness)
        self.tightness *= factor
        self.stiffness /= factor
        self.metric = self.metric * factor


def solve(objective: Objective, most_steps: float = math.inf) -> bool:
    """Says whether the monitor stopped it."""
    examples, monitor = objective.examples, objective.monitor
    scores, duals = objective.start()
    if objective.gap <= objective.target:
        return objective.report()
    envelopes, systems = _Envelopes(objective, scores, duals), NewtonSystems(objective)
    if objective.is_warm or objective.duals is not None:
        envelopes.warm_up()
    state = envelopes.at(objective.w, scores)
    damping = 1e-2 if envelopes.stiffness else _LEAST_DAMPING
    steps, idle, last = 0, 0, monitor.n_iter + most_steps
    while idle < _MOST_IDLE_ROUNDS and (steps or monitor.n_iter < last):
        gradient = examples.combine(state.duals) + state.slope
        diagonal = state.diagonal + damping * envelopes.scale
        direction = systems.solve(state.curvatures, diagonal, state.rank_one, -gradient, 0.03)
        descent, change = -inner(gradient, direction), examples.scores(direction)
        # The duals that the linear model predicts balance the gradient, even far from the optimum.
        duals = state.duals + state.curvatures * change
        step, state = _advance(envelopes, state, direction, change, descent)
        damping = damping * 4 if step < 0.5 else max(damping / 10, _LEAST_DAMPING)
        steps += 1
        if not (
            envelopes.is_exact
            or descent * max(step, 1) <= 0.1 * envelopes.distance(state) + 1e-4 * objective.target
            or steps == _MOST_STEPS_PER_ROUND
            or monitor.on_last_iteration
        ):
            objective.pass_over(state.feasible, duals)
            continue
        value, gap = objective.value, objective.gap
        scores = examples.scores(state.feasible)
        objective.certify(state.feasible, scores, duals, rounded=True)
        objective.duals = duals
        if objective.report():
            return True
        gained = objective.gap < 0.9 * gap or value - objective.value > max(
            0.1 * objective.target, 1e-3 * min(gap, abs(value))
        )
        idle = 0 if gained else idle + 1
        if not envelopes.is_exact:
            envelopes.move(state, 10 if steps <= 2 else 4 if steps <= 6 else 2)
            state = envelopes.at(state.w, state.scores)
        steps = 0
    return False


def _advance(
    envelopes: _Envelopes, start: _State, direction: Array, change: Array, descent: float
) -> tuple[float, _State]:
    state = start

    def slope_at(step: float) -> float:
        nonlocal state
        state = envelopes.at(start.w + step * direction, start.scores + step * change)
        return envelopes.objective.examples.mean(state.duals, change) + inner(
            state.slope, direction
        )

    step = line_search(slope_at, descent) if descent > 0 else 1.0
    return step, state
