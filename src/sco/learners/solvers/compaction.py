"""Sparse rows that store few of their columns, as hashed features do."""

from dataclasses import replace

import numpy as np

from sco._checks import Array
from sco.learners.solvers.task import Task
from sco.problems.matrices import csr, is_sparse
from sco.problems.samples import Labeled

_FEWEST_COLUMNS = 10_000


def compacted(task: Task) -> tuple[Task, Array] | None:
    """The task on the stored columns, and their places in w, if the others are many and stay 0."""
    sample, h = task.sample, task.h
    if not (isinstance(sample, Labeled) and is_sparse(sample.X)):
        return None
    X, dim = sample.X, sample.dim
    if dim < max(_FEWEST_COLUMNS, X.indptr[-1] / 2) or not h.rests_at_zero:
        return None
    indices = X.indices[: X.indptr[-1]].copy()
    # Indices out of range are left to the pass that names their row.
    if not (len(indices) and indices.min() >= 0 and indices.max() < dim):
        return None
    is_stored = np.zeros(dim, bool)
    is_stored[indices] = True
    columns = is_stored.nonzero()[0]
    if len(columns) > dim / 2:
        return None
    places = np.empty(dim, indices.dtype)
    places[columns] = np.arange(len(columns))
    matrix = csr(X.data[: len(indices)], places[indices], X.indptr, len(columns))
    entries = np.append(columns, np.arange(dim, dim + task.problem.intercept))
    sample = Labeled(matrix, sample.y, weights=sample.weights)
    return replace(task, sample=sample, w0=None if task.w0 is None else task.w0[entries]), entries
