"""What every learner offers."""

from abc import ABC, abstractmethod
from typing import Literal, TypeAlias

from sco.learners.fit import Fit
from sco.problems.problem import Problem
from sco.problems.samples import Sample

Record: TypeAlias = bool | Literal["w"]


class Learner(ABC):
    @abstractmethod
    def fit(self, problem: Problem, sample: Sample, record: Record = False) -> Fit:
        """Learn w from the sample. `record=True` keeps the course of the run; "w", its points too."""
