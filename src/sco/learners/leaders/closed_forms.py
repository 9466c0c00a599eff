"""Leaders of the linear and squared losses, which need only sums of the past."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sco._checks import Array
from sco._core.finite import all_finite
from sco._core.parts import evaluation
from sco._core.parts.triangles import Triangle
from sco._core.parts.vectors import row_products, running_sums
from sco.learners.leaders.memory import History, Leaders, Memory, Rounds
from sco.learners.leaders.plan import Plan
from sco.problems.domains import kernel_of
from sco.problems.geometries import Entropy, Euclidean
from sco.problems.losses import Linear, Squared
from sco.problems.masked.losses import MaskedSquared
from sco.problems.matrices import is_sparse
from sco.problems.norms import dual_exponent, row_norms
from sco.problems.samples import Labeled
from sco.problems.seeds import generator

# A block of rounds has about this many entries, so that it stays in the cache.
_BLOCK_ENTRIES = 1 << 14
# A triangle is kept up to the first width always, and up to the second unless the rounds are fewer.
_NARROW, _WIDE = 64, 2048


def memory_for(plan: Plan) -> Memory:
    loss = plan.problem.loss
    if isinstance(loss, Linear):
        return Costs(plan) if plan.seed is None else PerturbedCosts(plan)
    if isinstance(loss, MaskedSquared):
        return Moments(plan)
    if isinstance(loss, Squared) and plan.dim <= min(max(plan.horizon or _WIDE, _NARROW), _WIDE):
        free = plan.problem.domain is None and not plan.problem.strengths[0]
        return Ridge(plan) if free and plan.geometry.norm == 2 else Constrained(plan)
    return History(plan)


def _dense(sample: Any, matrix: Any) -> Array:
    """The matrix in float64, once it is known to be well formed and finite."""
    if is_sparse(matrix) or not all_finite(matrix):
        evaluation.scores(sample.rows, np.zeros(sample.dim))
    return np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64, order="C")


def _finite(sums: Array) -> Array:
    if not all_finite(sums):
        raise ValueError("the sums overflow; rescale the data")
    return sums


def _penalties(plan: Plan, points: Array) -> Array | float:
    (l1, l2), w = plan.problem.strengths, points[:, : plan.dim]
    return (l1 and l1 * row_norms(w, 1)) + (l2 and l2 / 2 * row_norms(w) ** 2)


class Costs(Memory):
    """`Linear`: the summed costs."""

    def __init__(self, plan: Plan) -> None:
        if plan.problem.intercept:
            raise ValueError("the objective is unbounded below: Linear() falls with the intercept")
        super().__init__(plan)
        self.block, self.costs = 1 + _BLOCK_ENTRIES // plan.dim, np.zeros(plan.dim)

    def read(self, sample: Any, leader: Array) -> Array:
        return _dense(sample, sample.Z)

    def squares(self, examples: Array, leader: Array) -> Array:
        return row_norms(examples, dual_exponent(self.plan.geometry.norm)) ** 2

    def losses(self, examples: Array, points: Array) -> Array:
        losses = row_products(points, examples)
        return losses + _penalties(self.plan, points) if self.plan.problem.penalty else losses

    def follow(self, rounds: Rounds, record: bool) -> tuple[Self, Leaders]:
        costs = running_sums(self.costs, rounds.examples, rounds.weights)[1:]
        points = self._points(_finite(costs), rounds)
        floors = (
            self._floors(costs, points, rounds.totals[1:], rounds.strengths) if record else None
        )
        return self._with(costs=costs[-1].copy()), Leaders(points, floors)

    def floor(self, leader: Array, total: float, strength: float) -> float:
        totals, strengths = np.array([total]), np.array([strength])
        return float(self._floors(self.costs[None], leader[None], totals, strengths)[0])

    def _floors(self, costs: Array, points: Array, totals: Array, strengths: Array) -> Array:
        floors: Array = row_products(points, costs) + totals * _penalties(self.plan, points)
        return floors + strengths * self.plan.geometry.values(points) if self.plan.size else floors

    def _points(self, costs: Array, rounds: Rounds) -> Array:
        plan, domain, geometry = self.plan, self.plan.problem.domain, self.plan.geometry
        (l1, l2), totals, strengths = plan.problem.strengths, rounds.totals[1:], rounds.strengths
        if not (plan.size or l1 or l2) and domain is not None:
            return domain.cheapest(costs)
        if plan.rule == "adaptive":  # it is 0 only while all the costs are
            strengths = np.where(strengths > 0, strengths, 1)
        if (l2 and not plan.size) or (plan.size and isinstance(geometry, Euclidean)):
            curvatures = strengths + l2 * totals
            points = _finite(0.0 - costs / curvatures[:, None])
            kernel_of(domain, plan.dim).project_rows(points, l1 * totals / curvatures)
            return points
        # The ℓ1 term is constant on the simplex.
        if plan.size and not l2 and (not l1 or isinstance(geometry, Entropy)):
            return geometry.argmins(_finite(costs / strengths[:, None]), domain)
        points = np.empty(costs.shape)
        for cost, total, strength, point in zip(costs, totals, strengths, points, strict=True):
            self._regularizer(total, strength).minimize(-cost / total, 0.0, point)
        if not all_finite(points):
            raise ValueError(
                "the objective is unbounded below: Linear() falls without limit; "
                "bound the domain, add an L2 penalty, or use FTRL"
            )
        return points


class PerturbedCosts(Costs):
    """The summed costs, with noise that depends only on the seed and the round."""

    def first_point(self) -> Array:
        return self._cheapest(self._noise(0, 1)).reshape(-1)

    def squares(self, examples: Array, leader: Array) -> Array:
        return np.asarray(row_norms(examples, 1) * row_norms(examples, math.inf))

    def _points(self, costs: Array, rounds: Rounds) -> Array:
        noise = self._noise(rounds.done + 1, len(costs))
        noise *= np.where(rounds.strengths > 0, rounds.strengths, 1)[:, None]
        return self._cheapest(_finite(costs + noise))

    def _floors(self, costs: Array, points: Array, totals: Array, strengths: Array) -> Array:
        try:
            return row_products(self._cheapest(costs), costs)
        except ValueError:  # only the noise keeps these costs bounded below
            if len(costs) > 1:
                raise
            return np.array([-math.inf])

    def _cheapest(self, costs: Array) -> Array:
        assert self.plan.problem.domain is not None
        return np.ascontiguousarray(self.plan.problem.domain.cheapest(costs), np.float64)

    def _noise(self, done: int, count: int) -> Array:
        rng: Any = generator(self.plan.seed or 0)
        rng.bit_generator.advance(done * self.plan.dim)
        return np.asarray(rng.random((count, self.plan.dim)))


class Moments(Memory):
    """`MaskedSquared`: the summed losses are ½Σ curvature_j·w_j² − ⟨pull, w⟩ plus a constant."""

    curvature: Any = 0.0
    pull: Any = 0.0
    summed = 0.0

    def follow(self, rounds: Rounds, record: bool) -> tuple[Self, Leaders]:
        example, old, total = rounds.examples, rounds.leader, rounds.totals[-1]
        bend, slope = example.moments(old, 2 * rounds.weights)
        curvature, pull = self.curvature + bend, _finite(self.pull + (bend * old - slope))
        h = self._regularizer(total, rounds.strengths[0])
        w = h.minimize(pull / total, curvature / total)
        # The sum is carried from one leader to the next, as its constant would cancel.
        summed = self.summed + rounds.weights[0] * example.squared_distances(old)[0]
        summed += np.sum((w - old) * (curvature * (w + old) / 2 - pull))
        found = Leaders(w[None], np.array([summed + total * h.value(w)]))
        return self._with(curvature=curvature, pull=pull, summed=summed), found


class Squares(Memory):
    """`Squared`: the triangle R of the rows [x y]. With an intercept they are centred first."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        size = plan.dim + 1
        self.factor, self.column_squares, self.ridge = np.zeros((size, size)), np.zeros(size), 0.0
        self.origin, self.sums = np.zeros(size), np.zeros(size)

    def follow(self, rounds: Rounds, record: bool) -> tuple[Self, Leaders]:
        memory = self._with(factor=self.factor.copy(), column_squares=self.column_squares.copy())
        rows, weights, totals = self._rows(rounds.examples), rounds.weights, rounds.totals
        if self.plan.problem.intercept:
            # Measured from the first row, a constant column is exactly 0.
            memory.origin = self.origin if rounds.done else rows[0].copy()
            rows = rows - memory.origin
            sums = running_sums(self.sums, rows, weights)
            means, memory.sums = sums / np.where(totals > 0, totals, 1)[:, None], sums[-1].copy()
            rows, weights = rows - means[:-1], weights * (totals[:-1] / totals[1:])
        triangle = Triangle(memory.factor, memory.column_squares, self.ridge)
        found = memory._absorb(triangle, rows * np.sqrt(weights)[:, None], rounds)
        _finite(memory.column_squares)
        memory.ridge = triangle.ridge
        if self.plan.problem.intercept:
            means = means[1:] + memory.origin
            intercepts = means[:, -1] - row_products(means, found.points)
            found = found._replace(points=np.column_stack([found.points, intercepts]))
        return memory, found

    def _rows(self, examples: Any) -> Array:
        return np.column_stack([_dense(examples, examples.X), examples.labels()])

    def _absorb(self, triangle: Triangle, rows: Array, rounds: Rounds) -> Leaders:
        raise NotImplementedError


