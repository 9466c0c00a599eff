"""A run of a leader, which takes its examples as they come."""

import math
import re
import threading
import time
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sco import _checks
from sco._checks import Array
from sco._core.finite import all_finite
from sco._core.parts.vectors import running_sums, total_of
from sco.learners.fit import Fit
from sco.learners.leaders.closed_forms import memory_for
from sco.learners.leaders.memory import Memory, Rounds
from sco.learners.leaders.plan import Plan, guarantee
from sco.learners.learner import Record
from sco.learners.solvers.monitor import ConvergenceWarning
from sco.problems.lipschitz import check_lipschitz
from sco.problems.losses import Linear
from sco.problems.samples import Sample

# The part of the sums that `regret_bound` allows for their rounding.
_ROUNDING = 1e-13


class _Past(NamedTuple):
    """Everything that a round changes. It is replaced whole, so Ctrl-C cannot tear it."""

    memory: Memory
    leader: Array
    played: Array  # the sum of the points
    rounds: int = 0
    total: float = 0.0  # of the weights
    losses: float = 0.0
    squares: float = 0.0
    strength: float = 0.0
    floor: float | None = None
    last_loss: float = 0.0
    weighted: bool = False
    unconverged: int = 0
    seconds: float = 0.0
    logged: int = 0


