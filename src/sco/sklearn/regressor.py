"""Linear regression."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from sco import _checks
from sco._checks import Array
from sco.learners import models
from sco.problems import Labeled
from sco.problems.losses import ScoreLoss
from sco.sklearn.base import weights_of
from sco.sklearn.linear import LinearModel

_LOSSES = {
    **models.REGRESSION,
    "squared_error": models.REGRESSION["squared"],
    "absolute_error": models.REGRESSION["absolute"],
}


class Regressor(RegressorMixin, LinearModel):  # type: ignore[misc]
    """Linear regression: least squares, lasso, elastic net, robust or quantile.

    It minimises the mean loss plus alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²) over `domain`.
    The squared loss is ½(u − y)², as in `SGDRegressor` and `ElasticNet`.

    Parameters
    ----------
    loss : "squared" (or "squared_error"), "absolute" (or "absolute_error"), "huber" or "quantile"
    epsilon : float
        The threshold of "huber", in the units of y.
    quantile : float
        The one that "quantile" predicts.
    tol : float, optional
        The gap at which the solver stops: by default 1e-8, and less if y varies by less than 1.

    The other parameters and the attributes are those of `Classifier`. `coef_` is a vector and
    `intercept_` a number, unless y has several columns: each then gets its own model.
    """

    loss: str
    epsilon: float
    quantile: float

    def __init__(
        self,
        loss: str = "squared",
        *,
        alpha: float = 1e-4,
        l1_ratio: float = 0.0,
        penalty: str | None = "elasticnet",
        epsilon: float = 1.0,
        quantile: float = 0.5,
        fit_intercept: bool = True,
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
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        samples = self._samples(X, y, sample_weight, reset=True, whole=True)
        for sample in samples:
            _checks.finite("y", sample.y)
        self._learn(
            self._problem(self.alpha),
            samples.__getitem__,
            len(samples),
            default_tol=lambda k: models.regression_tol(self._loss(), samples[k].y),
        )
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One online pass over a chunk."""
        samples = self._samples(X, y, sample_weight, not self.__sklearn_is_fitted__(), whole=False)
        self._update(self._problem(self.alpha), samples.__getitem__, len(samples))
        return self

    def predict(self, X: Any) -> Array:
        return self._scores(X)

    def _samples(
        self, X: Any, y: Any, sample_weight: Any, reset: bool, whole: bool
    ) -> list[Labeled]:
        """One for each column of y."""
        X, y = self._validate(X, y, reset, y_numeric=True, multi_output=True)
        weights = weights_of(sample_weight, X.shape[0], whole)
        targets = [y] if y.ndim == 1 else _checks.real_array("y", y).T
        return [Labeled(X, target, weights=weights) for target in targets]

    def _loss(self) -> ScoreLoss:
        return _LOSSES[_checks.choice("loss", self.loss, _LOSSES)](self.epsilon, self.quantile)

    def _attributes(self, points: Array) -> dict[str, Any]:
        attributes = super()._attributes(points)
        return attributes if len(points) > 1 else {k: rows[0] for k, rows in attributes.items()}
