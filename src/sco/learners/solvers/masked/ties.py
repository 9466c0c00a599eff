"""What a minimiser does with the coordinates that no example observes."""

import math

import numpy as np

from sco._checks import Array
from sco.learners.solvers.task import Task
from sco.problems.domains import Ball, NormBall
from sco.problems.masked.sample import Masked
from sco.problems.masked.tiebreak import FARTHEST_RIVAL, TieBreak, rivals
from sco.problems.norms import norm

_LN2 = math.log(2)


def break_ties(w: Array, task: Task, sample: Masked) -> None:
    """Moves w, in place, on unseen coordinates. The objective does not rise."""
    domain = task.h.domain
    if not is_plain(task):
        return
    if isinstance(task.problem.penalty, TieBreak):
        if domain is None:
            w[sample.unseen()] = 1
        elif isinstance(domain, Ball):
            w[sample.unseen()] = 0
            radius = _remaining(w, domain)
            columns = rivals(sample, radius)
            w[columns] = divide_radius([sample.index_of(j) for j in columns], radius)
    elif task.ties == "unseen" and isinstance(domain, NormBall):
        first = sample.unseen(1)
        w[first] = 0
        w[first] = _remaining(w, domain)


def is_plain(task: Task) -> bool:
    """Whether nothing but the domain pulls w towards 0."""
    return not (task.h.l1 or task.h.l2 or task.h.lam)


def seen_coordinates_vanish(penalty: TieBreak, sample: Masked) -> bool:
    """A sufficient test that, with x = 0, the examples' kinks hold w at 0 against the penalty."""
    pulls = np.zeros(sample.dim)
    mass, _ = sample.moments(pulls, sample.shares())
    weights = penalty.weights(sample.dim)
    leading = slice(weights.size)
    np.divide(2 * weights, mass[leading], pulls[leading], where=mass[leading] > 0)
    return bool(sample.squared_distances(pulls)[sample.shares() > 0].max() <= 1)


def divide_radius(indices: list[int], radius: float) -> Array:
    """The minimiser of Σ 2^−j·(w_j − 1)² over these coordinates, within the radius.

    It is w_j = 1/(1 + 2^(j + s)) for some s. The weights underflow and the first few w_j round to
    1, so s is found from logarithms: what those lack must equal what the others take.
    """
    area = radius * radius
    if len(indices) <= area or not area:
        return np.full(len(indices), float(area > 0))
    from scipy.optimize import brentq

    favoured = math.ceil(area)
    gaps = np.array([max(j - indices[favoured - 1], -2 * FARTHEST_RIVAL) for j in indices], float)
    overdrawn = math.log(favoured - area) if favoured > area else -math.inf

    def logs(shift: float) -> Array:
        inverse: Array = np.logaddexp(0, _LN2 * (gaps + shift))
        return -inverse

    def excess(shift: float) -> float:
        log_w = logs(shift)
        taken = np.logaddexp.reduce(2 * log_w[favoured:], initial=overdrawn)
        lacking = _LN2 * (gaps + shift) + log_w + np.log1p(np.exp(log_w))
        return float(taken - np.logaddexp.reduce(lacking[:favoured]))

    if area < 0.25:  # nothing is near 1, and 1 − area would round
        shift = brentq(lambda s: np.logaddexp.reduce(2 * logs(s)) - math.log(area), -1, 1100)
    else:
        shift = brentq(excess, -FARTHEST_RIVAL - 200, 100, xtol=1e-15)
    shares: Array = np.exp(logs(shift))
    return shares


def _remaining(w: Array, ball: NormBall) -> float:
    used = min(norm(w, ball.p) / ball.radius, 1.0)
    return float(ball.radius * (1 - used**ball.p) ** (1 / ball.p))
