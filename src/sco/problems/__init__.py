"""Problems, samples and distributions."""

from sco.problems.domains import Ball, Box, L1Ball, LpBall, Simplex
from sco.problems.geometries import CustomGeometry, Entropy, Euclidean, PNorm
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
from sco.problems.oracles import CustomLoss, Distance
from sco.problems.paths import Paths
from sco.problems.penalties import L1, L2, ElasticNet
from sco.problems.problem import Problem
from sco.problems.samples import Labeled, Points, Sample

__all__ = [
    "L1",
    "L2",
    "Absolute",
    "Ball",
    "Box",
    "CustomGeometry",
    "CustomLoss",
    "Distance",
    "ElasticNet",
    "Entropy",
    "Euclidean",
    "Hinge",
    "Huber",
    "L1Ball",
    "Labeled",
    "Linear",
    "Logistic",
    "LpBall",
    "NegLog",
    "PNorm",
    "Paths",
    "Points",
    "Problem",
    "Quantile",
    "Sample",
    "Simplex",
    "Squared",
    "SquaredHinge",
]
