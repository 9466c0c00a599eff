"""The theorem that bounds an online run's excess risk, or the condition that fails."""

import math
from collections.abc import Callable

from sco.learners.fit import Guarantee
from sco.learners.online.plan import Plan


def guarantee(
    plan: Plan, rounds: int, prior_regret: Callable[[float], float | None]
) -> Guarantee | str:
    """`prior_regret(L)` bounds the regret of the steps taken, whatever the examples were."""
    if obstacle := _obstacle(plan, rounds):
        return obstacle
    lipschitz = _lipschitz(plan)
    if lipschitz is None:
        if plan.problem.loss_lipschitz(plan.dim, plan.geometry.norm) is None:
            return "the Lipschitz constant is unknown; declare it, as Problem(..., lipschitz=L)"
        return "the penalty has no Lipschitz constant on an unbounded domain"
    regret = prior_regret(lipschitz)
    if regret is None:
        return "the theorems need unweighted examples, and not weights or bare gradients"
    if plan.rule == "adaptive":
        regret = _adaptive_regret(plan, rounds, lipschitz)
    if regret == math.inf:
        return (
            "these steps have no regret bound here: the domain must be bounded as seen from the "
            "points played, or f strongly convex and the step 1/(λt)"
        )
    constants = {"n": rounds, "regret": regret}
    if plan.average == "random":
        return Guarantee("random_iterate", constants)
    constants["lipschitz"] = lipschitz
    if plan.rule == "1/t" or plan.diameter == math.inf:
        if not plan.curvature:
            return "the domain is unbounded, and f is not strongly convex"
        constants["strong_convexity"] = plan.curvature
        return Guarantee("online_to_batch_strongly_convex", constants)
    constants["diameter"] = plan.diameter
    return Guarantee("online_to_batch", constants)


def _obstacle(plan: Plan, rounds: int) -> str | None:
    if plan.full_batch:
        return "full-batch descent reuses its examples, and can overfit where SGD does not"
    if not plan.problem.loss.convex:
        return "the loss is not convex"
    if plan.learner.epochs > 1:
        return "the theorems need fresh examples, so one epoch and not several"
    if not rounds:
        return "the stream has seen no example yet"
    if plan.intercept:
        return "an intercept is neither bounded nor strongly convex"
    if plan.average not in ("uniform", "random"):
        return f'the theorems cover the averages "uniform" and "random", not "{plan.average}"'
    if plan.diagonal:
        return "no theorem here covers AdaGrad; its `regret_bound` holds, and SGD has a bound"
    if plan.rule == "free" and plan.problem.loss_lipschitz(plan.dim) is not None:
        return 'no theorem covers step="free", the default where the domain is unbounded'
    return None


def _lipschitz(plan: Plan) -> float | None:
    """f's constant on a set that holds every point played, and the minimiser."""
    problem, p = plan.problem, plan.geometry.norm
    total = problem.total_lipschitz(plan.dim, p)
    if total is not None or plan.rule != "1/t" or plan.first is not None:
        return total
    # From 0, the step 1/(λt) stays in the ball where the L2 term is no steeper than the loss.
    loss = problem.loss_lipschitz(plan.dim, p)
    return None if loss is None or not plan.l2 else 2 * loss + plan.l1 * math.sqrt(plan.dim)


def _adaptive_regret(plan: Plan, rounds: int, lipschitz: float) -> float:
    if plan.lazy or plan.l1 or not plan.size:
        return math.inf
    return (plan.far / plan.size + plan.size) * lipschitz / math.sqrt(rounds)
