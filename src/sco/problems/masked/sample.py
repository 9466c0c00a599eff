"""Users' masked examples: points x, with a confidence α in each coordinate."""

import math
import sys
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco._core.masked.generated import Generated
from sco._core.masked.stored import Stored
from sco._core.rows import Rows
from sco.problems.masked.layout import arrange
from sco.problems.matrices import Matrix, RowSelection, is_sparse, take_rows
from sco.problems.samples import Sample


class Masked(Sample):
    """Points `x`, of which each example observes only some coordinates.

    `alpha` (dense, boolean or sparse) holds confidences in [0, 1], and `x` is a matrix or one row
    shared by all. Without `alpha`, NaN in x means missing, and a sparse x observes exactly its
    stored entries, zeros included. A row that observes nothing has loss 0, and counts in n.
    """

    x: Matrix
    alpha: Matrix | None
    examples: Stored | Generated
    # An upper bound on |x|.
    magnitude: float

    def __init__(
        self,
        x: ArrayLike | Matrix,
        alpha: ArrayLike | Matrix | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> None:
        x, alpha, magnitude = arrange(x, alpha)
        core_alpha = alpha if alpha is None or alpha.dtype == bool else Rows(alpha)
        examples = Stored(Rows(x[None] if x.ndim == 1 else x), core_alpha)
        fields = {"x": x, "alpha": alpha, "examples": examples, "magnitude": magnitude}
        super().__init__(examples.n, examples.dim, weights, **fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Masked, weights=self.weights), (self.x, self.alpha)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the vectors that learners return."""
        return np.dtype(np.float64)

    @property
    def shared_point(self) -> Array | None:
        """x, if every example has the same."""
        return self.x if self.x.ndim == 1 else None

    def unseen(self, limit: int | None = None) -> Any:
        """The coordinates that no example observes, in order; the first `limit`, if given.

        A row of weight 0 observes nothing.
        """
        limit = sys.maxsize if limit is None else _checks.integer("limit", limit, 0)
        present = self if self.weights is None or self.weights.all() else self[self.shares() > 0]
        return present._unseen(min(limit, sys.maxsize))

    def index_of(self, column: int) -> int:
        """The coordinate that this column stands for."""
        return column

    def to_arrays(self) -> tuple[Array, Array]:
        """(x, alpha), both dense and of shape (n, dim). Missing values of x are 0."""
        _checks.require_memory(18 * len(self) * self.dim, f"{self!r} as arrays")
        return self._to_arrays()

    def column_ranges(self) -> tuple[Array, Array]:
        """Vectors (low, high) between which 0 and every observed value lie."""
        assert isinstance(self.examples, Stored)
        return self.examples.column_ranges()

    def squared_distances(self, w: Array, offset: Array | None = None, scale: float = 1) -> Array:
        """‖scale·α_i∗(w + offset − x_i)‖² for each example."""
        return self.examples.squared_distances(self._readable(w), offset, scale)

    def moments(self, w: Array, coefficients: Array) -> tuple[Array, Array]:
        """Σ c_i α_i² and Σ c_i α_i²∗(w − x_i)."""
        _checks.require_memory(16 * self.dim, "a gradient")
        curvature, gradient = np.empty(self.dim), np.empty(self.dim)
        self.examples.moments(self._readable(w), coefficients, curvature, gradient)
        return curvature, gradient

    def largest_confidences(self, power: float = math.inf) -> Array:
        """Each example's ‖α‖_power, or a lower bound on it."""
        observed = self._confidences()
        if power == math.inf:
            largest = observed.max(axis=1)
            return np.ravel(largest.toarray() if is_sparse(largest) else largest).astype(float)
        powers = observed.power(power) if is_sparse(observed) else observed**power
        return np.ravel(powers.sum(axis=1)) ** (1 / power)

    def _readable(self, w: Array) -> Array:
        return w.astype(np.float64, copy=False)

    def _confidences(self) -> Matrix:
        if self.alpha is not None:
            return self.alpha
        if not is_sparse(self.x):
            return ~np.isnan(self.x)
        observed = self.x.copy()
        observed.data = np.isfinite(observed.data).astype(float)
        return observed

    def _unseen(self, limit: int) -> Any:
        observed = self._confidences()
        if not is_sparse(observed):
            return np.flatnonzero(~observed.any(axis=0))[:limit]
        columns = observed.indices[observed.data > 0]
        size = min(self.dim, limit + columns.size)
        _checks.require_memory(9 * size, f"listing up to {size} unseen coordinates")
        unseen = np.ones(size, bool)
        unseen[columns[columns < size]] = False
        return np.flatnonzero(unseen)[:limit]

    def _to_arrays(self) -> tuple[Array, Array]:
        x, alpha = (m.toarray() if is_sparse(m) else m for m in (self.x, self._confidences()))
        return np.nan_to_num(np.broadcast_to(x, alpha.shape)), alpha.astype(x.dtype)

    def _take(self, rows: RowSelection, weights: Array | None) -> Self:
        x = self.x if self.x.ndim == 1 else take_rows(self.x, rows)
        alpha = None if self.alpha is None else take_rows(self.alpha, rows)
        return type(self)(x, alpha, weights=weights)
