"""The command line. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

COMMANDS = {
    "simulate": "compare learners as the sample grows",
    "reproduce": "run the experiment behind each claim of the theory",
    "fit": "fit a model to a file, with a certificate",
    "predict": "predict with a saved model",
    "center": "find the robust centre of a table with gaps",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = _Parser(prog="sco", description="Stochastic convex optimisation, with certificates.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Only the chosen command pays for its imports.
        if words[:1] == [name]:
            module = importlib.import_module(f"sco.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    args = parser.parse_args(words)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        try:
            status: int = args.run(args) or 0
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as head, has left. Python would fail again flushing at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except (ValueError, TypeError, MemoryError, OSError, ImportError) as error:
            _say("error", str(error) or "out of memory")
            return 1
        except KeyboardInterrupt:
            return 130
    return status


def _say(kind: str, message: object) -> None:
    print(f"sco: {kind}: {' '.join(str(message).split())}", file=sys.stderr)
