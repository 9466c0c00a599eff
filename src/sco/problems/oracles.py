"""Losses of the whole vector w: distances, and users' own."""

import ctypes
import re
from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.parts import oracles
from sco._core.parts.distances import distances
from sco.problems.losses import Loss, pass_point
from sco.problems.norms import check_norm, norm_ratio
from sco.problems.samples import Points, Sample

_SIGNATURE = "double (double *, double *, double *, intptr_t, intptr_t, void *)"
# ctypes, cffi and Cython each have their own name for an integer as wide as a pointer.
_SIZE_TYPES = "long ?long|int64_t|npy_intp|Py_ssize_t|ssize_t" + (
    "|long" if np.dtype("l").itemsize == np.dtype(np.intp).itemsize else ""
)


class OracleLoss(Loss):
    """A loss that gives its value and a subgradient, one example at a time."""

    sample_type = Points

    @abstractmethod
    def kernel(self, columns: int) -> oracles.Oracle:
        """The core's form, for examples of `columns` entries and for one thread."""


@dataclass(frozen=True)
class Distance(OracleLoss):
    """‖w − z‖_p, for 1 ≤ p ≤ inf. The minimiser is the geometric median at p = 2."""

    p: float

    def __post_init__(self) -> None:
        check_norm("p", self.p)

    def lipschitz(self, dim: float, norm: float) -> float:
        return norm_ratio(dim, self.p, norm)

    def values(self, w: Array, sample: Points) -> Array:
        return distances(sample.rows, pass_point(w, sample, 5), self.p)[0]

    def subgradient(self, w: Array, sample: Points) -> Array:
        return distances(sample.rows, pass_point(w, sample, 7), self.p, sample.shares())[1]

    def steepness(self, sample: Sample, norm: float) -> Array:
        return np.full(len(sample), self.lipschitz(sample.dim, norm))

    def kernel(self, columns: int) -> oracles.Oracle:
        return oracles.Distance(columns, columns, self.p)


@dataclass(frozen=True)
class CustomLoss(OracleLoss):
    """Your own loss: `oracle(w, z)` returns its value and a subgradient in w.

    A `scipy.LowLevelCallable` runs without the GIL. Its signature is
    `double (double *w, double *z, double *gradient, intptr_t dim, intptr_t columns, void *data)`;
    it returns the value and writes all `dim` entries of `gradient`.

    `strong_convexity` is the loss's modulus in the Euclidean norm, and `dim` the length of w where
    that differs from z's. Certificates and bounds rest on `convex` and `strong_convexity`.
    """

    oracle: Any
    _: KW_ONLY
    strong_convexity: float = 0
    convex: bool = True
    dim: int | None = None

    def __post_init__(self) -> None:
        if isinstance(getattr(self.oracle, "ctypes", self.oracle), ctypes._CFuncPtr):  # type: ignore[attr-defined]
            raise TypeError(
                "a compiled oracle must be wrapped in a scipy.LowLevelCallable; "
                "for a Numba cfunc f, pass LowLevelCallable(f.ctypes)"
            )
        if not callable(self.oracle):
            _check_compiled(self.oracle)
        _checks.number("strong_convexity", self.strong_convexity, 0)
        _checks.choice("convex", self.convex, (True, False))
        if self.strong_convexity and not self.convex:
            raise ValueError("a loss with convex=False cannot have a positive strong_convexity")
        if self.dim is not None:
            _checks.integer("dim", self.dim)

    def __getstate__(self) -> dict[str, Any]:
        if not callable(self.oracle):
            raise TypeError(
                "a compiled oracle is an address in this process, so it cannot be pickled; "
                "stay in one process, or give the oracle in Python"
            )
        return vars(self)

    def parameters(self, sample: Sample) -> int:
        return self.dim or sample.dim

    def values(self, w: Array, sample: Points) -> Array:
        return self.kernel(sample.dim).sweep(sample.rows, pass_point(w, sample, 1))[0]

    def subgradient(self, w: Array, sample: Points) -> Array:
        point = pass_point(w, sample, 6)
        return self.kernel(sample.dim).sweep(sample.rows, point, sample.shares())[1]

    def kernel(self, columns: int) -> oracles.Oracle:
        dim = self.dim or columns
        _checks.require_memory(8 * (3 * dim + 2 * columns), "calling the oracle")
        if callable(self.oracle):
            return oracles.PythonOracle(dim, columns, self.oracle)
        return oracles.CompiledOracle(dim, columns, self.oracle)


def _check_compiled(oracle: Any) -> None:
    from scipy import LowLevelCallable

    _checks.instance("oracle", oracle, LowLevelCallable, "a function or a scipy.LowLevelCallable")
    plain = re.sub(rf"\b({_SIZE_TYPES})\b", "intptr_t", re.sub(r"\bconst\b", "", oracle.signature))
    if plain.replace(" ", "") != _SIGNATURE.replace(" ", ""):
        raise ValueError(
            f"the compiled oracle has the signature {oracle.signature!r}, "
            f"but needs {_SIGNATURE!r}, for (w, z, gradient, length of w, length of z, user data)"
        )
