"""The outcomes as one self-contained HTML page."""

import base64
import html
import inspect
import io
import re
from collections.abc import Sequence
from importlib.resources import files
from itertools import cycle
from string import Template
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from sco import instances
from sco.experiments.claims import Outcome, text
from sco.experiments.claims.lab import STANDARD_ERRORS, Lab

_COLOURS = ("#0b63a5", "#c4500a", "#17845a", "#8a4fa0")
_PICTURED_SEED = 1
_FORMULA_SPACES = re.compile(
    r"(?<=[−+=≤≥±]) | (?=[−+=≤≥±] |ln\(|tanh\()|(?<=\bsup) |(?<=\b[EΣ]) |(?<=[⟨(][wu][,;]) "
)
_STYLE = {
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e9ecf1",
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.hashsalt": "sco",
}


def render(outcomes: Sequence[Outcome], *, quick: bool, seed: int) -> str:
    contents: list[str] = []
    sections: list[str] = []
    for name, part in text()["parts"].items():
        if members := [outcome for outcome in outcomes if outcome.claim.part == name]:
            title = _typeset(f"{len(sections) + 1}. {part['title']}")
            entries = "".join(map(_entry, members))
            contents.append(f"<div><b>{title}</b><ul>{entries}</ul></div>")
            articles = "\n".join(map(_article, members))
            sections.append(f"<h2>{title}</h2><p>{_typeset(part['summary'])}</p>\n{articles}")
    passed, shown = sum(o.passed for o in outcomes), {o.claim.id for o in outcomes}
    count = _marked(passed == len(outcomes), f"{passed} of {len(outcomes)} claims hold.")
    checks = sum(len(outcome.lab.checks) for outcome in outcomes)
    page = files(__package__).joinpath("page.html").read_text("utf-8")
    page = Template(_unbroken(page)).substitute(
        summary=f"{count} {checks} checks; {'quick' if quick else 'full'} run, seed {seed}.",
        masks=_masks(),
        errors=STANDARD_ERRORS,
        contents="\n".join(contents),
        parts="\n".join(sections),
        errata="\n".join(
            _erratum(k, erratum, shown) for k, erratum in enumerate(text()["errata"], 1)
        ),
    )
    # The map links to claims that this run may have left out.
    targets = set(re.findall(r' id="([\w-]+)"', page))
    return re.sub(r' href="#([\w-]+)"', lambda link: link[0] if link[1] in targets else "", page)


def _typeset(prose: str) -> str:
    def script(match: re.Match[str]) -> str:
        tag = "sub" if match[1] == "_" else "sup"
        return f"<{tag}>{match[2].strip('{}')}</{tag}>"

    return re.sub(r"([_^])(\{.*?\}|\w)", script, html.escape(_unbroken(prose)))


def _unbroken(prose: str) -> str:
    """Keeps each formula on one line."""
    # Browsers also break after a bar, unless a word joiner follows it.
    return _FORMULA_SPACES.sub("\u00a0", prose).replace("|", "|\u2060")


def _masks() -> str:
    """A real sample of Mask as a grid, with the columns that it never observes marked."""
    sample: Any = instances.mask(60).distribution.sample(5, seed=_PICTURED_SEED)
    unseen = set(sample.unseen().tolist())
    return "".join(
        f'<rect x="{15 * j}" y="{15 * i}" width="13" height="13" '
        f'fill="{_COLOURS[0] if seen else _COLOURS[1] if j in unseen else "#e9ecf1"}"/>'
        for (i, j), seen in np.ndenumerate(sample.to_arrays()[1])
    )


def _marked(passed: bool, words: str) -> str:
    return f'<span class="{"pass" if passed else "fail"}">{words}</span>'


def _tick(passed: bool) -> str:
    return _marked(passed, "✓" if passed else "✗")


def _entry(outcome: Outcome) -> str:
    claim = outcome.claim
    return f'<li>{_tick(outcome.passed)} <a href="#{claim.id}">{_typeset(claim.title)}</a></li>'


