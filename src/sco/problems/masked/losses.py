"""The paper's loss, the distance to a point on its observed coordinates, and its square."""

from dataclasses import dataclass

import numpy as np

from sco._checks import Array
from sco.problems.losses import Loss
from sco.problems.masked.sample import Masked
from sco.problems.norms import norm, norm_ratio

_SMALLEST_SQUARABLE = 1e-140
_RESCALE = 2.0**600


def distances(w: Array, sample: Masked) -> Array:
    """‖α_i∗(w − x_i)‖ for each example, also where its square is out of float64's range."""
    result: Array = np.sqrt(sample.squared_distances(w))
    largest = result.max()
    if largest == np.inf:
        rescaled = np.sqrt(sample.squared_distances(w, scale=1 / _RESCALE))
        with np.errstate(over="ignore"):
            return np.where(result == np.inf, rescaled * _RESCALE, result)
    if largest < _SMALLEST_SQUARABLE and 0 < max(sample.magnitude, norm(w, np.inf)) < 1e-100:
        result = np.sqrt(sample.squared_distances(w, scale=_RESCALE)) / _RESCALE
    return result


@dataclass(frozen=True)
class MaskedNorm(Loss):
    """‖α∗(w − x)‖₂, which is 1-Lipschitz in any dimension."""

    sample_type = Masked

    def lipschitz(self, dim: float, norm: float) -> float:
        return norm_ratio(dim, 2, norm)

    def steepness(self, sample: Masked, norm: float) -> Array:
        # By Hölder's inequality, with 1/2 = 1/norm + 1/power.
        return sample.largest_confidences(1 / (0.5 - 1 / norm) if norm > 2 else np.inf)

    def values(self, w: Array, sample: Masked) -> Array:
        return distances(w, sample)

    def subgradient(self, w: Array, sample: Masked) -> Array:
        lengths = distances(w, sample)
        pulls = np.divide(sample.shares(), lengths, np.zeros(len(sample)), where=lengths > 1e-305)
        return sample.moments(w, pulls)[1]


@dataclass(frozen=True)
class MaskedSquared(Loss):
    """‖α∗(w − x)‖². It is 4-Lipschitz if w and x are in the unit ball; declare that to use it."""

    sample_type = Masked

    def values(self, w: Array, sample: Masked) -> Array:
        return sample.squared_distances(w)

    def subgradient(self, w: Array, sample: Masked) -> Array:
        return sample.moments(w, 2 * sample.shares())[1]
