"""Rough times in nanoseconds. Only their ratios matter, and they choose only between methods."""

import math

from sco._core.solvers.examples import Examples

# A matrix of this size and its factor take 400 MB.
LARGEST_FACTOR = 5000


class Costs:
    def __init__(self, examples: Examples) -> None:
        self.size, self.sparse = examples.size, examples.rows.sparse
        self.width = examples.entries / examples.n
        self.row = 10 + self.width * (2.0 if self.sparse else 0.35)
        # Whether outer products are cheaper entry by entry than through dense blocks.
        self.by_entries = self.sparse and 5 * self.width < self.size

    def sweep(self, rows: float) -> float:
        """One pass that takes scores and sums rows."""
        return 15e3 + 5 * self.size + rows * self.row

    def epoch(self, rows: float) -> float:
        """One of dual ascent, which reads rows out of order."""
        return 3e3 + rows * (5 + 2 * self.row)

    def gram(self, rows: float, columns: int) -> float:
        product = self.width**2 / 2 if self.by_entries else columns**2 / 100 + columns
        return 20e3 + rows * (self.row + product) + 3 * columns**2

    def by_columns(self, rows: float) -> float:
        """Forming and factorising a Hessian."""
        return self.gram(rows, self.size) + self.factor(self.size)

    def by_rows(self, rows: float) -> float:
        """The same through the rows' inner products."""
        product = self.width / 5 if self.sparse else self.size / 80
        start = 500e3 if self.sparse else 50e3
        return start + rows * (6 * self.row + rows * (product + 3)) + self.factor(rows)

    def direct(self, rows: float) -> float:
        return min(self.by_columns(rows), self.by_rows(rows))

    @staticmethod
    def factor(size: float) -> float:
        return size**3 / 250 if size <= LARGEST_FACTOR else math.inf
