"""Losses of a score ⟨w, x⟩: the choice among the methods."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from sco import _checks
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
    working_set,
)
from sco.learners.solvers.compaction import compacted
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
# About as many as the methods hold at once.
_VECTORS_OF_COLUMNS, _VECTORS_OF_ROWS = 30, 16
_OVERFLOW = "the objective overflows; rescale the data"


def solve(task: Task, monitor: Monitor) -> Array:
    if isinstance(task.problem.loss, Linear):
        return linear.solve(task, monitor)
    if monitor.record == "w" or (compact := compacted(task)) is None:
        return _solve(task, monitor)
    w = np.zeros(task.sample.dim + task.problem.intercept)
    w[compact[1]] = _solve(compact[0], monitor)
    return w


def _solve(task: Task, monitor: Monitor) -> Array:
    size = _VECTORS_OF_COLUMNS * task.sample.dim + _VECTORS_OF_ROWS * len(task.sample)
    _checks.require_memory(8 * size, "the solver")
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
        stopped = _run(objective, _methods(objective))
    if not objective.value < math.inf and not (stopped and objective.is_barrier):
        raise ValueError(barrier.INFEASIBLE if objective.is_barrier else _OVERFLOW)
    return objective.w


def _run(objective: Objective, methods: Iterable[str]) -> bool:
    """Runs methods in turn, each from the best point so far, until the monitor stops one."""
    is_auto, tried = objective.task.solver == "auto", []
    for method in methods:
        tried.append(method)
        objective.monitor.params["solver"] = ", then ".join(tried)
        if method == "working set":
            stopped = working_set.solve(objective, lambda part: _run(part, _generalists(part)))
        elif method == "dual" and is_auto:
            stopped = dual_ascent.solve(objective, _second_order_cost(objective))
        elif method == "newton" and is_auto and "interior" not in tried:
            stopped = newton.solve(objective, _interior_cost(objective))
        else:
            stopped = METHODS[method].solve(objective)
        if stopped:
            return True
    return False


def _methods(objective: Objective) -> Iterator[str]:
    solver = objective.task.solver
    first = _specialist(objective) if solver == "auto" else solver
    if first is not None:
        yield first
    if first == "dual" and quasi_newton.applies(objective):
        yield "quasi-newton"
    if first != "coordinate" and working_set.applies(objective):
        yield "working set"
    yield from (method for method in _generalists(objective) if method != first)


def _generalists(objective: Objective) -> list[str]:
    """Newton's method finds kinks a few at a time, which is slow if many rows end on theirs."""
    if not interior.applies(objective):
        return ["newton"]
    costs, n = objective.costs, objective.n
    has_kinks = objective.smoothness == math.inf and not objective.is_barrier
    is_costly = objective.h.l2 and not objective.h.l1 and costs.direct(n) > 20 * costs.sweep(n)
    if has_kinks and not (_is_tall(objective) or is_costly):
        return ["interior", "newton"]
    return ["newton", "interior", "newton"]


def _specialist(objective: Objective) -> str | None:
    """The method that is usually fastest, of those that do not solve every problem."""
    costs, n, h = objective.costs, objective.n, objective.h
    if quasi_newton.applies(objective):
        if not h.l2 or objective.smoothness * objective.squared_norm < 300 * h.l2:
            return "quasi-newton"
        hessian = costs.by_columns(smooth.rows_to_sample(objective, costs.size))
        return "quasi-newton" if hessian < 20 * costs.sweep(n) else "dual"
    if coordinate.applies(objective):
        is_wide = dual_ascent.applies(objective) and objective.dim > n
        has_strong_ridge = objective.smoothness * objective.squared_norm < 3 * n * h.l2
        suits_dual = not h.l1 or (has_strong_ridge and not costs.sparse)
        return "dual" if is_wide and suits_dual else "coordinate"
    if (
        h.box is not None
        and not h.l2
        and (_is_tall(objective) or not working_set.applies(objective))
    ):
        return None
    return "dual" if dual_ascent.applies(objective) else None


def _is_tall(objective: Objective) -> bool:
    return objective.n > 18 * objective.examples.size and not objective.costs.by_entries


def _interior_cost(objective: Objective) -> float:
    """The steps of Newton's method after which the interior-point method is the better bet."""
    costs, n = objective.costs, objective.n
    return 100 + 2 * costs.direct(n) / costs.sweep(n)


def _second_order_cost(objective: Objective) -> float:
    """What the methods that follow dual ascent typically cost."""
    costs, n = objective.costs, objective.n
    rows = n if objective.smoothness < math.inf else min(n, 2 * costs.size)
    system = min(costs.direct(rows), 300 * costs.sweep(rows))
    steps = 3 if objective.smoothness < math.inf else 15
    return steps * (40e3 + 3 * costs.sweep(n) + system)
