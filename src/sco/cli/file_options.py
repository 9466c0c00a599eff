"""What `fit`, `predict` and `center` share: options, and printing JSON."""

import argparse
import json
import math
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sco.files.opening import FORMATS
from sco.files.source import Request
from sco.learners.models import penalty_of
from sco.problems import Ball, Box, L1Ball, Problem, Simplex
from sco.problems.domains import Domain
from sco.problems.losses import Loss


def add_file(parser: argparse.ArgumentParser, *, skip: bool = True) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        type=Path,
        help="svmlight, CSV, TSV, .npy or .npz; may be compressed; - is standard input",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    group = parser.add_argument_group("reading", "Each is found from the file unless given.")
    group.add_argument("--format", choices=FORMATS)
    group.add_argument("--separator", metavar="CHAR", help="between fields; 'tab' for a tab")
    group.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="a point or a comma")
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help="names come first")
    group.add_argument("--encoding", default="utf-8-sig", help="such as cp1252 (default: UTF-8)")
    if skip:
        parser.add_argument(
            "--skip", action="append", default=[], metavar="COLUMN", help="leave out; may repeat"
        )


@contextmanager
def request_of(args: argparse.Namespace, **wanted: Any) -> Iterator[Request]:
    """What to read. A pipe is first copied to a temporary file, since it is read more than once."""
    request = Request(
        path=args.file,
        format=args.format,
        separator="\t" if args.separator in ("tab", r"\t") else args.separator,
        decimal=args.decimal,
        header=args.header,
        encoding=args.encoding,
        skip=getattr(args, "skip", ()),
        **wanted,
    )
    piped = str(args.file) == "-"
    if not (piped or args.file.is_fifo()):
        yield request
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, args.file.name)
        with sys.stdin.buffer if piped else args.file.open("rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        yield replace(request, path=copy, name="standard input" if piped else str(args.file))


def add_problem(parser: argparse.ArgumentParser) -> None:
    # argparse would take the bounds -inf and -1e-3 for options.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf)")
    group = parser.add_argument_group("penalty and domain")
    group.add_argument("--l2", type=float, metavar="LAM", help="add LAM/2 times the squared norm")
    group.add_argument("--l1", type=float, metavar="LAM", help="add LAM times the l1 norm")
    domain = group.add_mutually_exclusive_group()
    domain.add_argument("--ball", type=float, metavar="RADIUS", help="bound the Euclidean norm")
    domain.add_argument("--l1-ball", type=float, metavar="RADIUS", help="bound the l1 norm")
    domain.add_argument("--box", type=float, nargs=2, metavar=("LOW", "HIGH"), help="bound entries")
    domain.add_argument("--positive", action="store_true", help="no negative entry")
    domain.add_argument("--simplex", action="store_true", help="no negative entry, and a sum of 1")
    group = parser.add_argument_group("certified solver")
    group.add_argument(
        "--tol", type=float, help="the gap to reach (default: 1e-8, less for tiny data)"
    )
    group.add_argument("--max-iter", type=int, metavar="N", help="stop after N iterations")


def problem_of(
    args: argparse.Namespace, loss: Loss, *, intercept: bool = False, default_l2: float = 0
) -> Problem:
    domain = _domain_of(args)
    unrestricted = domain is None and args.l1 is None and args.l2 is None
    penalty = penalty_of(args.l1 or 0, default_l2 if unrestricted else args.l2 or 0)
    return Problem(loss, domain, penalty=penalty, intercept=intercept)


def _domain_of(args: argparse.Namespace) -> Domain | None:
    if args.ball is not None:
        return Ball(args.ball)
    if args.l1_ball is not None:
        return L1Ball(args.l1_ball)
    if args.box or args.positive:
        return Box(*(args.box or (0, math.inf)))
    return Simplex() if args.simplex else None


def print_json(report: Mapping[str, Any]) -> None:
    """JSON has no infinity, so a figure that is not finite becomes null."""
    finite = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in report.items()
    }
    print(json.dumps(finite, allow_nan=False))
