"""Samples: the examples z_1, ..., z_n, with optional weights."""

import operator
from abc import ABC, abstractmethod
from dataclasses import FrozenInstanceError
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco._core.rows import Rows
from sco.problems.matrices import Matrix, RowSelection, arrays_of, as_matrix, take_rows


class Sample(ABC):
    """n examples in `dim` coordinates. Index it by a row, a slice, or an array of rows."""

    dim: int
    weights: Array | None
    _n: int

    def __init__(self, n: int, dim: int, weights: ArrayLike | None, **fields: object) -> None:
        if weights is not None:
            weights = _checks.vector("weights", weights, n).astype(np.float64, copy=False)
        vars(self).update(fields, _n=n, dim=dim, weights=weights)
        self.check_weights()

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

    def check_weights(self) -> None:
        """Refuses NaN, inf and negative weights. They are borrowed, so they may have changed."""
        if self.weights is not None and _checks.finite("weights", self.weights).min() < 0:
            raise ValueError(f"row {int(self.weights.argmin())} has a negative weight")

    def shares(self) -> Array:
        """Each example's share of the empirical risk: the weights, scaled to sum to 1."""
        if self.weights is None:
            return np.full(len(self), 1 / len(self))
        self.check_weights()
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
        rows = range(len(self))[key] if isinstance(key, slice) else _row_numbers(key, len(self))
        if not len(rows):
            raise ValueError("the selection is empty: a sample needs at least one row")
        if isinstance(rows, range) and rows.step == 1:
            return slice(rows.start, rows.stop)
        return np.asarray(rows)


def _row_numbers(key: Any, n: int) -> Array:
    rows = np.asarray(key)
    if rows.dtype == bool and rows.shape == (n,):
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise TypeError(
            f"a sample is indexed by a row, a slice, a vector of rows or a mask of {n} booleans, "
            f"not by {rows.dtype} of shape {rows.shape}"
        )
    if (outside := rows[(rows < -n) | (rows >= n)] if rows.size else rows).size:
        raise IndexError(f"row {outside[0]} is out of range for {n} examples")
    rows = rows.astype(np.intp)
    rows[rows < 0] += n
    return rows


class RowSample(Sample):
    """Examples that are the rows of a borrowed matrix."""

    _matrix: Matrix
    _rows: Rows
    _arrays: tuple[Array, ...]

    def __init__(self, matrix: Matrix, weights: ArrayLike | None) -> None:
        n, dim = matrix.shape
        super().__init__(n, dim, weights)
        self._borrow(matrix)

    @property
    def rows(self) -> Rows:
        """The core's form of the matrix."""
        self._follow_edits()
        return self._rows

    def _borrow(self, matrix: Matrix) -> None:
        vars(self).update(_matrix=matrix, _rows=Rows(matrix), _arrays=arrays_of(matrix))

    def _follow_edits(self) -> Matrix:
        """The matrix as it is now. SciPy's in-place methods may give it new arrays."""
        matrix = self._matrix
        if matrix.shape != (self._n, self.dim):
            raise ValueError(
                f"the matrix changed shape from {self._n, self.dim} to {matrix.shape} "
                "after the sample borrowed it"
            )
        if self._rows.sparse and not all(map(operator.is_, arrays_of(matrix), self._arrays)):
            self._borrow(as_matrix("the matrix", matrix))
        return self._matrix


class Points(RowSample):
    """Examples that are vectors: the rows of `Z`, dense or sparse.

    C-contiguous float32 and float64 arrays and canonical CSR are borrowed. NaN, inf and indices
    out of range are refused by the first pass that reaches their row.
    """

    def __init__(self, Z: ArrayLike | Matrix, *, weights: ArrayLike | None = None) -> None:
        super().__init__(as_matrix("Z", Z), weights)

    @property
    def Z(self) -> Matrix:
        return self._follow_edits()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), weights=self.weights), (self.Z,)

    def labels(self) -> None:
        """Points have none."""

    def _take(self, rows: RowSelection, weights: Array | None) -> Self:
        return type(self)(take_rows(self.Z, rows), weights=weights)


class Labeled(RowSample):
    """Examples (x, y): the rows of `X`, borrowed and checked as in `Points`, and their labels."""

    y: Array

    def __init__(
        self, X: ArrayLike | Matrix, y: ArrayLike, *, weights: ArrayLike | None = None
    ) -> None:
        super().__init__(as_matrix("X", X), weights)
        vars(self)["y"] = _checks.vector("y", y, self._n)

    @property
    def X(self) -> Matrix:
        return self._follow_edits()

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), weights=self.weights), (self.X, self.y)

    def labels(self) -> Array:
        """`y` in float64, as the core takes it."""
        return self.y.astype(np.float64, copy=False)

    def _take(self, rows: RowSelection, weights: Array | None) -> Self:
        return type(self)(take_rows(self.X, rows), self.y[rows], weights=weights)
