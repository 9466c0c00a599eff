"""Samples of `MissingData` in finite dimension, whose masks are made as they are needed."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.masked.generated import Generated
from sco._core.masked.generator import Masks
from sco.problems.masked.sample import Masked
from sco.problems.matrices import RowSelection
from sco.problems.samples import Sample

if TYPE_CHECKING:
    from sco.problems.masked.missing_data import MissingData


class DrawnMasks(Masked):
    """Some rows of the sample of `drawn` examples that `seed` fixes. Nothing else is stored."""

    distribution: "MissingData"
    seed: int
    drawn: int
    row_numbers: range | Array

    def __init__(
        self, distribution: "MissingData", seed: int, drawn: int, row_numbers: range | Array
    ) -> None:
        fields = {"distribution": distribution, "seed": seed, "drawn": drawn}
        dim: Any = distribution.dim
        Sample.__init__(self, len(row_numbers), dim, None, row_numbers=row_numbers, **fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.distribution, self.seed, self.drawn, self.row_numbers)

    def __repr__(self) -> str:
        return f"Masked(n={len(self)}, dim={self.dim}, generated)"

    def __getattr__(self, name: str) -> Array:
        if name in ("x", "alpha"):
            return self.to_arrays()[name == "alpha"]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def masks(self, dim: int) -> Masks:
        """The masks of the first `dim` coordinates."""
        return Masks(self.seed, self.row_numbers, dim, self.distribution.p_observed)

    def _take(self, rows: RowSelection, weights: Array | None) -> Self:
        numbers: Any = self.row_numbers
        if isinstance(numbers, range) and not isinstance(rows, slice):
            numbers = rows.astype(np.int64) + numbers.start
        else:
            numbers = numbers[rows]
        return type(self)(self.distribution, self.seed, self.drawn, numbers)


class GeneratedMasks(DrawnMasks):
    """A sample in finite dimension."""

    @cached_property
    def examples(self) -> Generated:  # type: ignore[override]
        truth = self.distribution
        return Generated(self.masks(self.dim), truth.dense_center, truth.noise)

    @property
    def magnitude(self) -> float:  # type: ignore[override]
        return self.distribution.magnitude

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self.distribution.dtype
        return dtype

    @property
    def shared_point(self) -> Array | None:
        return None if self.distribution.noise else self.distribution.dense_center

    def column_ranges(self) -> tuple[Array, Array]:
        center, noise = self.distribution.dense_center, self.distribution.noise
        return np.minimum(center - noise, 0, dtype=float), np.maximum(
            center + noise, 0, dtype=float
        )

    def largest_confidences(self, power: float = math.inf) -> Array:
        masks = Generated(self.masks(self.dim), np.zeros(self.dim, np.float32), 0.0)
        counts = masks.squared_distances(np.ones(self.dim, np.float32))
        return np.where(counts > 0, counts ** (1 / power), 0)

    def _readable(self, w: Array) -> Array:
        return w

    def _unseen(self, limit: int) -> Array:
        expected = self.dim * (1 - self.distribution.p_observed) ** len(self)
        _checks.require_memory(16 * min(limit, expected), f"listing {expected:.3g} coordinates")
        if self.distribution.p_observed == 1:
            return np.empty(0, np.int64)
        return self.masks(self.dim).unseen(limit)

    def _to_arrays(self) -> tuple[Array, Array]:
        truth, masks = self.distribution, self.masks(self.dim)
        x = np.empty((len(self), self.dim), self.dtype)
        x[:] = truth.dense_center
        if truth.noise:
            np.add(x, np.where(unpack(masks, signs=True), truth.noise, -truth.noise), out=x)
        return x, unpack(masks).astype(self.dtype)


def unpack(masks: Masks, signs: bool = False) -> Array:
    """The bits as an (n, dim) boolean array."""
    octets = masks.words(signs).astype("<u8", copy=False).view(np.uint8)
    return np.unpackbits(octets, axis=1, count=masks.dim, bitorder="little").view(bool)
