import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array

import sco
from sco.problems.seeds import derive_seed, generator

LINEAR = sco.Problem(sco.Linear(), sco.Ball(1.0))


def draw(n, rng):
    return sco.Points(rng.normal([1.0, 0.0], size=(n, 2)))


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_empirical_draws_by_weight_and_counts_weights_once(store):
    truth = sco.Empirical(sco.Points(store(np.eye(4)), weights=[0, 1, 3, 0]))
    sample = truth.sample(4000, seed=1)
    counts = sample.Z.sum(axis=0)
    assert sample.weights is None
    assert counts[0] == counts[3] == 0
    assert counts[2] == pytest.approx(3000, abs=110)
    assert LINEAR.risk([9, 1, 0, 9], truth) == pytest.approx(0.25)


def test_empirical_keeps_labels_with_their_rows_across_pickling():
    truth = sco.Empirical(sco.Labeled(np.arange(9.0)[:, None], 2 * np.arange(9.0)))
    sample = truth.sample(50, seed=3)
    assert np.array_equal(sample.y, 2 * sample.X[:, 0])
    assert np.array_equal(pickle.loads(pickle.dumps(truth)).sample(50, seed=3).y, sample.y)
    assert not np.array_equal(truth.sample(50, seed=4).y, sample.y)


def test_empirical_refusals():
    with pytest.raises(TypeError, match="sample"):
        sco.Empirical(np.eye(2))
    with pytest.raises(ValueError, match="weights are 0"):
        sco.Empirical(sco.Points(np.eye(2), weights=[0, 0]))
    with pytest.raises(MemoryError):
        sco.Empirical(sco.Points(np.zeros((2, 10**5)))).sample(10**7)


@pytest.mark.parametrize("risk", [lambda w: w[0], lambda problem, w: w[0], lambda w, k=1: w[:k]])
@pytest.mark.parametrize("optimum", [[-1, 0], lambda: [-1, 0], lambda p: [-p.domain.radius, 0]])
def test_custom_takes_each_natural_form(risk, optimum):
    best = sco.optimum(LINEAR, sco.CustomDistribution(draw, risk=risk, optimum=optimum))
    assert (best.w.tolist(), best.objective) == ([-1, 0], -1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draw": lambda n: None}, r"draw\(n, rng\)"),
        ({"draw": lambda rng, n: None}, "other way round"),
        ({"risk": lambda w, problem: 0}, "other way round"),
        ({"risk": lambda: 0}, r"risk\(w\) or risk\(problem, w\)"),
        ({"risk": 0.5}, "expected a function"),
        ({"optimum": 0.5}, "a vector"),
    ],
)
def test_custom_names_the_form_it_wants(options, message):
    with pytest.raises(TypeError, match=message):
        sco.CustomDistribution(**{"draw": draw} | options)


def test_custom_checks_what_its_functions_return():
    with pytest.raises(TypeError, match="what draw returns"):
        sco.CustomDistribution(lambda n, rng: np.eye(n)).sample(2)
    with pytest.raises(ValueError, match="asked for 2"):
        sco.CustomDistribution(lambda n, rng: draw(3, rng)).sample(2)
    with pytest.raises(TypeError, match="one number"):
        LINEAR.risk([0, 0], sco.CustomDistribution(draw, risk=lambda w: w))


def test_a_risk_is_refused_for_another_problem_or_when_absent():
    truth = sco.CustomDistribution(draw, risk=lambda w: w[0], optimum=[-1, 0], problem=LINEAR)
    other = sco.Problem(sco.Linear(), sco.Ball(1.0), penalty=sco.L2(3))
    assert LINEAR.risk([0.5, 0], truth) == 0.5
    assert " at 0x" not in repr(truth)
    for problem, distribution in ((other, truth), (LINEAR, sco.CustomDistribution(draw))):
        with pytest.raises(ValueError, match=r"sco\.estimate_risk"):
            problem.risk([0, 0], distribution)
        with pytest.raises(ValueError, match="optimum="):
            sco.optimum(problem, distribution)


def test_streams_are_distinct_and_behave_as_numpys():
    seeds = {derive_seed(*path) for path in [(1,), (1, 0), (1, 0, 0), (0, 1), (1, 16), (17, 0)]}
    assert len(seeds) == 6
    assert derive_seed(np.int64(3), np.int32(4)) == derive_seed(3, 4)
    firsts = [generator(seed).random() for seed in range(2000)]
    assert np.mean(firsts) == pytest.approx(0.5, abs=0.03)
    rng = generator(5)
    assert rng.spawn(1)[0].random() != rng.spawn(1)[0].random()
    assert pickle.loads(pickle.dumps(rng)).random() == rng.random()
