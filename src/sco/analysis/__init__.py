"""Instruments: optimum, regret, stability and deviation."""

from sco.analysis.deviation import Witness, deviation_witness
from sco.analysis.replacement import Stability, stability
from sco.analysis.risk import Estimate, estimate_risk, optimum
from sco.problems.sampling import CustomDistribution, Empirical

__all__ = [
    "CustomDistribution",
    "Empirical",
    "Estimate",
    "Stability",
    "Witness",
    "deviation_witness",
    "estimate_risk",
    "optimum",
    "stability",
]
