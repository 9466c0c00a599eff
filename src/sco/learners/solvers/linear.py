"""The linear loss, whose minimiser has a closed form."""

import numpy as np

from sco._checks import Array
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.task import Task


def solve(task: Task, monitor: Monitor) -> Array:
    problem, h = task.problem, task.h
    if problem.intercept:
        raise ValueError("the objective is unbounded below: Linear() falls with the intercept")
    cost = problem.loss.subgradient(np.zeros(task.sample.dim), task.sample)
    if h.domain is not None and not (h.l1 or h.l2 or h.lam):
        w, penalty = h.domain.linear_minimizer(cost), 0.0
    else:
        w = h.minimize(-cost, 0.0)
        if not np.isfinite(w).all():
            raise ValueError(
                "the objective is unbounded below: Linear() falls without limit along coordinate "
                f"{int(np.isfinite(w).argmin())}; bound the domain or add an L2 penalty"
            )
        penalty = h.value(w)
    monitor.params["solver"] = "closed form"
    monitor.step(w, float(np.sum(cost * w)) + penalty, 0.0)
    return w
