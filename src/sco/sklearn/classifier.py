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
from sco.sklearn.base import weights_of
from sco.sklearn.linear import LinearModel

_LOSSES = {**models.CLASSIFICATION, "log_loss": models.CLASSIFICATION["logistic"]}
_EXPONENTIAL_BELOW = -600  # far enough for the sigmoid to equal exp, and not to underflow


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
    step, average
        Online, as in `sco.SGD`. The default step needs no tuning. True is "linear", False "last".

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
        step: Any = None,
        average: bool | str = True,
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
            n = len(y) if weights is None else weights.sum()
            alpha = 0 if np.inf == self.C else 1 / _checks.positive("C", self.C) / n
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
        if known is not None and classes is not known and not np.array_equal(classes, known):
            raise ValueError(f"classes={classes!r} is not the same as before: {known!r}")
        X, y = self._validate(X, y, reset=known is None)
        present, codes = _encode(y)
        numbers = {label: k for k, label in enumerate(classes.tolist())}
        if unknown := [label for label in present.tolist() if label not in numbers]:
            raise ValueError(f"y has labels that are not in classes: {unknown}")
        codes = np.array([numbers[label] for label in present.tolist()]).take(codes)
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
            return np.asarray(log_expit(np.column_stack([-scores, scores])))
        return np.asarray(log_softmax(log_expit(scores), axis=1))

    @available_if(_is_logistic)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class; those of one-vs-rest are scaled to sum to 1."""
        scores = self._scores(X)
        if scores.ndim == 1:
            return _sigmoid(np.column_stack([-scores, scores]))
        if scores.min() < _EXPONENTIAL_BELOW:
            # A common shift keeps the ratios there, where a whole row could underflow.
            scores -= np.minimum(scores.max(axis=1, keepdims=True) - _EXPONENTIAL_BELOW, 0)
        odds = _sigmoid(scores)
        odds /= (odds @ np.ones(odds.shape[1]))[:, None]
        return odds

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


def _sigmoid(scores: Array) -> Array:
    """In place. NumPy's exp is vectorised, and SciPy's expit is not."""
    with np.errstate(over="ignore"):
        np.exp(np.negative(scores, out=scores), out=scores)
    scores += 1
    return np.asarray(np.reciprocal(scores, out=scores))


def _encode(y: Array) -> tuple[Array, Array]:
    """The sorted classes, and each label's position among them."""
    # One or two classes, the usual case, need no sorting.
    is_other = y != y[0]
    pair = y[[0, is_other.argmax()]]
    others = np.count_nonzero(is_other)
    if others in (0, np.count_nonzero(y == pair[1])) and _are_classes(pair):
        if pair[1] < pair[0]:
            return pair[::-1].copy(), (~is_other).view(np.int8)
        return pair[: 2 if others else 1], is_other.view(np.int8)
    if y.dtype.kind == "f":
        _checks.finite("y", _checks.real_array("y", y))
    try:
        classes = np.array(sorted(set(y)), object) if y.dtype == object else np.unique(y)
    except TypeError:
        raise ValueError("Unknown label type: y mixes strings with other labels") from None
    if 2 * len(classes) > len(y) or not _are_classes(classes):
        check_classification_targets(y)  # slow, and only here for its complaints
    return classes, np.searchsorted(classes, y)


def _are_classes(labels: Array) -> bool:
    if labels.dtype.kind == "f":
        return all(float(label).is_integer() for label in labels.tolist())
    return labels.dtype.kind in "biuU" or all(type(label) is str for label in labels.tolist())


def _one_vs_rest(
    X: Matrix, codes: Array, weights: Array | None, classes: int
) -> tuple[Callable[[int], Labeled], int]:
    positives = models.positive_classes(classes)
    return lambda k: Labeled(X, models.signs(codes, positives[k]), weights=weights), len(positives)
