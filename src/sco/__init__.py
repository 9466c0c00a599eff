"""Stochastic convex optimisation, with certificates."""

# ruff: noqa: F403
import importlib
from types import ModuleType

from sco._config import show_config as show_config
from sco.analysis import *
from sco.analysis.regret import *
from sco.experiments import *
from sco.files import *
from sco.learners.fit import Fit as Fit
from sco.learners.fit import NoGuarantee as NoGuarantee
from sco.learners.leaders import *
from sco.learners.online import *
from sco.learners.solvers import *
from sco.problems import *
from sco.problems.masked import *


def __getattr__(name: str) -> ModuleType:
    if name in ("instances", "plot", "sklearn"):
        return importlib.import_module(f"sco.{name}")
    raise AttributeError(f"module 'sco' has no attribute {name!r}")
