"""Users' matrices, in the two forms that the core borrows: C-contiguous and CSR."""

from typing import Any, TypeAlias

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.rows import check_row_starts

# A NumPy array or a SciPy CSR matrix. SciPy is imported only by users who bring one.
Matrix: TypeAlias = Any
RowSelection: TypeAlias = slice | Array


def is_sparse(value: object) -> bool:
    return hasattr(value, "tocsr")


def as_matrix(name: str, value: Any) -> Matrix:
    """Borrows `value` if the core can read it, and converts it otherwise."""
    sparse = is_sparse(value)
    matrix = value if sparse else _checks.real_array(name, value)
    if matrix.ndim and not matrix.shape[0]:
        raise ValueError(f"{name} is empty: a sample needs at least one row")
    if matrix.ndim != 2:
        raise ValueError(f"{name} must have one row per example, but has shape {matrix.shape}")
    if not matrix.shape[1]:
        raise ValueError(f"{name} is empty: a sample needs at least one column")
    return _as_csr(name, matrix) if sparse else matrix


def arrays_of(matrix: Matrix) -> tuple[Array, ...]:
    if isinstance(matrix, np.ndarray):
        return (matrix,)
    return matrix.data, matrix.indices, matrix.indptr


def csr(values: Array, indices: Array, starts: Array, dim: int) -> Matrix:
    """A CSR matrix over exactly these arrays; SciPy's constructor may copy or narrow them."""
    from scipy.sparse import csr_array

    matrix: Matrix = csr_array((len(starts) - 1, dim))
    matrix.data, matrix.indices, matrix.indptr = values, indices, starts
    return matrix


def take_rows(matrix: Matrix, rows: RowSelection) -> Matrix:
    """The selected rows; a slice shares memory with the matrix."""
    if not is_sparse(matrix):
        return matrix[rows] if isinstance(rows, slice) else matrix.take(rows, axis=0)
    if not isinstance(rows, slice):
        check_row_starts(matrix.indptr, matrix.shape[0], matrix.data.size)
        return matrix[rows]
    starts = matrix.indptr[rows.start : rows.stop + 1]
    if not 0 <= starts[0] <= starts[-1] <= matrix.data.size:
        check_row_starts(matrix.indptr, matrix.shape[0], matrix.data.size)
    entries = slice(starts[0], starts[-1])
    return csr(matrix.data[entries], matrix.indices[entries], starts - starts[0], matrix.shape[1])


def _as_csr(name: str, matrix: Any) -> Matrix:
    if matrix.format != "csr":
        # SciPy's conversions trust the indices, so they are checked first.
        if hasattr(matrix, "check_format"):
            matrix = matrix.copy()
            matrix.check_format(full_check=True)
        matrix = matrix.tocoo(copy=True).tocsr()
    values = _checks.real_array(name, matrix.data)
    index_type = np.result_type(matrix.indices, matrix.indptr, np.int32)
    if index_type.kind != "i":
        raise TypeError(f"malformed CSR: the indices of {name} are {index_type}, not integers")
    indices = np.ascontiguousarray(matrix.indices, index_type)
    starts = np.ascontiguousarray(matrix.indptr, index_type)
    check_row_starts(starts, matrix.shape[0], values.size)
    if values is matrix.data and indices is matrix.indices and starts is matrix.indptr:
        return matrix
    return csr(values, indices, starts, matrix.shape[1])
