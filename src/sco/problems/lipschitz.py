"""Holding samples to a problem's declared Lipschitz constant."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from sco._checks import Array
from sco._core.parts.oracles import Oracle
from sco._core.parts.steepness import steepness
from sco.problems.domains import kernel_of
from sco.problems.losses import Linear, ScoreLoss
from sco.problems.norms import dual_exponent
from sco.problems.oracles import OracleLoss
from sco.problems.problem import Problem
from sco.problems.samples import Labeled, Points, Sample

# Rows scaled to unit length in float32 miss it by about this much.
ROUNDING = 1 + 1e-6


@runtime_checkable
class KnowsSteepness(Protocol):
    def steepness(self, sample: Any, norm: float) -> Array:
        """Each example's Lipschitz constant in the ℓ_norm norm."""


def check_lipschitz(problem: Problem, sample: Sample, first_row: int = 0) -> None:
    """Refuses a sample with an example that is steeper, somewhere on W, than was declared.

    Rows that hold NaN or a bad label are left to the pass that uses them.
    """
    if problem.lipschitz is None:
        return
    loss = problem.loss
    if isinstance(loss, ScoreLoss) and isinstance(sample, Labeled | Points):
        constants = steepness(
            loss.kernel(),
            # A linear loss is equally steep everywhere, and its domain may have no kernel.
            kernel_of(None if isinstance(loss, Linear) else problem.domain, sample.dim),
            sample.rows,
            sample.labels(),
            problem.intercept,
            dual_exponent(problem.norm),
        )
    elif isinstance(loss, KnowsSteepness):
        constants = loss.steepness(sample, problem.norm)
    else:
        return
    too_steep = constants > problem.lipschitz * ROUNDING
    if sample.weights is not None:
        too_steep &= sample.weights > 0
    if too_steep.any():
        row = int(too_steep.argmax())
        raise contradiction(problem, first_row + row, constants[row])


def contradiction(problem: Problem, row: int, constant: float) -> ValueError:
    reason = (
        "has no Lipschitz constant on this domain; bound w or leave lipschitz out"
        if np.isinf(constant)
        else f"has the constant {constant:.7g} in the ℓ{problem.norm:g} norm"
    )
    return ValueError(
        f"row {row} contradicts lipschitz={problem.lipschitz:g}: there, {problem.loss!r} {reason}"
    )


def checked_oracle(problem: Problem, columns: int) -> Oracle:
    """The loss's kernel, which refuses any subgradient that contradicts the declared constant."""
    assert isinstance(problem.loss, OracleLoss)
    oracle = problem.loss.kernel(columns)
    if problem.lipschitz is not None:
        oracle.limit(problem.lipschitz * ROUNDING, dual_exponent(problem.norm))
    return oracle
