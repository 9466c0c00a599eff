"""Instruments: optimum, regret, stability and deviation."""

__all__: list[str] = []
