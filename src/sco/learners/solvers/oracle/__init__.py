"""Certified solvers for losses of the whole vector w."""

from sco._checks import Array
from sco.learners.solvers.monitor import Monitor
from sco.learners.solvers.oracle import bundle, distance
from sco.learners.solvers.task import Task
from sco.problems.oracles import Distance


def solve(task: Task, monitor: Monitor) -> Array:
    loss = task.problem.loss
    if not loss.convex:
        raise ValueError(
            "an exact minimiser does not go with CustomLoss(convex=False), as nothing could "
            "certify it; SGD, MirrorDescent and AdaGrad take such a loss"
        )
    method = distance.solve if isinstance(loss, Distance) else bundle.solve
    return method(task, monitor)
