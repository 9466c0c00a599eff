"""How fast each learner's excess risk falls."""

import math
from typing import TYPE_CHECKING

import numpy as np

from sco import _checks

if TYPE_CHECKING:
    import pandas as pd


def mean_excess(results: "pd.DataFrame") -> "pd.DataFrame":
    """The `mean`, its `stderr` and the `count` of excess risks, by learner and then by n."""
    import pandas as pd

    _checks.instance("results", results, pd.DataFrame, "the table that sco.simulate returns")
    if missing := [name for name in ("learner", "n", "excess_risk") if name not in results]:
        raise ValueError(f"results has no column {missing[0]!r}; sco.simulate's table does")
    if results["excess_risk"].isna().all():
        raise ValueError(
            "results holds no excess risk: that needs a distribution whose optimum is known"
        )
    sizes, excess = (pd.to_numeric(results[name], errors="coerce") for name in ("n", "excess_risk"))
    if not sizes.between(1, math.inf, "left").all():
        raise ValueError("the column 'n' of results must hold sample sizes of at least 1")
    if excess.count() < results["excess_risk"].count():
        raise ValueError("the column 'excess_risk' of results must hold numbers")
    keys = [results["learner"].to_numpy(), sizes.to_numpy(float)]
    # In units of each group's largest value, as squares could overflow or vanish.
    largest = excess.abs().groupby(keys).transform("max").to_numpy(float, na_value=math.nan)
    units = np.ldexp(0.5, np.frexp(largest)[1])
    scaled = pd.DataFrame(
        {"excess": excess.to_numpy(float, na_value=math.nan) / units, "unit": units}
    )
    groups = scaled.groupby(keys)
    values, unit = groups["excess"], groups["unit"].first()
    columns = {"mean": values.mean() * unit, "stderr": values.sem() * unit, "count": values.count()}
    means = pd.DataFrame(columns).rename_axis(["learner", "n"])
    return means.reindex(results["learner"].dropna().unique(), level="learner")


def rates(results: "pd.DataFrame", *, confidence: float = 0.95) -> "pd.DataFrame":
    """The least-squares line through log mean excess risk against log n, a row per learner.

    The line is excess ≈ `constant`·n^`slope`. [`low`, `high`] is a confidence interval for the
    slope over these sizes, from the scatter between trials; with one trial a size, from the
    scatter about the line. Only a positive mean has a logarithm: `sizes` counts those, and with
    fewer than two the row is NaN.
    """
    import pandas as pd

    _checks.fraction("confidence", confidence)
    lines = {
        learner: _line(means[(means["mean"] > 0) & (means["mean"] < math.inf)], confidence)
        for learner, means in mean_excess(results).groupby("learner", sort=False, observed=True)
    }
    columns = ["slope", "low", "high", "constant", "sizes"]
    return pd.DataFrame(list(lines.values()), pd.Index(list(lines), name="learner"), columns)


def margin_of(line: "pd.Series[float]") -> float:
    """Half the interval in a row of `rates`, rounded up to two decimals: noise never shows as 0."""
    return math.ceil(round(100 * (line["high"] - line["slope"]), 6)) / 100


def _line(means: "pd.DataFrame", confidence: float) -> tuple[float, float, float, float, int]:
    from scipy.special import stdtrit

    sizes = len(means)
    if sizes < 2:
        return math.nan, math.nan, math.nan, math.nan, sizes
    mean, stderr, count = means.to_numpy(float).T
    x, y = np.log(means.index.get_level_values("n").to_numpy(float)), np.log(mean)
    weights = (x - x.mean()) / np.sum((x - x.mean()) ** 2)
    slope = weights @ y
    intercept = y.mean() - slope * x.mean()
    if count.min() > 1:
        # The delta method, with Welch and Satterthwaite's degrees of freedom.
        terms = (weights * stderr / mean) ** 2
        variance = terms.sum()
        freedom = 1 / np.sum((terms / variance) ** 2 / (count - 1)) if variance else 1
    else:
        freedom = sizes - 2
        residuals = y - intercept - slope * x
        variance = residuals @ residuals / freedom * (weights @ weights) if freedom else math.nan
    margin = stdtrit(freedom, (1 + confidence) / 2) * math.sqrt(variance)
    with np.errstate(over="ignore"):
        return slope, slope - margin, slope + margin, np.exp(intercept), sizes
