"""Many columns, of which h leaves most at 0: solves for a few, and lets the duals name the next."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sco._checks import Array
from sco.learners.solvers.costs import LARGEST_FACTOR
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.objective import Objective
from sco.problems.domains import L1Ball, Simplex
from sco.problems.samples import Labeled

_FEWEST_COLUMNS = 100
_MOST_ROUNDS = 30


def applies(objective: Objective) -> bool:
    h = objective.h
    if objective.is_barrier or objective.dim < 4 * _FEWEST_COLUMNS:
        return False
    if isinstance(h.domain, Simplex):
        return not h.lam
    return h.rests_at_zero and (h.l1 > 0 or isinstance(h.domain, L1Ball))


def solve(objective: Objective, solve_part: Callable[[Objective], object]) -> bool:
    """Says whether the monitor stopped it. It gives up once it needs most of the columns."""
    dim, (_, duals) = objective.dim, objective.start()
    if objective.gap <= objective.target:
        return objective.report()
    if not duals.any():
        duals = objective.examples.gradient(objective.w)[3]
    # After another method, the columns in use are nearly the right ones already.
    count, is_informed = _FEWEST_COLUMNS, objective.is_warm or objective.duals is not None
    growth = 1.3 if is_informed else 2
    for round_ in range(_MOST_ROUNDS):
        held = (objective.w[:dim] != 0) & (round_ > 0 or is_informed)
        used = int(np.count_nonzero(held))
        count = max(count, int(growth * used))
        if used < 0.9 * LARGEST_FACTOR < objective.n:
            count = min(count, LARGEST_FACTOR - 1)
        if count > 0.8 * dim:
            break
        urge = np.where(held, math.inf, _urge(objective, duals))
        columns = np.sort(np.argpartition(-urge, count)[:count])
        entries, gap = np.append(columns, np.arange(dim, len(objective.w))), objective.gap
        is_rough = not is_informed and gap > 0.01 * objective.value
        tol = max(0.01 * min(gap, objective.value) * is_rough, objective.target / 2)
        part = _restricted(objective, columns, objective.w[entries] if held.any() else None, tol)
        solve_part(part)
        w, (scores, duals) = np.zeros_like(objective.w), part.start()
        w[entries], objective.duals = part.w, duals
        objective.certify(w, scores, duals)
        if objective.report():
            return True
        if objective.gap > gap / 2:
            count += count // 4
    return False


def _urge(objective: Objective, duals: Array) -> Array:
    """How hard the loss pulls each coordinate away from 0, in a direction that is open."""
    v = -objective.examples.combine(duals)[: objective.dim]
    low, high = objective.h.box or (0 if isinstance(objective.h.domain, Simplex) else -1, 1)
    return np.abs(v) if low and high else v if high else -v


def _restricted(objective: Objective, columns: Array, w0: Array | None, tol: float) -> Objective:
    task = objective.task
    sample = Labeled(objective.matrix[:, columns], objective.labels, weights=task.sample.weights)
    return Objective(replace(task, sample=sample, w0=w0), Monitor(tol, None))
