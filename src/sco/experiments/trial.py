"""One trial: draw a sample, run each learner on it, and measure the answers."""

import math
import time
import traceback
from dataclasses import dataclass
from typing import NamedTuple

from sco._checks import Array
from sco.analysis.risk import estimate_risk, optimum
from sco.analysis.trials import AnyLearner, derive_seed, run_learner
from sco.experiments.settings import Setting
from sco.experiments.table import Row
from sco.learners.fit import NoGuarantee
from sco.problems.distributions import NoExactRisk
from sco.problems.samples import Sample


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
            objective = optimum(setting.problem, setting.distribution).objective
            return cls(math.nan if objective is None else objective)
        except NoExactRisk:
            pass
        try:
            return cls(w=setting.distribution.minimizer(setting.problem))
        except NoExactRisk:
            return cls()


@dataclass(frozen=True)
class Trials:
    """The trials at one sample size. This is all that travels to a worker."""

    setting: Setting
    best: Best
    n: int
    seed: int
    test_size: int

    def __call__(self, trial: int) -> list[Row | Failure]:
        seed = trial_seed(self.seed, self.n, trial)
        try:
            sample = self.setting.distribution.sample(self.n, seed)
            least = self.best.risk if self.best.w is None else self._risk(self.best.w, seed)[0]
        except Exception as error:
            return [self.failure(name, trial, error) for name in self.setting.learners]
        results: list[Row | Failure] = []
        for name, learner in self.setting.learners.items():
            try:
                results.append((name, self.n, trial, *self._measure(learner, sample, seed, least)))
            except Exception as error:
                results.append(self.failure(name, trial, error))
        return results

    def failure(self, name: str, trial: int, error: Exception) -> Failure:
        seed, summary = trial_seed(self.seed, self.n, trial), f"{type(error).__name__}: {error}"
        return Failure(
            name, self.n, trial, seed, summary, "".join(traceback.format_exception(error))
        )

    def _measure(
        self, learner: AnyLearner, sample: Sample, seed: int, least: float
    ) -> tuple[float, float, float, float, float, float]:
        problem, learner_seed = self.setting.problem, derive_seed(seed, 0)
        start = time.perf_counter()
        fit = run_learner(learner, problem, sample, learner_seed)
        seconds = time.perf_counter() - start
        risk, stderr = self._risk(fit.w, seed)
        try:
            bound = fit.bound()
        except NoGuarantee:
            bound = math.nan
        return problem.empirical_risk(fit.w, sample), risk, stderr, risk - least, bound, seconds

    def _risk(self, w: Array, seed: int) -> tuple[float, float]:
        """Estimates within a trial share their examples, so most noise cancels in differences."""
        problem, distribution, _ = self.setting
        try:
            return float(problem.risk(w, distribution)), 0.0
        except NoExactRisk:
            estimate = estimate_risk(problem, w, distribution, self.test_size, seed)
            return estimate.value, estimate.stderr
