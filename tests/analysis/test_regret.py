import numpy as np
import pytest

import sco

EXPERTS = sco.Problem(sco.Linear(), sco.Simplex())
Z = np.random.default_rng(0).random((30, 4))


@pytest.mark.parametrize("weights", [None, np.resize([2, 0, 0.5], 30)])
@pytest.mark.parametrize("learner", [sco.FTL(), sco.FTPL(), sco.SGD(), sco.SGD(epochs=3)], ids=repr)
def test_regret_against_the_best_expert(learner, weights):
    sample = sco.Points(Z, weights=weights)
    fit = learner.fit(EXPERTS, sample, record=True)
    costs = Z if weights is None else (Z * weights[:, None])[weights > 0]
    best = np.resize(costs[:, costs.sum(axis=0).argmin()], fit.n_iter)
    assert sco.regret(fit, EXPERTS, sample) == pytest.approx(np.mean(fit.losses - best))
    running = sco.regret(fit, EXPERTS, sample, cumulative=True)
    np.testing.assert_allclose(running, np.cumsum(fit.losses - best), atol=1e-12)


def test_a_shuffled_run_is_exact_at_the_end_of_each_epoch():
    sample = sco.Points(Z)
    fit = sco.SGD(epochs=2, shuffle=True).fit(EXPERTS, sample, record=True)
    expected = np.cumsum(fit.losses)[29::30] - Z.sum(axis=0).min() * np.array([1, 2])
    np.testing.assert_allclose(sco.regret(fit, EXPERTS, sample, cumulative=True)[29::30], expected)


def test_refusals():
    sample = sco.Points(Z)
    fit = sco.FTL().fit(EXPERTS, sample)
    with pytest.raises(ValueError, match="record=True"):
        sco.regret(fit, EXPERTS, sample, cumulative=True)
    with pytest.raises(ValueError, match="played 30 rounds"):
        sco.regret(fit, EXPERTS, sample[:7])
    for batch in (sco.ERM(), sco.GradientDescent(30)):
        with pytest.raises(ValueError, match="online learner"):
            sco.regret(batch.fit(EXPERTS, sample), EXPERTS, sample)
    with pytest.raises(TypeError, match=r"sco\.Fit"):
        sco.regret(fit.w, EXPERTS, sample)


@pytest.mark.parametrize(
    ("name", "wealth", "best"), [("msci", 0.926016, 1.505693), ("nyse_o", 27.094890, 250.597075)]
)
def test_regret_against_the_best_rebalanced_portfolio(shared, name, wealth, best):
    days = sco.Points(np.loadtxt(shared / f"data/{name}.csv", delimiter=","))
    problem = sco.Problem(sco.NegLog(), sco.Simplex())
    fit = sco.MirrorDescent(sco.Entropy(), step=0.05).fit(problem, days)
    total = len(days) * sco.regret(fit, problem, days)
    assert total == pytest.approx(np.log(best / wealth), abs=1e-4)
