"""What later work added."""

import itertools
import math
from functools import partial
from typing import Any

import numpy as np

import sco
from sco import bounds, instances
from sco._checks import Array
from sco.experiments.claims.lab import Lab, excess_of


def feldman(lab: Lab) -> None:
    lab.axes("examples, n", "mean excess risk")
    problem, truth = instances.feldman(16)

    def worst(sample: sco.Points) -> float:
        return problem.risk(instances.feldman_erm(problem, sample), truth) - 1 / 2

    excess = {n: lab.repeat(truth, n, worst, 1) for n in (6, 10, 12, 13, 11)}
    lab.compare("the worst ERM, d = 16", "n", excess, lambda n: (1 - (1 - 2**-n) ** 2048) / 4)
    sample: Any = truth.sample(6, lab.seed)
    word = instances.feldman_erm(problem, sample)
    lab.equal("an unseen word's empirical risk", 1 / 2, problem.empirical_risk(word, sample))
    estimate = sco.estimate_risk(problem, word, truth, lab.trials, lab.seed)
    lab.equal("its risk, on fresh examples", 3 / 4, estimate)


def gd_overfits(lab: Lab) -> None:
    lab.axes("examples and steps, n", "excess risk")
    last, averaged, stochastic = {}, {}, {}
    for n in (6, 8, 10) if lab.quick else (6, 8, 10, 12, 14):
        problem, truth = instances.overfitting_descent(n)
        step = 1 / math.sqrt(n)
        fit: Any = sco.GradientDescent(n, step=step).fit(problem, truth.sample(n, lab.seed))
        # The optimum's risk is 0, to within 1e-10.
        last[n], averaged[n] = problem.risk(fit.last, truth), problem.risk(fit.w, truth)
        sgd = excess_of(sco.SGD(step=step), problem, truth)
        stochastic[n] = lab.repeat(truth, n, sgd, 0.05 if n < 12 else 0.005)
    compare = partial(lab.compare, tolerance=1e-5)
    # From the second step on, each sends one more coordinate to −1/√n, where it stays.
    compare("full batch, last point", "n", last, lambda n: _masked_norm(np.ones(n - 1)) / n**0.5)
    compare("full batch, average", "n", averaged, lambda n: _masked_norm(np.arange(n - 1)) / n**1.5)
    lab.show("SGD, average", stochastic)
    lab.at_most(f"SGD against half of full batch, n = {n}", averaged[n] / 2, stochastic[n])


def _masked_norm(w: Array) -> float:
    """E‖α∗w‖, by listing every mask."""
    masks = np.array(list(itertools.product((0, 1), repeat=len(w))))
    return float(np.sqrt(masks @ w**2).mean())


def gd_unstable(lab: Lab) -> None:
    lab.axes("examples, n", "move of the last point", log="xy")
    steps, step, sizes = 64, 1 / 8, (2, 10, 50, 250)

    def move(problem: sco.Problem, usual: float, odd: float, n: int) -> float:
        learner = sco.GradientDescent(steps, step=step, average="last")
        samples = (sco.Points([[usual]] * (n - 1) + [[z]]) for z in (usual, odd))
        before, after = (learner.fit(problem, sample).w for sample in samples)
        return float(np.linalg.norm(before - after))

    kinked = {n: move(instances.unstable_descent(n, steps).problem, 0, 1, n) for n in sizes}
    lab.compare(
        "with a kink",
        "n",
        kinked,
        lambda n: step * (1 - 1 / n) * math.sqrt(steps - 1),
        tolerance=1e-6,
    )
    theorem = bounds.gradient_descent_stability
    lab.bounded("its bound", kinked, theorem, lipschitz=1, step=step, steps=steps)
    smooth = {n: move(sco.Problem(sco.Linear()), 1, -1, n) for n in sizes}
    lab.compare("smooth: its bound, attained", "n", smooth, lambda n: 2 * step * steps / n)