def _erratum(number: int, erratum: list[str], shown: set[str]) -> str:
    title, correction, claim = erratum
    link = f' <a class="verdict" href="#{claim}">{claim}</a>' if claim in shown else ""
    return f'<li id="erratum-{number}"><b>{_typeset(title)}.</b> {_typeset(correction)}{link}</li>'


def _article(outcome: Outcome) -> str:
    claim, lab, main = outcome.claim, outcome.lab, outcome.headline
    result = html.escape(outcome.error or "")
    if main and not result:
        numbers = f"predicted {main.prediction}, measured {main.measurement}".replace("-", "−")
        result = f"{html.escape(_unbroken(main.label))}:<br>{numbers}"
    corrections = "".join(
        f' · <a href="#erratum-{number}">erratum\u00a0{number}</a>'
        for number, (_, _, concerned) in enumerate(text()["errata"], 1)
        if concerned == claim.id
    )
    rows = "".join(
        f"<tr><td>{html.escape(check.label)}<td>{check.prediction}<td>{check.measurement}"
        f"<td>{check.allowance:.2g}<td>{_tick(check.passed)}"
        for check in lab.checks
    )
    description = html.escape(f"{lab.y_label} against {lab.x_label}")
    return f"""<article id="{claim.id}"><div>
<h3>{_typeset(claim.title)}</h3>
<p class="source">{_typeset(claim.source)}{corrections} · <code>sco reproduce {claim.id}</code></p>
<p class="statement">{_typeset(claim.statement)}</p>
<p><b>Why.</b> {_typeset(claim.why)}</p>
<p><b>Experiment.</b> {_typeset(claim.experiment)}</p>
<p class="verdict">{_marked(outcome.passed, "✓ Holds." if outcome.passed else "✗ Fails.")}
{result}</p></div>
<img alt="{description}" src="data:image/svg+xml;base64,{_plot(lab)}">
<details{"" if outcome.passed else " open"}>
<summary>All {len(lab.checks)} checks, and the code</summary>
<table><tr><th>Check<th>Predicted<th>Measured<th>Difference allowed<th>{rows}</table>
<pre>{html.escape(inspect.getsource(claim.function))}</pre></details></article>"""


def _plot(lab: Lab) -> str:
    with style.context(["default", _STYLE]):
        figure = Figure(figsize=(5.2, 3.5))
        axes = figure.add_axes((0.15, 0.14, 0.82, 0.7))
        colour = _COLOURS[0]
        styles = zip(cycle(_COLOURS), cycle("os^D"), cycle((6.5, 4.5, 6, 4.5)))
        for curve in lab.curves:
            order = np.argsort(curve.x)
            x = np.take(curve.x, order)
            if not curve.y:
                axes.plot(x, np.take(curve.line, order), "--", color=colour, label=curve.label)
                continue
            colour, marker, size = next(styles)
            if curve.line:
                axes.plot(x, np.take(curve.line, order), color=colour, linewidth=1.2)
            y, error = np.transpose([(point.value, point.stderr) for point in curve.y])[:, order]
            axes.vlines(x, y - 2 * error, y + 2 * error, color=colour)
            axes.plot(x, y, marker, color=colour, markersize=size, label=curve.label)
        if "y" not in lab.log:
            axes.axhline(0, color="#c4cad4", linewidth=0.8, zorder=1)
        if all(isinstance(x, int) for curve in lab.curves for x in curve.x):
            axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=(1, 2, 5, 10)))
        axes.set(xlabel=lab.x_label, ylabel=lab.y_label)
        for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
            if name in lab.log and axis.get_data_interval()[1] > 0:
                axes.set(**{f"{name}scale": "log"})
                low, high = axis.get_view_interval()
                axis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 2, 5)))
                axis.set_minor_locator(NullLocator())
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        if lab.curves:
            axes.legend(loc="lower left", bbox_to_anchor=(-0.03, 1.01), ncols=2, borderpad=0)
        drawing = io.BytesIO()
        figure.savefig(drawing, format="svg", metadata={"Date": None, "Creator": None})
    return base64.b64encode(drawing.getvalue()).decode()
