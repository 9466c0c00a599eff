"""The stopping rule of every solver, with its trace, progress bar and warning."""

import math
import time
import warnings
from typing import Any

import numpy as np

from sco._checks import Array
from sco.learners.learner import Record

# The relative accuracy to which an objective can be computed at all.
_RESOLUTION = 1e-12


def carried(gap: float, objective: float, other: float) -> float:
    """What a gap at one point proves about another, less the digits that a large change loses."""
    return gap + (other - objective) + 1e-14 * abs(other - objective)


class ConvergenceWarning(UserWarning):
    """A solver stopped before it could certify the accuracy that was asked for."""


class Monitor:
    """Hears of each iteration, and says when to stop. Use it in a `with` block."""

    def __init__(
        self, tol: float, max_iter: int | None, record: Record = False, progress: bool = False
    ) -> None:
        self.tol, self.max_iter, self.record = tol, max_iter, record
        self.n_iter, self.objective, self.gap, self.converged = 0, math.inf, math.inf, False
        # Goes into `Fit.params`. A solver gives its name here, as "solver".
        self.params: dict[str, Any] = {}
        self._rows: list[tuple[int, float, float, float]] = []
        self._points: list[Array] = []
        self._start = time.perf_counter()
        self._bar: Any = None
        if progress:
            from tqdm.auto import tqdm

            self._bar = tqdm(total=max_iter, desc="solving", leave=False)

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def target(self, objective: float) -> float:
        """The gap that counts as converged."""
        return max(self.tol, _RESOLUTION * abs(objective)) if objective < math.inf else self.tol

    @property
    def on_last_iteration(self) -> bool:
        return self.max_iter is not None and self.n_iter + 1 >= self.max_iter

    def step(self, w: Array, objective: float, gap: float, *, stationary: bool = False) -> bool:
        """Ends an iteration at the feasible point w, and says whether to stop there.

        `gap` is proved, or inf; an earlier iteration's lower bound replaces it if that is better.
        `stationary` says that a smooth problem with no useful gap has passed a gradient test.
        """
        last = self.on_last_iteration
        inherited = carried(self.gap, self.objective, objective)
        self.gap = max(min(math.inf, gap, inherited), 0.0)  # in this order, NaN never wins
        self.gap, self.objective = float(self.gap), float(objective)
        self.converged = stationary or self.gap <= self.target(self.objective)
        self.skip((w, self.objective, self.gap))
        return self.converged or last

    def skip(self, shown: tuple[Array, float, float] | None = None) -> None:
        """Ends an iteration that decides nothing. A (w, objective, gap) is only for display."""
        self.n_iter += 1
        if shown is not None:
            w, objective, gap = shown
            if self.record:
                seconds = time.perf_counter() - self._start
                self._rows.append((self.n_iter, seconds, objective, max(gap, 0.0)))
            if self.record == "w":
                self._points.append(w.copy())
            if self._bar is not None:
                self._bar.set_postfix_str(f"objective {objective:.8g}, gap {gap:.2g}", False)
        if self._bar is not None:
            self._bar.update()

    def warn_if_unconverged(self) -> None:
        if self.converged:
            return
        capped = self.n_iter == self.max_iter
        warnings.warn(
            f"the solver stopped after {self.n_iter} iterations with gap {self.gap:.3g}, above "
            f"tol={self.tol:g}; " + ("raise max_iter" if capped else "it made no more progress"),
            ConvergenceWarning,
            stacklevel=4,
        )

    def records(self) -> dict[str, Any]:
        """The fields of the `Fit` that `record` asks for."""
        if not self.record:
            return {}
        import pandas as pd

        trace = pd.DataFrame(self._rows, columns=["iteration", "seconds", "objective", "gap"])
        return {"trace": trace, "points": np.array(self._points) if self._points else None}
