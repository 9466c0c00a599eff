"""What a learner returns."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks, bounds
from sco._checks import Array
from sco.learners import archive
from sco.learners.prediction import scores_of
from sco.problems.matrices import Matrix, as_matrix
from sco.problems.schema import Schema
from sco.problems.sparse_vector import SparseVector

if TYPE_CHECKING:
    import pandas as pd


class NoGuarantee(ValueError):
    """No theorem bounds this fit's excess risk. The message says which condition fails."""


@dataclass(frozen=True)
class Guarantee:
    """A function of `sco.bounds`, by name, with its arguments: plain data, so it can be saved."""

    theorem: str
    constants: Mapping[str, float]

    def __post_init__(self) -> None:
        # The name may come from a file, which must not choose any other code to run.
        theorem = vars(bounds).get(self.theorem)
        if not (
            inspect.isfunction(theorem)
            and theorem.__module__ == bounds.__name__
            and not self.theorem.startswith("_")
            and "delta" in (theorem.__kwdefaults__ or ())
        ):
            raise ValueError(f"{self.theorem!r} is not a theorem of sco.bounds")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit:
    """A learner's answer `w`, with what is known about it. Fields that do not apply are None.

    Solvers fill `objective`, `gap` (a proved bound on its suboptimality) and `converged`. Online
    learners fill `last`, `mean_loss` and `regret_bound`. `record=True` adds `losses` and `trace`,
    and `record="w"` the `points` too. A model from `sco fit` has the `schema` of its training
    file and, for more than two classes, a row of `w` for each.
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
    schema: Schema | None = None
    # The theorem behind `bound`, or why there is none.
    guarantee: Guarantee | str = "this fit does not come from a learner with a theorem"

    def __repr__(self) -> str:
        figures = ("objective", "gap", "mean_loss", "regret_bound")
        known = [
            f"{name}={value:.6g}" for name in figures if (value := vars(self)[name]) is not None
        ]
        size = f"dim={self.w.shape[-1]}" if hasattr(self.w, "shape") else f"nonzeros={len(self.w)}"
        return f"Fit({', '.join([size, f'n_iter={self.n_iter}', *known])})"

    @property
    def dim(self) -> int:
        """The number of columns that `predict` takes."""
        if not isinstance(self.w, np.ndarray):
            raise TypeError("a fit in infinite dimension has no columns to predict from")
        return int(self.w.shape[-1] - self.intercept)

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
        if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"):
            X = as_matrix("X", X)
        if X.shape[1] != self.dim:
            raise ValueError(
                f"X has {X.shape[1]} columns, but the fit has {self.dim}; "
                "sco.read(path, like=training_sample) gives a file the same ones"
            )
        return scores_of(X, self.w)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to a file, which appears whole or not at all. `sco.load` reads it.

        Nothing is pickled, so a function among the `params`, such as a step, is kept as its repr.
        """
        archive.write(path, self, _RECORDS)


_RECORDS = {"fit": Fit, "guarantee": Guarantee, "schema": Schema, "sparse": SparseVector}


def load(path: str | os.PathLike[str]) -> Fit:
    """The fit that `Fit.save` or `sco fit` wrote. A damaged or newer file is a ValueError."""
    fit = archive.read(path, _RECORDS)
    if not (isinstance(fit, Fit) and isinstance(fit.w, np.ndarray | SparseVector)):
        raise ValueError(f"{path} is not a saved fit")
    return fit
