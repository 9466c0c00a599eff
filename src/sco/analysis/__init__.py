"""Instruments: optimum, regret, stability and deviation."""

from sco.analysis.risk import Estimate, estimate_risk, optimum
from sco.problems.sampling import CustomDistribution, Empirical

__all__ = ["CustomDistribution", "Empirical", "Estimate", "estimate_risk", "optimum"]
