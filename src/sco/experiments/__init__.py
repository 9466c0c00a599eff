"""Simulation studies, and the experiment behind each claim."""

__all__: list[str] = []
