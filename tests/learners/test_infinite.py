import math

import numpy as np
import pytest

import sco

PROBLEM = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0))
CENTER = sco.SparseVector({0: 0.5})
SHIFT = sco.MissingData(dim=math.inf, center=CENTER)
EQUATION_13 = sco.Problem(sco.MaskedNorm(), sco.Ball(1.0), penalty=sco.TieBreak(0.01))


def test_an_empirical_minimiser_fails_where_the_regularised_one_does_not():
    sample = SHIFT.sample(1000, seed=0)
    bad = sco.ERM(ties="unseen").fit(PROBLEM, sample)
    assert PROBLEM.empirical_risk(bad.w, sample) == 0
    assert PROBLEM.risk(bad.w, SHIFT) == pytest.approx(math.sqrt(3) / 4, abs=1e-14)
    with pytest.raises(sco.NoGuarantee, match="infinite dimension"):
        bad.bound()
    fit = sco.RegularizedERM().fit(PROBLEM, sample)
    assert fit.w == CENTER
    assert fit.gap <= 1e-8
    assert fit.bound() == pytest.approx(2 / math.sqrt(1000), rel=0.01)
    assert fit.bound(delta=0.05) == pytest.approx((1 + 1 / 0.05) / math.sqrt(1000), rel=0.01)


@pytest.mark.parametrize("kind", ["SGD", "RegularizedERM"])
@pytest.mark.parametrize("w0", [None, sco.SparseVector({3: 0.4})])
def test_learners_do_what_they_do_in_finite_dimension(kind, w0):
    learner = getattr(sco, kind)(w0=w0)
    fit = learner.fit(PROBLEM, SHIFT.sample(50, seed=1), record="w")
    finite = learner.fit(PROBLEM, sco.MissingData(70, center=CENTER).sample(50, seed=1))
    np.testing.assert_allclose(fit.w.to_array(70), finite.w, atol=1e-12)
    assert fit.bound() == pytest.approx(finite.bound(), rel=1e-3)
    assert isinstance(fit.points[-1], sco.SparseVector)


@pytest.mark.parametrize("n", [3, 10, 14, 1000])
def test_the_unique_minimiser_of_equation_13_has_norm_one_and_a_high_risk(n):
    truth = sco.MissingData(dim=math.inf)
    for seed in range(4):
        sample = truth.sample(n, seed)
        fit = sco.ERM(tol=1.0).fit(EQUATION_13, sample)
        assert list(fit.w) == sample.unseen(len(fit.w))
        assert fit.w.norm() == pytest.approx(1, abs=1e-14)
        assert EQUATION_13.risk(fit.w, truth) >= 0.5
        finite = sco.MissingData(2**20).sample(n, seed) if n < 20 else None
        if finite:
            w = sco.ERM().fit(EQUATION_13, finite).w
            np.testing.assert_allclose(w, fit.w.to_array(2**20), rtol=1e-12)
    assert n < 1000 or EQUATION_13.risk(fit.w, truth) == pytest.approx(0.51, abs=1e-14)


@pytest.mark.parametrize("kind", ["SGD", "RegularizedERM"])
def test_stable_learners_solve_equation_13(kind):
    truth = sco.MissingData(dim=math.inf)
    fit = getattr(sco, kind)().fit(EQUATION_13, truth.sample(400))
    assert EQUATION_13.risk(fit.w, truth) - 0.01 <= fit.bound() < 0.2
