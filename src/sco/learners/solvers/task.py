"""What a solver is asked to do."""

from dataclasses import dataclass

from sco._checks import Array
from sco.learners.solvers.regularizer import Regularizer
from sco.problems.problem import Problem
from sco.problems.samples import Sample


@dataclass(frozen=True, eq=False)
class Task:
    """Minimise the mean loss on `sample` plus h, which holds the penalty and the domain too.

    `w0` is checked, but is the user's own array and may lie outside the domain. `ties` and `solver`
    are the learner's. When to stop is the `Monitor`'s business.
    """

    problem: Problem
    sample: Sample
    h: Regularizer
    w0: Array | None = None
    ties: str = "any"
    solver: str = "auto"
