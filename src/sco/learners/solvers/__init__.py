"""Minimisers of the empirical risk, with a certificate."""

from sco.learners.solvers.erm import ERM, RegularizedERM
from sco.learners.solvers.monitor import ConvergenceWarning

__all__ = ["ERM", "ConvergenceWarning", "RegularizedERM"]
