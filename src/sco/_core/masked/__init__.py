"""Passes over masked examples, stored or generated."""