class LeaderStream:
    """Made by a leader's `start`. It can be pickled, and threads take turns at it.

    An error leaves the stream as it was before the row that the error names.
    """

    def __init__(self, plan: Plan, record: Record) -> None:
        self._plan, self._record, self._lock = plan, record, threading.RLock()
        memory = memory_for(plan)
        first = memory.first_point()
        self._past = _Past(memory, first, np.zeros(first.size))
        # A matrix for each block of rounds: loss, seconds, regret bound, and perhaps the point.
        self._log = [np.empty((0, 3 + first.size * (record == "w")))]
        self._highest = 0.0  # of Ψ
        if plan.regularized:
            self._highest = plan.geometry.range(plan.problem.domain, plan.dim)
            self._highest += plan.geometry.value(first[: plan.dim].copy())

    def __repr__(self) -> str:
        return f"Stream({self._plan.learner!r}, dim={self._plan.dim}, rounds={self._past.rounds})"

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return vars(self) | {"_lock": None, "_log": self._log.copy()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())

    @property
    def w(self) -> Array:
        """A copy of the leader, which is the next point that any learner but BTL plays."""
        return self._past.leader.copy()

    def update(self, sample: Sample) -> None:
        """Play a round for each example."""
        dim = self._plan.problem.check_sample(sample)
        if dim != self._plan.dim:
            raise ValueError(f"the sample has {dim} columns, but the stream has {self._plan.dim}")
        sample.check_weights()
        # Overflow is refused by name, below.
        with self._lock, np.errstate(all="ignore"):
            unconverged, block = self._past.unconverged, self._past.memory.block
            for start in range(0, len(sample), block):
                self._play_rows(sample, start, min(start + block, len(sample)))
            unconverged = self._past.unconverged - unconverged
        if unconverged:
            warnings.warn(
                f"in {unconverged} rounds the solver could not certify the leader to "
                f"tol={self._plan.tol:g}; regret_bound allows for that",
                ConvergenceWarning,
                stacklevel=2,
            )

    def step(self, x: Any, y: Any = None) -> float:
        """Play one round on the example (x, y), and return the loss suffered."""
        example = self._plan.problem.loss.example(x, y)
        with self._lock:
            self.update(example)
            return self._past.last_loss

    def step_gradient(self, g: ArrayLike) -> float:
        """Play one round on the loss ⟨g, w⟩ plus the penalty, and return the loss suffered."""
        if not isinstance(loss := self._plan.problem.loss, Linear):
            raise ValueError(
                f"a leader's step_gradient does not go with {loss!r}, as a leader needs whole "
                "losses; use step, or start the stream on a problem with Linear()"
            )
        return self.step(_checks.finite("g", _checks.vector("g", g, self._plan.dim)))

    def result(self) -> Fit:
        """The answer so far. The stream can go on."""
        with self._lock:
            plan, past, rounds = self._plan, self._past, self._past.rounds
            history = self._history() if self._record else {}
        regret = self._regret_after(past) if rounds else 0.0
        name = "strength" if plan.seed is None else "scale"
        return Fit(
            w=past.played / rounds if rounds else past.leader.copy(),
            params={name: past.strength, "rule": plan.rule, "solver": past.memory.name},
            n_iter=rounds,
            intercept=bool(plan.problem.intercept),
            last=past.leader.copy(),
            mean_loss=past.losses / rounds if rounds else None,
            regret_bound=regret if rounds else None,
            guarantee=guarantee(plan, rounds, regret, past.weighted),
            **history,
        )

    def _play_rows(self, sample: Sample, start: int, stop: int) -> None:
        """Plays these rows at once or, if that fails, in halves until one row is to blame."""
        try:
            self._play(sample if stop - start == len(sample) else sample[start:stop])
            return
        except ValueError as error:
            if stop - start == 1:
                message, named = re.subn(r"\brow 0\b", f"row {start}", str(error), count=1)
                error.args = (message if named else f"row {start}: {message}",)
                raise
        middle = (start + stop) // 2
        self._play_rows(sample, start, middle)
        self._play_rows(sample, middle, stop)

    def _play(self, sample: Sample) -> None:
        plan, past, memory, began = self._plan, self._past, self._past.memory, time.perf_counter()
        if sample.weights is not None and not sample.weights.all():
            if not sample.weights.any():
                return
            sample = sample[sample.weights > 0]
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        examples = memory.read(sample, past.leader)
        check_lipschitz(plan.problem, sample)

        t = np.arange(past.rounds + 1.0, past.rounds + weights.size + 1)
        squares = np.zeros(1)
        if plan.rule == "adaptive":
            sizes = weights * weights * memory.squares(examples, past.leader)
            squares = running_sums(past.squares, sizes)[1:]
        totals, strengths = running_sums(past.total, weights), plan.strengths(t, squares)
        rounds = Rounds(examples, weights, past.rounds, totals, strengths, past.leader)
        if not math.isfinite(totals[-1] + strengths[-1]):
            raise ValueError("the sums overflow; rescale the data or the weights")
        followed, (leaders, floors, converged) = memory.follow(rounds, bool(self._record))
        played = leaders if plan.looks_ahead else np.concatenate([past.leader[None], leaders[:-1]])
        losses = weights * memory.losses(examples, played)
        sums = running_sums(past.losses, losses)[1:]
        if not (math.isfinite(sums[-1]) and all_finite(leaders)):
            raise ValueError(plan.problem.loss.why_infinite)

        seconds = past.seconds + time.perf_counter() - began
        if self._record:
            regrets = self._regrets(sums, floors, strengths, t)
            columns = [losses, np.linspace(past.seconds, seconds, t.size + 1)[1:], regrets]
            entry = np.column_stack([*columns, played] if self._record == "w" else columns)
            self._log[past.logged + 1 :] = [entry]
        self._past = _Past(
            memory=followed,
            leader=leaders[-1].copy(),
            played=total_of(past.played, played),
            rounds=past.rounds + t.size,
            total=float(totals[-1]),
            losses=float(sums[-1]),
            squares=float(squares[-1]),
            strength=float(strengths[-1]),
            floor=None if floors is None else float(floors[-1]),
            last_loss=float(losses[-1]),
            weighted=past.weighted or (sample.weights is not None and bool((weights != 1).any())),
            unconverged=past.unconverged + (not converged),
            seconds=seconds,
            logged=past.logged + 1,
        )

    def _regrets(self, losses: Any, floors: Any, strengths: Any, rounds: Any) -> Any:
        """No fixed point's summed loss is below the leader's, less the most that Ψ can add."""
        excess = losses - floors + _ROUNDING * (np.abs(losses) + np.abs(floors))
        return (excess + np.where(strengths > 0, strengths * self._highest, 0)) / rounds

    def _regret_after(self, past: _Past) -> float:
        with np.errstate(all="ignore"):
            floor = past.floor
            if floor is None:
                floor = past.memory.floor(past.leader, past.total, past.strength)
            return float(self._regrets(past.losses, floor, past.strength, past.rounds))

    def _history(self) -> dict[str, Any]:
        import pandas as pd

        log = np.concatenate(self._log[: self._past.logged + 1])
        losses, t = log[:, 0].copy(), np.arange(1, len(log) + 1)
        objective = np.cumsum(losses) / t
        columns = {"iteration": t, "seconds": log[:, 1], "objective": objective, "gap": log[:, 2]}
        points = log[:, 3:].copy() if self._record == "w" else None
        return {"losses": losses, "points": points, "trace": pd.DataFrame(columns)}
