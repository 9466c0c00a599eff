"""Learnable, but not by empirical minimisation."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import sco
from sco import instances
from sco.experiments.claims.descent import sgd_on_shift, shift_excess
from sco.experiments.claims.lab import SIZES, Lab, excess_of
from sco.problems.distributions import Distribution

# A gap of 1e-8 places a minimiser only to within about this.
SOLVER_ERROR = 5e-4
LENGTHS = tuple(eighths / 8 for eighths in range(1, 9))


def on_unseen(instance: instances.Instance, sample: Any, length: float) -> tuple[float, float]:
    """F̂ and F at `length` along the first coordinate that the sample never observes."""
    w = sco.SparseVector({sample.unseen(1)[0]: length})
    problem, truth = instance
    return problem.empirical_risk(w, sample), problem.risk(w, truth)


def tie_broken() -> instances.Instance:
    """Equation 13."""
    problem, truth = instances.mask()
    return instances.Instance(replace(problem, penalty=sco.TieBreak(0.01)), truth)


def unseen(lab: Lab) -> None:
    lab.axes("dimension, d", "chance of an unseen coordinate", log="x")
    found = {
        dim: lab.repeat(instances.mask(dim).distribution, 10, lambda s: len(s.unseen(1)), 2)
        for dim in (128, 256, 512, 2048, 3072, 1024)
    }
    lab.compare("n = 10", "d", found, lambda dim: 1 - (1 - 2**-10) ** dim)
    mask = instances.mask()
    empirical, risk = on_unseen(mask, mask.distribution.sample(10, lab.seed), 1.0)
    lab.equal("empirical risk of that coordinate's unit vector", 0, empirical)
    lab.equal("its population risk", 1 / 2, risk)


def erm_fails(lab: Lab) -> None:
    lab.axes("examples, n", "excess risk", log="x")
    problem, truth = instances.shift()
    sizes = (30, 100, 300, 1000)
    worst = excess_of(sco.ERM(ties="unseen"), problem, truth)
    excess = {n: worst(truth.sample(n, lab.seed)) for n in sizes}
    lab.compare("a bad ERM", "n", excess, lambda n: math.sqrt(3) / 4, tolerance=SOLVER_ERROR)
    lab.compare("SGD", "n", sgd_on_shift(lab, SIZES[:3], 0.2), shift_excess)
    steady = excess_of(sco.RegularizedERM(), problem, truth)
    excess = {n: steady(truth.sample(n, lab.seed)) for n in sizes[1:]}
    lab.compare("regularised ERM", "n", excess, lambda n: 0, tolerance=SOLVER_ERROR)
    sample = truth.sample(1000, lab.seed)
    bad = sco.ERM(ties="unseen").fit(problem, sample).w
    lab.equal("the bad ERM's empirical risk", 0, problem.empirical_risk(bad, sample), 1e-8)
    shortest = excess_of(sco.ERM(), problem, truth)(sample)
    lab.equal("excess risk of the ERM of least norm", 0, shortest, SOLVER_ERROR)
    # F̂(0) is half the share of examples that observe the centre's coordinate.
    threshold = 4 * problem.empirical_risk(sco.SparseVector({}), sample)
    for ratio, predicted in ((0.95, 0.5), (1.25, 0.4)):
        w = sco.RegularizedERM(lam=ratio * threshold).fit(problem, sample).w
        label = f"regularised ERM's first coordinate, λ at {ratio} of the threshold"
        lab.equal(label, predicted, w[0], SOLVER_ERROR)


def unique_erm_fails(lab: Lab) -> None:
    lab.axes("examples, n", "population risk", log="x")
    problem, truth = tie_broken()
    erms: dict[int, Any] = {
        n: sco.ERM().fit(problem, truth.sample(n, lab.seed)).w for n in (30, 100, 300, 1000)
    }
    risks = {n: problem.risk(w, truth) for n, w in erms.items()}
    lab.compare("the unique ERM", "n", risks, lambda n: 0.51)
    best = sco.optimum(problem, truth).objective
    lab.compare("the optimum", "n", dict.fromkeys((30, 1000), best), lambda n: 0.01)
    lab.equal("the ERM's norm, n = 1000", 1, erms[1000].norm())
    blind = sco.Masked([[math.nan] * 64])
    slope = math.hypot(*problem.subgradient([-1.0] + [0.0] * 63, blind))
    lab.equal("slope of the added term at −e₁, over ε", math.sqrt(13 / 3), slope / 0.01)


def constraint_fails(lab: Lab) -> None:
    lab.axes("radius, r", "excess risk of the worst ERM")
    unit, centred = instances.mask()
    far = sco.MissingData(dim=math.inf, center=sco.SparseVector({0: 1.0}))

    def excess(truth: Distribution, radius: float) -> float:
        problem = replace(unit, domain=sco.Ball(radius))
        # On the unit ball, both distributions have an optimum of risk 0.
        return unit.risk(sco.ERM(ties="unseen").fit(problem, truth.sample(100, lab.seed)).w, truth)

    radii = (0.1, 0.3, 0.7, 0.9, 0.5)
    at_zero, at_edge = ({r: excess(truth, r) for r in radii} for truth in (centred, far))
    compare = partial(lab.compare, tolerance=SOLVER_ERROR)
    compare("centre 0", "r", at_zero, lambda r: r / 2)
    compare("centre e₁", "r", at_edge, lambda r: (1 - r) / 2)
    best = min(max(at_zero[r], at_edge[r]) for r in radii)
    lab.equal("the larger of the two, at the best radius", 1 / 4, best, SOLVER_ERROR)


def centre_of_mass(lab: Lab) -> None:
    lab.axes("length t along an unseen coordinate", "risk")
    problem, truth = instances.center_of_mass()
    sample = truth.sample(1000, lab.seed)
    erm = sco.ERM(ties="unseen").fit(problem, sample).w
    lab.equal("risk of a bad ERM, λ = 0", 1 / 2, problem.risk(erm, truth))
    lab.equal("its empirical risk", 0, problem.empirical_risk(erm, sample))
    risks = {t: on_unseen(instances.center_of_mass(lam=0.25), sample, t) for t in LENGTHS}
    lab.compare("population", "t", {t: risks[t][1] for t in LENGTHS}, lambda t: 3 * t * t / 4)
    lab.compare("empirical", "t", {t: risks[t][0] for t in LENGTHS}, lambda t: t * t / 4)
