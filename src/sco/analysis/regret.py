"""Regret against the best fixed point."""

__all__: list[str] = []