class Constrained(Squares):
    """A solver on the triangle's d + 1 rows, which stand for all the examples."""

    name = "warm-started solver"

    def _absorb(self, triangle: Triangle, rows: Array, rounds: Rounds) -> Leaders:
        triangle.add(rows[0])
        total, kept = rounds.totals[-1], np.append(self.factor[:-1].any(axis=1), True)
        rows = _finite(self.factor[kept] * math.sqrt(kept.sum() / total))
        problem = replace(self.plan.problem, intercept=False, lipschitz=None)
        h = self._regularizer(total, rounds.strengths[0])
        start = rounds.leader[: self.plan.dim]
        return self._solved(problem, Labeled(rows[:, :-1], rows[:, -1]), h, start, total)


class Ridge(Squares):
    """No domain and no ℓ1 term: substitution in the triangle. Ties go to the least norm."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.block = 1 + _BLOCK_ENTRIES // plan.dim

    def read(self, sample: Any, leader: Array) -> Array:
        if not all_finite(sample.y):
            super().read(sample, leader)
        return super()._rows(sample)

    def losses(self, examples: Array, points: Array) -> Array:
        dim = self.plan.dim
        residuals = row_products(examples, np.ascontiguousarray(points[:, :dim])) - examples[:, dim]
        if self.plan.problem.intercept:
            residuals += points[:, dim]
        return np.asarray(residuals * residuals / 2 + _penalties(self.plan, points))

    def _rows(self, examples: Array) -> Array:
        return examples

    def _absorb(self, triangle: Triangle, rows: Array, rounds: Rounds) -> Leaders:
        dim, count = self.plan.dim, len(rows)
        ridges = rounds.strengths + self.plan.problem.strengths[1] * rounds.totals[1:]
        points, floors = np.empty((count + 1, dim)), np.empty(count)
        points[0], i = rounds.leader[:dim], -1
        while (i := triangle.follow(rows, ridges, i + 1, points, floors)) < count:
            system = _finite(self.factor)[self.factor.any(axis=1)]
            rounding = 1e-15 * (dim + math.sqrt(rounds.done + i))
            points[i + 1] = w = np.linalg.lstsq(system[:, :dim], system[:, dim], rounding)[0]
            floors[i] = np.sum(np.square(system[:, :dim] @ w - system[:, dim])) / 2
        return Leaders(points[1:], floors)
