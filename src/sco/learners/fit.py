"""What a learner returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from sco import _checks, bounds
from sco._checks import Array
from sco._core.parts import evaluation
from sco._core.rows import Rows
from sco.problems.matrices import Matrix, as_matrix

if TYPE_CHECKING:
    import pandas as pd


class NoGuarantee(ValueError):
    """No theorem bounds this fit's excess risk. The message says which condition fails."""


@dataclass(frozen=True)
class Guarantee:
    """A function of `sco.bounds`, by name, with its arguments: plain data, so it can be saved."""

    theorem: str
    constants: Mapping[str, float]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A learner's answer `w`, with what is known about it. Fields that do not apply are None.

    Solvers fill `objective`, `gap` (a proved bound on its suboptimality) and `converged`. Online
    learners fill `last`, `mean_loss` and `regret_bound`. `record=True` adds `losses` and `trace`,
    and `record="w"` the `points` too.
    """

    w: Array
    params: Mapping[str, Any] = field(default_factory=dict)
    n_iter: int = 0
    intercept: bool = False
    objective: float | None = None
    gap: float | None = None
    converged: bool | None = None
    last: Array | None = None
    mean_loss: float | None = None
    regret_bound: float | None = None
    losses: Array | None = None
    points: Array | None = None
    trace: "pd.DataFrame | None" = None
    # The theorem behind `bound`, or why there is none.
    guarantee: Guarantee | str = "this fit does not come from a learner with a theorem"

    def __repr__(self) -> str:
        figures = ("objective", "gap", "mean_loss", "regret_bound")
        known = [
            f"{name}={value:.6g}" for name in figures if (value := vars(self)[name]) is not None
        ]
        return f"Fit({', '.join([f'dim={len(self.w)}', f'n_iter={self.n_iter}', *known])})"

    def bound(self, delta: float | None = None) -> float:
        """A bound on F(w) − F(w*) for i.i.d. examples, optimisation error included.

        It holds in expectation, or with probability 1 − `delta`. Raises `NoGuarantee` where no
        theorem applies.
        """
        if delta is not None:
            _checks.fraction("delta", delta)
        if isinstance(self.guarantee, str):
            raise NoGuarantee(self.guarantee)
        theorem = getattr(bounds, self.guarantee.theorem)
        return float(theorem(**self.guarantee.constants, delta=delta))

    def predict(self, X: ArrayLike | Matrix) -> Array:
        """The scores ⟨w, x⟩ of the rows of X, plus the intercept."""
        rows = Rows(as_matrix("X", X))
        if rows.dim != len(self.w) - self.intercept:
            raise ValueError(
                f"X has {rows.dim} columns, but the fit has {len(self.w) - self.intercept}"
            )
        return evaluation.scores(rows, self.w.astype(float, copy=False))
