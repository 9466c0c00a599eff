"""Losses of a score ⟨w, x⟩: the choice among the methods."""

import math

import numpy as np

from sco._checks import Array
from sco.learners.solvers import barrier, dual_ascent, linear, newton, quasi_newton
from sco.learners.solvers.hessians import Costs
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.objective import Objective
from sco.learners.solvers.task import Task
from sco.problems.losses import Linear

METHODS = ("newton", "quasi-newton", "dual")


def solve(task: Task, monitor: Monitor) -> Array:
    if isinstance(task.problem.loss, Linear):
        return linear.solve(task, monitor)
    # Overflow ends in a refusal or in an infinite gap, each with its own message.
    with np.errstate(all="ignore"):
        objective = Objective(task, monitor)
        _check_method(task, objective)
        if objective.is_barrier:
            barrier.prepare(objective)
        method = _first_method(objective) if task.solver == "auto" else task.solver
        monitor.params["solver"] = method
        if method == "dual":
            budget = _newton_cost(objective) if task.solver == "auto" else math.inf
            stopped = dual_ascent.solve(objective, budget)
        else:
            stopped = (newton if method == "newton" else quasi_newton).solve(objective)
        if not stopped and method != "newton":
            monitor.params["solver"] = f"{method}, then newton"
            stopped = newton.solve(objective)
    if objective.value == math.inf and not stopped:
        raise ValueError(barrier.INFEASIBLE if objective.is_barrier else _OVERFLOW)
    return objective.w


_OVERFLOW = "the objective overflows; rescale the data"


def _check_method(task: Task, objective: Objective) -> None:
    if task.solver == "dual" and not dual_ascent.applies(objective):
        needs = "a Ball, or no domain and an L2 term, with no other geometry and no NegLog"
    elif task.solver == "quasi-newton" and not quasi_newton.applies(objective):
        needs = "a loss with bounded curvature, no domain, and at most an L2 term"
    else:
        return
    raise ValueError(
        f"solver={task.solver!r} does not go with {task.problem!r}: it needs {needs}; "
        "'auto' and 'newton' solve every problem"
    )


def _first_method(objective: Objective) -> str:
    costs, n, l2 = Costs(objective), objective.n, objective.h.l2
    if not dual_ascent.applies(objective):
        return "quasi-newton" if quasi_newton.applies(objective) else "newton"
    if not quasi_newton.applies(objective):
        return "dual"
    condition = objective.smoothness * objective.squared_norm / l2
    preconditioner = costs.by_columns(quasi_newton.rows_to_sample(objective)) / costs.sweep(n)
    return "quasi-newton" if condition < 300 or preconditioner < 20 else "dual"


def _newton_cost(objective: Objective) -> float:
    """What a run of Newton's method typically costs."""
    costs, n = Costs(objective), objective.n
    smooth = objective.smoothness < math.inf
    rows = n if smooth else min(n, n // 10 + 2 * objective.dim)
    system = min(costs.direct(rows), 100 * costs.sweep(rows))
    return (8 if smooth else 25) * (100e3 + 3 * costs.sweep(n) + system)
