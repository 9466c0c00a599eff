"""Samples: the examples z_1, ..., z_n, with optional weights."""

from abc import ABC, abstractmethod
from dataclasses import FrozenInstanceError
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco._core.rows import Rows
from sco.problems.matrices import Matrix, RowSelection, as_matrix, take_rows


class Sample(ABC):
    """n examples in `dim` coordinates. Index it by a row, a slice, or an array of rows."""

    dim: int
    weights: Array | None
    _n: int

    def __init__(self, n: int, dim: int, weights: ArrayLike | None, **fields: object) -> None:
        if weights is not None:
            weights = _checks.vector("weights", weights, n).astype(np.float64, copy=False)
            if _checks.finite("weights", weights).min() < 0:
                raise ValueError(f"row {int(weights.argmin())} has a negative weight")
        vars(self).update(fields, _n=n, dim=dim, weights=weights)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __len__(self) -> int:
        return self._n

    def __getitem__(self, key: int | slice | ArrayLike) -> Self:
        rows = self._select(key)
        return self._take(rows, None if self.weights is None else self.weights[rows])

    def __repr__(self) -> str:
        weighted = "" if self.weights is None else ", weighted"
        return f"{type(self).__name__}(n={len(self)}, dim={self.dim}{weighted})"

    def shares(self) -> Array:
        """Each example's share of the empirical risk: the weights, scaled to sum to 1."""
        if self.weights is None:
            return np.full(len(self), 1 / len(self))
        if not self.weights.any():
            raise ValueError("all weights are 0, so the sample has no empirical risk")
        scaled: Array = self.weights / self.weights.max()
        scaled /= scaled.sum()
        return scaled

    @abstractmethod
    def _take(self, rows: RowSelection, weights: Array | None) -> Self: ...

    def _select(self, key: Any) -> RowSelection:
        """A slice of step 1 where the key allows it, else row numbers."""
        if isinstance(key, int | np.integer):
            if not -len(self) <= key < len(self):
                raise IndexError(f"row {key} is out of range for {len(self)} examples")
            key = slice(key, key + 1 or None)
        rows = range(len(self))[key] if isinstance(key, slice) else np.arange(len(self))[key]
        if not len(rows):
            raise ValueError("the selection is empty: a sample needs at least one row")
        if isinstance(rows, range) and rows.step == 1:
            return slice(rows.start, rows.stop)
        return np.asarray(rows)


class Points(Sample):
    """Examples that are vectors: the rows of `Z`, dense or sparse.

    C-contiguous float32 and float64 arrays and canonical CSR are borrowed. NaN, inf and indices
    out of range are refused by the first pass that reaches their row.
    """

    Z: Matrix
    rows: Rows

    def __init__(self, Z: ArrayLike | Matrix, *, weights: ArrayLike | None = None) -> None:
        Z = as_matrix("Z", Z)
        rows = Rows(Z)
        super().__init__(rows.n, rows.dim, weights, Z=Z, rows=rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), weights=self.weights), (self.Z,)

    def labels(self) -> None:
        """Points have none."""

    def _take(self, rows: RowSelection, weights: Array | None) -> Self:
        return type(self)(take_rows(self.Z, rows), weights=weights)


class Labeled(Sample):
    """Examples (x, y): the rows of `X`, borrowed and checked as in `Points`, and their labels."""

    X: Matrix
    y: Array
    rows: Rows

    def __init__(
        self, X: ArrayLike | Matrix, y: ArrayLike, *, weights: ArrayLike | None = None
    ) -> None:
        X = as_matrix("X", X)
        rows = Rows(X)
        y = _checks.vector("y", y, rows.n)
        super().__init__(rows.n, rows.dim, weights, X=X, y=y, rows=rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), weights=self.weights), (self.X, self.y)

    def labels(self) -> Array:
        """`y` in float64, as the core takes it."""
        return self.y.astype(np.float64, copy=False)

    def _take(self, rows: RowSelection, weights: Array | None) -> Self:
        return type(self)(take_rows(self.X, rows), self.y[rows], weights=weights)
