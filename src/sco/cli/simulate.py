"""`sco simulate`: the paper's separation, or the same learners on another instance."""

import argparse
import contextlib
import importlib
import inspect
import math
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sco
from sco import _checks, instances
from sco._atomic import replacing
from sco.analysis.trials import AnyLearner
from sco.cli import study_report

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MASKED = ("mask", "shift", "center-of-mass")
_SIZES = dict.fromkeys(_MASKED, (4, 10, 16, 22)) | {
    "feldman": (4, 8, 12, 16),
    "overfitting-descent": (4, 6, 8, 10),
    "unstable-descent": (8, 16, 32, 64),
}
_OTHER_SIZES = 16, 64, 256, 1024
_TRIALS = 100
_LARGEST_EXPONENT = 62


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
    sizes = " ".join(map(str, _SIZES["shift"]))
    add("--n", type=_sizes, nargs="+", help=f"sample sizes (default for shift: {sizes})")
    add("--dim", type=_dimension, help="such as 1000, 2^20 or inf (default for shift: 2^n)")
    add("--trials", type=int, default=_TRIALS, help="samples of each size (default: %(default)s)")
    add("--seed", type=int, default=0, help="fixes every sample (default: 0)")
    add("--jobs", type=int, metavar="CORES", help="cores to use (default: all)")
    add("--scheduler", metavar="ADDRESS", help="run on the Dask cluster with this scheduler")
    add("--out", type=Path, metavar="DIR", help="keep trials in this folder, and resume from it")
    add("--plot", type=Path, metavar="FILE", help="draw excess risk against n (.png, .pdf, .svg)")


def run(args: argparse.Namespace) -> None:
    given = {n for words in args.n or () for n in words}
    sizes = sorted(given or _SIZES.get(args.instance, _OTHER_SIZES))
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
    dims, unseen = {}, {}
    if args.instance in _MASKED:
        truths: dict[int, Any] = {n: instance_at(n).distribution for n in sizes}
        dims = {n: truth.dim for n, truth in truths.items()}
        unseen = {n: _has_unseen(truth, n, args.trials, args.seed) for n, truth in truths.items()}
    print(study_report.report(args.instance, results, dims, unseen))
    if ax is not None:
        sco.plot.excess_risk(results, ax=ax)
        ax.set_title(study_report.title(args.instance, args.trials, dims))
        with replacing(args.plot) as file:
            ax.figure.savefig(file, format=args.plot.suffix[1:].lower(), dpi=125)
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
        if n > _LARGEST_EXPONENT or (name in _MASKED and not _fits(2**n)):
            raise MemoryError(f"d = 2^{n} does not fit in memory; try --dim inf, or a smaller --n")
        dim = 2**n
    return instances.by_name(name, n, dim=dim)


def _fits(dim: int) -> bool:
    """Whether SGD has room for its two vectors."""
    return 16 * dim < _checks.available_memory()


def _learners(name: str, n: int) -> dict[str, AnyLearner]:
    """First the learner that the instance is built to mislead, if there is one."""
    first: dict[str, Any] = {"ERM": sco.ERM()}
    if name in _MASKED:
        first = {"unseen-coordinate ERM": sco.ERM(ties="unseen")}
    elif name == "feldman":
        first = {"worst ERM": instances.feldman_erm}
    elif name.endswith("descent"):
        first = {"full-batch descent": sco.GradientDescent(steps=n, step=1 / math.sqrt(n))}
    # The theorem's 2L/(B√n), for a loss whose L = 2 the problem cannot know.
    lam = 4 / math.sqrt(n) if name == "center-of-mass" else None
    return first | {"SGD": sco.SGD(), "regularised ERM": sco.RegularizedERM(lam=lam)}


def _axes(path: Path, out: Path | None) -> Any:
    """Made before the study, so that a figure that cannot be saved costs no time."""
    importlib.import_module("sco.plot")  # says what to install
    from matplotlib.figure import Figure

    ax = Figure((6.8, 4.8), layout="constrained").add_subplot()
    formats = sorted(ax.figure.canvas.get_supported_filetypes().keys() - {"pgf"})  # needs LaTeX
    if path.suffix[1:].lower() not in formats:
        raise ValueError(f"--plot needs a file name that ends in one of .{', .'.join(formats)}")
    if not path.parent.is_dir() and path.parent != out:
        raise ValueError(f"--plot: there is no folder {path.parent}")
    return ax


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


def _has_unseen(truth: Any, n: int, trials: int, seed: int) -> list[bool]:
    samples = (truth.sample(n, sco.trial_seed(seed, n, trial)) for trial in range(trials))
    return [len(sample.unseen(limit=1)) > 0 for sample in samples]
