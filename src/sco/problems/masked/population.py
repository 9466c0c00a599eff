"""The exact population risk of the masked losses, under independent masks and noise."""

import math

import numpy as np

from sco._checks import Array
from sco._core.masked import population

# Up to here, the coordinates themselves are fewer than the nodes that would stand for them.
_FEW_COORDINATES = 256
# Leaving out terms below this share of the largest changes no digit of the risk.
_NEGLIGIBLE = 1e-22


def outcomes(w: Array, center: Array, noise: float) -> tuple[Array, Array, Array]:
    """(near, far, count): `count` coordinates lie `near` one value of x, `far` from the other."""
    if w.size > _FEW_COORDINATES:
        return population.summarize(w, center, noise)
    offsets = np.abs(np.subtract(w, center, dtype=float))
    return np.abs(offsets - noise), offsets + noise, np.ones(w.size)


def masked_moment(w: Array, center: Array, noise: float, p: float, power: int) -> float:
    """E‖α∗(w − x)‖^power, for a power of 1 or 2."""
    near, far, counts = outcomes(w, center, noise)
    largest = float(far.max())
    if not largest or not p:
        return 0.0
    near, far = near / largest, far / largest
    felt = np.abs(counts) * far > _NEGLIGIBLE
    near, far, counts = near[felt], far[felt], counts[felt]
    rms = math.sqrt(np.sum(counts * (near**2 + far**2)) / 2)
    if power == 2:
        return p * (largest * rms) * (largest * rms)
    if p == 1 and not noise:
        return largest * rms
    return largest * rms * population.expected_norm(near / rms, far / rms, counts, p)
