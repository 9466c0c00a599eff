"""`sco fit`."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sco.cli import file_options
from sco.files import passes
from sco.files.classes import number_in
from sco.files.shuffling import shuffled
from sco.files.source import Block, Request
from sco.learners import models
from sco.learners.fit import Fit
from sco.learners.online import SGD, AdaGrad
from sco.learners.solvers import ERM
from sco.problems import Labeled, Problem
from sco.problems.losses import ScoreLoss
from sco.problems.schema import Schema

_ONLINE = {"sgd": SGD, "adagrad": AdaGrad}
_SOLVER_OPTIONS = ("tol", "max_iter")
_ONLINE_OPTIONS = ("step", "average", "seed", "epochs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    file_options.add_file(parser)
    add = parser.add_argument
    add("--out", type=Path, metavar="MODEL", help="save the model here, for sco predict")
    add("--target", metavar="COLUMN", help="a table's labels: a name, or a position (-1 is last)")
    add(
        "--loss",
        type=lambda name: name.replace("-", "_"),
        choices=[*models.CLASSIFICATION, *models.REGRESSION],
        default="logistic",
        help="the first three classify, the others regress (default: logistic)",
    )
    add("--threshold", type=float, help="of the huber loss (default: 1)")
    add("--quantile", type=float, help="of the quantile loss (default: 0.5)")
    add(
        "--intercept",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="fit a free constant term (default: yes)",
    )
    add("--learner", choices=("erm", *_ONLINE), help="default: erm, the certified solver")
    file_options.add_problem(parser)
    add = parser.add_argument_group("online learners").add_argument
    add("--one-pass", action="store_true", help="stream the file, in constant memory; implies sgd")
    add("--step", type=_step, help="a number, 'adaptive' or 'free' (default: needs no tuning)")
    add("--average", choices=("uniform", "linear", "tail", "last"), help="default: linear")
    add("--epochs", type=int, metavar="N", help="shuffled passes (default: 5 or more)")
    add("--seed", type=int, help="of the shuffling (default: 0)")
    parser.epilog = (
        "With no penalty and no domain, classifiers and the squared loss get --l2 0.0001."
    )


def run(args: argparse.Namespace) -> None:
    classify, loss = args.loss in models.CLASSIFICATION, _loss_of(args)
    # Against a loss that grows only linearly, any fixed penalty would flatten large targets.
    l2 = 1e-4 if classify or args.loss == "squared" else 0
    problem = file_options.problem_of(args, loss, intercept=args.intercept, default_l2=l2)
    learner = _learner_of(args)
    _check_destination(args.out, args.file)
    labels = "classes" if classify else "numbers"
    with file_options.request_of(args, target=args.target, labels=labels, complete=True) as request:
        if args.one_pass:
            found = passes.survey(request)
            _check_classes(found)
            fits = _fit_stream(learner, problem, request, found)
        else:
            block, found = passes.whole(request)
            _check_classes(found)
            if isinstance(learner, ERM) and args.tol is None and not classify:
                learner = replace(learner, tol=models.regression_tol(loss, block.labels))
            elif not isinstance(learner, ERM) and args.epochs is None:
                learner = replace(learner, epochs=models.default_epochs(found.rows))
            fits = [_fit(learner, problem, sample) for sample in _samples(block, found.schema)]
    fit = replace(models.combined(fits), schema=found.schema)
    if args.out is not None:
        fit.save(args.out)
    _report(fit, problem, found, args.json)


def _step(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text  # the learner knows its rules by name


def _loss_of(args: argparse.Namespace) -> ScoreLoss:
    for option, loss in ("threshold", "huber"), ("quantile", "quantile"):
        if getattr(args, option) is not None and args.loss != loss:
            raise ValueError(f"--{option} does not go with --loss {args.loss}; it needs {loss}")
    if args.loss in models.CLASSIFICATION:
        return models.CLASSIFICATION[args.loss]
    return models.REGRESSION[args.loss](
        1.0 if args.threshold is None else args.threshold,
        0.5 if args.quantile is None else args.quantile,
    )


def _learner_of(args: argparse.Namespace) -> Any:
    name = args.learner or ("sgd" if args.one_pass else "erm")
    if args.one_pass and name == "erm":
        raise ValueError("--one-pass does not go with --learner erm; it needs sgd or adagrad")
    allowed = _SOLVER_OPTIONS if name == "erm" else _ONLINE_OPTIONS[: 3 if args.one_pass else None]
    given = {
        option: value
        for option in (*_SOLVER_OPTIONS, *_ONLINE_OPTIONS)
        if (value := getattr(args, option)) is not None
    }
    for option in given.keys() - set(allowed):
        raise ValueError(
            f"--{option.replace('_', '-')} does not go with "
            f"{'--one-pass' if args.one_pass else f'--learner {name}'}, which takes "
            + ", ".join(f"--{other.replace('_', '-')}" for other in allowed)
        )
    if name == "erm":
        return ERM(**given)
    return _ONLINE[name](**{"average": "linear", "shuffle": not args.one_pass, **given})


def _check_destination(out: Path | None, data: Path) -> None:
    """Refuses before the work what would lose the data or the model after it."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        raise ValueError(f"--out {out} must name a file in a folder that exists")
    if out.exists() and data.exists() and out.samefile(data):
        raise ValueError(f"--out {out} would overwrite the data")


