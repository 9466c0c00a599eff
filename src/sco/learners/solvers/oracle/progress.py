"""What these solvers share: the best point and lower bound so far, and a line search."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sco._checks import Array
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.regularizer import Regularizer

T = TypeVar("T")


class Incumbent:
    """Reports the best feasible point and the best lower bound to the monitor."""

    def __init__(self, monitor: Monitor, w: Array) -> None:
        self.monitor, self.w = monitor, w
        self.objective, self.lower = math.inf, -math.inf

    @property
    def gap(self) -> float:
        return self.objective - self.lower

    def offer(self, w: Array, objective: float, lower: float, stationary: bool = False) -> bool:
        """Ends an iteration, and says whether to stop."""
        if objective < self.objective:
            self.w, self.objective = w, objective
        self.lower = max(self.lower, lower)
        return self.monitor.step(self.w, self.objective, self.gap, stationary=stationary)


def lowest(h: Regularizer, slope: Array, at: Array, curvature: float = 0.0) -> float:
    """The least ⟨slope, w − at⟩ + curvature/2·‖w − at‖² + h(w), which may be −inf."""
    w = h.minimize(curvature * at - slope, curvature)
    if not np.isfinite(w).all():
        return -math.inf
    move = w - at
    return float(np.sum((slope + curvature / 2 * move) * move)) + h.value(w)


def line_search(probe: Callable[[float], tuple[float, T]], first_slope: float) -> T | None:
    """Descends a convex function of t in (0, 1] until it is nearly flat.

    `probe(t)` gives the slope and a state, which is returned; None if rounding hides all descent.
    Slopes alone decide, as they keep their digits long after the values have stopped changing.
    """
    if not first_slope < 0:
        return None
    low, left, high, right = 0.0, first_slope, 1.0, 0.0
    t, best, side = 1.0, None, 0
    for _ in range(40):
        slope, state = probe(t)
        if slope <= -0.01 * first_slope and (t == 1 or slope >= 0.5 * first_slope):
            return state
        # Regula falsi, made to move both ends.
        if slope < 0:
            low, left, right, best, side = t, slope, right / 4 if side < 0 else right, state, -1
        else:
            high, right, left, side = t, slope, left / 4 if side > 0 else left, 1
        t = low + (high - low) * left / (left - right)
    return best
