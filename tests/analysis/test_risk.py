import numpy as np
import pytest
from scipy.sparse import csr_array

import sco
from sco.analysis.trials import run_learner


def test_estimates_scatter_as_their_standard_error_says():
    problem, truth = sco.instances.ridge()
    w = np.array([0.6, 0.0, 0.0])
    found = [sco.estimate_risk(problem, w, truth, n=200, seed=seed) for seed in range(300)]
    scores = [(one.value - problem.risk(w, truth)) / one.stderr for one in found]
    assert abs(np.mean(scores)) < 0.2
    assert np.std(scores) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("n", [100, 1000], ids=["few draws", "more draws than rows"])
def test_a_data_set_is_estimated_by_its_weights(n):
    z = np.linspace(0, 1, 500)
    problem, truth = sco.Problem(sco.Linear()), sco.Empirical(sco.Points(z[:, None], weights=z))
    found = [sco.estimate_risk(problem, [1], truth, n, seed) for seed in range(200)]
    scores = [(one.value - z @ z / z.sum()) / one.stderr for one in found]
    assert abs(np.mean(scores)) < 0.25
    assert np.std(scores) == pytest.approx(1, abs=0.2)


def test_the_training_seed_does_not_leak_into_the_estimate():
    problem, truth = sco.instances.ridge(dim=2000)
    sample = truth.sample(16, seed=0)
    w = sco.ERM().fit(problem, sample).w
    assert problem.empirical_risk(w, sample) < 0 < sco.estimate_risk(problem, w, truth, n=16).value


def test_weights_drawn_with_the_examples_count():
    def draw(n, rng):
        z = rng.integers(2, size=(n, 1))
        return sco.Points(z, weights=1 + 2 * z[:, 0])

    found = sco.estimate_risk(sco.Problem(sco.Linear()), [1], sco.CustomDistribution(draw))
    assert abs(found.value - 0.75) < 4 * found.stderr < 0.02


def test_the_optimum_of_a_data_set_is_its_erm_and_has_no_bound():
    problem = sco.Problem(sco.Linear(), sco.Ball(2.0), lipschitz=10)
    best = sco.optimum(problem, sco.Empirical(sco.Points([[6.0, 0.0], [0.0, 8.0]])))
    assert best.w == pytest.approx([-1.2, -1.6])
    assert best.objective == pytest.approx(-10)
    with pytest.raises(sco.NoGuarantee):
        best.bound()


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_a_function_cannot_change_the_shared_sample(store):
    def scale(problem, sample, rng):
        (sample.Z if store is np.array else sample.Z.data)[0] *= 2

    sample = sco.Points(store(np.eye(2)))
    with pytest.raises(ValueError, match="read-only"):
        run_learner(scale, sco.Problem(sco.Linear()), sample, 0)
    assert sample.Z.sum() == 2


@pytest.mark.parametrize("answer", [None, [1.0], [np.nan, 0.0]])
def test_a_bad_answer_is_blamed_on_the_learner(answer):
    with pytest.raises((TypeError, ValueError), match="the learner"):
        run_learner(lambda *_: answer, sco.Problem(sco.Linear()), sco.Points(np.eye(2)), 0)
