"""Losses of a score ⟨w, x⟩: the choice among the methods."""

import math
from collections.abc import Iterator

import numpy as np

from sco._checks import Array
from sco.learners.solvers import (
    barrier,
    coordinate,
    dual_ascent,
    interior,
    linear,
    newton,
    quasi_newton,
    smooth,
)
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.objective import Objective
from sco.learners.solvers.task import Task
from sco.problems.losses import Linear

METHODS = {
    "quasi-newton": quasi_newton,
    "coordinate": coordinate,
    "dual": dual_ascent,
    "interior": interior,
    "newton": newton,
}
_OVERFLOW = "the objective overflows; rescale the data"


def solve(task: Task, monitor: Monitor) -> Array:
    if isinstance(task.problem.loss, Linear):
        return linear.solve(task, monitor)
    # Overflow ends in a refusal or in an infinite gap, each with its own message.
    with np.errstate(all="ignore"):
        objective = Objective(task, monitor)
        if task.solver not in ("auto", "newton") and not METHODS[task.solver].applies(objective):
            raise ValueError(
                f"solver={task.solver!r} does not go with {task.problem!r}: it needs "
                f"{METHODS[task.solver].NEEDS}; 'auto' and 'newton' solve every problem"
            )
        if objective.is_barrier:
            barrier.prepare(objective)
        tried: list[str] = []
        for method in _methods(objective, task.solver):
            tried.append(method)
            if method == "dual" and task.solver == "auto":
                stopped = dual_ascent.solve(objective, _second_order_cost(objective))
            else:
                stopped = METHODS[method].solve(objective)
            if stopped:
                break
        monitor.params["solver"] = ", then ".join(tried)
    if not objective.value < math.inf and not (stopped and objective.is_barrier):
        raise ValueError(barrier.INFEASIBLE if objective.is_barrier else _OVERFLOW)
    return objective.w


def _methods(objective: Objective, solver: str) -> Iterator[str]:
    """The methods to run in turn, until one has proved the accuracy."""
    first = _first_method(objective) if solver == "auto" else solver
    yield first
    if first == "dual" and quasi_newton.applies(objective):
        yield "quasi-newton"
    if first != "interior" and _suits_interior(objective):
        yield "interior"
    if first != "newton":
        yield "newton"


def _first_method(objective: Objective) -> str:
    costs, n, h = objective.costs, objective.n, objective.h
    if quasi_newton.applies(objective):
        if not h.l2 or objective.smoothness * objective.squared_norm < 300 * h.l2:
            return "quasi-newton"
        hessian = costs.by_columns(smooth.rows_to_sample(objective, costs.size))
        return "quasi-newton" if hessian < 20 * costs.sweep(n) else "dual"
    if coordinate.applies(objective):
        is_wide = dual_ascent.applies(objective) and not h.l1 and objective.dim > n
        return "dual" if is_wide else "coordinate"
    if dual_ascent.applies(objective):
        return "dual"
    return "interior" if _suits_interior(objective) else "newton"


def _suits_interior(objective: Objective) -> bool:
    costs, n = objective.costs, objective.n
    return costs.direct(n) < 500 * costs.sweep(n)


def _second_order_cost(objective: Objective) -> float:
    """What the methods that follow dual ascent typically cost."""
    costs, n = objective.costs, objective.n
    system = min(costs.direct(n), 300 * costs.sweep(n))
    return (5 if objective.smoothness < math.inf else 10) * (100e3 + 5 * costs.sweep(n) + system)
