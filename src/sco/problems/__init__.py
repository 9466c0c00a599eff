"""Problems, samples and distributions."""

from sco.problems.domains import Ball
from sco.problems.losses import (
    Absolute,
    Hinge,
    Huber,
    Linear,
    Logistic,
    NegLog,
    Quantile,
    Squared,
    SquaredHinge,
)
from sco.problems.penalties import L1, L2, ElasticNet
from sco.problems.problem import Problem
from sco.problems.samples import Labeled, Points, Sample

__all__ = [
    "L1",
    "L2",
    "Absolute",
    "Ball",
    "ElasticNet",
    "Hinge",
    "Huber",
    "Labeled",
    "Linear",
    "Logistic",
    "NegLog",
    "Points",
    "Problem",
    "Quantile",
    "Sample",
    "Squared",
    "SquaredHinge",
]
