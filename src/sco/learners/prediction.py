"""The scores of a linear model, by whichever product is fastest for the storage of X."""

import copy

import numpy as np

from sco._checks import Array
from sco._core.finite import all_finite
from sco._core.parts import evaluation
from sco._core.rows import Rows
from sco.problems.matrices import Matrix, as_matrix

_CONVERTED_AT_ONCE = 1 << 16  # entries, to float64
_PRODUCTS_AT_ONCE = 1 << 27  # between chances for Ctrl-C
_NARROW = 16  # columns, below which the core's cost for each row shows


def scores_of(X: Matrix, w: Array) -> Array:
    """X·w, or a column for each row of w. An entry of w beyond X's columns is the intercept."""
    w, dim = np.asarray(w, float), X.shape[1]
    scores = (_by_blas if type(X) is np.ndarray else _by_scipy)(X, w[..., :dim].T)
    if scores is not None:
        if w.shape[-1] > dim:
            scores += w[..., dim]
        if all_finite(scores):
            return scores
    # The core is fastest for one w against stored rows, and it names the row at fault.
    rows = Rows(as_matrix("X", X))
    columns = [evaluation.scores(rows, np.ascontiguousarray(row)) for row in np.atleast_2d(w)]
    return columns[0] if w.ndim == 1 else np.column_stack(columns)


def checked(X: Matrix) -> Matrix:
    """A compressed sparse matrix that SciPy, which trusts the indices, can safely be given."""
    X = copy.copy(X)  # the check may replace its arrays
    try:
        X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"malformed {X.format.upper()}: {error}") from None
    return X


def _by_blas(X: Array, columns: Array) -> Array | None:
    n, dim = X.shape
    if columns.ndim == 1 and X.flags.c_contiguous and X.dtype.char in "df" and dim >= _NARROW:
        return None
    scores = np.empty((n, *columns.shape[1:]))
    step = _PRODUCTS_AT_ONCE // columns.size if X.dtype == float else _CONVERTED_AT_ONCE // dim
    step = max(step, 32)
    with np.errstate(all="ignore"):
        for first in range(0, n, step):
            np.matmul(X[first : first + step], columns, scores[first : first + step])
    return scores


def _by_scipy(X: Matrix, columns: Array) -> Array | None:
    # SciPy reads X once for all the columns, but first transposes them unless they are in C order.
    several = columns.ndim > 1 and (columns.flags.c_contiguous or X.data.size > 2 * len(columns))
    if not (X.format == "csc" or several):
        return None
    return np.ascontiguousarray(checked(X) @ columns, float)
