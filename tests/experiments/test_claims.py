import math
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import sco
from sco import ERM, FTRL, SGD, GradientDescent, MirrorDescent, MissingData, Points, RegularizedERM
from sco.experiments.claims import all_claims, run_claim
from sco.experiments.claims.lab import Check

CLAIMS = all_claims()


@pytest.mark.parametrize("name", CLAIMS)
def test_claim_holds(name):
    outcome = run_claim(CLAIMS[name], quick=True)
    assert outcome.passed, outcome.error or outcome.headline
    assert outcome.headline.relation in "=≈"
    assert outcome.lab.curves


class LongSteps(SGD):
    """Steps twice as long as theory's."""

    def fit(self, problem, sample, record=False):
        step = (lambda t: 2 / t) if problem.strong_convexity else 2 / math.sqrt(len(sample))
        return SGD(step=step, average=self.average, seed=self.seed).fit(problem, sample, record)


class NoProjection(SGD):
    def fit(self, problem, sample, record=False):
        unconstrained = replace(problem, domain=None)
        return SGD(step=1 / math.sqrt(len(sample))).fit(unconstrained, sample, record)


class WeakRegularizer(RegularizedERM):
    def regularization(self, problem, n, dim):
        lam, geometry = super().regularization(problem, n, dim)
        return 0.9 * lam, geometry


class HalfwayERM(ERM):
    def fit(self, problem, sample, record=False):
        fit = super().fit(problem, sample, record)
        return replace(fit, w=0.5 * fit.w)


# Each fault: the public name that it replaces, its stand-in, and claims that must then fail.
FAULTS = {
    "wrong step": ("SGD", LongSteps, "ogd-regret ogd-strong sgd-rate sgd-strong random-iterate"),
    "no projection": ("SGD", NoProjection, "sgd-rate"),
    "ignores its step": ("SGD", lambda step: SGD(step=0.9), "linearise"),
    "wrong lam": ("RegularizedERM", WeakRegularizer, "rerm norm-stability erm-fails"),
    "not a minimiser": (
        "ERM",
        HalfwayERM,
        "glm-uniform glm-erm glm-fast erm-fails unique-erm-fails centre-of-mass constraint-fails "
        "replace-one strong-erm leave-one-out stable-almost-erm taxonomy",
    ),
    "looks ahead": ("FTL", sco.BTL, "ftl"),
    "looks behind": ("BTL", sco.FTL, "btl"),
    "fixed strength": ("FTRL", lambda strength=8.0: FTRL(strength=strength), "ftrl"),
    "never lazy": ("MirrorDescent", lambda *a, lazy, **k: MirrorDescent(*a, **k), "mirror-descent"),
    "a step short": (
        "GradientDescent",
        lambda steps, **options: GradientDescent(steps - 1, **options),
        "gd-overfits gd-unstable",
    ),
    "biased masks": (
        "MissingData",
        partial(MissingData, p_observed=0.8),
        "finite-dim unseen no-uniform no-local-uniform approximate-erm not-strict",
    ),
    "half the rows": (
        "Points",
        lambda Z: Points(np.repeat(Z[::2], 2, axis=0)[: len(Z)]),
        "feldman",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_the_claims_that_depend_on_it(monkeypatch, fault):
    name, broken, failing = FAULTS[fault]
    monkeypatch.setattr(sco, name, broken)
    for claim in failing.split():
        outcome = run_claim(CLAIMS[claim], quick=True)
        assert outcome.error is None
        assert not outcome.passed, claim
        assert outcome.headline.relation in "=≈"
    unaffected = "ogd-regret" if name == "MissingData" else "not-strict"
    assert run_claim(CLAIMS[unaffected], quick=True).passed


def test_every_claim_has_a_fault_that_fails_it():
    assert {claim for *_, failing in FAULTS.values() for claim in failing.split()} == set(CLAIMS)


@pytest.mark.parametrize(
    ("relation", "measured", "error", "passed"),
    [
        ("=", 1.03, 0.01, True),
        ("=", 0.95, 0.01, False),
        ("=", 1.0, 0.5, False),
        ("=", math.nan, 0.0, False),
        ("≤", 0.5, 0.0, True),
        ("≤", 1.1, 0.0, False),
        ("≥", 0.5, 0.0, False),
    ],
)
def test_a_check_needs_agreement_and_precision(relation, measured, error, passed):
    assert Check("", relation, 1.0, measured, error, 0.0).passed == passed
