"""Stochastic convex optimisation, with certificates."""

# ruff: noqa: F403
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

# Each of these lists its public names in __all__. They load on first use, lowest layer first.
_HOMES = (
    "problems",
    "problems.masked",
    "learners",
    "learners.online",
    "learners.solvers",
    "learners.leaders",
    "analysis",
    "analysis.regret",
    "files",
    "experiments",
    "_config",
)
_SUBMODULES = ("bounds", "instances", "plot", "sklearn")


def _homes() -> Iterator[ModuleType]:
    return (import_module(f"sco.{home}") for home in _HOMES)


def __dir__() -> list[str]:
    return sorted(name for home in _homes() for name in home.__all__)


if TYPE_CHECKING:
    from sco import bounds as bounds
    from sco import instances as instances
    from sco import plot as plot
    from sco import sklearn as sklearn
    from sco._config import *
    from sco.analysis import *
    from sco.analysis.regret import *
    from sco.experiments import *
    from sco.files import *
    from sco.learners import *
    from sco.learners.leaders import *
    from sco.learners.online import *
    from sco.learners.solvers import *
    from sco.problems import *
    from sco.problems.masked import *

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return import_module(f"sco.{name}")
        if name == "__all__":
            return __dir__()
        if name == "__version__":
            return import_module("importlib.metadata").version("sco")
        if not name.startswith("_"):
            for home in _homes():
                if name in home.__all__:
                    return globals().setdefault(name, getattr(home, name))
        raise AttributeError(f"module 'sco' has no attribute {name!r}")
