"""What every distribution offers."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from sco._checks import Array
from sco.problems.samples import Sample

if TYPE_CHECKING:
    from sco.problems.problem import Problem


class NoExactRisk(ValueError):
    """The population risk or its minimiser has no exact form here."""


class Distribution(ABC):
    """A distribution over examples z."""

    @abstractmethod
    def sample(self, n: int, seed: int = 0) -> Sample:
        """n independent examples. A seed gives the same sample on every machine."""

    def exact_risk(self, problem: "Problem", w: Array) -> float:
        """F(w), penalty included."""
        raise NoExactRisk(
            f"{problem.loss!r} has no exact risk under {type(self).__name__}; "
            "sco.estimate_risk estimates it"
        )

    def minimizer(self, problem: "Problem") -> Array:
        """A minimiser of F over the domain."""
        raise NoExactRisk(f"{type(self).__name__} does not know the minimiser of {problem!r}")
