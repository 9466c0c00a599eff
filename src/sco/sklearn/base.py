"""Turns scikit-learn's parameters into a problem and a learner, and fits into attributes."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from sco import _checks
from sco._checks import Array
from sco.learners import models
from sco.learners.fit import Fit
from sco.learners.online import SGD
from sco.learners.solvers import ERM
from sco.problems import Box, Problem, Sample
from sco.problems.losses import Loss
from sco.problems.matrices import Matrix

FLOATS = (np.float64, np.float32)
_L1_RATIOS = {"l2": 0.0, "l1": 1.0}


class Estimator(BaseEstimator):  # type: ignore[misc]
    """Solves one problem on one or more samples, which `_learn` and `_update` get by number."""

    alpha: float
    l1_ratio: float
    penalty: str | None = "elasticnet"
    fit_intercept: bool = False
    positive: bool
    domain: Any
    solver: str
    tol: float | None
    max_iter: int | None
    shuffle: bool
    warm_start: bool
    random_state: Any
    n_jobs: int | None = None
    n_features_in_: int

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keeps the constructor's arguments untouched, as scikit-learn requires."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _points(self) -> Array:
        """The fitted attributes as a matrix, with a row for each sample's w."""
        raise NotImplementedError

    def _set_points(self, points: Array) -> None:
        raise NotImplementedError

    def _problem(self, alpha: float) -> Problem:
        _checks.number("alpha", alpha, 0)
        penalty = _checks.choice("penalty", self.penalty, ("elasticnet", *_L1_RATIOS, None))
        l1_ratio = _L1_RATIOS.get(penalty or "l2", _checks.number("l1_ratio", self.l1_ratio, 0, 1))
        if self.positive and self.domain is not None:
            raise ValueError(
                f"positive=True does not go with domain={self.domain!r}; "
                "give one of them, or a Box or a Simplex"
            )
        return Problem(
            self._loss(),
            Box(0, math.inf) if self.positive else self.domain,
            penalty=models.penalty_of(alpha * l1_ratio, alpha * (1 - l1_ratio))
            if penalty
            else None,
            intercept=self.fit_intercept,
        )

    def _learn(
        self,
        problem: Problem,
        sample_of: Callable[[int], Sample],
        count: int = 1,
        default_tol: Callable[[], float] = lambda: ERM.tol,
    ) -> None:
        starts = self._starts(count, self.warm_start)
        options: dict[str, Any]
        if self.solver == "sgd":
            options = {"shuffle": self.shuffle, "seed": self._seed() if self.shuffle else 0}
        else:
            tol = default_tol() if self.tol is None else self.tol
            options = {"solver": self.solver, "tol": tol, "max_iter": self.max_iter}

        def fit_one(k: int) -> Fit:
            sample = sample_of(k)
            if self.solver != "sgd":
                return ERM(w0=starts[k], **options).fit(problem, sample)
            epochs = models.default_epochs(len(sample)) if self.max_iter is None else self.max_iter
            self.n_iter_ = epochs
            return _online(starts[k], epochs=epochs, **options).fit(problem, sample)

        fit = self._keep(self._for_each(fit_one, count))
        if self.solver != "sgd":
            self.n_iter_ = fit.n_iter
        self._runs = None

    def _update(self, problem: Problem, sample_of: Callable[[int], Sample], count: int = 1) -> None:
        """One pass online. It carries on the stream, unless `fit` or a new problem came between."""
        runs: Any = getattr(self, "_runs", None)
        if runs is None or problem != self._streamed_problem:
            starts = self._starts(count, warm=True)
            runs = [_online(w0).start(problem, self.n_features_in_) for w0 in starts]
        self._for_each(lambda k: runs[k].update(sample_of(k)), count)
        self._keep([run.result() for run in runs])
        self._runs, self.n_iter_ = runs, 1
        self._streamed_problem: Problem = problem

    def _starts(self, count: int, warm: bool) -> Sequence[Array | None]:
        if not (warm and self.__sklearn_is_fitted__()):
            return [None] * count
        points = self._points()
        if points.shape != (count, self.n_features_in_ + self.fit_intercept):
            raise ValueError("a warm start needs the same classes and features as the last fit")
        return list(points)

    def _for_each(self, work: Callable[[int], Any], count: int) -> list[Any]:
        if count == 1:
            return [work(0)]
        jobs = Parallel(self.n_jobs, require="sharedmem")
        return list(jobs(delayed(work)(k) for k in range(count)))

    def _keep(self, fits: list[Fit]) -> Fit:
        fit = models.combined(fits)
        self._set_points(fit.w.reshape(len(fits), -1))
        self.gap_ = math.inf if fit.gap is None else fit.gap
        self.objective_ = math.nan if fit.objective is None else fit.objective
        return fit

    def _seed(self) -> int:
        if isinstance(self.random_state, int):
            return self.random_state
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_") or hasattr(self, "center_")


class LinearModel(Estimator):
    coef_: Array
    intercept_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _points(self) -> Array:
        coef = np.atleast_2d(self.coef_)
        return np.column_stack([coef, np.ravel(self.intercept_)]) if self.fit_intercept else coef

    def _set_points(self, points: Array) -> None:
        self.coef_ = points[:, : self.n_features_in_]
        self.intercept_ = points[:, -1] if self.fit_intercept else np.zeros(len(points))

    def _validate(self, X: Any, y: Any, reset: bool, **checks: Any) -> tuple[Matrix, Array]:
        """Skips scikit-learn's checks, which cost more than a small fit, where they cannot fail.

        The library itself refuses NaN and inf, in the pass that learns.
        """
        if not (
            _is_plain(X)
            and type(y) is np.ndarray
            and y.shape == X.shape[:1]
            and y.dtype.kind in "biuf"
            and not hasattr(self, "feature_names_in_")
            and (reset or X.shape[1] == self.n_features_in_)
        ):
            checks.update(accept_sparse="csr", dtype=FLOATS, order="C", ensure_all_finite=False)
            X, y = validate_data(self, X, y, reset=reset, **checks)
        self.n_features_in_ = X.shape[1]
        return X, y

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=FLOATS, order="C")
        w = self._points()
        return Fit(w=w[0] if len(w) == 1 else w, intercept=self.fit_intercept).predict(X)


def _is_plain(X: Any) -> bool:
    dense = type(X) is np.ndarray and X.flags.c_contiguous
    return (
        (dense or getattr(X, "format", None) == "csr")
        and X.dtype in FLOATS
        and X.ndim == 2
        and 0 not in X.shape
    )


def _online(w0: Array | None, **options: Any) -> SGD:
    return SGD(average="linear", w0=w0, **options)


def weights_of(sample_weight: Any, rows: int, whole: bool = True) -> Array | None:
    """Checked weights. Those of a `whole` sample, unlike a chunk's, cannot all be zero."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = _checks.vector("sample_weight", sample_weight, rows)
    if whole and not weights.any():
        raise ValueError("sample_weight must hold at least one weight that is not zero")
    return weights
