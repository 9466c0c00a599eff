"""Minimisers of the empirical risk, with a certificate."""

__all__: list[str] = []
