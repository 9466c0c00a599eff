"""What every loss declares, and the losses of a single score u = ⟨w, x⟩."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.finite import all_finite
from sco._core.parts import evaluation, losses
from sco.problems.matrices import is_sparse
from sco.problems.samples import Labeled, Points, Sample


class Loss(ABC):
    """f(w; z) without the penalty. `Problem` checks w and the sample before calling it."""

    sample_type: ClassVar[type[Sample]]
    convex: bool = True
    strong_convexity: float = 0.0
    why_infinite: ClassVar[str] = "the loss or its slope overflows; rescale the data"

    def lipschitz(self, dim: float, norm: float) -> float | None:
        """The Lipschitz constant in the ℓ_norm norm, or None if it depends on the data."""
        return None

    def parameters(self, sample: Sample) -> int:
        """The length of w, without the intercept."""
        return sample.dim

    def example(self, x: Any, y: Any = None) -> Sample:
        """The sample of the one example (x, y), as a stream's `step` takes it."""
        if (y is not None) != (self.sample_type is Labeled):
            raise TypeError(f"{self!r} {'needs a' if y is None else 'takes no'} label y")
        row = x if is_sparse(x) else _checks.vector("x", x)
        if row.ndim == 2 and row.shape[0] != 1:
            raise ValueError(f"x must be one example, but has shape {row.shape}")
        label = () if y is None else (np.reshape(_checks.real_array("y", y), -1),)
        make: Callable[..., Sample] = self.sample_type
        return make(row.reshape(1, -1) if row.ndim == 1 else row, *label)

    @abstractmethod
    def values(self, w: Array, sample: Any) -> Array:
        """The loss of each example."""

    @abstractmethod
    def subgradient(self, w: Array, sample: Any) -> Array:
        """The weighted mean of the examples' least-norm subgradients."""


def pass_point(w: Array, sample: Sample, vectors: int) -> Array:
    """w in float64, if a pass fits in memory that makes these many more vectors like it."""
    vectors += w.dtype != np.float64
    _checks.require_memory(
        16 * len(sample) + 8 * vectors * w.size, f"a pass over {len(sample)} rows"
    )
    return w.astype(np.float64, copy=False)


class ScoreLoss(Loss):
    """A function of u = ⟨w, x⟩ and a label. One more entry in w than in x is the intercept."""

    sample_type: ClassVar[type[Sample]] = Labeled

    @property
    def max_slope(self) -> float:
        """The Lipschitz constant in u."""
        return math.inf

    @abstractmethod
    def kernel(self) -> losses.ScalarLoss: ...

    def values(self, w: Array, sample: Labeled | Points) -> Array:
        point = pass_point(w, sample, 0)
        return evaluation.losses(self.kernel(), sample.rows, sample.labels(), point)

    def subgradient(self, w: Array, sample: Labeled | Points) -> Array:
        point, shares = pass_point(w, sample, 1), sample.shares()
        gradient = evaluation.subgradient(
            self.kernel(), sample.rows, sample.labels(), shares, point
        )
        if not all_finite(gradient):
            row = int(np.where(shares > 0, self.values(point, sample), -math.inf).argmax())
            raise ValueError(f"row {row}: {self.why_infinite}")
        return gradient


@dataclass(frozen=True)
class Linear(ScoreLoss):
    """⟨w, z⟩: the cost of a mix of experts, or of a route."""

    sample_type = Points
    max_slope = 1.0

    def kernel(self) -> losses.ScalarLoss:
        return losses.Linear()


@dataclass(frozen=True)
class NegLog(ScoreLoss):
    """−log⟨w, z⟩: mixture densities and portfolios. It is inf where ⟨w, z⟩ ≤ 0."""

    sample_type = Points
    why_infinite = "the loss or its slope is infinite, since ⟨w, z⟩ is too small or not positive"

    def kernel(self) -> losses.ScalarLoss:
        return losses.NegLog()


@dataclass(frozen=True)
class Hinge(ScoreLoss):
    """max(0, 1 − yu), for labels y = ±1."""

    max_slope = 1.0

    def kernel(self) -> losses.ScalarLoss:
        return losses.Hinge()


@dataclass(frozen=True)
class SquaredHinge(ScoreLoss):
    """max(0, 1 − yu)², for labels y = ±1."""

    def kernel(self) -> losses.ScalarLoss:
        return losses.SquaredHinge()


@dataclass(frozen=True)
class Logistic(ScoreLoss):
    """log(1 + exp(−yu)), for labels y = ±1."""

    max_slope = 1.0

    def kernel(self) -> losses.ScalarLoss:
        return losses.Logistic()


@dataclass(frozen=True)
class Squared(ScoreLoss):
    """½(u − y)²."""

    def kernel(self) -> losses.ScalarLoss:
        return losses.Squared()


@dataclass(frozen=True)
class Absolute(ScoreLoss):
    """|u − y|."""

    max_slope = 1.0

    def kernel(self) -> losses.ScalarLoss:
        return losses.Pinball(-1.0, 1.0)


@dataclass(frozen=True)
class Huber(ScoreLoss):
    """½r² up to |r| = threshold, then threshold·(|r| − threshold/2), for r = u − y."""

    threshold: float

    def __post_init__(self) -> None:
        _checks.positive("threshold", self.threshold)

    @property
    def max_slope(self) -> float:
        return self.threshold

    def kernel(self) -> losses.ScalarLoss:
        return losses.Huber(self.threshold)


@dataclass(frozen=True)
class Quantile(ScoreLoss):
    """max(q(y − u), (q − 1)(y − u)), whose minimiser is the q-quantile of y."""

    q: float

    def __post_init__(self) -> None:
        _checks.fraction("q", self.q)

    @property
    def max_slope(self) -> float:
        return max(self.q, 1 - self.q)

    def kernel(self) -> losses.ScalarLoss:
        return losses.Pinball(-self.q, 1 - self.q)
