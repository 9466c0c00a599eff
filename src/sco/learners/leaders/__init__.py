"""Learners that follow the leader."""

__all__: list[str] = []
