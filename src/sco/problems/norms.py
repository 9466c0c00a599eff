"""ℓ_p norms, and how they compare."""

import math

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.parts import vectors


def check_norm(name: str, p: object) -> None:
    """Refuses anything but a number from 1 to inf."""
    if not (isinstance(p, float | np.floating) and p == math.inf):
        _checks.number(name, p, 1)


def dual_exponent(p: float) -> float:
    return math.inf if p == 1 else 1.0 if p == math.inf else p / (p - 1)


def norm_ratio(dim: float, upper: float, lower: float) -> float:
    """The largest ‖v‖_upper / ‖v‖_lower in `dim` coordinates."""
    return float(dim ** max(0.0, 1 / upper - 1 / lower))


def norm(v: Array, p: float = 2) -> float:
    """‖v‖_p, summed in float64, without overflow and without a copy of v."""
    return vectors.norm(_checks.real_array("v", v), p)


def row_norms(rows: Array, p: float = 2) -> Array:
    """`norm` of each row of a float64 matrix."""
    return vectors.row_norms(np.ascontiguousarray(rows), p)


def norming_rows(rows: Array, p: float) -> Array:
    """For each row v, the u with ‖u‖_q = 1 and ⟨u, v⟩ = ‖v‖_p, for 1 < p < inf; 0 if v is."""
    largest = row_norms(rows, math.inf)
    u: Array = rows / np.where(largest > 0, largest, 1)[:, None]
    if p != 2:
        u = np.copysign(np.abs(u) ** (p - 1), u)
    u /= np.maximum(row_norms(u, dual_exponent(p)), 1)[:, None]
    return u
