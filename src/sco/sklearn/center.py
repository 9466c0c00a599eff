"""The robust centre of a table with gaps."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sco._checks import Array
from sco.learners import models
from sco.problems.losses import Loss
from sco.problems.masked import Masked, MaskedNorm
from sco.sklearn.base import FLOATS, Estimator, Learnt, weights_of


class Center(OneToOneFeatureMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    """The point with the least mean distance to the rows, each measured where it is observed.

    NaN marks a gap, and `transform` fills gaps from the centre. Without gaps this is the geometric
    median. The parameters are those of `Classifier`, but there is no penalty by default.

    Attributes
    ----------
    center_ : array of shape (n_features,)
    unseen_ : array of int
        The columns that no row observed. The data says nothing of them, so they stay at 0.
    objective_, gap_, n_iter_, n_features_in_, feature_names_in_
        As in `Classifier`.
    """

    _LEARNT = ("center_",)
    center_: Any = Learnt()

    def __init__(
        self,
        *,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        positive: bool = False,
        domain: Any = None,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        step: Any = None,
        average: bool | str = True,
        shuffle: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        X = self._validate(X, reset=True)
        sample = Masked(X, weights=weights_of(sample_weight, len(X)))
        problem = self._problem(self.alpha)
        self._learn(problem, lambda _: sample, default_tol=lambda _: models.center_tol(X))
        self.unseen_ = np.asarray(sample.unseen(), np.intp)
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """One online pass over a chunk."""
        X = self._validate(X, reset=not self.__sklearn_is_fitted__())
        sample = Masked(X, weights=weights_of(sample_weight, len(X), whole=False))
        self._update(self._problem(self.alpha), lambda _: sample)
        unseen = np.asarray(sample.unseen(), np.intp)
        self.unseen_ = np.intersect1d(getattr(self, "unseen_", unseen), unseen)
        return self

    def transform(self, X: Any) -> Array:
        """A copy of X with each NaN replaced by its column's entry of the centre."""
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        if np.isinf(X).any():
            raise ValueError("X holds inf; only NaN marks a gap")
        center: Array = np.asarray(self.center_, X.dtype)
        return np.where(np.isnan(X), center, X)

    def _validate(self, X: Any, reset: bool) -> Array:
        if (rows := self._plain(X, reset)) is None:
            rows = validate_data(self, X, reset=reset, dtype=FLOATS, ensure_all_finite=False)
        return np.asarray(rows, None if rows.dtype in FLOATS else float)

    def _loss(self) -> Loss:
        return MaskedNorm()

    def _points(self) -> Array:
        return np.atleast_2d(self.center_)

    def _attributes(self, points: Array) -> dict[str, Any]:
        return {"center_": points[0]}
