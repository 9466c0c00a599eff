"""ℓ_p norms, and how they compare."""

import math

import numpy as np

from sco._checks import Array

_BLOCK = 1 << 16


def dual_exponent(p: float) -> float:
    return math.inf if p == 1 else 1.0 if p == math.inf else p / (p - 1)


def norm_ratio(dim: float, upper: float, lower: float) -> float:
    """The largest ‖v‖_upper / ‖v‖_lower in `dim` coordinates."""
    return float(dim ** max(0.0, 1 / upper - 1 / lower))


def norm(v: Array, p: float = 2) -> float:
    """‖v‖_p, summed in float64, without overflow and without a copy of v."""
    largest = max(float(v.max(initial=0)), -float(v.min(initial=0)))
    if p == math.inf or largest in (0, math.inf):
        return largest
    total = 0.0
    for start in range(0, v.size, _BLOCK):
        block = np.divide(v[start : start + _BLOCK], largest, dtype=np.float64)
        total += float(np.sum(np.abs(block, out=block) ** p))
    return float(largest * total ** (1 / p))


def norming_vector(v: Array, p: float) -> Array:
    """The u with ‖u‖_q = 1 and ⟨u, v⟩ = ‖v‖_p, for 1 < p < inf and its dual q; 0 if v is."""
    largest = norm(v, math.inf)
    if not largest:
        return np.zeros(v.size)
    u: Array = np.copysign((np.abs(v) / largest) ** (p - 1), v)
    return u / norm(u, dual_exponent(p))
