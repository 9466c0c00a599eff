"""What an experiment records: comparisons with predicted values, and curves to draw."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

import sco
from sco._checks import Array
from sco.analysis.risk import Estimate, mean_and_error
from sco.problems.distributions import Distribution
from sco.problems.seeds import derive_seed

SIZES = (64, 256, 1024, 4096)
DELTA = 0.05
STANDARD_ERRORS = 4
# A measurement noisier than this share of its prediction would agree with anything.
NOISIEST = 0.2
_ROUNDING = 1e-9

Measured = float | Estimate | Array


@dataclass(frozen=True)
class Check:
    """`measured`, with its standard `error`, should stand in this `relation` to `predicted`.

    "≈" is for a prediction that is known to a few digits only.
    """

    label: str
    relation: Literal["=", "≈", "≤", "≥"]
    predicted: float
    measured: float
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        over = self.measured - self.predicted
        miss = {"≤": over, "≥": -over}.get(self.relation, abs(over))
        precise = self.error <= NOISIEST * abs(self.predicted)
        return precise and miss <= self.allowance

    @property
    def allowance(self) -> float:
        return self.tolerance + STANDARD_ERRORS * self.error

    @property
    def prediction(self) -> str:
        return f"{self.relation} {self.predicted:.4g}".removeprefix("= ")

    @property
    def measurement(self) -> str:
        error = np.format_float_positional(self.error, 2, fractional=False, trim="-")
        return f"{self.measured:.4g} ± {error}"


@dataclass(frozen=True)
class Curve:
    """Measured points `y`, a predicted `line`, or both, over `x`.

    A line alone is a bound on the curve recorded before it.
    """

    label: str
    x: Sequence[float]
    y: Sequence[Estimate] = ()
    line: Sequence[float] = ()


@dataclass
class Lab:
    """One claim's experiment, as it runs. Its first comparison is its `headline`."""

    quick: bool
    seed: int
    checks: list[Check] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    headline: Check | None = None
    x_label: str = "examples, n"
    y_label: str = "excess risk"
    log: str = "xy"

    @property
    def trials(self) -> int:
        return 500 if self.quick else 4000

    def axes(self, x_label: str, y_label: str, log: str = "") -> None:
        self.x_label, self.y_label, self.log = x_label, y_label, log

    def repeat(
        self, truth: Distribution, n: int, measure: Callable[[Any], Any], share: float = 1
    ) -> Array:
        """`measure` of each of `share` times `trials` independent samples, along the last axis."""
        seeds = [derive_seed(self.seed, n, trial) for trial in range(int(share * self.trials))]
        return np.transpose([measure(truth.sample(n, seed)) for seed in seeds])

    def equal(
        self, label: str, predicted: float, measured: Measured, tolerance: float = _ROUNDING
    ) -> None:
        self._record(label, "=", predicted, measured, tolerance)

    def at_most(self, label: str, limit: float, measured: Measured) -> None:
        self._record(label, "≤", limit, measured, _ROUNDING)

    def at_least(self, label: str, limit: float, measured: Measured) -> None:
        self._record(label, "≥", limit, measured, _ROUNDING)

    def compare(
        self,
        label: str,
        variable: str,
        measured: dict[Any, Any],
        predicted: Callable[[Any], float],
        *,
        tolerance: float = _ROUNDING,
        rounding: float = 0.0,
        slope: bool = False,
    ) -> None:
        """Checks and draws the value `measured` at each x against its prediction.

        `rounding` is the relative precision of a prediction given to a few digits. With `slope`,
        the log-log slopes are compared too.
        """
        x, y = list(measured), [_summary(values) for values in measured.values()]
        line, is_first = [predicted(at) for at in x], self.headline is None
        for at, expected, found in zip(x, line, y, strict=True):
            allowed = tolerance + rounding * abs(expected)
            relation = "≈" if rounding else "="
            self._record(f"{label}, {variable} = {at:g}", relation, expected, found, allowed)
        if is_first:
            self.headline = self.checks[-1]
        self.curves.append(Curve(label, x, y, line))
        if slope:
            centred = np.log(x) - np.log(x).mean()
            weights = centred / (centred @ centred)
            means, errors = np.transpose([(point.value, point.stderr) for point in y])
            fitted = Estimate(weights @ np.log(means), math.hypot(*(weights * errors / means)))
            self.equal(f"{label}, log-log slope", weights @ np.log(line), fitted, 0.005)

    def bounded(
        self, label: str, measured: dict[int, Any], theorem: Callable[..., float], **constants: Any
    ) -> None:
        """Checks and draws a theorem of `sco.bounds` against the value `measured` at each n."""
        line = [theorem(n=n, **constants) for n in measured]
        for (n, values), limit in zip(measured.items(), line, strict=True):
            self.at_most(f"{label}, n = {n}", limit, values)
        self.show_bound(label, dict(zip(measured, line, strict=True)))

    def bounded_with_confidence(
        self, measured: dict[int, Array], theorem: Callable[..., float], **constants: Any
    ) -> None:
        """`bounded` in the mean, and in all but a share `DELTA` of the trials."""
        self.bounded("bound on the mean", measured, theorem, **constants)
        above = [
            np.mean(values > theorem(n=n, delta=DELTA, **constants))
            for n, values in measured.items()
        ]
        self.at_most(f"share of trials above the bound for δ = {DELTA}", DELTA, float(max(above)))

    def show(self, label: str, measured: dict[Any, Any]) -> None:
        """Draws measurements that have no predicted value."""
        self.curves.append(Curve(label, list(measured), [_summary(v) for v in measured.values()]))

    def show_bound(self, label: str, limits: dict[Any, float]) -> None:
        self.curves.append(Curve(label, list(limits), line=list(limits.values())))

    def _record(
        self, label: str, relation: Any, predicted: float, measured: Measured, tolerance: float
    ) -> None:
        found = _summary(measured)
        check = Check(label, relation, float(predicted), found.value, found.stderr, tolerance)
        self.checks.append(check)
        self.headline = self.headline or check


def _summary(measured: Measured) -> Estimate:
    """An array holds independent trials, and a number is exact."""
    if isinstance(measured, Estimate):
        return measured
    return mean_and_error(measured) if np.ndim(measured) else Estimate(float(measured), 0.0)


def excess_of(learner: Any, problem: sco.Problem, truth: Distribution) -> Callable[[Any], float]:
    """The function from a sample to the excess risk of what the learner makes of it."""
    best = problem.risk(sco.optimum(problem, truth).w, truth)
    return lambda sample: problem.risk(learner.fit(problem, sample).w, truth) - best


def regret_of(learner: Any, problem: sco.Problem, sample: sco.Sample) -> float:
    return float(sco.regret(learner.fit(problem, sample), problem, sample))


def mean_coin_excess(learner: Any, n: int) -> float:
    """A symmetric learner's exact mean excess risk on Coin: a sum over the number of heads."""
    from scipy.special import gammaln

    p, heads = (1 + 1 / math.sqrt(n)) / 2, np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(heads + 1) - gammaln(n - heads + 1)
    chances = np.exp(ways + heads * math.log(p) + (n - heads) * math.log1p(-p))
    excess = excess_of(learner, *sco.instances.coin(n))
    return math.fsum(
        chances[k] * excess(sco.Points(np.where(heads[:n, None] < k, -1.0, 1.0)))
        for k in heads[chances > 1e-10]
    )
