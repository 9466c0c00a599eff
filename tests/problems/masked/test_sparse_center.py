"""Passes skip the coordinates where w and the centre are both 0. Stored masks skip nothing."""

import numpy as np
import pytest

import sco

DIM = 100_003
PROBLEM = sco.Problem(sco.MaskedNorm(), sco.Ball(0.6))
CENTER = sco.SparseVector({0: 0.5, 70: -0.3, 50_000: 0.2, DIM - 1: 0.4})
START = sco.SparseVector({30_000: 0.1})


@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize(
    "learner",
    [sco.SGD(), sco.SGD(w0=START), sco.ERM(), sco.RegularizedERM(lam=0.7, w0=START)],
    ids=repr,
)
def test_a_sparse_centre_gives_what_stored_masks_give(learner, noise):
    sample = sco.MissingData(DIM, center=CENTER, noise=noise).sample(9, seed=1)
    stored = sco.Masked(*sample.to_arrays())
    fit, twin = learner.fit(PROBLEM, sample), learner.fit(PROBLEM, stored)
    if fit.gap is None:
        assert np.allclose(fit.w, twin.w, rtol=0, atol=1e-12)
    else:
        assert fit.converged and fit.objective == pytest.approx(twin.objective, abs=2e-8)
    assert np.allclose(PROBLEM.losses(fit.w, sample), PROBLEM.losses(fit.w, stored), rtol=1e-12)


def test_zeros_do_not_change_the_risk():
    few = sco.MissingData(center=[0.5, -0.3, 0.2, 0.4, 0.0])
    risk = PROBLEM.risk(START.to_array(DIM), sco.MissingData(DIM, center=CENTER))
    assert risk == pytest.approx(PROBLEM.risk([0, 0, 0, 0, 0.1], few), rel=1e-13)
