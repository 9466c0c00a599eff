"""Linear systems in the Hessian mean(curvature·x·xᵀ) + diag(e) + r·rᵀ, and what they cost."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.solvers.algebra import add_outer_products, gather, inner
from sco.learners.solvers.objective import Objective
from sco.problems.matrices import take_rows

Inverse: TypeAlias = Callable[[Array], Array]

# A larger factorisation would not answer Ctrl-C within a second.
_LARGEST_FACTOR = 3000
_BLOCK_ENTRIES = 1 << 16
_MOST_PRODUCTS = 2000


class Costs:
    """Rough times in nanoseconds. Only their ratios matter, and they choose only between methods."""

    def __init__(self, objective: Objective) -> None:
        examples = objective.examples
        self.size, self.sparse = examples.size, examples.rows.sparse
        self.width = examples.entries / examples.n
        self.row = 15 + self.width * (1.2 if self.sparse else 0.4)
        self.by_entries = self.sparse and 5 * self.width < self.size

    def sweep(self, rows: int) -> float:
        return 15e3 + 5 * self.size + rows * self.row

    def by_columns(self, rows: int) -> float:
        if self.size > _LARGEST_FACTOR:
            return math.inf
        product = self.width**2 / 2 if self.by_entries else self.size**2 / 30 + self.size
        return 20e3 + rows * (self.row + product) + self._factor(self.size)

    def by_rows(self, rows: int) -> float:
        if rows > _LARGEST_FACTOR:
            return math.inf
        product = 10 + self.width / 3 if self.sparse else self.size / 30
        return 500e3 + rows * (20 * self.row + rows * product) + self._factor(rows)

    def direct(self, rows: int) -> float:
        return min(self.by_columns(rows), self.by_rows(rows))

    @staticmethod
    def _factor(size: int) -> float:
        return size * size * (size / 60 + 3)


def cholesky(matrix: Array) -> Inverse:
    """The inverse of a positive semidefinite matrix, given by its lower triangle."""
    from scipy.linalg.lapack import dpotrf, dpotrs

    diagonal, jitter = matrix.diagonal().copy(), 1e-15
    if not np.isfinite(diagonal).all():
        raise ValueError("the curvature of the objective overflows; rescale the data")
    diagonal[diagonal <= 0] = 1
    while True:
        np.fill_diagonal(matrix, diagonal * (1 + jitter))
        factor, failed = dpotrf(matrix.T, clean=0)
        if not failed:
            return lambda vector: dpotrs(factor, vector)[0]
        jitter *= 30


def invert_by_columns(
    objective: Objective,
    rows: Array,
    weights: Array,
    diagonal: Array,
    rank_one: Array | None = None,
) -> Inverse:
    """Factorises Σ weight·x·xᵀ over `rows`, plus diag(e) + r·rᵀ."""
    examples, size = objective.examples, objective.examples.size
    matrix, factors = np.diag(diagonal), np.sqrt(weights)
    by_entries = Costs(objective).by_entries
    count = max(_BLOCK_ENTRIES // size, 1024 if by_entries else 256)
    for start in range(0, len(rows), count):
        chosen = rows[start : start + count], factors[start : start + count]
        if by_entries:
            add_outer_products(examples, *chosen, matrix)
        else:
            block = gather(examples, *chosen)
            matrix += block.T @ block
    if rank_one is not None:
        matrix += np.outer(rank_one, rank_one)
    return cholesky(matrix)


def invert_by_rows(objective: Objective, rows: Array, weights: Array, diagonal: Array) -> Inverse:
    """The same without r, through Woodbury's identity, for fewer rows than columns."""
    examples, scale, factors = objective.examples, diagonal**-0.5, np.sqrt(weights)
    if examples.rows.sparse:
        from scipy import sparse

        block = sparse.csr_array(take_rows(objective.matrix, rows), dtype=float)
        if examples.intercept:
            block = sparse.hstack([block, sparse.csr_array(np.ones((len(rows), 1)))], "csr")
        block.data *= np.repeat(factors, np.diff(block.indptr)) * scale[block.indices]
        matrix = (block @ block.T).toarray()
    else:
        _checks.require_memory(8 * len(rows) * examples.size, "the rows of the Newton system")
        block = gather(examples, rows, factors)
        block *= scale
        matrix = np.zeros((len(rows), len(rows)))
        for start in range(0, examples.size, 1024):
            part = block[:, start : start + 1024]
            matrix += part @ part.T
    np.fill_diagonal(matrix, matrix.diagonal() + 1)
    invert, transposed = cholesky(matrix), block.T

    def apply(vector: Array) -> Array:
        scaled = scale * vector
        return np.asarray(scale * (scaled - transposed @ invert(block @ scaled)))

    return apply


class NewtonSystems:
    """Conjugate gradients for as long as they cost less than a factorisation would."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.costs = objective, Costs(objective)
        self.products_needed = 8

    def solve(
        self,
        curvatures: Array,
        diagonal: Array,
        rank_one: Array | None,
        rhs: Array,
        accuracy: float,
    ) -> Array:
        objective, examples, costs = self.objective, self.objective.examples, self.costs
        rows = curvatures.nonzero()[0]

        def multiply(vector: Array) -> Array:
            product = examples.product(curvatures, vector) + diagonal * vector
            return product if rank_one is None else product + inner(rank_one, vector) * rank_one

        budget = costs.direct(len(rows)) / costs.sweep(len(rows))
        if budget > self.products_needed or not len(rows):
            scale = 1 / (examples.squares(curvatures) + diagonal)
            limit = int(min(budget, _MOST_PRODUCTS)) + 2
            solution, used = _conjugate_gradients(multiply, scale.__mul__, rhs, accuracy, limit)
            if used < limit or budget == math.inf or not len(rows):
                return solution
            self.products_needed = 2 * limit
        weights = curvatures[rows] * objective.shares[rows]
        if costs.by_columns(len(rows)) <= costs.by_rows(len(rows)):
            return invert_by_columns(objective, rows, weights, diagonal, rank_one)(rhs)
        # Woodbury's identity cancels where e is tiny, so it only preconditions.
        raised = np.maximum(diagonal, 1e-10 * examples.squares(curvatures))
        invert = invert_by_rows(objective, rows, weights, raised)
        return _conjugate_gradients(multiply, invert, rhs, 1e-3 * accuracy, 20)[0]


def _conjugate_gradients(
    multiply: Inverse, precondition: Inverse, rhs: Array, accuracy: float, limit: int
) -> tuple[Array, int]:
    solution, residual = np.zeros_like(rhs), rhs.copy()
    direction = precondition(residual)
    size = first = inner(residual, direction)
    for used in range(limit):
        if not size > accuracy * accuracy * first:
            return solution, used
        product = multiply(direction)
        if not (curvature := inner(direction, product)) > 0:
            return solution, used
        solution += size / curvature * direction
        residual -= size / curvature * product
        preconditioned = precondition(residual)
        size, before = inner(residual, preconditioned), size
        direction = preconditioned + size / before * direction
    return solution, limit
