"""An error names the row and the cause, and leaves a stream as it was before that row."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

import sco

pytestmark = pytest.mark.usefixtures("lazy_in_any_dimension")

N, DIM, BAD = 40, 5, 23
LEARNERS = [
    (sco.SGD(), sco.Ball(1), sco.L2(0.1)),
    (sco.SGD(average="random"), None, sco.L1(0.01)),
    (sco.SGD(), sco.Box(-1, 1), None),
    (sco.AdaGrad(), None, None),
    (sco.MirrorDescent(sco.Entropy()), sco.Simplex(), None),
    (sco.MirrorDescent(sco.PNorm(1.5), lazy=True), None, None),
]


def examples():
    rng = np.random.default_rng(0)
    return rng.normal(size=(N, DIM)), rng.choice([-1.0, 1.0], N)


def assert_survives(learner, problem, faulty, sound, message):
    run, clean = learner.start(problem, DIM, record=True), learner.start(problem, DIM, record=True)
    with pytest.raises(ValueError, match=message):
        run.update(faulty)
    clean.update(sound[:BAD])
    for _ in range(2):
        fit, expected = run.result(), clean.result()
        assert_array_equal([fit.w, fit.last], [expected.w, expected.last])
        assert_array_equal(fit.losses, expected.losses)
        assert (fit.n_iter, fit.regret_bound) == (expected.n_iter, expected.regret_bound)
        run.update(sound[BAD:])
        clean.update(sound[BAD:])


@pytest.mark.parametrize(("learner", "domain", "penalty"), LEARNERS, ids=repr)
@pytest.mark.parametrize("store", [np.array, np.float32, csr_array])
@pytest.mark.parametrize(
    ("entry", "label", "message"),
    [
        (math.nan, 1, "row 23 holds NaN in column 2"),
        (-math.inf, 1, "row 23 holds inf in column 2"),
        (1, 0, "row 23 has the label 0; labels must be -1 or [+]1"),
        (1, math.nan, "row 23 has the label nan"),
    ],
)
def test_a_bad_entry_or_label(learner, domain, penalty, store, entry, label, message):
    X, y = examples()
    sound = sco.Labeled(store(X), y.copy())
    X[BAD, 2], y[BAD] = entry, label
    problem = sco.Problem(sco.Logistic(), domain, penalty=penalty, intercept=True)
    assert_survives(learner, problem, sco.Labeled(store(X), y), sound, message)


@pytest.mark.parametrize(("learner", "domain", "penalty"), LEARNERS, ids=repr)
@pytest.mark.parametrize("index", [DIM, -1, 2**31 - 1])
def test_an_index_out_of_range(learner, domain, penalty, index):
    X, y = examples()
    faulty = sco.Labeled(csr_array(X), y)
    faulty.X.indices[BAD * DIM + 1] = index
    problem, sound = sco.Problem(sco.Hinge(), domain, penalty=penalty), sco.Labeled(csr_array(X), y)
    assert_survives(learner, problem, faulty, sound, f"row 23: column index {index} is out of")


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_a_row_whose_square_overflows(store):
    X, y = examples()
    sound = sco.Labeled(store(X), y)
    X[BAD, 2] = 1e300
    faulty = sco.Labeled(store(X), y)
    assert_survives(sco.SGD(), sco.Problem(sco.Hinge()), faulty, sound, "row 23 is so large")


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_a_row_steeper_than_declared(store):
    X, y = examples()
    sound = sco.Labeled(store(X), y)
    X[BAD, 2] = 11
    problem = sco.Problem(sco.Hinge(), sco.Ball(1), lipschitz=10)
    assert_survives(sco.SGD(), problem, sco.Labeled(store(X), y), sound, "row 23")


def test_an_oracle_that_fails():
    def oracle(w, z):
        return (math.nan if z[0] == 99 else (w - z) @ (w - z) / 2), w - z

    X, _ = examples()
    sound = sco.Points(X.copy())
    X[BAD, 0] = 99
    assert_survives(sco.SGD(), sco.Problem(sco.CustomLoss(oracle)), sco.Points(X), sound, "row 23")


@pytest.mark.parametrize("store", [np.array, csr_array])
@pytest.mark.parametrize("penalty", [None, sco.L1(0.1)])
def test_a_fixed_step_that_diverges(store, penalty):
    sample = sco.Labeled(store([[1000.0], [2000], [3000]]), [1, 2, 3])
    problem = sco.Problem(sco.Squared(), penalty=penalty)
    run, clean = sco.SGD(step=0.5).start(problem, 1), sco.SGD(step=0.5).start(problem, 1)
    with pytest.raises(ValueError, match=r"row 2: the step 0\.5 makes the iterates diverge"):
        run.update(sample)
    clean.update(sample[:2])
    assert_array_equal([run.w, run.result().w], [clean.w, clean.result().w])
    assert run.step([1e-9], 0) == clean.step([1e-9], 0)


@pytest.mark.parametrize(
    ("learner", "problem"),
    [
        (sco.SGD(step=3, epochs=100), sco.Problem(sco.SquaredHinge())),
        (sco.SGD(step=3, epochs=100), sco.Problem(sco.Hinge(), penalty=sco.L2(1))),
        (sco.SGD(step=2.2), sco.Problem(sco.Hinge(), penalty=sco.L2(2))),
        (sco.GradientDescent(1000, step=3), sco.Problem(sco.Squared())),
    ],
    ids=repr,
)
def test_other_ways_to_diverge(learner, problem):
    with pytest.raises(ValueError, match=r"(row|step) \d+: the step .* makes the iterates diverge"):
        learner.fit(problem, sco.Labeled(*examples()))


def test_a_shuffled_pass_names_the_row_of_the_sample():
    X, y = examples()
    X[BAD, 0] = math.nan
    with pytest.raises(ValueError, match="row 23 holds NaN"):
        sco.SGD(shuffle=True).fit(sco.Problem(sco.Hinge()), sco.Labeled(X, y))


def test_a_bad_step_in_a_schedule():
    learner = sco.SGD(step=lambda t: np.where(t == 24, math.nan, 0.1))
    with pytest.raises(ValueError, match=r"row 23: step\(t\) must be finite .* at t = 24"):
        learner.fit(sco.Problem(sco.Hinge()), sco.Labeled(*examples()))


def test_a_portfolio_that_loses_everything():
    with pytest.raises(ValueError, match="row 1: the loss is infinite"):
        sco.SGD().fit(sco.Problem(sco.NegLog(), sco.Simplex()), sco.Points([[1, 2], [0, 0]]))


@pytest.mark.parametrize(
    ("x", "y", "error", "message"),
    [
        (np.array([1, math.nan]), 1, ValueError, "NaN in column 1"),
        (np.ones(2), 2, ValueError, "label 2"),
        (np.ones(3), 1, ValueError, "3 entries, but the stream has 2"),
        (np.ones(2), None, TypeError, "needs a label"),
        (np.ones(2), "1", TypeError, "y must be"),
        (np.ones((2, 2)), 1, ValueError, "shape"),
    ],
)
def test_a_refused_step_changes_nothing(x, y, error, message):
    run = sco.SGD().start(sco.Problem(sco.Hinge()), 2)
    run.step([1, 2], -1)
    before = pickle.dumps(run)
    with pytest.raises(error, match=message):
        run.step(x, y)
    assert pickle.dumps(run) == before


@pytest.mark.parametrize(
    ("learner", "domain", "message"),
    [
        (sco.AdaGrad(), sco.Ball(1), "AdaGrad.*Ball.*Box"),
        (sco.MirrorDescent(sco.Entropy()), sco.Ball(1), "Entropy.*Ball.*Simplex"),
        (sco.MirrorDescent(sco.PNorm(1.5)), sco.Simplex(), "PNorm.*Simplex.*LpBall"),
        (sco.SGD(step="adaptive"), None, "adaptive.*diameter.*free"),
        (sco.SGD(average="tail"), None, "tail.*horizon.*linear"),
        (sco.SGD(w0=[2, 0]), sco.Ball(1), "w0 lies outside Ball"),
    ],
)
def test_an_unsupported_combination_names_both_parts_and_a_way_out(learner, domain, message):
    with pytest.raises(ValueError, match=message):
        learner.start(sco.Problem(sco.Hinge(), domain), 2)


def test_sizes_beyond_memory_are_refused_at_once():
    problem = sco.Problem(sco.Hinge())
    with pytest.raises(MemoryError, match="coordinates"):
        sco.SGD().start(problem, 10**15)
    with pytest.raises(MemoryError, match="coordinates"):
        sco.SGD().fit(problem, sco.Labeled(csr_array((1, 10**15)), [1]))
    with pytest.raises(MemoryError, match="record"):
        sco.SGD(epochs=10**13).fit(problem, sco.Labeled(*examples()), record=True)
