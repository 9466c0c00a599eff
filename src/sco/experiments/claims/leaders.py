"""From following the leader to mirror descent."""

import math
from functools import partial
from typing import Any

import numpy as np

import sco
from sco import bounds, instances
from sco.experiments.claims.descent import ridge_regret
from sco.experiments.claims.lab import SIZES, Lab, regret_of

_ROUNDS = (2, 4, 10, 30, 100)


def experts(n: int) -> tuple[sco.Problem, sco.Points]:
    """Two experts whose losses alternate: (1, −1), (−1, 1), ..."""
    problem = sco.Problem(sco.Linear(), sco.Simplex(), lipschitz=1.0, norm=1)
    return problem, sco.Points(np.resize([[1.0, -1.0], [-1.0, 1.0]], (n, 2)))


def _trap(n: int) -> tuple[sco.Problem, sco.Points]:
    """z = 1/2, −1, 1, −1, ...: the leader changes in every round."""
    problem, zigzag = instances.zigzag(n)
    return problem, sco.Points(np.vstack([[0.5], zigzag.Z[1:]]))


def btl(lab: Lab) -> None:
    lab.axes("rounds, n", "regret per round", log="x")
    regrets = {n: regret_of(sco.BTL(), *_trap(n)) for n in _ROUNDS}
    lab.compare("be the leader", "n", regrets, lambda n: 1 / n - 1)
    lab.bounded("bound", regrets, lambda n: 0.0)
    problem, truth = instances.ridge()
    worst = lab.repeat(truth, 16, partial(regret_of, sco.BTL(), problem), 0.1).max()
    lab.at_most("largest regret on Ridge, n = 16", 0, worst)


def ftl(lab: Lab) -> None:
    lab.axes("rounds, n", "regret per round", log="xy")
    regrets = {n: regret_of(sco.FTL(), *_trap(n)) for n in _ROUNDS}
    lab.compare("linear losses", "n", regrets, lambda n: 1 - 1 / (2 * n))
    problem, truth = instances.ridge()
    ridge = {n: lab.repeat(truth, n, partial(regret_of, sco.FTL(), problem), 0.2) for n in _ROUNDS}
    lab.compare("Ridge", "n", ridge, ridge_regret)
    worst = {n: values.max() for n, values in ridge.items()}
    lab.bounded("bound on Ridge", worst, bounds.ftl_regret, lipschitz=2, strong_convexity=1)


def ftrl(lab: Lab) -> None:
    lab.axes("rounds, n", "regret per round", log="xy")
    tuned = {n: regret_of(sco.FTRL(), *instances.zigzag(n)) for n in SIZES}
    lab.compare("λ = √n", "n", tuned, lambda n: 1 / (2 * n**0.5))
    lab.bounded("its bound", tuned, bounds.ftrl_regret, lipschitz=1, spread=1 / 2)
    fixed = {n: regret_of(sco.FTRL(strength=2.0), *instances.zigzag(n)) for n in SIZES}
    lab.compare("λ = 2", "n", fixed, lambda n: 1 / 4)


def linearise(lab: Lab) -> None:
    lab.axes("rounds, t", "total regret")
    learner, n = sco.SGD(step=1.0), 40
    squared, linear = (sco.Problem(loss, sco.Ball(1.0)) for loss in (sco.Squared(), sco.Linear()))

    def totals(problem: sco.Problem, sample: sco.Sample) -> dict[int, float]:
        return {t: t * regret_of(learner, problem, sample[:t]) for t in range(1, n + 1)}

    def tangents(sample: sco.Sample) -> sco.Points:
        played: Any = learner.fit(squared, sample, record="w").points
        return sco.Points([squared.subgradient(w, sample[t]) for t, w in enumerate(played[:n])])

    # Each step lands on the last label, so from round 2 on the loss is 1/2 and its slope is ±1.
    zigzag = sco.Labeled(np.ones((n, 1)), instances.zigzag(n)[1].Z[:, 0] / 2)
    on_losses, on_tangents = totals(squared, zigzag), totals(linear, tangents(zigzag))
    shown = range(4, n + 1, 6)
    lab.compare("on the losses", "t", {t: on_losses[t] for t in shown}, lambda t: 3 * (t - 1) / 8)
    lab.compare("on their tangents", "t", {t: on_tangents[t] for t in shown}, lambda t: t / 2)
    rng = np.random.default_rng(lab.seed)
    for run in range(1, 3 if lab.quick else 9):
        sample = sco.Labeled(rng.standard_normal((n, 3)) / 2, rng.standard_normal(n))
        on_losses, on_tangents = totals(squared, sample), totals(linear, tangents(sample))
        margin = min(on_tangents[t] - on_losses[t] for t in on_losses)
        lab.at_least(f"random run {run}: least margin over all prefixes", 0, margin)


def mirror_descent(lab: Lab) -> None:
    lab.axes("rounds, n", "regret per round", log="xy")
    line, gradients = sco.Problem(sco.Linear(), sco.Ball(1.0)), sco.Points([[2.0], [-1.0]])
    spread = math.log(2)
    for form, lazy, end in (("greedy", False, 0), ("lazy", True, -1)):
        learner = sco.MirrorDescent(sco.Entropy(), lazy=lazy)
        regrets = {n: regret_of(learner, *experts(n)) for n in SIZES}
        lab.compare(form, "n", regrets, lambda n: math.tanh(math.sqrt(2 * spread / n)) / 2)
        fit: Any = sco.MirrorDescent(sco.Euclidean(), lazy=lazy, step=1.0).fit(line, gradients)
        lab.equal(f"{form}, Euclidean: the point after gradients 2 and −1", end, fit.last[0])
    lab.bounded("bound", regrets, bounds.ftrl_regret, lipschitz=1, spread=spread)
