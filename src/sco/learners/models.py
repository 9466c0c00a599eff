"""What the estimators and the commands share: losses by name, one-vs-rest and defaults."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sco._checks import Array
from sco.learners.fit import Fit
from sco.problems import losses
from sco.problems.matrices import Matrix, is_sparse
from sco.problems.penalties import L1, L2, ElasticNet, Penalty
from sco.problems.samples import Labeled

CLASSIFICATION: dict[str, losses.ScoreLoss] = {
    "logistic": losses.Logistic(),
    "hinge": losses.Hinge(),
    "squared_hinge": losses.SquaredHinge(),
}
# Each takes Huber's threshold and the quantile.
REGRESSION: dict[str, Callable[[float, float], losses.ScoreLoss]] = {
    "squared": lambda threshold, q: losses.Squared(),
    "absolute": lambda threshold, q: losses.Absolute(),
    "huber": lambda threshold, q: losses.Huber(threshold),
    "quantile": lambda threshold, q: losses.Quantile(q),
}
_TOL = 1e-8


def penalty_of(l1: float, l2: float) -> Penalty | None:
    if l1 and l2:
        return ElasticNet(l1, l2)
    return L1(l1) if l1 else L2(l2) if l2 else None


def positive_classes(classes: int) -> range:
    """The class that each binary problem sets against the rest. Two classes need only one."""
    if classes < 2:
        raise ValueError(f"classification needs at least 2 classes, but there is {classes} class")
    return range(classes == 2, classes)


def signs(codes: Array, positive: int) -> Array:
    # In bytes until the end: a lookup or a `where` costs a tenth of a pass of SGD.
    chosen = codes == positive
    labels: Array = (chosen.view(np.int8) - (~chosen).view(np.int8)).astype(float)
    return labels


def winners(scores: Array) -> Array:
    """The predicted class numbers, from one score a row or one a class."""
    codes: Array = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
    return codes


def combined(fits: Sequence[Fit]) -> Fit:
    """The binary fits as one, with a row of w for each. Its gap holds for every one of them."""
    if len(fits) == 1:
        return fits[0]

    def over(name: str, combine: Callable[[list[Any]], Any]) -> Any:
        values = [getattr(fit, name) for fit in fits]
        return None if values[0] is None else combine(values)

    means = {name: over(name, lambda v: sum(v) / len(v)) for name in ("objective", "mean_loss")}
    return replace(
        fits[0],
        **means,
        **{name: over(name, np.stack) for name in ("w", "last")},
        **{name: over(name, max) for name in ("gap", "regret_bound", "n_iter")},
        converged=over("converged", all),
        guarantee="no theorem covers the classes of a one-vs-rest fit together",
    )


def default_epochs(rows: int) -> int:
    """Enough passes for about 30,000 steps, within reason."""
    return min(max(5, 30_000 // rows), 200)


def regression_tol(loss: losses.ScoreLoss, y: Array) -> float:
    """The default gap. It shrinks with small targets, for which even w = 0 would meet 1e-8."""
    with np.errstate(over="ignore", invalid="ignore"):
        spread = Labeled(np.ones((1, 1)), [np.nan_to_num(y.std())])
    return _scaled_tol(loss.values(np.zeros(1), spread)[0])


def center_tol(x: Matrix) -> float:
    """The same for a centre, by the widest range of a column."""
    values = x.data[:, None] if is_sparse(x) else x
    # A few rows usually settle it, and reducing many short rows is slow.
    for rows in values[:64], values:
        low = np.fmin.reduce(rows, axis=0, initial=np.inf)
        with np.errstate(over="ignore", invalid="ignore"):
            widest = (np.fmax.reduce(rows, axis=0, initial=-np.inf) - low).max()
        if widest >= 1:
            break
    return _scaled_tol(widest)


def _scaled_tol(scale: float) -> float:
    return _TOL * float(scale) if 0 < scale < 1 else _TOL
