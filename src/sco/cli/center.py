"""`sco center`."""

import argparse
import csv
import re
import sys

from sco import _checks
from sco.cli import file_options
from sco.files import passes
from sco.learners import models
from sco.learners.solvers import ERM
from sco.problems.masked import Masked, MaskedNorm

_BYTES_PER_COLUMN = 250  # of its name and value, as Python objects


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_file(parser)
    file_options.add_problem(parser)


def run(args: argparse.Namespace) -> None:
    problem = file_options.problem_of(args, MaskedNorm())
    with file_options.request_of(args, labels=None) as request:
        block, found = passes.whole(request)
    sample = Masked(block.X)
    _checks.require_memory(_BYTES_PER_COLUMN * sample.dim, f"a centre of {sample.dim} columns")
    tol = models.center_tol(block.X) if args.tol is None else args.tol
    fit = ERM(tol=tol, max_iter=args.max_iter).fit(problem, sample)
    values = fit.w.tolist()
    for column in sample.unseen():
        values[column] = None
    center = dict(zip(found.schema.columns or map(str, range(sample.dim)), values, strict=True))
    if args.json:
        figures = {name: getattr(fit, name) for name in ("objective", "gap", "converged")}
        report = {"center": center, "rows": found.rows, "skipped": found.schema.skipped}
        file_options.print_json({**report, **figures})
        return
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["column", "value"])
    table.writerows((_as_text(name), value) for name, value in center.items())
    print(
        f"sco: {found.rows} rows, objective {fit.objective:.12g}, gap {fit.gap:.3g}",
        file=sys.stderr,
    )


def _as_text(name: str) -> str:
    """An apostrophe keeps a spreadsheet from running the name as a formula."""
    return f"'{name}" if re.match(r"[=@]|[+-](?![\d.]+$)", name) else name
