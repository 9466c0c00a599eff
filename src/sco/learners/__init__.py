"""Learners: online methods, certified solvers and leaders."""

from sco.learners.fit import Fit, NoGuarantee

__all__ = ["Fit", "NoGuarantee"]
