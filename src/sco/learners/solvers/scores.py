"""Losses of a score ⟨w, x⟩: the choice among the methods."""

from sco._checks import Array
from sco.learners.solvers import linear
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.task import Task
from sco.problems.losses import Linear

METHODS: tuple[str, ...] = ()


def solve(task: Task, monitor: Monitor) -> Array:
    if isinstance(task.problem.loss, Linear):
        return linear.solve(task, monitor)
    raise NotImplementedError
