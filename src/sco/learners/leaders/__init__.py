"""Learners that follow the leader."""

from sco.learners.leaders.learners import BTL, FTL, FTPL, FTRL

__all__ = ["BTL", "FTL", "FTPL", "FTRL"]
