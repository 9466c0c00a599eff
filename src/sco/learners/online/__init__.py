"""Learners that take one gradient step per example."""

__all__: list[str] = []
