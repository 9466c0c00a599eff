"""Turns scikit-learn's parameters into a problem and a learner, and fits into attributes."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from sco import _checks
from sco._checks import Array
from sco.learners import models
from sco.learners.fit import Fit
from sco.learners.online import SGD
from sco.learners.solvers import ERM
from sco.learners.solvers.scores import METHODS
from sco.problems import Box, Problem, Sample
from sco.problems.losses import Loss
from sco.problems.matrices import Matrix
from sco.sklearn.threads import for_each

FLOATS = (np.float64, np.float32)
_FLAGS = (bool, np.bool_)
_PENALTIES = ("elasticnet", "l2", "l1", None)
_SOLVERS = ("auto", "sgd", *METHODS)


class Learnt:
    """A fitted attribute that `partial_fit` works out only when it is read.

    A chunk then costs its own entries, however many columns there are.
    """

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, model: "Estimator | None", owner: type) -> Any:
        if model is None:
            return self
        if not model._runs:
            raise AttributeError(f"{owner.__name__} has no attribute {self.name!r} until it is fit")
        attributes = model._attributes(model._streamed_points())
        model.__dict__.update(attributes | model.__dict__)
        model._checksums = {name: _checksum(value) for name, value in attributes.items()}
        return model.__dict__[self.name]


def _checksum(value: Array | float) -> tuple[float, float]:
    flat = np.ravel(value, "K")
    return float(flat.sum()), float(flat @ flat)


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
    step: Any
    average: bool | str
    shuffle: bool
    warm_start: bool
    random_state: Any
    n_jobs: int | None = None
    n_features_in_: int

    _LEARNT: ClassVar[tuple[str, ...]]
    # The streams of `partial_fit`, what they were started with, and what they last showed.
    _runs: Sequence[Any] = ()
    _settings: object = None
    _first_points: Sequence[Array | None] = ()
    _earlier_rows = 0  # that those points were learnt from
    _checksums: dict[str, tuple[float, float]] = {}  # noqa: RUF012 (replaced, never changed)

    def __sklearn_is_fitted__(self) -> bool:
        return bool(self._runs) or self._LEARNT[0] in self.__dict__

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keeps the constructor's arguments untouched, as scikit-learn requires."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _points(self) -> Array:
        """The fitted attributes as a matrix, with a row for each sample's w."""
        raise NotImplementedError

    def _attributes(self, points: Array) -> dict[str, Any]:
        """The reverse of `_points`."""
        raise NotImplementedError

    def _problem(self, alpha: float) -> Problem:
        _checks.number("alpha", alpha, 0)
        penalty = _checks.choice("penalty", self.penalty, _PENALTIES)
        l1_ratio = float(penalty == "l1")
        if penalty == "elasticnet":
            l1_ratio = _checks.number("l1_ratio", self.l1_ratio, 0, 1)
        if not isinstance(self.positive, _FLAGS):
            raise TypeError(f"positive must be True or False, not {self.positive!r}")
        if self.positive and self.domain is not None:
            raise ValueError(
                f"positive=True does not go with domain={self.domain!r}; "
                "give one of them, or a Box or a Simplex"
            )
        strength = alpha if penalty else 0
        return Problem(
            self._loss(),
            Box(0, math.inf) if self.positive else self.domain,
            penalty=models.penalty_of(strength * l1_ratio, strength * (1 - l1_ratio)),
            intercept=self.fit_intercept,
        )

    def _learn(
        self,
        problem: Problem,
        sample_of: Callable[[int], Sample],
        count: int = 1,
        default_tol: Callable[[int], float] = lambda _: ERM.tol,
    ) -> None:
        starts = self._starts(problem, count, self.warm_start)
        if _checks.choice("solver", self.solver, _SOLVERS) == "sgd":
            seed = self._seed() if self.shuffle else 0

            def fit_one(k: int) -> Fit:
                sample = sample_of(k)
                self._earlier_rows = len(sample)
                self.n_iter_ = epochs = self._epochs(len(sample))
                learner = self._online(starts[k], epochs, bool(self.shuffle), seed)
                return learner.fit(problem, sample)

            fit = models.combined(for_each(fit_one, count, self.n_jobs))
        else:

            def solve_one(k: int) -> Fit:
                tol = default_tol(k) if self.tol is None else self.tol
                learner = ERM(solver=self.solver, tol=tol, max_iter=self.max_iter, w0=starts[k])
                sample = sample_of(k)
                self._earlier_rows = len(sample)
                return learner.fit(problem, sample)

            fit = models.combined(for_each(solve_one, count, self.n_jobs))
            self.n_iter_ = fit.n_iter
        self.__dict__.update(self._attributes(fit.w.reshape(count, -1)))
        self.gap_ = math.inf if fit.gap is None else fit.gap
        self.objective_ = math.nan if fit.objective is None else fit.objective
        self._runs = self._first_points = ()

    def _update(self, problem: Problem, sample_of: Callable[[int], Sample], count: int = 1) -> None:
        """One pass online. It starts afresh from the attributes if they or a parameter changed."""
        runs, settings = self._runs, (problem, count, self.step, self.average)
        starts, earlier = self._first_points, self._earlier_rows
        if not runs or settings != self._settings or self._was_edited():
            starts = self._starts(problem, count, warm=True)
            earlier += runs[0].result().n_iter if runs else 0
            runs = [self._online(w0).start(problem, self.n_features_in_) for w0 in starts]
        try:
            for_each(lambda k: runs[k].update(sample_of(k)), count, self.n_jobs)
            self._runs, self._settings = runs, settings
            self._first_points, self._earlier_rows = starts, earlier
        finally:
            # A stream that goes on keeps the rows before a faulty one.
            if runs is self._runs:
                for name in self._LEARNT:
                    self.__dict__.pop(name, None)
                self._checksums = {}
        self.n_iter_, self.gap_, self.objective_ = 1, math.inf, math.nan

    def _streamed_points(self) -> Array:
        """An average goes on from the earlier rows, so that a few new ones cannot upset it."""
        fits = [run.result() for run in self._runs]
        points = np.array([fit.w for fit in fits], order="F")
        warm = self._earlier_rows and self._first_points[0] is not None
        if warm and self.average not in (False, "last"):
            share = (self._earlier_rows / (self._earlier_rows + fits[0].n_iter)) ** 2
            points += share * (np.array(self._first_points) - points)
        return points

    def _was_edited(self) -> bool:
        return any(
            _checksum(self.__dict__[name]) != self._checksums.get(name)
            for name in self._LEARNT
            if name in self.__dict__
        )

    def _starts(self, problem: Problem, count: int, warm: bool) -> Sequence[Array | None]:
        if not (warm and self.__sklearn_is_fitted__()):
            return [None] * count
        points, dim = np.array(self._points(), float), self.n_features_in_
        if points.shape != (count, dim + self.fit_intercept):
            raise ValueError(
                "a warm start needs the same classes and features, or targets, as before"
            )
        if problem.domain is not None:
            points[:, :dim] = [problem.domain.project(w) for w in points[:, :dim]]
        return list(points)

    def _online(
        self, w0: Array | None, epochs: int = 1, shuffle: bool = False, seed: int = 0
    ) -> SGD:
        average = self.average
        if isinstance(average, _FLAGS):
            average = "linear" if average else "last"
        return SGD(
            step=self.step, average=average, w0=w0, epochs=epochs, shuffle=shuffle, seed=seed
        )

    def _epochs(self, rows: int) -> int:
        if self.max_iter is None:
            return models.default_epochs(rows)
        return _checks.integer("max_iter", self.max_iter)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return _checks.integer("random_state", self.random_state, 0)
        return int(check_random_state(self.random_state).random_sample() * 2**53)

    def _plain(self, X: Any, reset: bool, formats: tuple[str, ...] = ()) -> Matrix | None:
        """X as a matrix, or None if it needs scikit-learn's checks.

        Those cost more than a small fit, and the library itself refuses NaN and inf.
        """
        if hasattr(X, "iloc") and X.ndim == 2 and not X.empty:
            dtypes = set(X.dtypes.tolist())
            if not all(map(is_real, dtypes)):
                return None
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X.to_numpy(np.float32 if dtypes == {np.dtype(np.float32)} else np.float64)
        if not (
            (type(X) is np.ndarray or getattr(X, "format", None) in formats)
            and is_real(X.dtype)
            and X.ndim == 2
            and 0 not in X.shape
            and "feature_names_in_" not in self.__dict__
            and (reset or X.shape[1] == self.__dict__.get("n_features_in_"))
        ):
            return None
        self.n_features_in_ = X.shape[1]
        return X


def is_real(dtype: object) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def weights_of(sample_weight: Any, rows: int, whole: bool = True) -> Array | None:
    """Checked weights. Those of a `whole` sample, unlike a chunk's, cannot all be zero."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights = _checks.finite("sample_weight", _checks.vector("sample_weight", sample_weight, rows))
    if whole and not weights.any():
        raise ValueError("sample_weight must hold at least one weight that is not zero")
    return weights
