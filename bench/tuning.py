"""Peers at their best setting in hindsight."""

import math
import time
import warnings
from dataclasses import dataclass
from functools import partial

TOLERANCES = [4 / 2.5**k for k in range(24)]
# A peer is dropped once an inaccurate run has taken this many times the best accurate one.
HOPELESS = 1.5


@dataclass
class Run:
    peer: str
    setting: dict
    seconds: float
    suboptimality: float


def tune(peers, suboptimality, accuracy, most_iterations=100_000):
    """Sweeps `tol`, then `max_iter`, of each peer(tol=, max_iter=) -> w. Gives every run made."""
    runs = []

    def best():
        return min((run.seconds for run in runs if run.suboptimality <= accuracy), default=math.inf)

    def accurate(name, **setting):
        start = time.process_time()
        w = quietly(peers[name], **setting)
        runs.append(Run(name, setting, time.process_time() - start, suboptimality(w)))
        return runs[-1].suboptimality <= accuracy

    def hopeless():
        return runs[-1].seconds > HOPELESS * best()

    for name in peers:
        for tol in TOLERANCES:
            if accurate(name, tol=tol, max_iter=most_iterations) or hopeless():
                break
        # Peers are seeded, so a cap only cuts the same run short.
        capped, low, high = partial(accurate, name, tol=tol), 0, 1
        while high < most_iterations and not (reached := capped(max_iter=high)) and not hopeless():
            low, high = high, 2 * high
        while reached and high - low > max(1, high // 20):
            middle = (low + high) // 2
            low, high = (low, middle) if capped(max_iter=middle) else (middle, high)
    return runs


def finalists(peers, runs, accuracy, count=2):
    """Calls of the fastest peers, each at its fastest accurate setting, by name."""
    fastest = {}
    for run in sorted(runs, key=lambda run: run.seconds):
        if run.suboptimality <= accuracy:
            fastest.setdefault(run.peer, run.setting)
    return {
        f"{name} (tol {setting['tol']:.1g}, max_iter {setting['max_iter']})": partial(
            quietly, peers[name], **setting
        )
        for name, setting in list(fastest.items())[:count]
    }


def quietly(peer, **setting):
    with warnings.catch_warnings(action="ignore"):
        return peer(**setting)
