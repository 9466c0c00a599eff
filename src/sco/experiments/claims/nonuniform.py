"""Empirical minimisation that succeeds without uniform convergence."""

import math
from dataclasses import replace
from functools import partial

import sco
from sco import bounds, instances
from sco.experiments.claims.descent import sgd_on_shift, shift_excess
from sco.experiments.claims.failures import LENGTHS, SOLVER_ERROR, on_unseen, tie_broken
from sco.experiments.claims.lab import SIZES, Lab, excess_of

_LAM = 0.5
_N = 1000


def _curved(instance: instances.Instance) -> instances.Instance:
    """Equation 22."""
    return instance._replace(problem=replace(instance.problem, penalty=sco.L2(_LAM)))


def _along_unseen(lab: Lab, length: float, n: int = _N) -> tuple[float, float]:
    instance = _curved(instances.mask())
    return on_unseen(instance, instance.distribution.sample(n, lab.seed), length)


def _gap(lab: Lab, length: float, n: int = _N) -> float:
    empirical, risk = _along_unseen(lab, length, n)
    return risk - empirical


def no_uniform(lab: Lab) -> None:
    lab.axes("examples, n", "population − empirical risk", log="x")
    sizes = (1, 10, 100, _N)
    lab.compare(
        "at an unseen unit vector", "n", {n: _gap(lab, 1.0, n) for n in sizes}, lambda n: 1 / 2
    )
    problem, truth = _curved(instances.mask())
    erms = {n: excess_of(sco.ERM(), problem, truth)(truth.sample(n, lab.seed)) for n in sizes}
    lab.compare("at the ERM", "n", erms, lambda n: 0, tolerance=SOLVER_ERROR)
    found = {n: sco.deviation_witness(problem, truth.sample(n, lab.seed), truth) for n in sizes}
    spread = {n: witness.value for n, witness in found.items()}
    lab.compare("spread over many", "n", spread, lambda n: math.sqrt(1 / 2), rounding=0.005)
    lab.equal("empirical risk at t = 1", _LAM / 2, _along_unseen(lab, 1.0)[0])
    shifted = _curved(instances.shift())
    empirical, risk = lab.repeat(
        shifted.distribution, 100, lambda sample: on_unseen(shifted, sample, 1.0), 0.1
    )
    lab.equal("t = 1 about the centre e₁/2", (1 + math.sqrt(5)) / 8, risk - empirical)


def no_local_uniform(lab: Lab) -> None:
    lab.axes("excess risk allowed, ε", "population − empirical risk", log="xy")
    levels = (1.0, 0.1, 0.001, 0.0001, 0.01)
    lab.compare(
        "at length ε along an unseen coordinate",
        "ε",
        {eps: _gap(lab, eps) for eps in levels},
        lambda eps: eps / 2,
    )
    for eps in levels:
        lab.at_most(f"excess risk of that point, ε = {eps:g}", eps, _along_unseen(lab, eps)[1])


def approximate_erm(lab: Lab) -> None:
    lab.axes("empirical suboptimality, ε", "excess risk", log="xy")
    risks = {eps: _along_unseen(lab, math.sqrt(2 * eps / _LAM)) for eps in (0.1, 1e-3, 1e-4, 0.01)}
    excess = {eps: risk for eps, (_, risk) in risks.items()}
    lab.compare("population", "ε", excess, lambda eps: math.sqrt(eps / (2 * _LAM)) + eps)
    theorem = partial(bounds.strongly_convex_erm, n=_N, lipschitz=1 + _LAM, strong_convexity=_LAM)
    for eps, value in excess.items():
        lab.at_most(f"bound, ε = {eps:g}", theorem(gap=eps), value)
    lab.show_bound("bound", {eps: theorem(gap=eps) for eps in excess})
    lab.compare("empirical", "ε", {eps: risks[eps][0] for eps in risks}, lambda eps: eps)


def not_strict(lab: Lab) -> None:
    lab.axes("level, c", "risk at t = 2c")
    risks = {t / 2: _along_unseen(lab, t) for t in LENGTHS}
    lab.equal("empirical risk at the level 1/4", 1 / 16, risks[1 / 4][0])
    lab.compare("population", "c", {c: risks[c][1] for c in risks}, lambda c: c + 2 * _LAM * c * c)
    lab.show_bound("the level c", {c: c for c in risks})
    lab.compare("empirical", "c", {c: risks[c][0] for c in risks}, lambda c: 2 * _LAM * c * c)


def taxonomy(lab: Lab) -> None:
    lab.axes("examples, n", "deviation or excess risk", log="xy")
    sizes = SIZES[:3]
    problem, truth = tie_broken()
    samples = {n: truth.sample(n, lab.seed) for n in sizes}
    failing = excess_of(sco.ERM(), problem, truth)
    lab.compare("eq. 13: ERM", "n", {n: failing(samples[n]) for n in sizes}, lambda n: 1 / 2)
    problem, truth = _curved(instances.mask())
    gaps = {n: sco.deviation_witness(problem, samples[n], truth).value for n in sizes}
    lab.compare("eq. 22: deviation", "n", gaps, lambda n: math.sqrt(1 / 2), rounding=0.005)
    lab.equal("eq. 22: ERM", 0, excess_of(sco.ERM(), problem, truth)(samples[1024]), SOLVER_ERROR)
    lab.compare("eq. 12: SGD", "n", sgd_on_shift(lab, sizes, 0.2), shift_excess)
    problem, truth = instances.ridge(dim=1)

    def deviation(sample: sco.Points) -> float:
        return sco.deviation_witness(problem, sample, truth).value

    linear = {n: lab.repeat(truth, n, deviation, 0.1) for n in sizes}
    lab.compare("linear: deviation", "n", linear, lambda n: math.comb(n, n // 2) / 2**n)
