"""`sco predict`."""

import argparse
import sys
from pathlib import Path

import numpy as np

from sco.cli import file_options
from sco.files import passes
from sco.learners import models
from sco.learners.fit import load
from sco.problems.schema import Schema

_LINES_AT_ONCE = 1 << 16


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="from sco fit or Fit.save")
    file_options.add_file(parser, skip=False)
    parser.add_argument("--scores", action="store_true", help="print scores in place of classes")


def run(args: argparse.Namespace) -> None:
    fit = load(args.model)
    schema = fit.schema or Schema(dim=fit.dim)
    request = file_options.request_of(args, labels=None, complete=True)
    # Nothing is printed until the whole file has been read without a fault.
    predictions = np.concatenate([fit.predict(block.X) for block in passes.stream(request, schema)])
    if not np.isfinite(predictions).all():
        raise ValueError("a prediction overflows: the file's values are too large for this model")
    if schema.classes and not args.scores:
        predictions = np.array(schema.classes, object)[models.winners(predictions)]
    if args.json:
        file_options.print_json({"predictions": predictions.tolist()})
        return
    for first in range(0, len(predictions), _LINES_AT_ONCE):
        rows = predictions[first : first + _LINES_AT_ONCE].tolist()
        lines = (
            (",".join(map(str, row)) for row in rows) if predictions.ndim > 1 else map(str, rows)
        )
        sys.stdout.write("".join(line.replace("\n", " ") + "\n" for line in lines))
