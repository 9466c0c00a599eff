"""What every learner offers."""

from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

from sco import _checks
from sco.learners.fit import Fit
from sco.learners.infinite import fit_on_coordinates_in_play
from sco.problems.masked.infinite import InfiniteMasks
from sco.problems.problem import Problem
from sco.problems.samples import Sample

Record: TypeAlias = bool | Literal["w"]


class Learner(ABC):
    def fit(self, problem: Problem, sample: Sample, record: Record = False) -> Fit:
        """Learn w from the sample. `record=True` keeps the run's course, and "w" its points too."""
        _checks.instance("problem", problem, Problem, "a sco.Problem")
        _checks.choice("record", record, (False, True, "w"))
        dim = problem.check_sample(sample)
        if isinstance(sample, InfiniteMasks):
            return fit_on_coordinates_in_play(self, problem, sample, record)
        return self._fit(problem, sample, dim, record)

    @abstractmethod
    def _fit(self, problem: Problem, sample: Sample, dim: int, record: Record) -> Fit:
        """`fit` on checked arguments; `dim` is the length of w without the intercept."""
