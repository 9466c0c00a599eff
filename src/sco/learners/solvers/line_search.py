"""A line search that needs only slopes, which stay accurate where differences of values do not."""

import math
from collections.abc import Callable

_MAX_TRIALS = 60


def line_search(slope_at: Callable[[float], float], descent: float, flat: float = 0.1) -> float:
    """A step at which a convex function, of slope −descent at 0, is nearly flat.

    The last call of `slope_at` is at that step. NaN counts as too far.
    """
    low, low_slope, high, high_slope = 0.0, -descent, math.inf, math.inf
    step, was_short = 1.0, None
    for _ in range(_MAX_TRIALS):
        slope = slope_at(step)
        if abs(slope) <= flat * descent:
            return step
        if short := slope < 0:
            low, low_slope = step, slope
        else:
            high, high_slope = step, slope
        if high == math.inf:
            step *= descent / max(descent + slope, descent / 8) if was_short is None else 4
        elif short != was_short and high_slope < math.inf:
            step = low + (high - low) * low_slope / (low_slope - high_slope)
        else:
            step = math.sqrt(low * high) if low else high / 8
        was_short = short
        if high - low < 1e-6 * low:
            break
    slope_at(low)
    return low
