"""Figures, drawn with matplotlib. Each function draws on `ax`, or a new figure, and returns it."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

import sco
from sco import _checks
from sco.experiments.slopes import margin_of, mean_excess

try:
    from matplotlib import ticker
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install matplotlib") from error

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["excess_risk", "regret", "stability", "trace"]

_MARKERS = "osD^vP*X"  # so that the figure survives printing in grey
_MOST_MARKERS, _MOST_SIZE_TICKS = 30, 9
_BELOW: dict[str, Any] = {
    "loc": "upper center",
    "bbox_to_anchor": (0.5, 0),
    "borderaxespad": 4,
    "ncols": 2,
    "frameon": False,
}


def excess_risk(
    results: "pd.DataFrame",
    *,
    ax: Axes | None = None,
    confidence: float = 0.95,
    bounds: bool = True,
    slopes: bool = True,
) -> Axes:
    """Each learner's mean excess risk against n, from `sco.simulate`, on log-log axes.

    The band is a `confidence` interval for the mean, the dashed line the mean bound, and the dotted
    line the fit of `sco.rates`. If a mean is 0 or less, the axis turns linear near 0 to show it,
    and that learner gets no slope. A bound that starts ten times too high and grows with n is left
    out, as it would squash the rest.
    """
    means, lines = mean_excess(results), sco.rates(results, confidence=confidence)
    figure = _Figure(ax, "sample size n", "mean excess risk")
    for name, line in lines.iterrows():
        rows: Any = means.xs(name)
        n, label = rows.index.to_numpy(float), str(name)
        fitted = slopes and line.sizes == rows["mean"].count() > 1
        if fitted:
            margin = "" if math.isnan(line.high) else f" ± {margin_of(line):.2f}"
            label += f" (slope {line.slope:z.2f}{margin})".replace("-", "−")
        margins = rows["stderr"] * stdtrit(rows["count"] - 1, (1 + confidence) / 2)
        color = figure.means(label, n, rows["mean"].to_numpy(), margins.to_numpy())
        if fitted:
            figure.guide("fitted slope", ":", color, n, line.constant * n**line.slope)
        if bounds and "bound" in results:
            mine = results[(results["learner"] == name) & results["excess_risk"].notna()]
            # A bound that some trials lack says nothing of the mean.
            bound = mine["bound"].fillna(math.inf).groupby(mine["n"]).mean()
            if not (bound.size and bound.iloc[-1] > bound.iloc[0] > 10 * rows["mean"].max()):
                figure.guide("bound", "--", color, bound.index, _positive(bound))
    return figure.finish_by_size(results["n"])


def stability(results: Mapping[Any, Any], *, ax: Axes | None = None) -> Axes:
    """Stability against n, from `{n: sco.stability(...)}` or `{name: {n: ...}}`, on log-log axes.

    The band is two standard errors about the mean; the largest change seen and the bound follow it.
    """
    _checks.instance("results", results, Mapping, "a dict {n: sco.stability(..., n=n)}")
    if not results:
        raise ValueError("results is empty")
    named = all(isinstance(value, Mapping) for value in results.values())
    curves = results if named else {"mean": results}
    figure = _Figure(ax, "sample size n", "change in loss")
    for name, by_size in curves.items():
        n = sorted(by_size)
        mean, stderr, largest, bound = (
            np.array([getattr(by_size[size], field) for size in n], dtype=float)
            for field in ("mean", "stderr", "max", "bound")
        )
        color = figure.means(str(name), np.array(n), mean, 2 * stderr)
        figure.guide("largest seen", ":", color, n, _positive(largest))
        figure.guide("bound", "--", color, n, _positive(bound))
    return figure.finish_by_size([n for by_size in curves.values() for n in by_size])


def regret(
    fits: sco.Fit | Mapping[str, sco.Fit],
    problem: sco.Problem,
    sample: Any,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Cumulative regret by round, of a fit or `{name: fit}` made with `record=True`.

    A dashed line is the bound on the regret at the last round.
    """
    named = _named(fits, "regret")
    totals = {
        name: sco.regret(fit, problem, sample, cumulative=True) for name, fit in named.items()
    }
    figure = _Figure(ax, "round", "cumulative regret")
    for name, total in totals.items():
        rounds = len(total)
        color = figure.curve(name, np.arange(1, rounds + 1), total)
        if (bound := named[name].regret_bound) is not None:
            figure.guide("bound at the end", "--", color, [1, rounds], [bound * rounds] * 2)
    return figure.finish()