def _check_classes(found: passes.Survey) -> None:
    """Refuses measurements, each of which would get a model of its own."""
    classes = found.schema.classes
    numbers = [number for number in map(number_in, classes) if number is not None]
    fractions = len(numbers) > 2 and any(number != number.to_integral() for number in numbers)
    if fractions or len(numbers) > max(20, found.rows / 3):
        raise ValueError(
            f"the {len(classes)} different labels look like measurements, not classes; "
            "give a regression loss, such as --loss squared"
        )


def _samples(block: Block, schema: Schema) -> Iterator[Labeled]:
    """One for a regression, and one for each binary problem of a classification."""
    if not schema.classes:
        yield Labeled(block.X, block.labels)
        return
    for positive in models.positive_classes(len(schema.classes)):
        yield Labeled(block.X, models.signs(block.labels, positive))


def _fit(learner: Any, problem: Problem, sample: Labeled) -> Fit:
    fit: Fit = learner.fit(problem, sample)
    if fit.objective is None:
        return replace(fit, objective=problem.empirical_risk(fit.w, sample))
    return fit


def _fit_stream(
    learner: Any, problem: Problem, request: Request, found: passes.Survey
) -> list[Fit]:
    schema = found.schema
    count = len(models.positive_classes(len(schema.classes))) if schema.classes else 1
    runs = [learner.start(problem, schema.dim, horizon=found.rows) for _ in range(count)]
    blocks = passes.stream(request, schema)
    if found.is_sorted:
        warnings.warn(
            "the rows are sorted by label, so they are shuffled through a temporary file",
            stacklevel=1,
        )
        blocks = shuffled(blocks, learner.seed)
    for block in blocks:
        for online, sample in zip(runs, _samples(block, schema), strict=True):
            online.update(sample)
    return [online.result() for online in runs]


def _report(fit: Fit, problem: Problem, found: passes.Survey, as_json: bool) -> None:
    schema = found.schema
    report = {
        "problem": repr(problem),
        "rows": found.rows,
        "columns": schema.dim,
        "classes": schema.classes or None,
        "iterations": fit.n_iter,
        "converged": fit.converged,
        "mean_loss": fit.mean_loss,
        "objective": fit.objective,
        "gap": fit.gap,
    }
    if as_json:
        file_options.print_json({**report, "skipped": schema.skipped})
        return
    report["classes"] = len(schema.classes) or None
    report["gap"] = (
        "none: an online fit has no certificate" if fit.gap is None else f"{fit.gap:.3g}"
    )
    for name, value in report.items():
        if value is not None:
            print(f"{name}: {value:.12g}" if isinstance(value, float) else f"{name}: {value}")
