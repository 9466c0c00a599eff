"""Which of the core's iterates and feeds serve a plan, for each kind of example."""

from functools import partial
from typing import Any

import numpy as np

from sco import _checks
from sco._checks import Array
from sco._core.masked.generated import Generated
from sco._core.online import eager, feeds, linked, masked, scaled, separable, shrunk
from sco._core.online.iterate import Iterate
from sco._core.rows import Rows
from sco.learners.online.plan import Plan
from sco.problems.domains import Ball, Box, L1Ball, kernel_of
from sco.problems.geometries import CustomGeometry, Entropy
from sco.problems.lipschitz import ROUNDING, checked_oracle, contradiction
from sco.problems.losses import ScoreLoss
from sco.problems.masked.losses import MaskedSquared
from sco.problems.masked.sample import Masked
from sco.problems.masked.tiebreak import TieBreak
from sco.problems.norms import dual_exponent
from sco.problems.oracles import OracleLoss
from sco.problems.samples import Labeled

Handover = tuple[Array | None, Array | None, Array | None]

# Beyond this many steps, float32's rounding would show in the average.
_MOST_SINGLE_STEPS = 4096
# In fewer columns, visiting them all costs less than keeping track of those that reach 0.
_FEWEST_SHRUNK_COLUMNS = 1024


def layout_for(plan: Plan, sample: Any) -> str:
    """One of "dense", "sparse", "swept" and "swept32"."""
    if plan.full_batch:
        return "dense"
    if not isinstance(sample, Masked):
        return layout_for_rows(plan, sample.rows.sparse)
    if isinstance(sample.examples, Generated) and _can_sweep(plan):
        short = plan.horizon is not None and plan.horizon <= _MOST_SINGLE_STEPS
        return "swept32" if short and sample.dtype == np.float32 else "swept"
    return layout_for_rows(plan, sample.examples.sparse)


def layout_for_rows(plan: Plan, sparse: bool) -> str:
    # An oracle reads all of w, and its subgradient is dense.
    sparse = sparse and not isinstance(plan.problem.loss, OracleLoss)
    return "sparse" if sparse and _sparse_iterate(plan) else "dense"


def make_iterate(plan: Plan, layout: str, handover: Handover | None = None) -> Iterate:
    """The iterate that goes on from `handover`, or else starts at w_1."""
    # Two vectors for the results, and the iterate's own, which a sweep hands over as the results.
    vectors = {"swept32": 1, "swept": 2}.get(layout, 4 if _only_rescales(plan) else 9)
    _checks.require_memory(8 * vectors * plan.dim, f"learning in {plan.dim} coordinates")
    domain = kernel_of(plan.problem.domain, plan.dim)
    state = handover or (plan.first, None, _first_duals(plan))
    if layout.startswith("swept"):
        return masked.Swept(plan, domain, False, *state, layout == "swept32")
    kind = _sparse_iterate(plan) if layout == "sparse" else _dense_iterate(plan)
    assert kind is not None
    return kind(plan, domain, layout == "sparse", *state)


def make_row_feed(plan: Plan, columns: int) -> feeds.RowFeed:
    problem, loss = plan.problem, plan.problem.loss
    if not isinstance(loss, ScoreLoss):
        return feeds.Oracles(plan.dim, checked_oracle(problem, columns))
    labelled = loss.sample_type is Labeled
    feed = feeds.Scores(plan.dim, loss.kernel(), labelled, plan.intercept, loss.max_slope)
    _limit(plan, feed)
    return feed


def make_masked_feed(plan: Plan, sample: Masked, iterate: Iterate) -> feeds.Feed:
    squared = isinstance(plan.problem.loss, MaskedSquared)
    penalty = plan.problem.penalty
    ties = penalty.weights(plan.dim) if isinstance(penalty, TieBreak) else None
    feed = (
        masked.Sweeps(plan.dim, sample.examples, squared, iterate)
        if isinstance(iterate, masked.Swept)
        else masked.MaskedRows(plan.dim, sample.examples, squared, ties, _sparse_rows(sample))
    )
    _limit(plan, feed)
    return feed


def _sparse_rows(sample: Masked) -> Rows | None:
    """Each example's columns, if they are its own."""
    own = sample.examples.sparse and sample.x.shape == (len(sample), sample.dim)
    return Rows(sample.x) if own else None


def _limit(plan: Plan, feed: feeds.Feed) -> None:
    problem = plan.problem
    if problem.lipschitz is not None:
        error = partial(contradiction, problem)
        feed.limit(problem.lipschitz * ROUNDING, dual_exponent(problem.norm), error)


def _first_duals(plan: Plan) -> Array | None:
    """∇Ψ(w_1), where the iterate keeps it and it is not 0."""
    geometry: Any = plan.geometry
    if plan.first is None or isinstance(geometry, CustomGeometry):
        return None
    if plan.euclidean:
        return plan.first if plan.lazy and plan.learner.w0 is not None else None
    duals: Array = geometry.gradient(plan.first)
    return duals - duals.max() if isinstance(geometry, Entropy) else duals


def _only_rescales(plan: Plan) -> bool:
    """Whether the penalty and the projection do no more to w than multiply it by a number."""
    domain = plan.problem.domain
    return (
        plan.euclidean
        and not (plan.diagonal or plan.l1)
        and (domain is None or type(domain) is Ball)
    )


def _only_shrinks(plan: Plan) -> bool:
    """Whether the coordinates that a row lacks move, and all by one factor and one threshold."""
    domain = plan.problem.domain
    if not plan.euclidean or plan.diagonal:
        return False
    if domain is None or type(domain) is Ball:
        return not (plan.lazy and plan.l2)
    if isinstance(domain, Box) and (plan.l1 or plan.l2):
        return not plan.lazy and bool(np.max(domain.low) <= 0 <= np.min(domain.high))
    return type(domain) is L1Ball and not plan.lazy


def _can_sweep(plan: Plan) -> bool:
    return (
        _only_rescales(plan)
        and not (plan.lazy or isinstance(plan.problem.penalty, TieBreak))
        and plan.problem.norm == 2
        and (plan.rule != "free" or plan.first is None)
    )


def _dense_iterate(plan: Plan) -> type[Iterate]:
    if _only_rescales(plan):
        return scaled.Scaled
    if plan.euclidean:
        return eager.AdaGrad if plan.diagonal else eager.Projected
    if isinstance(plan.geometry, CustomGeometry):
        return eager.Custom
    return eager.Entropic if isinstance(plan.geometry, Entropy) else eager.PNorm


def _sparse_iterate(plan: Plan) -> type[Iterate] | None:
    """The iterate whose steps cost O(non-zeros), if there is one."""
    if _only_rescales(plan):
        return scaled.Scaled
    if _only_shrinks(plan):
        return shrunk.Shrunk if plan.dim >= _FEWEST_SHRUNK_COLUMNS else None
    if plan.l2 or isinstance(plan.geometry, CustomGeometry):
        return None
    # A lazy step that changes moves every coordinate of θ.
    local = not plan.lazy or plan.rule == "constant"
    if isinstance(plan.geometry, Entropy):
        return linked.SparseEntropic if local else None
    if plan.l1:
        return None
    if not plan.euclidean:
        return linked.SparsePNorm
    if plan.diagonal:
        return separable.SparseAdaGrad
    return separable.Clipped if local and isinstance(plan.problem.domain, Box) else None
