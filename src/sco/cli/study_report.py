"""What `sco simulate` prints: plain ASCII, within 80 columns."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

import sco
from sco.experiments.slopes import margin_of

if TYPE_CHECKING:
    import pandas as pd

_WIDTH, _BAR = 79, 10
_TASKS = {
    "shift": "find the centre of points that each show a random half of their coordinates",
    "mask": "shift with its centre at 0, where SGD and regularised ERM start and stay",
    "center-of-mass": "mask with the squared loss, whose population risk is strongly convex",
    "coin": "bet on a coin whose bias n tosses can barely detect",
    "ridge": "a strongly convex problem, on which excess risk falls like 1/n",
    "feldman": "in modest dimension, a bad minimiser lasts until 2^n passes the code's size",
    "overfitting-descent": "full-batch descent overfits where SGD does not",
    "unstable-descent": "a rare example sends full-batch descent far, at almost no cost in risk",
}
_HEADINGS = "empirical risk", "excess risk", "std. error", "bound"
_KEY = {
    "unseen": "trials in which some coordinate was observed by no example",
    "empirical risk": "the mean loss on the sample that was learnt from",
    "excess risk": "the exact population risk, less the least possible (the bars)",
    "bound": "what a theorem guarantees of the mean excess risk, if any does",
}


def report(
    name: str, results: "pd.DataFrame", dims: dict[int, float], unseen: dict[int, list[bool]]
) -> str:
    """`dims`, and which trials had an `unseen` coordinate, are by n; both empty without masks."""
    trials = results["trial"].nunique()
    opening = (
        f"Instance {name}: {_TASKS[name]}. Means over {_trials(trials)} at each sample size n."
    )
    key = [f"{term:16}{meaning}" for term, meaning in _KEY.items() if unseen or term != "unseen"]
    parts = [textwrap.fill(opening, _WIDTH), _table(results, dims, unseen), "\n".join(key)]
    if name == "shift" and any(map(any, unseen.values())) and "failures" not in results.attrs:
        parts.append(textwrap.fill(_lesson(results, unseen), _WIDTH))
    return "\n\n".join(parts)


def title(name: str, trials: int, dims: dict[int, float]) -> str:
    """For the figure."""
    dimension = ""
    if len(set(dims.values())) > 1:
        dimension = " in $d = 2^n$"
    elif dims:
        dimension = f" in d = {_power(max(dims.values())).replace('inf', '∞')}"
    subject = (
        "The centre of points with missing coordinates" if name == "shift" else name.capitalize()
    )
    return f"{subject}{dimension}, {_trials(trials)}"


def _table(results: "pd.DataFrame", dims: dict[int, float], unseen: dict[int, list[bool]]) -> str:
    """A block of rows under each learner's name, so that a column reads as n grows."""
    means: Any = results.groupby(["learner", "n"], sort=False).agg(
        empirical=("empirical_risk", "mean"),
        excess=("excess_risk", "mean"),
        error=("excess_risk", "sem"),
        bound=("bound", lambda bounds: bounds.mean(skipna=False)),
    )
    sizes = means.index.get_level_values("n")
    columns = {"n": [str(n) for n in sizes]}
    if unseen:
        columns["d"] = [_power(dims[n]) for n in sizes]
        columns["unseen"] = [f"{sum(unseen[n])}/{len(unseen[n])}" for n in sizes]
    # Enough for two digits of the worst learner at its best size.
    least = means["excess"].groupby("n").max().min()
    style = "z.4f"
    if 0 < least < 1e-3:
        style = f"z.{1 - math.floor(math.log10(least))}f" if least > 1e-6 else "z.1e"
    for heading, column in zip(_HEADINGS, means, strict=True):
        columns[heading] = [_number(value, style) for value in means[column]]
    cells = [[heading, *values] for heading, values in columns.items()]
    padded = [[cell.rjust(2 + max(map(len, column))) for cell in column] for column in cells]
    header, *rows = map("".join, zip(*padded, strict=True))
    lengths = (_BAR * means["excess"] / max(means["excess"].max(), 1e-4)).fillna(0).round()
    lines, named = [header], None
    for (learner, _), row, length in zip(means.index, rows, lengths, strict=True):
        if learner != named:
            lines.append(learner + _rate(results[results["learner"] == learner]))
            named = learner
        lines.append(f"{row}  {'#' * int(length)}".rstrip())
    return "\n".join(lines)


def _rate(rows: "pd.DataFrame") -> str:
    """Only where excess risk is positive at every size, and falls beyond doubt."""
    if rows["excess_risk"].isna().all():
        return ""
    line = sco.rates(rows).iloc[0]
    if line["sizes"] < rows["n"].nunique() or not line["high"] < 0:
        return ""
    return f" (log-log slope {line['slope']:.2f} +/- {margin_of(line):.2f})"


def _lesson(results: "pd.DataFrame", unseen: dict[int, list[bool]]) -> str:
    exposed = results[[unseen[n][t] for n, t in zip(results["n"], results["trial"], strict=True)]]
    erm, sgd, regularised = exposed.groupby("learner", sort=False)["excess_risk"].mean()
    return (
        "Moving along an unseen coordinate costs nothing on the sample, so a perfect fit can be "
        f"far from the truth. In the {_trials(len(exposed) // 3)} that had one, ERM's mean excess "
        f"risk was {erm:.3f}, against {sgd:.3f} for SGD and {regularised:.3f} for regularised ERM, "
        "whose bounds do not depend on d."
    )


def _trials(count: int) -> str:
    return f"{count:,} trial{'s' * (count != 1)}"


def _power(dim: float) -> str:
    exponent = math.log2(dim)
    return f"2^{exponent:.0f}" if exponent.is_integer() and dim == 2 ** int(exponent) else str(dim)


def _number(value: float, style: str) -> str:
    if math.isnan(value):
        return "-"
    return format(value, style) if abs(value) < 10 else f"{value:.4g}"
