"""Regret against the best fixed point."""

from typing import Literal, overload

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.learners.fit import Fit
from sco.learners.solvers import ERM
from sco.problems.problem import Problem
from sco.problems.samples import Sample

__all__ = ["regret"]


@overload
def regret(
    fit: Fit, problem: Problem, sample: Sample, cumulative: Literal[False] = False
) -> float: ...
@overload
def regret(fit: Fit, problem: Problem, sample: Sample, cumulative: Literal[True]) -> Array: ...
def regret(fit: Fit, problem: Problem, sample: Sample, cumulative: bool = False) -> float | Array:
    """An online fit's mean loss on `sample`, less that of the best fixed point, which `ERM` finds.

    With `cumulative`, which needs a fit made with `record=True`, it gives the running sum over the
    rounds, against that same point. A weight multiplies its example's loss. In a shuffled run the
    fixed point is charged its mean loss in every round, which is exact at the end of each epoch.
    """
    _checks.instance("fit", fit, Fit, "a sco.Fit")
    _checks.instance("problem", problem, Problem, "a sco.Problem")
    _checks.choice("cumulative", cumulative, (False, True))
    problem.check_sample(sample)
    if fit.mean_loss is None or fit.objective is not None:
        raise ValueError("regret needs the fit of an online learner that has played a round")
    if cumulative and fit.losses is None:
        raise ValueError("cumulative regret needs the loss of each round; fit with record=True")
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    present = weights > 0
    epochs, rest = divmod(fit.n_iter, max(1, int(present.sum())))
    if rest:
        raise ValueError(
            f"the fit played {fit.n_iter} rounds, which is no whole number of passes over this "
            f"sample's {present.sum()} examples"
        )
    best = ERM().fit(problem, sample)
    assert best.objective is not None
    mean = best.objective * float(weights[present].mean())
    if not cumulative:
        return fit.mean_loss - mean
    assert fit.losses is not None
    if fit.params.get("shuffle"):
        return np.cumsum(fit.losses - mean)
    losses = weights[present] * problem.losses(best.w, sample)[present]
    return np.cumsum(fit.losses - np.tile(losses, epochs))
