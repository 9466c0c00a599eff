"""Proximal gradient steps in a diagonal metric: the quick way, while the risk is smooth."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sco._checks import Array
from sco._core.parts.oracles import InfiniteLoss
from sco.learners.solvers.oracle.progress import Incumbent, lowest
from sco.learners.solvers.regularizer import Regularizer


class Expansion(NamedTuple):
    """The risk at w, its gradient, and a positive diagonal that is shaped like its Hessian."""

    w: Array
    risk: float
    gradient: Array
    curvature: Array | float


def descend(
    expand: Callable[[Array], Expansion],
    here: Expansion,
    h: Regularizer,
    best: Incumbent,
    *,
    stiffness: float,
    patience: int,
    modulus: float = 0.0,
    unrest: Callable[[Expansion], float] | None = None,
) -> bool:
    """Says whether the solver is done. It gives up when `patience` steps do not halve the gap.

    `stiffness` multiplies the curvature in the first step; later ones have Barzilai and Borwein's
    length. `modulus` is the risk's strong convexity. Where there is no gap, `unrest` stands in
    for it: a gradient test, which is passed at 1 or below.
    """
    unrest = unrest or (lambda _: math.inf)
    recent = deque([here.risk + h.value(here.w)], maxlen=5)
    if best.offer(here.w, recent[0], here.risk + lowest(h, here.gradient, here.w, modulus)):
        return True
    mark, waited = min(best.gap, unrest(here)), 0
    while waited < patience:
        metric = stiffness * here.curvature
        try:
            trial = expand(h.minimize(metric * here.w - here.gradient, metric))
        except InfiniteLoss:
            return False
        value = trial.risk + h.value(trial.w)
        lower, left = trial.risk + lowest(h, trial.gradient, trial.w, modulus), unrest(trial)
        if best.offer(trial.w, value, lower, stationary=left <= 1):
            return True
        left = min(best.gap, left)
        mark, waited = (left, 0) if left < mark / 2 else (mark, waited + 1)
        if value > max(recent) + 1e-14 * abs(value):
            stiffness *= 4
            continue
        move = trial.w - here.w
        rise = np.sum(move * (trial.gradient - here.gradient))
        expected = np.sum(move * (move * trial.curvature))
        if rise > 0 and expected > 0:
            stiffness = float(np.clip(rise / expected, stiffness / 10, stiffness * 100))
        here = trial
        recent.append(value)
    return False
