"""Learners: online methods, certified solvers and leaders."""
