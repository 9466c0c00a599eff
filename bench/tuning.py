"""Peers at their best setting in hindsight."""

import math
import time
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np

import sco

TOLERANCES = [4 / 2.5**k for k in range(0, 27, 3)]
# A peer is dropped once an inaccurate run has taken this many times the best accurate one.
HOPELESS = 1.5
FINALISTS = 2


@dataclass
class Run:
    peer: str
    setting: dict
    seconds: float
    suboptimality: float


class Contest:
    """One problem, to be solved to a relative suboptimality of `accuracy`."""

    def __init__(self, problem, X, y, accuracy):
        self.problem, self.X, self.y, self.accuracy, self.runs = problem, X, y, accuracy, []
        rough = sco.ERM(tol=1e-5).fit(problem, self.sample())
        tol = 1e-3 * accuracy * abs(rough.objective)
        self.best = sco.ERM(tol=tol, w0=rough.w).fit(problem, self.sample())
        assert self.best.converged
        assert self.suboptimality(self.ours().w) <= accuracy

    def sample(self):
        return sco.Points(self.X) if self.y is None else sco.Labeled(self.X, self.y)

    def ours(self, accuracy=None):
        """sco's own choice of method, until it has proved the accuracy."""
        tol = (accuracy or self.accuracy) * abs(self.best.objective)
        return sco.ERM(tol=tol).fit(self.problem, self.sample())

    def timed(self, accuracy):
        start = time.process_time()
        fit = self.ours(accuracy)
        return time.process_time() - start, fit

    def suboptimality(self, w):
        if w is None:
            return math.inf
        w, dim = np.array(w), self.X.shape[1]
        if self.problem.domain is not None:
            w[:dim] = self.problem.domain.project(w[:dim])
        value = self.problem.empirical_risk(w, self.sample())
        return (value - self.best.objective) / abs(self.best.objective)

    def tune(self, peers, most_iterations=10_000):
        """The fastest few of the peer(tol=, max_iter=) -> w, as calls at their best setting."""
        sweeps = {name: self._sweep(name, peer, most_iterations) for name, peer in peers.items()}
        # The peer whose runs are shortest goes next, so that none runs long before a rival has won.
        latest = dict.fromkeys(peers, 0.0)
        while latest:
            name = min(latest, key=latest.get)
            if next(sweeps[name], True):
                del latest[name]
            else:
                latest[name] = self.runs[-1].seconds
        fastest = {}
        for run in self._accurate_runs():
            fastest.setdefault(run.peer, partial(quietly, peers[run.peer], **run.setting))
        if not fastest:
            # No peer gets there, so the quickest run that comes about as near as any stands in.
            near = 1.1 * min(run.suboptimality for run in self.runs)
            run = min((r for r in self.runs if r.suboptimality <= near), key=lambda r: r.seconds)
            name = f"{run.peer}, only to {run.suboptimality:.0e},"
            return {name: partial(quietly, peers[run.peer], **run.setting)}
        return dict(list(fastest.items())[:FINALISTS])

    def _accurate_runs(self):
        accurate = [run for run in self.runs if run.suboptimality <= self.accuracy]
        return sorted(accurate, key=lambda run: run.seconds)

    def _sweep(self, name, peer, most_iterations):
        def accurate(**setting):
            start = time.process_time()
            w = quietly(peer, **setting)
            self.runs.append(Run(name, setting, time.process_time() - start, self.suboptimality(w)))
            return self.runs[-1].suboptimality <= self.accuracy

        def hopeless(slack=1):
            seconds = next(run.seconds for run in reversed(self.runs) if run.peer == name)
            return any(seconds > slack * HOPELESS * run.seconds for run in self._accurate_runs())

        # Peers are seeded, so a cap on their iterations only cuts the same run short.
        capped, low, high = partial(accurate, tol=TOLERANCES[-1]), 0, 1
        while not (reached := capped(max_iter=high)) and high < most_iterations:
            yield
            if hopeless():
                break
            low, high = high, 2 * high
        while reached and high - low > max(1, high // 20) and not hopeless(2):
            middle = (low + high) // 2
            low, high = (low, middle) if capped(max_iter=middle) else (middle, high)
        # LIBLINEAR's tolerance also steers its shrinking, so it can win where the cap has lost.
        if hopeless() and "LIBLINEAR" not in name:
            return
        for tol in TOLERANCES:
            if accurate(tol=tol, max_iter=4 * high):
                for looser in (2.5 * tol, 6.25 * tol):
                    accurate(tol=looser, max_iter=4 * high)
                return
            if hopeless():
                return


def quietly(peer, **setting):
    with warnings.catch_warnings(action="ignore"):
        return peer(**setting)
