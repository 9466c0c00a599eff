"""What a leader keeps of the past. In general that is every example, and a solver finds it."""

import copy
import re
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from sco._checks import Array
from sco.learners.leaders.plan import Plan
from sco.learners.solvers.erm import solve
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.regularizer import Regularizer
from sco.learners.solvers.task import Task
from sco.problems.masked.sample import Masked
from sco.problems.matrices import Matrix, is_sparse
from sco.problems.norms import dual_exponent, norm
from sco.problems.problem import Problem
from sco.problems.samples import Labeled, Sample


class Rounds(NamedTuple):
    """Consecutive rounds. Arrays have an entry for each, but `totals` has one before them too."""

    examples: Any
    weights: Array
    done: int  # the rounds before these
    totals: Array  # of the weights
    strengths: Array
    leader: Array  # before these rounds


class Leaders(NamedTuple):
    """The leader after each round, and a lower bound on the sum that it minimises.

    Unless the run is recorded, a memory may leave the `floors` to its `floor` method.
    """

    points: Array
    floors: Array | None
    converged: bool = True


class Memory(ABC):
    """Immutable, so that a round which fails leaves no trace. These defaults suit one round."""

    name = "closed form"
    # The most rounds to take at once.
    block = 1

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def first_point(self) -> Array:
        plan, domain = self.plan, self.plan.problem.domain
        point = np.zeros(plan.dim + plan.problem.intercept)
        if plan.regularized:
            point[: plan.dim] = plan.geometry.minimizer(domain, plan.dim)
        elif domain is not None:
            point[: plan.dim] = domain.innermost(plan.dim)
        return point

    def read(self, sample: Sample, leader: Array) -> Any:
        """The examples in the form that the other methods take. Refuses a bad one."""
        self.plan.problem.losses(leader, sample)
        return sample

    def squares(self, examples: Any, leader: Array) -> Array:
        """The squared size of each loss's gradient, which an adaptive strength follows."""
        gradient = self.plan.problem.loss.subgradient(leader, examples)
        return np.square([norm(gradient, dual_exponent(self.plan.geometry.norm))])

    def losses(self, examples: Any, points: Array) -> Array:
        """f of each example at its own point."""
        return self.plan.problem.losses(points[0], examples)

    @abstractmethod
    def follow(self, rounds: Rounds, record: bool) -> tuple[Self, Leaders]:
        """The memory after these rounds, and their leaders."""

    def floor(self, leader: Array, total: float, strength: float) -> float:
        """The last round's floor, where `follow` gave none."""
        raise NotImplementedError

    def _with(self, **changed: object) -> Self:
        memory = copy.copy(self)
        vars(memory).update(changed)
        return memory

    def _regularizer(self, total: float, strength: float) -> Regularizer:
        """What is added to the mean loss, once the weights add up to `total`."""
        return Regularizer.of(self.plan.problem, strength / total, self.plan.geometry)

    def _solved(
        self, problem: Problem, sample: Sample, h: Regularizer, w0: Array, total: float
    ) -> Leaders:
        """A solver's minimiser of the mean loss plus h, where the weights add up to `total`."""
        monitor = Monitor(self.plan.tol, None)
        w = solve(Task(problem, sample, h, w0), monitor)
        floor = np.array([total * (monitor.objective - monitor.gap)])
        return Leaders(np.array([w], float), floor, monitor.converged)


class History(Memory):
    """Every example. Each round's solve starts from the last leader."""

    name = "warm-started solver"
    parts: tuple[Matrix, ...] = ()

    def follow(self, rounds: Rounds, record: bool) -> tuple[Self, Leaders]:
        parts = (*_arrays_of(rounds.examples), rounds.weights)
        parts = tuple(map(_stacked, self.parts or [part[:0] for part in parts], parts))
        problem, total = self.plan.problem, rounds.totals[-1]
        make: Any = problem.loss.sample_type
        sample = make(*parts[:-1], weights=parts[-1])
        h = self._regularizer(total, rounds.strengths[0])
        try:
            found = self._solved(problem, sample, h, rounds.leader, total)
        except ValueError as error:  # an oracle's, about a row of the history and not of the user's
            error.args = (re.sub(r"^row (\d+)", r"the stream's example \1", str(error)),)
            raise
        return self._with(parts=parts), found


def _arrays_of(example: Any) -> tuple[Matrix, ...]:
    if not isinstance(example, Masked):
        return (example.X, example.y) if isinstance(example, Labeled) else (example.Z,)
    x, alpha = example.to_arrays()
    if not example.examples.sparse:
        return x, alpha
    from scipy.sparse import csr_array

    return csr_array(x * (alpha > 0)), csr_array(alpha)


def _stacked(old: Matrix, new: Matrix) -> Matrix:
    if not (is_sparse(old) or is_sparse(new)):
        return np.concatenate([old, new], dtype=np.float64)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(old), sparse.csr_array(new)], "csr", np.float64)
