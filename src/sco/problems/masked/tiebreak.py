"""The penalty of the paper's equation 13."""

from dataclasses import dataclass

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.problems.penalties import Penalty

# From this coordinate on, the weight 2^−(j+1) is 0 in float64.
WEIGHTED_COORDINATES = 1075


@dataclass(frozen=True)
class TieBreak(Penalty):
    """eps·Σ_j 2^−(j+1)·(w[j] − 1)², for `MaskedNorm`.

    It makes the empirical minimiser unique, and moves it onto the unseen coordinates.
    """

    eps: float

    def __post_init__(self) -> None:
        _checks.positive("eps", self.eps)

    def weights(self, dim: int) -> Array:
        """eps·2^−(j+1), for the leading coordinates in which it is not 0."""
        return np.ldexp(float(self.eps), -1 - np.arange(min(dim, WEIGHTED_COORDINATES)))

    def value(self, w: Array) -> float:
        weights = self.weights(w.size)
        return float(np.sum(weights * (w[: weights.size].astype(float) - 1) ** 2))

    def subgradient(self, w: Array) -> Array:
        weights, gradient = self.weights(w.size), np.zeros(w.size)
        gradient[: weights.size] = 2 * weights * (w[: weights.size].astype(float) - 1)
        return gradient

    def steepest(self, radius: float) -> float:
        """The Euclidean Lipschitz constant within this distance of 0."""
        return float(self.eps * (radius + np.sqrt(4 / 3)))
