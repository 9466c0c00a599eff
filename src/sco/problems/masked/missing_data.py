"""The paper's distribution: noisy copies of a centre, each coordinate observed by chance."""

import hashlib
import math
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.problems.distributions import Distribution
from sco.problems.masked.generated import GeneratedMasks
from sco.problems.masked.infinite import InfiniteMasks
from sco.problems.masked.losses import MaskedNorm, MaskedSquared
from sco.problems.masked.population import masked_moment
from sco.problems.masked.sample import Masked
from sco.problems.norms import norm
from sco.problems.sparse_vector import SparseVector

if TYPE_CHECKING:
    from sco.problems.problem import Problem

_LARGEST = 2**62


@dataclass(frozen=True, eq=False, repr=False)
class MissingData(Distribution):
    """α_j ~ Bernoulli(`p_observed`) and x_j = `center`[j] ± `noise`, all independent.

    `center` is an array (which gives `dim`, and is borrowed if it has this `dtype`), a
    `SparseVector`, or 0. In finite dimension, vectors are arrays of `dtype`, and a sample of n is
    the start of the sample of n + 1. With `dim=math.inf` they are `SparseVector`s, and there is no
    noise. Samples store no masks.
    """

    dim: Any = None
    _: KW_ONLY
    p_observed: float = 0.5
    center: Any = None
    noise: float = 0.0
    dtype: Any = np.float64

    def __post_init__(self) -> None:
        _checks.number("p_observed", self.p_observed, 0, 1)
        _checks.number("noise", self.noise, 0)
        dtype, dim, center = np.dtype(self.dtype), self.dim, self.center
        if dtype not in (np.float32, np.float64):
            raise ValueError(f"dtype must be float32 or float64, not {dtype}")
        if dim is not None and dim != math.inf:
            dim = _checks.integer("dim", dim)
            if dim > _LARGEST:
                raise MemoryError("a finite dim must be at most 2**62; use dim=math.inf beyond")
        if isinstance(center, SparseVector) or center is None or np.ndim(center) == 0:
            if not isinstance(center, SparseVector | None) and _checks.number("center", center):
                raise ValueError(f"center must be an array, a SparseVector or 0, not {center}")
            if dim is None:
                raise ValueError("give dim, or an array as center")
            self.sparse_center.check_dim(dim)
        elif dim == math.inf:
            raise ValueError("with dim=math.inf, center must be a SparseVector or 0")
        else:
            with np.errstate(over="ignore"):
                center = _checks.vector("center", center, dim).astype(dtype, copy=False)
            dim = _checks.integer("the length of center", _checks.finite("center", center).size)
        if dim == math.inf and self.noise:
            raise ValueError("with dim=math.inf, noise must be 0: x would have infinite norm")
        vars(self).update(dim=dim, center=center, dtype=dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        options = {name: vars(self)[name] for name in ("p_observed", "center", "noise", "dtype")}
        return partial(MissingData, **options), (self.dim,)

    def __repr__(self) -> str:
        with np.printoptions(threshold=6, edgeitems=2):
            return (
                f"MissingData(dim={self.dim}, p_observed={self.p_observed}, "
                f"center={self.center!r}, noise={self.noise}, dtype={self.dtype})"
            )

    @property
    def sparse_center(self) -> SparseVector:
        """The centre, where it was not given as an array."""
        return self.center if isinstance(self.center, SparseVector) else SparseVector()

    @cached_property
    def dense_center(self) -> Array:
        """The centre, in finite dimension."""
        if isinstance(self.center, np.ndarray):
            return self.center
        return self.sparse_center.to_array(self.dim, self.dtype)

    @cached_property
    def magnitude(self) -> float:
        return norm(self.dense_center, math.inf) + self.noise

    def sample(self, n: int, seed: int = 0) -> Masked:
        n, seed = _checks.integer("n", n), _checks.integer("seed", seed, 0)
        if n > _LARGEST:
            raise ValueError("n must be at most 2**62")
        if seed >> 64:
            seed = int.from_bytes(hashlib.shake_128(hex(seed).encode()).digest(8))
        return (InfiniteMasks if self.dim == math.inf else GeneratedMasks)(self, seed, n, range(n))

    def check_loss(self, problem: "Problem") -> None:
        if not isinstance(problem.loss, MaskedNorm | MaskedSquared):
            raise TypeError(
                f"{problem.loss!r} does not go with MissingData, "
                "which needs MaskedNorm() or MaskedSquared()"
            )

    def exact_risk(self, problem: "Problem", w: Any) -> float:
        self.check_loss(problem)
        if self.dim == math.inf:
            coordinates = problem.coordinates_in_play(w, self.sparse_center)
            point, center = w.at(coordinates), self.sparse_center.at(coordinates)
        else:
            point, center = problem.check_point(w, self.dim), self.dense_center
        power = 2 if isinstance(problem.loss, MaskedSquared) else 1
        moment = masked_moment(point, center, self.noise, self.p_observed, power)
        return moment + problem.penalty_value(point)
