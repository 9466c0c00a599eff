"""`sco simulate`: the paper's separation, or the same learners on another instance."""

import argparse
import contextlib
import inspect
import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sco
from sco import instances
from sco.analysis.trials import AnyLearner

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import pandas as pd

_SIZES = {
    "mask": [6, 10, 14, 18, 22],
    "shift": [6, 10, 14, 18, 22],
    "center-of-mass": [6, 10, 14, 18, 22],
    "feldman": [4, 8, 12, 16],
    "overfitting-descent": [4, 6, 8, 10],
}
_OTHER_SIZES = [16, 64, 256, 1024]
_MASKED = ("mask", "shift", "center-of-mass")
_LARGEST_EXPONENT = 62
_COLUMNS = {"empirical_risk": "empirical", "excess_risk": "excess", "bound": "bound"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--instance",
        choices=list(instances.NAMED),
        default="shift",
        metavar="NAME",
        help=f"one of {', '.join(instances.NAMED)} (default: shift, the centre of points with "
        "missing coordinates)",
    )
    add("--n", type=_sizes, nargs="+", help="sample sizes (default for shift: 6 10 14 18 22)")
    add("--dim", type=_dimension, help="such as 1000, 2^20 or inf (default for shift: 2^n)")
    add("--trials", type=int, default=40, help="samples of each size (default: 40)")
    add("--seed", type=int, default=0, help="fixes every sample (default: 0)")
    add("--jobs", type=int, metavar="CORES", help="cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add("--out", type=Path, metavar="DIR", help="keep trials in this folder, and resume from it")
    add("--plot", type=Path, metavar="FILE", help="draw excess risk against n (.png, .pdf, .svg)")


def run(args: argparse.Namespace) -> None:
    sizes = [n for words in args.n for n in words] if args.n else None
    sizes = sorted(sizes or _SIZES.get(args.instance, _OTHER_SIZES))
    instance_at = cache(lambda n: _instance(args.instance, n, args.dim))
    ax = None if args.plot is None else _axes(args.plot, args.out)
    with _cluster(args.scheduler) as executor:
        results = sco.simulate(
            lambda n: instance_at(n).problem,
            lambda n: instance_at(n).distribution,
            lambda n: _learners(args.instance, n),
            n=sizes,
            trials=args.trials,
            seed=args.seed,
            n_jobs=args.jobs,
            executor=executor,
            out=args.out,
        )
    lead = {"n": [str(n) for n in sizes]}
    if args.instance in _MASKED:
        truths: dict[int, Any] = {n: instance_at(n).distribution for n in sizes}
        lead["d"] = [_power(truth.dim) for truth in truths.values()]
        lead["unseen"] = [_count_unseen(truths[n], n, args.trials, args.seed) for n in sizes]
    print(_report(args.instance, args.trials, lead, results))
    if ax is not None:
        sco.plot.excess_risk(results, ax=ax)
        ax.figure.savefig(args.plot, dpi=200)
    if "failures" in results.attrs:
        raise ValueError("some trials failed, and the means leave them out")


def _sizes(text: str) -> list[int]:
    if not re.fullmatch(r"\d+(,\d+)*,?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return [int(word) for word in text.split(",") if word]


def _dimension(text: str) -> float | str:
    if text in ("2^n", "2**n"):
        return "2^n"
    if match := re.fullmatch(r"(2\^|2\*\*)(\d{1,3})|\d+", text):
        return 1 << int(match[2]) if match[1] else int(text)
    if text == "inf":
        return math.inf
    raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 2^K, 2^n or inf")


def _instance(name: str, n: int, dim: Any) -> instances.Instance:
    if dim is None and name not in _MASKED:
        return instances.by_name(name, n)
    if "dim" not in inspect.signature(instances.NAMED[name]).parameters:
        raise ValueError(f"--dim does not go with {name}, which sets its own dimension")
    if dim in (None, "2^n"):
        if n > _LARGEST_EXPONENT:
            raise MemoryError(f"d = 2^{n} does not fit in memory; try --dim inf, or a smaller --n")
        dim = 2**n
    return instances.by_name(name, n, dim=dim)


def _learners(name: str, n: int) -> dict[str, AnyLearner]:
    """First the learner that the instance is built to mislead, if there is one."""
    first: dict[str, Any] = {"ERM": sco.ERM()}
    if name in _MASKED:
        first = {"unseen-coordinate ERM": sco.ERM(ties="unseen")}
    elif name == "feldman":
        first = {"worst ERM": instances.feldman_erm}
    elif name.endswith("descent"):
        first = {"full-batch descent": sco.GradientDescent(steps=n, step=1 / math.sqrt(n))}
    return first | {"SGD": sco.SGD(), "regularised ERM": sco.RegularizedERM()}


def _axes(path: Path, out: Path | None) -> Any:
    """Made before the study, so that a figure that cannot be saved costs no time."""
    from matplotlib.figure import Figure

    import sco.plot  # noqa: F401  (says what to install)

    figure = Figure(layout="constrained")
    formats = figure.canvas.get_supported_filetypes()
    if path.suffix[1:].lower() not in formats:
        raise ValueError(f"--plot needs a file name that ends in one of .{', .'.join(formats)}")
    if not path.parent.is_dir() and path.parent != out:
        raise ValueError(f"--plot: there is no folder {path.parent}")
    return figure.add_subplot()


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator["Executor | None"]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise ImportError('--scheduler needs Dask: pip install "dask[distributed]"') from None
    with Client(address, timeout=10) as client:  # type: ignore[no-untyped-call]
        yield client.get_executor()


def _count_unseen(truth: Any, n: int, trials: int, seed: int) -> str:
    samples = (truth.sample(n, sco.trial_seed(seed, n, trial)) for trial in range(trials))
    return f"{sum(len(sample.unseen(limit=1)) for sample in samples)}/{trials}"


def _power(dim: float) -> str:
    exponent = math.log2(dim)
    return f"2^{exponent:.0f}" if exponent.is_integer() and dim == 2 ** int(exponent) else str(dim)


def _report(name: str, trials: int, lead: dict[str, list[str]], results: "pd.DataFrame") -> str:
    groups = {"": lead}
    for learner, rows in results.groupby("learner", sort=False):
        means = rows.groupby("n")[list(_COLUMNS)].mean()
        groups[str(learner)] = {
            title: [_number(value) for value in means[column]] for column, title in _COLUMNS.items()
        }
    lines = [f"Instance {name}: means over {trials} trials.", "", *_table(groups), ""]
    if "unseen" in lead:
        lines.append("unseen     trials in which some coordinate was observed by no example")
    lines += [
        "empirical  risk on the sample that was learnt from",
        "excess     exact population risk, less the least possible",
        "bound      what a theorem guarantees of the mean excess (-: none applies)",
    ]
    return "\n".join(lines)


def _number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{round(value, 4) + 0.0:.4f}" if abs(value) < 10 else f"{value:.4g}"


def _table(groups: dict[str, dict[str, list[str]]]) -> list[str]:
    """Columns side by side, under the title of their group."""
    blocks = []
    for title, columns in groups.items():
        cells = [[heading, *values] for heading, values in columns.items()]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in cells]
        rows = [" ".join(row) for row in zip(*padded, strict=True)]
        width = max(len(title), len(rows[0]))
        blocks.append([title.center(width), *(row.rjust(width) for row in rows)])
    return [" | ".join(parts).rstrip() for parts in zip(*blocks, strict=True)]
