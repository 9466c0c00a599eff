"""`sco reproduce`: a verdict on each claim, and a report to teach from."""

import argparse
import importlib
import sys
from pathlib import Path

from sco import _checks
from sco.experiments.claims import Outcome, all_claims, run_claim

REPORT_NAME = "sco-report.html"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", nargs="*", metavar="ID", help="claims to run (default: all)")
    parser.add_argument("--list", action="store_true", help="list the claims, and run nothing")
    parser.add_argument("--quick", action="store_true", help="fewer trials, so wider errors")
    parser.add_argument("--seed", type=int, default=0, help="seed of the samples (default: 0)")
    parser.add_argument(
        "--out", type=Path, default=Path(), metavar="DIR", help=f"where {REPORT_NAME} goes"
    )


def run(args: argparse.Namespace) -> int:
    known = all_claims()
    if unknown := [name for name in args.ids if name not in known]:
        raise ValueError(f"there is no claim {unknown[0]!r}; the claims are {', '.join(known)}")
    claims = [known[name] for name in dict.fromkeys(args.ids or known)]
    if args.list:
        print("\n".join(f"{claim.id:<18} {claim.title}" for claim in claims))
        return 0
    _checks.integer("--seed", args.seed, 0)
    if can_draw := _has_matplotlib():
        args.out.mkdir(parents=True, exist_ok=True)
    outcomes = []
    for claim in claims:
        outcomes.append(run_claim(claim, quick=args.quick, seed=args.seed))
        print(_line(outcomes[-1]), flush=True)
    passed = sum(outcome.passed for outcome in outcomes)
    print(f"{passed} of {len(outcomes)} claims hold")
    if can_draw:
        from sco.experiments.claims.report import render

        path = args.out / REPORT_NAME
        path.write_text(render(outcomes, quick=args.quick, seed=args.seed), "utf-8")
        print(f"report: {path}")
    else:
        print("sco: the report needs matplotlib: pip install 'sco[plot]'", file=sys.stderr)
    return int(passed < len(outcomes))


def _has_matplotlib() -> bool:
    try:
        importlib.import_module("matplotlib")
    except ImportError:
        return False
    return True


def _line(outcome: Outcome) -> str:
    name, check = outcome.claim.id, outcome.headline
    if outcome.error or check is None:
        return f"{name:<18} FAIL  {outcome.error}"
    return (
        f"{name:<18} predicted {check.prediction:<10} measured {check.measurement:<20} "
        f"{'PASS' if outcome.passed else 'FAIL'}  {check.label}"
    )
