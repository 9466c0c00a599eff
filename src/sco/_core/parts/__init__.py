"""Losses and domains, which every loop and solver shares."""
