"""The masked norm, by reweighted least squares with quasi-Newton steps on the weights.

r = min over ρ of r²/(2ρ²) + ρ²/2. With w solved for, what is left is smooth in ρ, also where an
example's residual vanishes (Poon and Peyré 2021), so L-BFGS finds kinks as fast as anything else.
Its first guess at the Hessian is the one that makes a step plain reweighting, ρ² = r.

The dual variables are the residuals over ρ². Where their norm, the `ratio` r/ρ², is above 1, they
are made feasible by shrinking all alike, which is free, or each alone, which costs a pass.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from sco._checks import Array
from sco._core.masked.roots import assess, first_guess, moved, weights
from sco._core.solvers.algebra import Secants, inner
from sco.learners.solvers.masked.squares import LeastSquares, Solution
from sco.learners.solvers.monitor import Monitor

_MEMORY = 10
_BACKTRACKS = 6
_OWN_SHRINKING_EVERY = 4


@dataclass(slots=True)
class Trial:
    w: Array
    objective: float
    roots: Array
    distances: Array
    ratios: Array
    # The smooth function of the roots, and its gradient.
    merit: float
    slope: Array


class Reweighting:
    """Keeps the best trial so far, and the best lower bound."""

    def __init__(self, squares: LeastSquares, monitor: Monitor) -> None:
        self.squares, self.monitor, self.shares = squares, monitor, squares.sample.shares()
        self.lower = -math.inf
        self.best: Trial
        self._count = 0

    def trials(self, start: Array, warm: bool) -> Iterator[Trial]:
        """Yields after each least-squares solve, without end."""
        size = self.shares.size
        if warm:
            distances = np.sqrt(self.squares.sample.squared_distances(start))
        else:
            # A point that all examples share is the answer unless h pulls hard enough.
            if (shared := self.squares.sample.shared_point) is not None:
                yield self._try(np.nan_to_num(shared.astype(float)), np.full(size, self._floor(0)))
            yield (first := self._try(start, np.ones(size)))
            start, distances = first.w, first.distances
            del first
        typical = inner(self.shares, distances)
        floor = max(1e-3 * typical, self._floor(typical) ** 2)
        yield (current := self._try(start, np.sqrt(np.maximum(distances, floor)), warm))
        del start
        secants = Secants(size, _MEMORY)
        while True:
            floor = self._floor(current.objective)
            direction = self._direction(current, secants, floor)
            for _ in range(_BACKTRACKS):
                yield (trial := self._try(current.w, moved(current.roots, direction, floor)))
                if trial.merit <= current.merit + 1e-15 * abs(current.merit):
                    break
                direction *= 0.3
            else:
                secants = Secants(size, _MEMORY)
                direction = np.sqrt(current.distances) - current.roots
                yield (trial := self._try(current.w, moved(current.roots, direction, floor)))
            secants.remember(trial.roots - current.roots, trial.slope - current.slope)
            current = trial

    def snapped(self) -> Array | None:
        """The best point, moved onto the examples that it all but matches, if there are any."""
        best = self.best
        close = best.distances <= 1e3 * self.monitor.target(best.objective)
        if not np.count_nonzero(best.distances[close]):
            return None
        coefficients = weights(best.roots, self.shares) * np.where(close, 1e18, 1)
        return self.squares.solve(best.w, coefficients).w

    def _floor(self, objective: float) -> float:
        """The least root. Smoothing at its square costs a fraction of the gap that is allowed."""
        return math.sqrt(max(self.monitor.target(objective) / 10, 1e-100))

    def _direction(self, trial: Trial, secants: Secants, floor: float) -> Array:
        free, guess = first_guess(trial.roots, trial.ratios, self.shares, floor)
        step: Array = secants.direction(free * trial.slope, partial(np.multiply, guess), False)
        step *= free
        return step

    def _try(self, origin: Array, roots: Array, thorough: bool = False) -> Trial:
        solution = self.squares.solve(origin, weights(roots, self.shares))
        distances = self.squares.squares(solution)
        ratios, slope, largest, loss, tangent, scale = assess(distances, roots, self.shares)
        penalties = solution.h + solution.tie_break
        merit = (tangent + scale) / 2 + penalties
        trial = Trial(solution.w, loss + penalties, roots, distances, ratios, merit, slope)
        if not self._count or trial.objective <= self.best.objective:
            self.best = trial
        self._count += 1
        shrink = 1 / max(1.0, largest)
        self.lower = max(self.lower, self.squares.lower_bound(solution, tangent, shrink))
        if shrink < 1 and (thorough or self._due()):
            self._shrink_each(solution, distances, roots)
        return trial

    def _due(self) -> bool:
        periodic = self._count > _OWN_SHRINKING_EVERY and self._count % _OWN_SHRINKING_EVERY == 0
        if not (periodic or self.monitor.on_last_iteration):
            return False
        return self.best.objective - self.lower > self.monitor.target(self.best.objective)

    def _shrink_each(self, solution: Solution, distances: Array, roots: Array) -> None:
        coefficients = self.shares / np.maximum(roots * roots, distances)
        tangent = inner(coefficients, distances * distances)
        self.lower = max(self.lower, self.squares.reweighted_bound(solution, tangent, coefficients))
