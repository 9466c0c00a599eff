"""Stability, and what it buys."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

import sco
from sco import bounds, instances
from sco.experiments.claims.lab import SIZES, Lab, excess_of, mean_coin_excess
from sco.experiments.claims.leaders import experts

_ODD_SIZES = (3, 11, 31, 101)


def _stability(
    lab: Lab, learner: Any, instance: instances.Instance, n: int, kind: Any, share: float
) -> sco.Stability:
    trials = int(share * lab.trials)
    return sco.stability(learner, *instance, n, trials, lab.seed + n, kind=kind, n_jobs=1)


def _mean(measured: sco.Stability) -> sco.Estimate:
    return sco.Estimate(measured.mean, measured.stderr)


def _move_on_flip(learner: Any, problem: sco.Problem, sample: sco.Points) -> float:
    """The ℓ1 move when the last of an odd number of alternating examples changes sign."""
    flipped = sco.Points(np.vstack([sample.Z[:-1], -sample.Z[-1]]))
    return float(np.abs(learner.fit(problem, sample).w - learner.fit(problem, flipped).w).sum())


def replace_one(lab: Lab) -> None:
    lab.axes("examples, n", "change in loss, as a share of β", log="x")
    ridge, shares = instances.ridge(dim=1), {}
    for n in _ODD_SIZES:
        problem = replace(ridge.problem, domain=sco.Ball(1 / n))
        # The two minimisers are ±1/n, so the loss on z = ±1 changes by exactly the move.
        change = _move_on_flip(sco.ERM(), problem, instances.zigzag(n)[1])
        beta = bounds.replace_one_stability(n=n, lipschitz=1 + 1 / n, strong_convexity=1)
        shares[n] = change / beta
    lab.compare("flip the deciding example", "n", shares, lambda n: (1 + 1 / n) ** -2)
    lab.bounded("bound", shares, lambda n: 1.0)
    measured = _stability(lab, sco.ERM(), ridge, 100, "replace", 1)
    lab.equal("a random replacement on Ridge, n = 100: mean", 1 / 100, _mean(measured))
    lab.at_most("and its largest", measured.bound or 0, measured.max)


def strong_erm(lab: Lab) -> None:
    lab.axes("examples, n", "risk", log="xy")
    problem, truth = instances.ridge()

    def risks(sample: sco.Points) -> tuple[float, float]:
        w = sco.ERM().fit(problem, sample).w
        return problem.risk(w, truth), problem.empirical_risk(w, sample)

    found = {n: lab.repeat(truth, n, risks) for n in SIZES}
    excess = {n: risk for n, (risk, _) in found.items()}
    lab.compare("excess risk", "n", excess, lambda n: 1 / (2 * n), slope=True)
    gaps = {n: risk - empirical for n, (risk, empirical) in found.items()}
    lab.compare("population − empirical risk", "n", gaps, lambda n: 1 / n)
    lab.bounded_with_confidence(gaps, bounds.strongly_convex_erm, lipschitz=2, strong_convexity=1)


def leave_one_out(lab: Lab) -> None:
    lab.axes("examples, n", "change in loss", log="xy")
    problem, truth = ridge = instances.ridge()
    found = {n: _stability(lab, sco.ERM(), ridge, n, "leave-one-out", 0.4) for n in (4, 16, 64)}
    means = {n: _mean(measured) for n, measured in found.items()}
    lab.compare("Ridge", "n", means, lambda n: (1 / n + 1 / (n - 1)) / 2)
    worst = {n: measured.max for n, measured in found.items()}
    theorem = bounds.leave_one_out_stability
    lab.bounded("bound on every trial", worst, theorem, lipschitz=2, strong_convexity=1)

    def gap(sample: sco.Points) -> float:
        without, with_last = (sco.ERM().fit(problem, part).w for part in (sample[:-1], sample))
        return problem.risk(without, truth) - problem.empirical_risk(with_last, sample)

    label = "risk on n − 1 examples, less empirical risk on n = 4"
    lab.equal(label, (1 / 4 + 1 / 3) / 2, lab.repeat(truth, 4, gap))


def rerm(lab: Lab) -> None:
    excess = {n: mean_coin_excess(sco.RegularizedERM(), n) for n in SIZES}
    lab.compare("Coin", "n", excess, lambda n: 0.541 / n**0.5, rounding=0.005, slope=True)
    lab.bounded("bound on the mean", excess, bounds.regularized_erm, lipschitz=1, radius=1)


def stable_almost_erm(lab: Lab) -> None:
    lab.axes("examples, n", "stability β, or excess risk", log="xy")
    sizes, bad = (4, 16, 64), sco.ERM(ties="unseen")
    problem, truth = mask = instances.mask()
    betas = {n: _mean(_stability(lab, bad, mask, n, "leave-one-out", 0.4)) for n in sizes}
    lab.compare("bad ERM on Mask: β", "n", betas, lambda n: 1 / 2)
    sample = truth.sample(64, lab.seed)
    lab.equal("its ε", 0, problem.empirical_risk(bad.fit(problem, sample).w, sample))
    lab.equal("its excess risk: β + ε", 1 / 2, excess_of(bad, *mask)(sample[:-1]))
    ridge = instances.ridge()
    betas = {n: _mean(_stability(lab, sco.ERM(), ridge, n, "leave-one-out", 0.2)) for n in sizes}
    lab.compare("ERM on Ridge: β", "n", betas, lambda n: (1 / n + 1 / (n - 1)) / 2)
    measure = excess_of(sco.ERM(), *ridge)
    excess = {n: lab.repeat(ridge.distribution, n - 1, measure, 0.4) for n in sizes}
    lab.compare("ERM on Ridge: excess risk", "n", excess, lambda n: 1 / (2 * (n - 1)))


def norm_stability(lab: Lab) -> None:
    lam = 0.2
    lab.axes("examples, n", "move of the minimiser, in ℓ1", log="xy")
    learner = sco.RegularizedERM(lam=lam, geometry=sco.Entropy(), tol=1e-14)
    moves = {n: _move_on_flip(learner, *experts(n)) for n in _ODD_SIZES}
    lab.compare("entropy", "n", moves, lambda n: 2 * math.tanh(1 / (lam * n)), tolerance=1e-6)
    lab.bounded("bound", moves, bounds.replace_one_stability, lipschitz=1, strong_convexity=lam)
