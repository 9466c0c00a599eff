"""Minimisers of the masked losses."""

from sco.learners.solvers.masked.routes import solve

__all__ = ["solve"]
