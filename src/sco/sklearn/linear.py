"""What the classifier and the regressor share: coefficients, checks of X and y, and scores."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from sco._checks import Array
from sco.learners.fit import scores_of
from sco.problems.matrices import Matrix, as_matrix
from sco.sklearn.base import FLOATS, Estimator, Learnt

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
        if not self.fit_intercept:
            return {"coef_": points, "intercept_": np.zeros(len(points))}
        return {"coef_": np.ascontiguousarray(points[:, :-1]), "intercept_": points[:, -1].copy()}

    def _validate(self, X: Any, y: Any, reset: bool, **checks: Any) -> tuple[Matrix, Array]:
        plain = type(y) is np.ndarray and y.dtype.kind in "biuf" and self._is_plain(X, reset)
        if not (plain and y.shape == X.shape[:1]):
            X, y = validate_data(self, X, y, reset=reset, **_CHECKS, **checks)
        self.n_features_in_ = X.shape[1]
        if type(X) is np.ndarray and not X.flags.c_contiguous:
            X = as_matrix("X", X)  # once, for all the classes
        return X, y

    def _scores(self, X: Any) -> Array:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if not self._is_plain(X, reset=False):
            X = validate_data(self, X, reset=False, **_CHECKS)
        coef = np.atleast_2d(self.coef_)
        scores = scores_of(X, coef[0] if len(coef) == 1 else coef)
        scores += self.intercept_
        return scores
