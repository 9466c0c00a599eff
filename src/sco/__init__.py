"""Stochastic convex optimisation, with certificates."""

# ruff: noqa: F403
from sco._config import show_config as show_config
from sco.analysis import *
from sco.experiments import *
from sco.files import *
from sco.learners.fit import Fit as Fit
from sco.learners.fit import NoGuarantee as NoGuarantee
from sco.learners.leaders import *
from sco.learners.online import *
from sco.learners.solvers import *
from sco.problems import *
from sco.problems.masked import *
