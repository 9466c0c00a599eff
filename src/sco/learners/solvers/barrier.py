"""NegLog, which is infinite in places and can fall without limit: its refusals and its start."""

import numpy as np

from sco.learners.solvers.objective import Objective
from sco.problems.matrices import Matrix

INFEASIBLE = (
    "the objective is infinite everywhere: NegLog() needs ⟨w, z⟩ > 0 for every example, "
    "and no point of the domain gives that"
)


def prepare(objective: Objective) -> None:
    """Refuses an unbounded objective, and moves the start to where it is finite if that is easy."""
    examples, h = objective.examples, objective.h
    if examples.intercept:
        raise ValueError("the objective is unbounded below: NegLog() falls with the intercept")
    present = objective.shares > 0
    for guess in (objective.w, np.ones(objective.dim), examples.combine(np.ones(objective.n))):
        w = h.project(guess)
        if (examples.scores(w)[present] > 0).all():
            objective.w = w
            break
    if not (h.coercive or h.l1) and _has_escape(objective):
        raise ValueError(
            "the objective is unbounded below, or nowhere finite: the domain lets NegLog()'s "
            "scores grow without limit; bound it, as with Simplex(), or add a penalty"
        )


def _has_escape(objective: Objective) -> bool:
    """Whether the box holds a ray along which no score falls and some score grows."""
    from scipy import sparse
    from scipy.optimize import linprog

    assert objective.h.box is not None
    low, high = (np.broadcast_to(side, objective.dim) for side in objective.h.box)
    rays = list(zip(*(np.where(np.isinf(side), side, 0) for side in (low, high)), strict=True))
    rows: Matrix = sparse.csr_array(objective.matrix, dtype=float)[objective.shares > 0]
    rows = sparse.diags_array(1 / np.maximum(abs(rows).sum(axis=1), 1e-300)) @ rows
    growth = rows.sum(axis=0)
    limits = np.append(np.zeros(rows.shape[0]), 1)
    best = linprog(-growth, sparse.vstack([-rows, growth[None]]), limits, bounds=rays)
    return bool(best.success and growth @ best.x > 0.5)
