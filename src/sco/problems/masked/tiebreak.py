"""The penalty of the paper's equation 13."""

import math
from dataclasses import dataclass

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.problems.masked.sample import Masked
from sco.problems.penalties import Penalty

# From this coordinate on, the weight 2^−(j+1) is 0 in float64.
WEIGHTED_COORDINATES = 1075
# An unseen coordinate this far past the others gets a share of the radius that is 0 in float64.
FARTHEST_RIVAL = 5000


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


def rivals(sample: Masked, radius: float) -> list[int]:
    """The unseen coordinates among which `TieBreak` divides a ball's radius.

    The first ⌈radius²⌉ of them are favoured, and those close behind get a little.
    """
    favoured = limit = math.ceil(min(radius, 2**31) ** 2) or 1
    while True:
        limit += 1 + limit // 2
        unseen = [int(j) for j in sample.unseen(limit)]
        if len(unseen) <= favoured:
            return unseen
        edge = sample.index_of(unseen[favoured - 1]) + FARTHEST_RIVAL
        if len(unseen) < limit or sample.index_of(unseen[-1]) > edge:
            return [j for j in unseen if sample.index_of(j) <= edge]
