"""What the classifier and the regressor share: coefficients, checks of X and y, and scores."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from sco._checks import Array
from sco.learners.prediction import checked, scores_of
from sco.problems.matrices import Matrix, as_matrix
from sco.sklearn.base import FLOATS, Estimator, Learnt, is_real

_CHECKS = {"accept_sparse": "csr", "dtype": FLOATS, "ensure_all_finite": False}


class LinearModel(Estimator):
    _LEARNT = ("coef_", "intercept_")
    coef_: Any = Learnt()
    intercept_: Any = Learnt()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _points(self) -> Array:
        coef = np.atleast_2d(self.coef_)
        return np.column_stack([coef, np.ravel(self.intercept_)]) if self.fit_intercept else coef

    def _attributes(self, points: Array) -> dict[str, Any]:
        # In Fortran order, a sparse entry finds all its coefficients side by side.
        if not self.fit_intercept:
            return {"coef_": np.asfortranarray(points), "intercept_": np.zeros(len(points))}
        return {"coef_": np.asfortranarray(points[:, :-1]), "intercept_": points[:, -1].copy()}

    def _validate(self, X: Any, y: Any, reset: bool, **checks: Any) -> tuple[Matrix, Array]:
        plain_y = is_real(getattr(y, "dtype", None)) and y.shape == getattr(X, "shape", ())[:1]
        if plain_y and (rows := self._plain(X, reset, ("csr",))) is not None:
            return as_matrix("X", rows), np.asarray(y)
        X, y = validate_data(self, _safe(X), y, reset=reset, **_CHECKS, **checks)
        return as_matrix("X", X), y

    def _scores(self, X: Any) -> Array:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if (rows := self._plain(X, False, ("csr", "csc"))) is None:
            rows = validate_data(self, _safe(X), reset=False, **_CHECKS)
        coef = np.atleast_2d(self.coef_)
        if coef.shape[1] != rows.shape[1]:  # as after a fit that failed
            raise ValueError(f"X has {rows.shape[1]} features, but coef_ has {coef.shape[1]}")
        scores = scores_of(rows, coef[0] if len(coef) == 1 else coef)
        scores += self.intercept_
        return scores


def _safe(X: Any) -> Any:
    return checked(X) if hasattr(X, "check_format") else X
