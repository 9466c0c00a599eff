"""Linear classification."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets

from sco import _checks
from sco._checks import Array
from sco.learners import models
from sco.problems import Labeled
from sco.problems.losses import Loss
from sco.problems.matrices import Matrix
from sco.sklearn.base import LinearModel, weights_of

_LOSSES = {**models.CLASSIFICATION, "log_loss": models.CLASSIFICATION["logistic"]}


def _is_logistic(classifier: "Classifier") -> bool:
    return classifier.loss in ("logistic", "log_loss")


class Classifier(ClassifierMixin, LinearModel):  # type: ignore[misc]
    """A linear classifier for any labels; more than two classes are set one against the rest.

    It minimises the mean loss plus alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²) over `domain`.

    Parameters
    ----------
    loss : "logistic" (or "log_loss"), "hinge" or "squared_hinge"
    alpha, l1_ratio, fit_intercept, class_weight, shuffle, warm_start, random_state, n_jobs
        As in `SGDClassifier`.
    penalty : "elasticnet", "l2", "l1" or None
        All but the first override `l1_ratio`.
    C : float, optional
        As in `LogisticRegression` and `LinearSVC`: it replaces alpha by 1/(C·n).
    positive : bool
        Allows no negative coefficient.
    domain : sco.Ball, sco.L1Ball, sco.Simplex or sco.Box, optional
        Holds the coefficients. The intercept is free.
    solver : "auto", "sgd" or a solver of `sco.ERM`
        "sgd" learns online, as `partial_fit` always does, and gives no certificate.
    tol : float, optional
        The gap at which the solver stops: 1e-8 by default.
    max_iter : int, optional
        A limit on the solver's iterations, or the number of epochs of "sgd".

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
        As in `SGDClassifier`.
    objective_, gap_ : float
        The objective, and a proved bound on how far it is above the least. With several classes
        they are the mean and the largest. Online they are NaN and inf.
    """

    loss: str
    C: float | None
    class_weight: Any
    classes_: Array

    def __init__(
        self,
        loss: str = "logistic",
        *,
        alpha: float = 1e-4,
        l1_ratio: float = 0.0,
        penalty: str | None = "elasticnet",
        C: float | None = None,
        fit_intercept: bool = True,
        positive: bool = False,
        domain: Any = None,
        class_weight: Any = None,
        solver: str = "auto",
        tol: float | None = None,
        max_iter: int | None = None,
        shuffle: bool = True,
        warm_start: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._validate(X, y, reset=True)
        classes, codes = _encode(y)
        weights = self._weigh(classes, codes, weights_of(sample_weight, len(y)))
        alpha = self.alpha
        if self.C is not None:
            alpha = (
                1 / _checks.positive("C", self.C) / (len(y) if weights is None else weights.sum())
            )
        self._learn(self._problem(alpha), *_one_vs_rest(X, codes, weights, len(classes)))
        self.classes_ = classes
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One online pass over a chunk. The first call needs all the `classes`."""
        if self.C is not None or self.class_weight == "balanced":
            raise ValueError(
                "partial_fit does not go with C or class_weight='balanced', which depend on the "
                "whole sample; give alpha, and class weights in a dict"
            )
        known = getattr(self, "classes_", None)
        if classes is None and known is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        classes = known if classes is None else np.unique(classes)
        if known is not None and not np.array_equal(classes, known):
            raise ValueError(f"classes={classes!r} is not the same as before: {known!r}")
        X, y = self._validate(X, y, reset=known is None)
        present, codes = _encode(y)
        if not np.isin(present, classes).all():
            raise ValueError(
                f"y has labels that are not in classes: {np.setdiff1d(present, classes)}"
            )
        codes = np.searchsorted(classes, present).take(codes)
        weights = self._weigh(classes, codes, weights_of(sample_weight, len(y), whole=False))
        self._update(self._problem(self.alpha), *_one_vs_rest(X, codes, weights, len(classes)))
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> Array:
        """The score of each row: of `classes_[1]` if there are two, and else of each class."""
        return self._scores(X)

    def predict(self, X: Any) -> Array:
        codes = models.winners(self._scores(X))
        return self.classes_.take(codes)

    @available_if(_is_logistic)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        scores = self._scores(X)
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return np.asarray(log_softmax(log_expit(scores), axis=1))

    @available_if(_is_logistic)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class; those of one-vs-rest are scaled to sum to 1."""
        return np.asarray(np.exp(self.predict_log_proba(X)))

    def _loss(self) -> Loss:
        return _LOSSES[_checks.choice("loss", self.loss, _LOSSES)]

    def _weigh(self, classes: Array, codes: Array, weights: Array | None) -> Array | None:
        if self.class_weight is None:
            return weights
        if self.class_weight == "balanced":
            totals = np.bincount(codes, weights, len(classes))
            factors = totals.mean() / np.where(totals, totals, np.inf)
        else:
            factors = compute_class_weight(self.class_weight, classes=classes, y=classes)
        return np.asarray(factors.take(codes) * (1 if weights is None else weights))


def _encode(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each label's position among them."""
    if y.dtype.kind in "biuf":
        # Two whole numbers, the usual case, need no sorting.
        low, high = y.min(), y.max()
        is_high = y == high
        if (
            float(low).is_integer()
            and float(high).is_integer()
            and np.count_nonzero(is_high) + np.count_nonzero(y == low) == len(y)
        ):
            return np.array([low, high]), is_high.view(np.int8)
        _checks.finite("y", _checks.real_array("y", y))
    check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def _one_vs_rest(
    X: Matrix, codes: Array, weights: Array | None, classes: int
) -> tuple[Callable[[int], Labeled], int]:
    positives = models.positive_classes(classes)
    return lambda k: Labeled(X, models.signs(codes, positives[k]), weights=weights), len(positives)
