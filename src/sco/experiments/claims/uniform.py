"""Where uniform convergence holds: generalised linear losses, and finite dimension."""

import math

import numpy as np

import sco
from sco import bounds, instances
from sco._checks import Array
from sco.experiments.claims.lab import SIZES, Lab, mean_coin_excess


def glm_uniform(lab: Lab) -> None:
    lab.axes("examples, n", "mean of (sup deviation)²", log="xy")
    problem = sco.Problem(sco.Linear(), sco.Ball(1.0), lipschitz=1.0)

    def supremum(sample: sco.Points) -> float:
        # F is 0 and F̂ is linear, so the deviation is largest at the ERM.
        return -problem.empirical_risk(sco.ERM().fit(problem, sample).w, sample)

    for dim, sizes, share in ((2, SIZES, 1), (500, (8, 32, 128, 512), 0.05)):
        sphere = instances.ridge(dim).distribution
        sups = {n: lab.repeat(sphere, n, supremum, share) for n in sizes}
        lab.compare(f"d = {dim}", "n", {n: sup**2 for n, sup in sups.items()}, lambda n: 1 / n)
        n = sizes[-1]
        limit = bounds.glm_deviation(n=n, lipschitz=1, radius=1, delta=0.05)
        lab.at_most(f"95th percentile, d = {dim}, n = {n}", limit, np.quantile(sups[n], 0.95))


def glm_erm(lab: Lab) -> None:
    excess = {n: mean_coin_excess(sco.ERM(), n) for n in SIZES}
    lab.compare("ERM on Coin", "n", excess, lambda n: 0.317 / n**0.5, rounding=0.005, slope=True)
    lab.bounded("bound on the mean", excess, bounds.glm_erm, lipschitz=1, radius=1)


def glm_fast(lab: Lab) -> None:
    lab.axes("examples, n", "sup of excess − 2 × empirical excess", log="xy")
    problem, truth = instances.ridge()

    def supremum(sample: sco.Points) -> float:
        # The difference is a concave quadratic, whose peak is at twice the ERM.
        erm = sco.ERM().fit(problem, sample).w
        shortfall = problem.empirical_risk(2 * erm, sample) - problem.empirical_risk(erm, sample)
        return problem.risk(2 * erm, truth) - 2 * shortfall

    sups = {n: lab.repeat(truth, n, supremum) for n in (16, 64, 256)}
    lab.compare("Ridge", "n", sups, lambda n: 1 / n, slope=True)
    theorem = bounds.glm_strongly_convex_erm
    lab.bounded_with_confidence(sups, theorem, lipschitz=1, strong_convexity=1)


def finite_dim(lab: Lab) -> None:
    lab.axes("examples, n", "sup deviation", log="xy")
    problem, truth = instances.mask(2)
    # On the circle, where it peaks, the deviation is a|w₁| + b|w₂| + c: three points determine it.
    angles = np.linspace(0, math.pi / 2, 201)
    basis = np.column_stack([np.cos(angles), np.sin(angles), np.ones_like(angles)])
    probes, to_circle = basis[::100, :2].copy(), basis @ np.linalg.inv(basis[::100])
    risks = np.array([problem.risk(w, truth) for w in probes])

    def supremum(sample: sco.Sample) -> float:
        deviations: Array = risks - [problem.empirical_risk(w, sample) for w in probes]
        return float(np.abs(to_circle @ deviations).max())

    sups = {n: lab.repeat(truth, n, supremum) for n in SIZES}
    lab.compare("Mask, d = 2", "n", sups, lambda n: 0.57 / n**0.5, rounding=0.01, slope=True)
    theorem = bounds.finite_dimension_deviation
    lab.bounded_with_confidence(sups, theorem, lipschitz=1, radius=1, dim=2)
    sample = truth.sample(64, lab.seed)
    found = sco.deviation_witness(problem, sample, truth).value
    lab.equal("deviation_witness against the supremum", supremum(sample), found, 1e-4)
