"""`sco reproduce`: a verdict on each claim, and a report to teach from."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from sco import _checks
from sco._atomic import replacing
from sco.experiments.claims import Claim, Outcome, all_claims, run_claim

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
    if find_spec("matplotlib") is None:
        outcomes = _run_all(claims, args)
        print("sco: the report needs matplotlib: pip install matplotlib", file=sys.stderr)
    else:
        from sco.experiments.claims.report import render

        if args.out.is_file():
            raise ValueError(f"--out must be a folder, but {args.out} is a file")
        args.out.mkdir(parents=True, exist_ok=True)
        # Opened first, so that a place that cannot be written is refused before the work.
        with replacing(path := args.out / REPORT_NAME) as file:
            outcomes = _run_all(claims, args)
            file.write(render(outcomes, quick=args.quick, seed=args.seed).encode())
        print(f"report: {path}")
    return int(not all(outcome.passed for outcome in outcomes))


def _run_all(claims: list[Claim], args: argparse.Namespace) -> list[Outcome]:
    outcomes = []
    for claim in claims:
        outcomes.append(run_claim(claim, quick=args.quick, seed=args.seed))
        print(_line(outcomes[-1]), flush=True)
    print(f"{sum(outcome.passed for outcome in outcomes)} of {len(outcomes)} claims hold")
    return outcomes


def _line(outcome: Outcome) -> str:
    name, check = outcome.claim.id, outcome.headline
    if outcome.error or check is None:
        return f"{name:<18} FAIL  {outcome.error}"
    return (
        f"{name:<18} predicted {check.prediction:<11} measured {check.measurement:<22} "
        f"{'PASS' if outcome.passed else 'FAIL'}  {check.label}"
    )
