"""A problem: the objective f = loss + penalty, and the domain W."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco.problems.distributions import Distribution
from sco.problems.domains import Domain, NormBall
from sco.problems.losses import Loss, ScoreLoss
from sco.problems.masked.infinite import InfiniteMasks, Restriction
from sco.problems.masked.losses import MaskedNorm
from sco.problems.masked.tiebreak import WEIGHTED_COORDINATES, TieBreak
from sco.problems.norms import check_norm, dual_exponent, norm_ratio
from sco.problems.penalties import NormPenalty, Penalty
from sco.problems.samples import Sample
from sco.problems.sparse_vector import SparseVector


@dataclass(frozen=True, repr=False)
class Problem:
    """Minimise F(w) = E f(w; z) over `domain`, where f = `loss` + `penalty`.

    No domain means unconstrained. `intercept` adds a last entry to w that is neither penalised nor
    constrained. Where the loss's Lipschitz constant depends on the data, `lipschitz` declares it,
    in the ℓ_`norm` norm on w; a sample that contradicts it is refused.
    """

    loss: Loss
    domain: Domain | None = None
    _: KW_ONLY
    penalty: Penalty | None = None
    intercept: bool = False
    lipschitz: float | None = None
    norm: float = 2

    def __post_init__(self) -> None:
        _checks.instance("loss", self.loss, Loss, "a loss such as sco.Hinge()")
        if self.domain is not None:
            _checks.instance("domain", self.domain, Domain, "a domain such as sco.Ball(1.0)")
        if self.penalty is not None:
            _checks.instance("penalty", self.penalty, Penalty, "a penalty such as sco.L2(0.1)")
        if not isinstance(self.intercept, bool | np.bool_):
            raise TypeError(f"intercept must be True or False, not {self.intercept!r}")
        if self.intercept and not isinstance(self.loss, ScoreLoss):
            raise ValueError(
                f"intercept=True does not go with {self.loss!r}; "
                "it needs a loss of a score ⟨w, x⟩, such as Squared() or Logistic()"
            )
        if isinstance(self.penalty, TieBreak) and not isinstance(self.loss, MaskedNorm):
            raise ValueError(f"TieBreak does not go with {self.loss!r}; it needs MaskedNorm()")
        if self.domain is not None:
            self.domain.check_objective(self.loss, self.penalty)
        if self.lipschitz is not None:
            _checks.positive("lipschitz", self.lipschitz)
        check_norm("norm", self.norm)

    def __repr__(self) -> str:
        given = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return f"Problem({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"

    def losses(self, w: ArrayLike | SparseVector, sample: Sample) -> Array:
        """f(w; z) for each example, penalty included."""
        dim = self.check_sample(sample)
        if isinstance(sample, InfiniteMasks):
            return self.losses(*self._restrict(w, sample))
        point = self.check_point(w, dim)
        values = self.loss.values(point, sample)
        return values if self.penalty is None else values + self.penalty_value(point)

    def empirical_risk(self, w: ArrayLike | SparseVector, sample: Sample) -> float:
        """F̂(w): the weighted mean of `losses`."""
        values = self.losses(w, sample)
        if sample.weights is None:
            return float(np.add.reduce(values / len(values)))
        shares = sample.shares()
        present = shares > 0
        return float(np.sum(values[present] * shares[present]))

    def subgradient(self, w: ArrayLike | SparseVector, sample: Sample) -> Any:
        """A subgradient of F̂ at w. Each term that has a kink there gives its one of least norm."""
        dim = self.check_sample(sample)
        if isinstance(sample, InfiniteMasks):
            point, finite = self._restrict(w, sample)
            entries = self.subgradient(point, finite)
            return SparseVector(zip(finite.coordinates, entries, strict=True))
        point = self.check_point(w, dim)
        gradient = self.loss.subgradient(point, sample)
        if self.penalty is not None:
            gradient[:dim] += self.penalty.subgradient(point[:dim])
        return gradient

    def risk(self, w: ArrayLike | SparseVector, distribution: Distribution) -> float:
        """The exact F(w). Where there is no exact form it raises, and `estimate_risk` serves."""
        _checks.instance("distribution", distribution, Distribution, "one such as sco.MissingData")
        point: Any = (
            w if isinstance(w, SparseVector) else _checks.finite("w", _checks.vector("w", w))
        )
        return distribution.exact_risk(self, point)

    @property
    def strengths(self) -> tuple[float, float]:
        """The penalty's (l1, l2)."""
        return self.penalty.strengths if isinstance(self.penalty, NormPenalty) else (0.0, 0.0)

    @property
    def strong_convexity(self) -> float:
        """f's modulus in the Euclidean norm. Nothing curves an intercept."""
        return 0.0 if self.intercept else self.loss.strong_convexity + self.strengths[1]

    def penalty_value(self, w: Array) -> float:
        return 0.0 if self.penalty is None else self.penalty.value(w[:-1] if self.intercept else w)

    def loss_lipschitz(self, dim: int, p: float = 2) -> float | None:
        """The loss's Lipschitz constant in the ℓ_p norm, if declared or free of the data."""
        if self.lipschitz is None:
            return self.loss.lipschitz(dim, p)
        return self.lipschitz * norm_ratio(dim + self.intercept, self.norm, p)

    def total_lipschitz(self, dim: int, p: float = 2) -> float | None:
        """f's Lipschitz constant on W in the ℓ_p norm, if it is known and finite."""
        constant = self.loss_lipschitz(dim, p)
        if constant is None:
            return None
        (l1, l2), q = self.strengths, dual_exponent(p)
        if l1:
            constant += l1 * norm_ratio(dim, q, math.inf)
        if l2:
            constant += math.inf if self.domain is None else l2 * self.domain.reach(dim, q)
        if isinstance(self.penalty, TieBreak):
            reach = math.inf if self.domain is None else self.domain.reach(dim)
            constant += self.penalty.steepest(reach) * norm_ratio(dim, q, 2)
        return constant if constant < math.inf else None

    def check_sample(self, sample: Sample) -> int:
        """Refuses a sample of the wrong kind, and gives the length of w without the intercept."""
        if not isinstance(sample, self.loss.sample_type):
            raise TypeError(
                f"{self.loss!r} needs a sco.{self.loss.sample_type.__name__} sample, "
                f"not {type(sample).__name__}"
            )
        dim = self.loss.parameters(sample)
        if self.domain is not None:
            self.domain.check_dim(dim)
        return dim

    def check_point(self, w: ArrayLike | SparseVector, dim: int, name: str = "w") -> Array:
        if isinstance(w, SparseVector):
            return w.to_array(dim + self.intercept)
        return _checks.finite(name, _checks.vector(name, w, dim + self.intercept))

    def coordinates_in_play(self, w: object, others: Iterable[int] = ()) -> list[int]:
        """In infinite dimension: w's coordinates, the others given, and those of the penalty.

        On them, in order, the problem is a finite one with the same values.
        """
        if not isinstance(w, SparseVector):
            raise TypeError(
                f"in infinite dimension, vectors are sco.SparseVector, not {type(w).__name__}"
            )
        if not isinstance(self.domain, NormBall | None):
            raise ValueError(f"{self.domain!r} does not go with infinite dimension; a ball does")
        leading = WEIGHTED_COORDINATES if isinstance(self.penalty, TieBreak) else 0
        return sorted({*w, *others, *range(leading)}) or [0]

    def _restrict(self, w: Any, sample: InfiniteMasks) -> tuple[Array, Restriction]:
        finite = sample.restrict(self.coordinates_in_play(w))
        return w.at(finite.coordinates), finite
