"""Penalties: the part of f that does not depend on the example."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sco import _checks
from sco._checks import Array
from sco.problems.norms import norm


class Penalty(ABC):
    @abstractmethod
    def value(self, w: Array) -> float: ...

    @abstractmethod
    def subgradient(self, w: Array) -> Array: ...


class NormPenalty(Penalty):
    """l1·‖w‖₁ + l2/2·‖w‖²."""

    @property
    @abstractmethod
    def strengths(self) -> tuple[float, float]:
        """(l1, l2)."""

    def value(self, w: Array) -> float:
        l1, l2 = self.strengths
        length = l2 and norm(w)
        return (l1 and l1 * norm(w, 1)) + l2 / 2 * length * length

    def subgradient(self, w: Array) -> Array:
        l1, l2 = self.strengths
        gradient: Array = l1 * np.sign(w) + l2 * w if l1 else l2 * w
        return gradient


@dataclass(frozen=True)
class L2(NormPenalty):
    """lam/2·‖w‖², which makes f lam-strongly convex."""

    lam: float

    def __post_init__(self) -> None:
        _checks.number("lam", self.lam, 0)

    @property
    def strengths(self) -> tuple[float, float]:
        return 0.0, float(self.lam)


@dataclass(frozen=True)
class L1(NormPenalty):
    """lam·‖w‖₁."""

    lam: float

    def __post_init__(self) -> None:
        _checks.number("lam", self.lam, 0)

    @property
    def strengths(self) -> tuple[float, float]:
        return float(self.lam), 0.0


@dataclass(frozen=True)
class ElasticNet(NormPenalty):
    """l1·‖w‖₁ + l2/2·‖w‖²."""

    l1: float
    l2: float

    def __post_init__(self) -> None:
        _checks.number("l1", self.l1, 0)
        _checks.number("l2", self.l2, 0)

    @property
    def strengths(self) -> tuple[float, float]:
        return float(self.l1), float(self.l2)
