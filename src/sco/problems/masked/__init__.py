"""The paper's problem: the centre of points with missing coordinates."""

from sco.problems.masked.losses import MaskedNorm, MaskedSquared
from sco.problems.masked.missing_data import MissingData
from sco.problems.masked.sample import Masked
from sco.problems.masked.tiebreak import TieBreak
from sco.problems.sparse_vector import SparseVector

__all__ = ["Masked", "MaskedNorm", "MaskedSquared", "MissingData", "SparseVector", "TieBreak"]
