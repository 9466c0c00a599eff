"""One trial: draw a sample, run each learner on it, and measure the answers."""

import math
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from sco._checks import Array
from sco.analysis.batches import thread_pools
from sco.analysis.risk import estimate_risk, optimum
from sco.analysis.trials import AnyLearner, derive_seed, run_learner
from sco.experiments.settings import Setting
from sco.experiments.table import Row
from sco.learners.fit import Fit, NoGuarantee
from sco.problems.distributions import NoExactRisk
from sco.problems.matrices import is_sparse
from sco.problems.samples import Sample
from sco.problems.sampling import Empirical

T = TypeVar("T")
U = TypeVar("U")

_MOST_TOGETHER, _SECONDS_TOGETHER = 64, 0.01


def trial_seed(seed: int, n: int, trial: int) -> int:
    """In `simulate(..., seed=seed)`, that trial's sample is `distribution.sample(n, this)`."""
    return derive_seed(seed, n, trial)


class Failure(NamedTuple):
    """A trial that raised `error`. Its sample was `distribution.sample(n, seed)`."""

    learner: str
    n: int
    trial: int
    seed: int
    error: str
    traceback: str

    def __str__(self) -> str:
        where = f"n = {self.n}, trial {self.trial}, seed {self.seed}"
        return f"learner {self.learner!r} at {where}: {self.error}"


class Best(NamedTuple):
    """What excess risk is measured from: the least risk, or else the point that attains it."""

    risk: float = math.nan
    w: Array | None = None

    @classmethod
    def of(cls, setting: Setting) -> "Best":
        try:
            with thread_pools().limit(limits=1, user_api="blas"):  # as in the trials
                objective = optimum(setting.problem, setting.distribution).objective
            return cls(math.nan if objective is None else objective)
        except NoExactRisk:
            pass
        except ValueError as error:
            if not isinstance(setting.distribution, Empirical):
                raise
            warnings.warn(f"excess_risk is NaN, as the data has no optimum: {error}", stacklevel=4)
        try:
            return cls(w=setting.distribution.minimizer(setting.problem))
        except NoExactRisk:
            return cls()


class _Drawn(NamedTuple):
    sample: Sample
    seed: int
    least_risk: float


@dataclass(frozen=True)
class Trials:
    """The trials at one sample size. This is all that travels to a worker."""

    setting: Setting
    best: Best
    n: int
    seed: int
    test_size: int

    def __call__(self, trials: Sequence[int]) -> list[Row | Failure]:
        # Tiny trials run 1.6 times faster if a few do each stage together, while its code is in the
        # processor's caches. What is that quick cannot hold much memory.
        results: list[Row | Failure] = []
        done, size = 0, 1
        while done < len(trials):
            start = time.perf_counter()
            results += self._together(trials[done : done + size])
            done += size
            fitting = size * _SECONDS_TOGETHER / (time.perf_counter() - start + 1e-9)
            size = max(1, min(_MOST_TOGETHER, int(fitting)))
        return results

    def failure(self, name: str, trial: int, error: Exception) -> Failure:
        seed, summary = trial_seed(self.seed, self.n, trial), f"{type(error).__name__}: {error}"
        return Failure(
            name, self.n, trial, seed, summary, "".join(traceback.format_exception(error))
        )

    def _together(self, trials: Sequence[int]) -> list[Row | Failure]:
        drawn = _each(self._draw, trials)
        if _share_memory([item.sample for item in drawn if isinstance(item, _Drawn)][:2]):
            return [result for trial in trials for result in self._together([trial])]
        results: list[Row | Failure] = []
        for name, learner in self.setting.learners.items():
            measured = _each(self._measure, _each(partial(self._fit, learner), drawn))
            results += [
                self.failure(name, trial, values)
                if isinstance(values, Exception)
                else (name, self.n, trial, *values)
                for trial, values in zip(trials, measured, strict=True)
            ]
        return results

    def _draw(self, trial: int) -> _Drawn:
        seed = trial_seed(self.seed, self.n, trial)
        least = self.best.risk if self.best.w is None else self._risk(self.best.w, seed)[0]
        return _Drawn(self.setting.distribution.sample(self.n, seed), seed, least)

    def _fit(self, learner: AnyLearner, drawn: _Drawn) -> tuple[_Drawn, Fit, float]:
        start = time.perf_counter()
        # Seeds are hashed before use, so the next one is independent of the sample's.
        fit = run_learner(learner, self.setting.problem, drawn.sample, drawn.seed + 1)
        return drawn, fit, time.perf_counter() - start

    def _measure(
        self, fitted: tuple[_Drawn, Fit, float]
    ) -> tuple[float, float, float, float, float, float]:
        (sample, seed, least), fit, seconds = fitted
        empirical = self.setting.problem.empirical_risk(fit.w, sample)
        risk, stderr = self._risk(fit.w, seed)
        try:
            bound = fit.bound()
        except NoGuarantee:
            bound = math.nan
        return empirical, risk, stderr, risk - least, bound, seconds

    def _risk(self, w: Array, seed: int) -> tuple[float, float]:
        """Estimates within a trial share their examples, so most noise cancels in differences."""
        problem, distribution, _ = self.setting
        try:
            return float(problem.risk(w, distribution)), 0.0
        except NoExactRisk:
            estimate = estimate_risk(problem, w, distribution, self.test_size, seed)
            return estimate.value, estimate.stderr


def _each(stage: Callable[[T], U], items: Sequence[T | Exception]) -> list[U | Exception]:
    """A trial's exception takes the place of its result, and passes through the later stages."""
    results: list[U | Exception] = []
    for item in items:
        try:
            results.append(item if isinstance(item, Exception) else stage(item))
        except Exception as error:
            results.append(error)
    return results


def _share_memory(samples: list[Sample]) -> bool:
    """A user's `draw` may fill the same buffer at every call."""
    return len(samples) == 2 and any(
        np.may_share_memory(first.data, second.data)
        for first, second in zip(*(vars(sample).values() for sample in samples), strict=False)
        if all(isinstance(part, np.ndarray) or is_sparse(part) for part in (first, second))
    )