def trace(
    fits: sco.Fit | Mapping[str, sco.Fit],
    *,
    ax: Axes | None = None,
    x: str = "iteration",
    y: str | None = None,
) -> Axes:
    """The course of a fit or `{name: fit}` made with `record=True`.

    `x` is "iteration" or "seconds". `y` is "gap", on a log scale, or "objective"; by default the
    gap, if every fit has one to show.
    """
    _checks.choice("x", x, ("iteration", "seconds"))
    _checks.choice("y", y, ("gap", "objective", None))
    traces = {}
    for name, fit in _named(fits, "").items():
        if fit.trace is None:
            raise ValueError("the fit has no trace: make it with record=True")
        traces[name] = fit.trace
    if y is None:
        certified = all(
            rows["gap"].between(0, math.inf, "neither").any() for rows in traces.values()
        )
        y = "gap" if certified else "objective"
    figure = _Figure(ax, x, "certified gap" if y == "gap" else y)
    for name, rows in traces.items():
        figure.curve(name, rows[x], rows[y])
    if y == "gap":
        figure.ax.set_yscale("log")
    if x == "iteration":
        figure.ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5]))
    return figure.finish()


def _named(fits: sco.Fit | Mapping[str, sco.Fit], default: str) -> Mapping[str, sco.Fit]:
    named = fits if isinstance(fits, Mapping) else {default: fits}
    for fit in named.values():
        _checks.instance("fits", fit, sco.Fit, "a sco.Fit, or a dict of them by name")
    return named


class _Figure:
    """Axes with one colour a learner, and one legend entry a kind of guide line."""

    def __init__(self, ax: Axes | None, xlabel: str, ylabel: str) -> None:
        if ax is None:
            import matplotlib.pyplot as plt

            ax = plt.subplots(layout="constrained")[1]
        self.ax = _checks.instance("ax", ax, Axes, "matplotlib axes")
        self.ax.set(xlabel=xlabel, ylabel=ylabel)
        self.entries = list(zip(*ax.get_legend_handles_labels(), strict=True))
        self.curves = len(self.entries)
        self.guides: dict[str, Line2D] = {}

    def curve(self, label: str, x: Any, y: Any) -> Any:
        """Hollow markers, each curve's own, keep it in sight where another lies on top of it."""
        stride = 1 if len(x) <= _MOST_MARKERS else len(x) // 8
        (line,) = self.ax.plot(
            x,
            y,
            label=label,
            marker=_MARKERS[self.curves % len(_MARKERS)],
            markevery=(stride * (self.curves % 5) // 5, stride),
            fillstyle="none",
        )
        self.curves += 1
        if label:
            self.entries.append((line, label))
        return line.get_color()

    def means(self, label: str, n: Any, mean: Any, margin: Any) -> Any:
        color = self.curve(label, n, mean)
        # A band that reaches 0 has no end on a log scale, and must not set the limits.
        low = np.where(mean > 0, np.maximum(mean - margin, mean / 10), mean - margin)
        self.ax.fill_between(n, low, mean + margin, color=color, alpha=0.2, linewidth=0)
        return color

    def guide(self, kind: str, linestyle: Any, color: Any, x: Any, y: Any) -> None:
        y = np.asarray(y, dtype=float)
        if np.isfinite(y).any():
            marker = "_" if len(y) == 1 else None
            self.ax.plot(x, y, color=color, linestyle=linestyle, linewidth=1.1, marker=marker)
            self.guides[kind] = Line2D([], [], color="0.3", linestyle=linestyle, linewidth=1.1)

    def finish_by_size(self, sizes: Any) -> Axes:
        sizes = np.unique(sizes)
        self.ax.set_xscale("log")
        self._scale_vertically()
        if len(sizes) <= _MOST_SIZE_TICKS:
            self.ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
            self.ax.xaxis.set_minor_locator(ticker.NullLocator())
        return self.finish()

    def _scale_vertically(self) -> None:
        """Logarithmic; if a curve reaches 0, then only down to the lowest of those that do not."""
        curves = [np.asarray(line.get_ydata(), dtype=float) for line in self.ax.lines]
        curves = [finite for y in curves if (finite := y[np.isfinite(y)]).size]
        lows = [y.min() for y in curves if y.min() > 0]
        if lows and len(lows) == len(curves):
            self.ax.set_yscale("log")
        elif largest := max((np.abs(y).max() for y in curves), default=0):
            linear = 10.0 ** math.floor(math.log10(min([*lows, largest / 100])))
            self.ax.set_yscale("symlog", linthresh=linear, linscale=0.5)
            self.ax.autoscale_view()

    def finish(self) -> Axes:
        self.ax.grid(alpha=0.25)
        figure: Any = self.ax.figure
        # Below the axes a legend hides no curve, but only a layout engine makes room there.
        place = _BELOW if len(figure.axes) == 1 and figure.get_constrained_layout() else {}
        if entries := self.entries + [(line, kind) for kind, line in self.guides.items()]:
            lines, names = zip(*entries, strict=True)
            legend = self.ax.legend(lines, [" "] * len(lines), fontsize="small", **place)
            # Names stay text: an underscore could hide one, and dollar signs start a formula.
            for text, name in zip(legend.get_texts(), names, strict=True):
                text.set(text=name, parse_math=False)
        return self.ax


def _positive(values: Any) -> Any:
    values = np.asarray(values, dtype=float)
    return np.where((values > 0) & (values < math.inf), values, math.nan)
