"""Checks users' x and alpha, and brings them into one of the two layouts that the core reads.

Dense: x is a matrix or a shared vector, and alpha is None or a matrix. Sparse: x is canonical CSR,
and alpha is None or CSR with the same entries.
"""

import math
from typing import Any

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.masked.stored import is_canonical
from sco._core.rows import Rows, canonical_copy
from sco.problems.matrices import Matrix, as_matrix, csr, is_sparse


def arrange(x: Any, alpha: Any) -> tuple[Matrix, Matrix | None, float]:
    """(x, alpha, the largest |x|)."""
    if alpha is None:
        x = _checked_matrix("x", x)
        return x, None, _magnitude(x)
    alpha = _confidences(alpha)
    x = _points(x, alpha.shape)
    if is_sparse(alpha):
        rows = np.repeat(np.arange(alpha.shape[0]), np.diff(alpha.indptr))
        values = x[alpha.indices] if x.ndim == 1 else _entries(x, rows, alpha)
        x = csr(values, alpha.indices, alpha.indptr, alpha.shape[1])
    elif is_sparse(x):
        x = x.toarray()
    magnitude, values = _magnitude(x), _values(x)
    if math.isnan(values.min(initial=0)):
        undefined = np.isnan(values) & (_values(alpha) > 0)
        if undefined.any():
            raise ValueError(f"x is NaN {_place(alpha, undefined)}, where alpha is not 0")
    return x, alpha, magnitude


def _checked_matrix(name: str, value: Any) -> Matrix:
    matrix = as_matrix(name, value)
    if not is_sparse(matrix):
        return matrix
    (n, dim), indices, starts = matrix.shape, matrix.indices, matrix.indptr
    if is_canonical(Rows(matrix)) and starts[0] == 0 and starts[-1] == indices.size:
        return matrix
    outside = (indices < 0) | (indices >= dim)
    if outside.any():
        raise ValueError(
            f"malformed CSR: {name} has an index out of range {_place(matrix, outside)}"
        )
    return csr(*canonical_copy(matrix.data, indices, starts, n, dim), dim)


def _confidences(alpha: Any) -> Matrix:
    if not is_sparse(alpha):
        array = np.asarray(alpha)
        if array.dtype == bool and array.ndim == 2 and array.size:
            return np.ascontiguousarray(array)
    alpha = _checked_matrix("alpha", alpha)
    values = _values(alpha)
    if not 0 <= values.min(initial=0) <= values.max(initial=0) <= 1:
        outside = ~((values >= 0) & (values <= 1))
        raise ValueError(
            f"alpha is {values.flat[outside.argmax()]} {_place(alpha, outside)}; "
            "confidences must lie in [0, 1]"
        )
    return alpha


def _points(x: Any, shape: tuple[int, int]) -> Matrix:
    """x as a matrix of this shape, or as a shared vector."""
    if not is_sparse(x):
        x = _checks.real_array("x", x)
    elif x.shape in ((1, shape[1]), shape[1:]):
        x = _checked_matrix("x", x.reshape(1, -1)).toarray()
    if x.shape in ((1, shape[1]), shape[1:]):
        return x.reshape(-1)
    if x.shape != shape:
        raise ValueError(
            f"x has shape {x.shape}, but alpha has {shape}; "
            f"x must have the same, or be one row of {shape[1]} shared by all"
        )
    return _checked_matrix("x", x)


def _entries(x: Matrix, rows: Array, alpha: Matrix) -> Array:
    """x's values at alpha's entries."""
    same = is_sparse(x) and all(
        np.array_equal(*pair) for pair in ((x.indptr, alpha.indptr), (x.indices, alpha.indices))
    )
    if same or not rows.size:
        return _values(x).ravel()[: rows.size]
    return np.ravel(np.asarray(x[rows, alpha.indices]))


def _magnitude(x: Matrix) -> float:
    values = _values(x)
    low, high = (extreme.reduce(values, None, initial=0) for extreme in (np.fmin, np.fmax))
    if math.isinf(low) or math.isinf(high):
        raise ValueError(f"x holds inf {_place(x, np.isinf(values))}; NaN marks a missing value")
    return max(-float(low), float(high))


def _values(matrix: Matrix) -> Array:
    values: Array = matrix.data if is_sparse(matrix) else matrix
    return values


def _place(matrix: Matrix, faulty: Array) -> str:
    """Where the first faulty value of the matrix is."""
    first = int(faulty.argmax())
    if is_sparse(matrix):
        row = np.searchsorted(matrix.indptr, first, "right") - 1
        return f"in row {row}, column {matrix.indices[first]}"
    row, column = divmod(first, matrix.shape[-1])
    return f"in row {row}, column {column}"
