"""h as a smooth function of variables x between bounds, as the interior-point method needs it.

A coordinate with a kink at 0 is the difference of two positive variables. A ball or the simplex is
one more constraint, on the mass Σ|x|^p / p.
"""

import math
from typing import NamedTuple

import numpy as np

from sco._checks import Array
from sco.learners.solvers.regularizer import Regularizer
from sco.problems.domains import NormBall, Simplex


class Derivatives(NamedTuple):
    """Of h + multiplier·mass, whose Hessian is diag(bend) + coupling·normal·normalᵀ."""

    slope: Array
    bend: Array
    coupling: float
    normal: Array
    mass: float


class Lifting:
    """x holds one variable for each entry of w, then a second for each entry in `split`."""

    def __init__(self, h: Regularizer, dim: int, size: int) -> None:
        self.h, self.size = h, size
        self.is_simplex, self.is_ball = (
            isinstance(h.domain, Simplex),
            isinstance(h.domain, NormBall),
        )
        self.p, self.radius = (1.0, 1.0) if self.is_simplex else (h.geometry.norm, math.inf)
        if isinstance(h.domain, NormBall):
            self.p, self.radius = h.domain.p, h.domain.radius
        low, high = np.full(size, -math.inf), np.full(size, math.inf)
        low[:dim], high[:dim] = h.box or (0 if self.is_simplex else -math.inf, math.inf)
        high = np.maximum(
            high, low + 1e-13 * np.maximum(np.abs(low), 1e-3), where=low > -math.inf, out=high
        )
        self.split = np.flatnonzero((low[:dim] < 0) & (high[:dim] > 0) & bool(h.l1 or self.p < 2))
        self.low = np.append(low, np.zeros(len(self.split)))
        self.high = np.append(high, -low[self.split])
        self.low[self.split] = 0
        self.counted = np.ones(len(self.low))
        self.counted[dim:size] = 0
        self.linear = h.l1 * self.counted * np.where(self.high > 0, 1, -1)

    def point(self, x: Array) -> Array:
        w: Array = x[: self.size].copy()
        w[self.split] -= x[self.size :]
        return w

    def lift(self, gradient: Array) -> Array:
        return np.append(gradient, -gradient[self.split])

    def start(self, units: Array) -> Array:
        """A point well inside the bounds and the domain, about `units` from the nearest bound."""
        units = np.abs(self.lift(units))
        if self.is_simplex:
            return self.counted / float(self.counted.sum())
        share = self.radius / (2 * self.counted.sum()) ** (1 / self.p)
        margin = np.minimum(np.minimum(units, share), (self.high - self.low) / 2)
        x: Array = np.clip(0, self.low + margin, self.high - margin)
        x[self.split] = x[self.size :] = np.minimum(x[self.split], x[self.size :])
        return x

    def derivatives(self, x: Array, multiplier: float) -> Derivatives:
        h, p, x = self.h, self.p, x * self.counted
        slope, bend = self.linear + h.l2 * x, h.l2 * self.counted
        if h.box is not None:
            return Derivatives(slope, bend, 0.0, x, 0.0)
        positive = x + (1 - self.counted)
        ratio = self.counted if p == 2 else self.counted * positive ** (p - 2)
        normal, coupling = ratio * x, 0.0
        mass = float(np.sum(normal * x)) / p
        if h.lam and self.is_simplex:
            slope += h.lam * np.log(positive)
            bend += h.lam * ratio
        elif h.lam:
            strength = h.lam / (p - 1) * (p * mass) ** (2 / p - 1)
            multiplier, coupling = multiplier + strength, strength * (2 - p) / (p * mass)
        slope += multiplier * normal
        return Derivatives(slope, bend + multiplier * (p - 1) * ratio, coupling, normal, mass)

    def fold_diagonal(self, bend: Array) -> Array:
        """The diagonal in w that is left of one in x, once the second variables are eliminated."""
        diagonal, first, second = bend[: self.size].copy(), bend[self.split], bend[self.size :]
        diagonal[self.split] = first * (second / (first + second))
        return diagonal

    def fold(self, bend: Array, force: Array) -> Array:
        """The same for a right-hand side."""
        folded, first, second = force[: self.size].copy(), bend[self.split], bend[self.size :]
        folded[self.split] = (second * force[self.split] - first * force[self.size :]) / (
            first + second
        )
        return folded

    def unfold(self, bend: Array, force: Array, step: Array) -> Array:
        """The step in x that goes with a step in w."""
        first, second, along = bend[self.split], bend[self.size :], step[self.split]
        both = force[self.split] + force[self.size :]
        lifted = np.concatenate([step, (both - first * along) / (first + second)])
        lifted[self.split] = (both + second * along) / (first + second)
        return lifted
