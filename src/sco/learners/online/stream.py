"""A run of an online learner, which takes its examples as they come."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco._core.online import feeds
from sco._core.online.loop import Loop
from sco.learners.fit import Fit
from sco.learners.learner import Record
from sco.learners.online import recipes
from sco.learners.online.guarantees import guarantee
from sco.learners.online.plan import Plan
from sco.problems.lipschitz import check_lipschitz
from sco.problems.losses import NegLog
from sco.problems.masked.sample import Masked
from sco.problems.masked.tiebreak import TieBreak
from sco.problems.samples import Sample

_FORMAT = 1
_FIGURES = 3
_RULE_NAMES = {"1/t": "1/(λt)"}


class Stream(Loop):
    """Made by a learner's `start`. It can be pickled, and threads take turns at it.

    An error leaves the stream as it was before the row that the error names.
    """

    _plan: Plan
    _dtype: Any = None
    _record: Record = False

    def __init__(self, plan: Plan, record: Record) -> None:
        super().__init__(plan)
        if record:
            self._record = record
            width = _FIGURES + (plan.dim + plan.intercept if record == "w" else 0)
            self._adopt_log(np.empty((0, width)))

    def __repr__(self) -> str:
        plan = self._plan
        return f"Stream({plan.learner!r}, dim={plan.dim}, rounds={self._summary()[0]})"

    def __reduce__(self) -> tuple[Any, ...]:
        with self:
            state = {
                "format": _FORMAT,
                "progress": self._progress,
                "layout": self._layout,
                "dtype": self._dtype,
                "iterate": self._iterate.state() if self._layout else None,
                "log": self._log[: self._summary()[0]].copy() if self._record else None,
                "seconds": self._seconds,
            }
        return Stream, (self._plan, self._record), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > _FORMAT:
            raise ValueError("this stream was saved by a newer version of sco")
        if state["layout"]:
            self._use(state["layout"])
            self._iterate.restore(*state["iterate"])
        if self._record:
            self._adopt_log(state["log"].copy())
        self._progress, self._dtype = state["progress"], state["dtype"]
        self._seconds = state["seconds"]

    @property
    def w(self) -> Array:
        """A copy of the next point to be played."""
        with self:
            return self._vectors(0.0, final=False)[0]

    def update(self, sample: Sample) -> None:
        """Play a round for each example. The learner's `epochs` and `shuffle` apply to them."""
        dim = self._plan.problem.check_sample(sample)
        if dim != self._plan.dim:
            raise ValueError(f"the sample has {dim} columns, but the stream has {self._plan.dim}")
        with self:
            self._play(sample, self._plan.learner.epochs, self._plan.learner.shuffle)

    def step_gradient(self, g: ArrayLike) -> float:
        """Play one round on the loss ⟨g, w⟩ plus the penalty, and return the loss suffered."""
        plan = self._plan
        if isinstance(plan.problem.penalty, TieBreak):
            raise ValueError(f"step_gradient does not go with {plan.problem.penalty!r}; step does")
        gradient = _checks.finite("g", _checks.vector("g", g, plan.dim + plan.intercept))
        return self._step_gradient(gradient.astype(np.float64, copy=False))

    def result(self) -> Fit:
        """The answer so far. The stream can go on."""
        with self:
            return self._result(final=False)

    def _fit(self, sample: Sample) -> Fit:
        learner = self._plan.learner
        if self._plan.full_batch:
            self._play(sample, 1, False)
        else:
            self._play(sample, learner.epochs, learner.shuffle)
        return self._result(final=True)

    def _play(self, sample: Any, epochs: int, shuffle: bool) -> None:
        plan, weights = self._plan, sample.weights
        if weights is not None:
            sample.check_weights()
            if not (plan.full_batch or weights.any()):
                return
        if (layout := recipes.layout_for(plan, sample)) != self._layout:
            self._use(layout)
        examples: feeds.Feed
        if isinstance(sample, Masked):
            check_lipschitz(plan.problem, sample)
            self._dtype = sample.dtype
            examples = recipes.make_masked_feed(plan, sample, self._iterate)
        else:
            examples = self._feed_for(sample.dim)
            examples.attach(sample.rows, sample.labels())
        try:
            feed = examples
            if plan.full_batch:
                steps = plan.learner.steps
                feed, weights = feeds.Batches(plan.dim, feed, sample.shares(), steps), None
            self._consume(feed, weights, epochs, shuffle)
        finally:
            examples.release()

    def _feed_for(self, columns: int) -> feeds.RowFeed:
        if self._row_feed is None or self._row_feed.columns != columns:
            self._sparse_layout = recipes.layout_for_rows(self._plan, sparse=True)
            self._row_feed = recipes.make_row_feed(self._plan, columns)
        return self._row_feed

    def _use(self, layout: str) -> None:
        handover = self._iterate.handover() if self._summary()[0] else None
        self._iterate = recipes.make_iterate(self._plan, layout, handover)
        self._layout = layout

    def _step(self, x: Any, y: Any) -> float:
        """`step` for whatever the core cannot take as it is."""
        plan = self._plan
        sample = plan.problem.loss.example(x, y)
        if (dim := plan.problem.check_sample(sample)) != plan.dim:
            raise ValueError(f"x has {dim} entries, but the stream has {plan.dim}")
        with self:
            self._play(sample, 1, False)
            return self._loss

    def _reserve(self, rounds: int) -> None:
        kept, width = self._log.shape
        rounds = max(rounds, 2 * kept)
        _checks.require_memory(16 * rounds * width, f"a record of {rounds} rounds")
        log = np.empty((rounds, width))
        log[:kept] = self._log
        self._adopt_log(log)

    def _failure(self, row: int, t: int, loss: float, step: float) -> ValueError:
        plan = self._plan
        where = f"step {t}" if plan.full_batch else f"row {row}"
        if plan.rule == "schedule" and math.isnan(step):
            wanted = "positive" if plan.lazy else "at least 0"
            return ValueError(
                f"{where}: step(t) must be finite and {wanted}, but is not at t = {t}"
            )
        if isinstance(plan.problem.loss, NegLog) and loss == math.inf:
            return ValueError(f"{where}: the loss is infinite, since ⟨w, z⟩ is not positive")
        if plan.learner.step is None or isinstance(plan.learner.step, str):
            return ValueError(f"{where}: the loss or the step overflows; rescale the data")
        return ValueError(
            f"{where}: the step {step:.3g} makes the iterates diverge (the loss is {loss:.3g} in "
            f'round {t}); use a smaller step or step="free", or rescale the data'
        )

    def _vectors(self, shares: float, final: bool) -> tuple[Array, Array]:
        """The next point, and the average."""
        plan = self._plan
        iterate = self._iterate if self._layout else recipes.make_iterate(plan, "dense")
        last, w = iterate.results(shares, plan.dim + plan.intercept, final, self._dtype)
        if plan.intercept:
            progress = self._progress
            last[-1] = progress["intercept"]
            w[-1] = progress["intercept_total"] / shares if shares else last[-1]
        return last, w

    def _result(self, final: bool) -> Fit:
        plan = self._plan
        rounds, mean_loss, step, regret, shares = self._summary()
        last, w = self._vectors(shares, final)
        if rounds and not plan.has_regret_bound:
            regret = math.inf
        elif rounds and not plan.diameter:
            regret = 0.0
        params = {"step": step, "rule": _RULE_NAMES.get(plan.rule, plan.rule)}
        if not plan.full_batch:
            params["shuffle"] = plan.learner.shuffle
        return Fit(
            w=w,
            params=params,
            n_iter=rounds,
            intercept=plan.intercept,
            last=last,
            mean_loss=mean_loss,
            regret_bound=regret,
            guarantee=guarantee(plan, rounds, self._prior_regret),
            **(self._history(rounds) if self._record else {}),
        )

    def _history(self, rounds: int) -> dict[str, Any]:
        import pandas as pd

        log, t = self._log[:rounds], np.arange(1, rounds + 1)
        losses = log[:, 0].copy()
        if self._plan.full_batch:
            objective, gap = losses, np.maximum(losses - np.cumsum(losses) / t + log[:, 2], 0)
        else:
            objective, gap = np.cumsum(losses) / t, log[:, 2]
        if not self._plan.has_regret_bound:
            gap = np.full(rounds, math.inf)
        columns = {"iteration": t, "seconds": log[:, 1], "objective": objective, "gap": gap}
        points = log[:, _FIGURES:].copy() if self._record == "w" else None
        return {"losses": losses, "points": points, "trace": pd.DataFrame(columns)}
