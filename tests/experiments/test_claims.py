import math
from dataclasses import replace

import pytest

import sco
from sco import SGD, MirrorDescent, RegularizedERM
from sco.experiments.claims import all_claims, run_claim
from sco.experiments.claims.lab import Check

CLAIMS = all_claims()


@pytest.mark.parametrize("name", CLAIMS)
def test_claim_holds(name):
    outcome = run_claim(CLAIMS[name], quick=True)
    assert outcome.passed, outcome.error or outcome.headline
    assert outcome.headline.relation == "="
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


@pytest.mark.parametrize(
    ("learner", "broken", "failing", "unaffected"),
    [
        ("SGD", LongSteps, ["ogd-regret", "ogd-strong", "sgd-rate", "random-iterate"], "btl"),
        ("SGD", NoProjection, ["sgd-rate"], "ogd-regret"),
        ("RegularizedERM", WeakRegularizer, ["rerm", "norm-stability", "erm-fails"], "ftrl"),
        ("FTL", sco.BTL, ["ftl"], "btl"),
        ("MirrorDescent", lambda *a, lazy, **k: MirrorDescent(*a, **k), ["mirror-descent"], "ftrl"),
    ],
    ids=["wrong step", "no projection", "wrong lam", "looks ahead", "never lazy"],
)
def test_a_broken_learner_fails_its_claims(monkeypatch, learner, broken, failing, unaffected):
    monkeypatch.setattr(sco, learner, broken)
    for name in failing:
        outcome = run_claim(CLAIMS[name], quick=True)
        assert outcome.error is None
        assert not outcome.passed, name
        assert outcome.headline.relation == "="
    assert run_claim(CLAIMS[unaffected], quick=True).passed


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
