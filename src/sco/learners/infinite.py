"""Learning in infinite dimension, with the finite kernels.

Where both the centre and the starting point are 0, so is every gradient, and a learner stays at 0.
That leaves finitely many coordinates, and the few unseen ones that break a solver's ties.
"""

from dataclasses import replace
from typing import Any

from sco._checks import Array
from sco.learners.fit import Fit
from sco.problems.domains import Ball
from sco.problems.masked.infinite import InfiniteMasks
from sco.problems.masked.tiebreak import TieBreak, rivals
from sco.problems.problem import Problem
from sco.problems.sparse_vector import SparseVector


def fit_on_coordinates_in_play(
    learner: Any, problem: Problem, sample: InfiniteMasks, record: bool | str
) -> Fit:
    w0 = getattr(learner, "w0", None)
    start = SparseVector() if w0 is None else w0
    finite = sample.restrict(problem.coordinates_in_play(start, _tied(learner, problem, sample)))
    if w0 is not None:
        learner = replace(learner, w0=w0.at(finite.coordinates))
    fit: Fit = learner.fit(problem, finite, record)

    def lift(vector: Array) -> Any:
        return SparseVector(zip(finite.coordinates, vector.tolist(), strict=True))

    points: Any = None if fit.points is None else [lift(point) for point in fit.points]
    last = None if fit.last is None else lift(fit.last)
    return replace(fit, w=lift(fit.w), last=last, points=points)


def _tied(learner: Any, problem: Problem, sample: InfiniteMasks) -> list[int]:
    """The unseen coordinates that a solver may move onto."""
    ties = getattr(learner, "ties", None)
    if ties is None or not isinstance(problem.penalty, TieBreak):
        return list(sample.unseen(1)) if ties == "unseen" else []
    if not isinstance(problem.domain, Ball):
        raise ValueError(
            f"in infinite dimension, solvers need a Ball with TieBreak, not {problem.domain!r}"
        )
    return rivals(sample, problem.domain.radius)
