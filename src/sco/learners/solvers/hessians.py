"""Linear systems in the Hessian mean(curvature·x·xᵀ) + diag(e) + r·rᵀ."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.solvers.algebra import add_outer_products, gather, inner
from sco.learners.solvers.objective import Objective
from sco.problems.matrices import Matrix, take_rows

Inverse: TypeAlias = Callable[[Array], Array]

_BLOCK_ENTRIES = 1 << 16
_MOST_PRODUCTS = 2000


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


def gram(objective: Objective, curvatures: Array, columns: Array | None = None) -> Array:
    """mean(curvature·x·xᵀ). Dense rows can be cut down to some `columns`, and the intercept."""
    examples, by_entries = objective.examples, objective.costs.by_entries
    size = examples.size if columns is None else len(columns) + examples.intercept
    rows = np.flatnonzero(curvatures != 0)
    factors = np.sqrt(curvatures[rows] * objective.shares[rows])
    matrix = np.zeros((size, size))
    count = max(_BLOCK_ENTRIES // size, 1024 if by_entries else 256)
    for start in range(0, len(rows), count):
        chosen = rows[start : start + count], factors[start : start + count]
        if by_entries:
            add_outer_products(examples, *chosen, matrix)
        else:
            block = gather(examples, *chosen, columns)
            matrix += block.T @ block
    return matrix + np.tril(matrix, -1).T if by_entries else matrix


def invert_by_columns(
    objective: Objective, curvatures: Array, diagonal: Array, rank_one: Array | None = None
) -> Inverse:
    matrix = gram(objective, curvatures)
    np.fill_diagonal(matrix, matrix.diagonal() + diagonal)
    if rank_one is not None:
        matrix += np.outer(rank_one, rank_one)
    return cholesky(matrix)


class RowSystem:
    """The same without r, through Woodbury's identity, for fewer rows than columns."""

    def __init__(self, objective: Objective, rows: Array, weights: Array, diagonal: Array) -> None:
        examples, factors = objective.examples, np.sqrt(weights)
        self.scale = diagonal**-0.5
        if examples.rows.sparse:
            from scipy import sparse

            block: Matrix = sparse.csr_array(take_rows(objective.matrix, rows), dtype=float)
            if examples.intercept:
                block = sparse.hstack([block, sparse.csr_array(np.ones((len(rows), 1)))], "csr")
            block.data *= np.repeat(factors, np.diff(block.indptr)) * self.scale[block.indices]
            matrix = (block @ block.T).toarray()
        else:
            _checks.require_memory(8 * len(rows) * examples.size, "the rows of the Newton system")
            block = gather(examples, rows, factors)
            block *= self.scale
            matrix = np.zeros((len(rows), len(rows)))
            for start in range(0, examples.size, 1024):
                part = block[:, start : start + 1024]
                matrix += part @ part.T
        np.fill_diagonal(matrix, matrix.diagonal() + 1)
        self.invert, self.block, self.transposed = cholesky(matrix), block, block.T

    def solve(self, rhs: Array, shift: Array | float = 0.0) -> tuple[Array, Array]:
        """(d, t), where t = √weight·⟨d, x⟩ + shift for each row, and e·d + Σ √weight·t·x = rhs."""
        scaled = self.scale * rhs
        by_row = self.invert(self.block @ scaled + shift)
        return self.scale * (scaled - self.transposed @ by_row), by_row


class NewtonSystems:
    """Conjugate gradients for as long as they cost less than a factorisation would."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.costs = objective, objective.costs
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
            product: Array = examples.product(curvatures, vector) + diagonal * vector
            return product if rank_one is None else product + inner(rank_one, vector) * rank_one

        budget = costs.direct(len(rows)) / costs.sweep(len(rows))
        if budget > self.products_needed or not len(rows):
            scale = 1 / (examples.squares(curvatures) + diagonal)
            limit = int(min(budget, _MOST_PRODUCTS)) + 2
            solution, used = conjugate_gradients(multiply, scale.__mul__, rhs, accuracy, limit)
            if used < limit or budget == math.inf or not len(rows):
                return solution
            self.products_needed = 2 * limit
        if costs.by_columns(len(rows)) <= costs.by_rows(len(rows)):
            return invert_by_columns(objective, curvatures, diagonal, rank_one)(rhs)
        # Woodbury's identity cancels where e is tiny, so it only preconditions.
        raised = np.maximum(diagonal, 1e-10 * examples.squares(curvatures))
        system = RowSystem(objective, rows, curvatures[rows] * objective.shares[rows], raised)
        return conjugate_gradients(
            multiply, lambda v: system.solve(v)[0], rhs, 1e-3 * accuracy, 20
        )[0]


def conjugate_gradients(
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
