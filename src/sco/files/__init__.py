"""Reading samples, and loading fits."""

from sco.files.reading import read
from sco.learners.fit import load
from sco.problems.schema import Schema

__all__ = ["Schema", "load", "read"]
