"""Domains: the convex set W."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from sco import _checks
from sco._checks import Array
from sco.problems.norms import norm, norm_ratio


class Domain(ABC):
    def check_dim(self, dim: int) -> None:  # noqa: B027
        """Refuses a dimension that the domain does not have."""

    @abstractmethod
    def reach(self, dim: int, p: float = 2) -> float:
        """The largest ‖w‖_p over W; inf if W is unbounded."""

    @abstractmethod
    def diameter(self, dim: int, p: float = 2) -> float:
        """The largest ℓ_p distance between two points of W."""

    @abstractmethod
    def farthest(self, point: Array) -> float:
        """The largest Euclidean distance from `point` to W."""


@dataclass(frozen=True)
class Ball(Domain):
    """‖w‖₂ ≤ radius."""

    radius: float = 1.0

    def __post_init__(self) -> None:
        _checks.positive("radius", self.radius)

    def reach(self, dim: int, p: float = 2) -> float:
        return self.radius * norm_ratio(dim, p, 2)

    def diameter(self, dim: int, p: float = 2) -> float:
        return 2 * self.reach(dim, p)

    def farthest(self, point: Array) -> float:
        return self.radius + norm(point)
