"""`sco predict`."""

import argparse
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
    # Nothing is printed until the whole file has been read without a fault.
    with file_options.request_of(args, labels=None, complete=True) as request:
        blocks = passes.stream(request, schema)
        predictions = np.concatenate([fit.predict(block.X) for block in blocks])
    if schema.classes and not args.scores:
        labels = [label if args.json else label.replace("\n", " ") for label in schema.classes]
        predictions = np.array(labels, object)[models.winners(predictions)]
    if args.json:
        file_options.print_json({"predictions": predictions.tolist()})
        return
    for first in range(0, len(predictions), _LINES_AT_ONCE):
        rows = predictions[first : first + _LINES_AT_ONCE].tolist()
        lines = [",".join(map(str, row)) for row in rows] if predictions.ndim > 1 else rows
        print("\n".join(map(str, lines)))
