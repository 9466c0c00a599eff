"""Linear systems in the Hessian mean(curvature·x·xᵀ) + diag(e) + r·rᵀ."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.rows import Rows
from sco._core.solvers.algebra import add_outer_products, gather, inner
from sco._core.solvers.examples import Examples
from sco._core.solvers.symmetric import Cholesky, add_gram
from sco.learners.solvers.objective import Objective
from sco.problems.matrices import Matrix, take_rows

Inverse: TypeAlias = Callable[[Array], Array]

_BLOCK_ENTRIES = 1 << 15
_MOST_PRODUCTS = 2000


def gram(objective: Objective, curvatures: Array, columns: Array | None = None) -> Array:
    """The upper triangle of mean(curvature·x·xᵀ). Dense rows can be cut down to some `columns`."""
    examples = objective.examples
    size = examples.size if columns is None else len(columns) + examples.intercept
    rows = (curvatures != 0).nonzero()[0]
    factors = np.sqrt(curvatures[rows] * objective.shares[rows])
    matrix = np.zeros((size, size))
    if objective.costs.by_entries:
        add_outer_products(examples, rows, factors, matrix)
        return matrix
    count = 128 * (1 + _BLOCK_ENTRIES // 128 // size)
    for start in range(0, len(rows), count):
        part = slice(start, start + count)
        add_gram(matrix, gather(examples, rows[part], factors[part], columns), False)
    return matrix


def invert_by_columns(
    objective: Objective, curvatures: Array, diagonal: Array, rank_one: Array | None = None
) -> Inverse:
    matrix = gram(objective, curvatures)
    matrix.reshape(-1)[:: len(matrix) + 1] += diagonal
    if rank_one is not None:
        add_gram(matrix, rank_one[None], False)
    return Cholesky(matrix)


class RowSystem:
    """The same without r, through Woodbury's identity, for fewer rows than columns."""

    def __init__(self, objective: Objective, rows: Array, weights: Array, diagonal: Array) -> None:
        examples, factors = objective.examples, np.sqrt(weights)
        self.scale, matrix = 1 / np.sqrt(diagonal), np.identity(len(rows))
        if examples.rows.sparse:
            from scipy import sparse

            block: Matrix = sparse.csr_array(take_rows(objective.matrix, rows), dtype=float)
            if examples.intercept:
                block = sparse.hstack([block, sparse.csr_array(np.ones((len(rows), 1)))], "csr")
            block.data *= np.repeat(factors, np.diff(block.indptr)) * self.scale[block.indices]
            columns = _unweighted(objective, block.T.tocsr())
            add_outer_products(columns, np.arange(columns.n), np.ones(columns.n), matrix)
        else:
            _checks.require_memory(8 * len(rows) * examples.size, "the rows of the Newton system")
            block = gather(examples, rows, factors)
            block *= self.scale
            add_gram(matrix, block, True)
        self.invert, self.block = Cholesky(matrix), _unweighted(objective, block)

    def solve(self, rhs: Array, shift: Array | float = 0.0) -> tuple[Array, Array]:
        """(d, t), where t = √weight·⟨d, x⟩ + shift for each row, and e·d + Σ √weight·t·x = rhs."""
        scaled = self.scale * rhs
        by_row = self.invert(self.block.scores(scaled) + shift)
        return self.scale * (scaled - self.block.combine(by_row)), by_row


def _unweighted(objective: Objective, matrix: Matrix) -> Examples:
    """The solver's own matrix, for its products with vectors."""
    ones = np.ones(matrix.shape[0])
    return Examples(objective.examples.loss, Rows(matrix), ones, ones, False)


class SaddleSystem:
    """e·dw + mean(da·x) = rhs and da = curvature·⟨dw, x⟩ + shift, for curvatures of any size."""

    def __init__(
        self, objective: Objective, curvatures: Array, diagonal: Array, scale: Array
    ) -> None:
        """`scale` is the size of the Hessian's diagonal, a small share of which keeps e above 0."""
        self.examples, self.curvatures = objective.examples, np.maximum(curvatures, 1e-200)
        self.rows = objective.shares.nonzero()[0]
        # The smaller of the two systems is also the better conditioned.
        self.system: RowSystem | Inverse
        if len(self.rows) >= self.examples.size:
            self.system = invert_by_columns(objective, self.curvatures, diagonal + 1e-16 * scale)
            return
        curvatures, shares = self.curvatures[self.rows], objective.shares[self.rows]
        diagonal, self.units = np.maximum(diagonal, 1e-12 * scale), np.sqrt(curvatures / shares)
        self.system = RowSystem(objective, self.rows, curvatures * shares, diagonal)

    def solve(self, rhs: Array, shift: Array | None) -> tuple[Array, Array, Array]:
        """dw, its scores, and da."""
        examples = self.examples
        if not isinstance(self.system, RowSystem):
            dw = self.system(rhs if shift is None else rhs - examples.combine(shift))
            scores = examples.scores(dw)
            return dw, scores, self.curvatures * scores + (0 if shift is None else shift)
        dw, scaled = self.system.solve(rhs, 0.0 if shift is None else shift[self.rows] / self.units)
        duals = np.zeros(examples.n)
        duals[self.rows] = self.units * scaled
        return dw, examples.scores(dw), duals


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
