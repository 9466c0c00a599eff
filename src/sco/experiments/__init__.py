"""Simulation studies, and the experiment behind each claim."""

from sco.experiments.folder import read_results
from sco.experiments.slopes import rates
from sco.experiments.study import simulate
from sco.experiments.trial import trial_seed

__all__ = ["rates", "read_results", "simulate", "trial_seed"]
