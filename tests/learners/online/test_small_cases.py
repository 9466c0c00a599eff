"""Small inputs whose answers can be worked out on paper."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import sco
from sco.problems.matrices import csr
from tests.interrupts import seconds_to_interrupt

X, Y = np.array([[1.0, 0], [0, 1], [1, 1]]), np.array([1.0, 2, 3])
SGD = sco.SGD(step=0.5)
PLAIN, RIDGE = sco.Problem(sco.Squared()), sco.Problem(sco.Squared(), penalty=sco.L2(1))
both_storages = pytest.mark.parametrize("store", [np.array, csr_array])


def assert_points(fit, last, w):
    assert_allclose([fit.last, fit.w], [last, w], 1e-11)


def test_the_plain_step():
    fit = SGD.fit(PLAIN, sco.Labeled(X, Y), record=True)
    assert_points(fit, [1.25, 1.75], [1 / 3, 1 / 3])
    assert fit.losses.tolist() == [0.5, 2, 1.125]
    assert_allclose(fit.predict(X), [1 / 3, 1 / 3, 2 / 3])
    assert_allclose(fit.trace["objective"], [0.5, 1.25, 3.625 / 3])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("index_type", [None, np.int32, np.int64])
def test_read_only_arrays_are_borrowed(dtype, index_type):
    if index_type:
        indices, starts = np.array([0, 1, 0, 1], index_type), np.array([0, 1, 2, 4], index_type)
        matrix = csr(np.ones(4, dtype), indices, starts, 2)
        arrays = [matrix.data, indices, starts]
    else:
        arrays = [matrix := X.astype(dtype)]
    arrays.append(y := Y.astype(dtype))
    before = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = False
    sample = sco.Labeled(matrix, y)
    assert_points(SGD.fit(PLAIN, sample), [1.25, 1.75], [1 / 3, 1 / 3])
    assert sample.X is matrix
    assert all(map(np.array_equal, arrays, before))


def test_a_memory_map_is_borrowed(tmp_path):
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    sample = sco.Labeled(mapped, Y)
    assert np.shares_memory(sample.X, mapped)
    assert_points(SGD.fit(PLAIN, sample), [1.25, 1.75], [1 / 3, 1 / 3])


@both_storages
@pytest.mark.parametrize(
    ("lam", "epochs", "last", "w"),
    [
        pytest.param(1, 1, [1, 1.375], [1 / 4, 1 / 3], id="shrinks"),
        pytest.param(2, 1, [1, 1], [1 / 6, 1 / 3], id="reaches 0"),
        pytest.param(1, 400, [1, 1.375], [0.5825, 1.01911458333], id="underflows"),
    ],
)
def test_the_lazy_scale(store, lam, epochs, last, w):
    problem = sco.Problem(sco.Squared(), penalty=sco.L2(lam))
    assert_points(sco.SGD(step=0.5, epochs=epochs).fit(problem, sco.Labeled(store(X), Y)), last, w)


@both_storages
@pytest.mark.parametrize("chunks", [[[0], [1], [2]], [[0, 1], [2]]])
def test_chunks_and_restarts(store, chunks):
    run = SGD.start(RIDGE, 2)
    for rows in chunks:
        run.update(sco.Labeled(store(X[rows]), Y[rows]))
        run = pickle.loads(pickle.dumps(run))
    assert_points(run.result(), [1, 1.375], [1 / 4, 1 / 3])


@both_storages
@pytest.mark.parametrize("position", range(4))
def test_a_row_of_weight_0_is_absent(store, position):
    rows, y = np.insert(X, position, 1, axis=0), np.insert(Y, position, 99)
    fit = SGD.fit(RIDGE, sco.Labeled(store(rows), y, weights=y != 99))
    assert_points(fit, [1, 1.375], [1 / 4, 1 / 3])
    assert fit.n_iter == 3


def test_unsorted_and_repeated_indices():
    indices = np.array([1, 0, 0, 0])
    messy = csr(np.array([1.0, 1, 1, -2]), indices, np.array([0, 3, 4]), 2)
    tidy = SGD.fit(RIDGE, sco.Labeled([[2, 1], [-2, 0]], [1, 2]))
    assert_points(SGD.fit(RIDGE, sco.Labeled(messy, [1, 2])), tidy.last, tidy.w)
    assert indices.tolist() == [1, 0, 0, 0]


@both_storages
def test_the_intercept_takes_a_full_step(store):
    fit = SGD.fit(sco.Problem(sco.Squared(), intercept=True), sco.Labeled(store([[1.0]]), [2]))
    assert fit.last.tolist() == [1, 1]


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("feed", ["gradients", "dense", "sparse"])
def test_exponential_weights_come_back_from_underflow(lazy, feed):
    learner = sco.MirrorDescent(sco.Entropy(), lazy=lazy, step=1)
    run = learner.start(sco.Problem(sco.Linear(), sco.Simplex()), 2)
    for g, expected in ([-1000.0, 0], [1, 0]), ([0, -1000.0], [0.5, 0.5]):
        if feed == "gradients":
            run.step_gradient(g)
        else:
            run.step(csr_array([g]) if feed == "sparse" else g)
        assert_allclose(run.w, expected, atol=1e-15)


@pytest.mark.parametrize(("lazy", "end"), [(True, -1), (False, 0)])
def test_lazy_is_not_greedy_once_a_constraint_binds(lazy, end):
    learner = sco.MirrorDescent(sco.Euclidean(), lazy=lazy, step=1)
    for domain in (sco.Ball(1), sco.Box(-1, 1), sco.L1Ball(1)):
        assert learner.fit(sco.Problem(sco.Linear(), domain), sco.Points([[2], [-1]])).last == [end]


@pytest.mark.parametrize(
    "learner", [sco.SGD(epochs=10**12), sco.AdaGrad(epochs=10**12), sco.GradientDescent(10**12)]
)
@pytest.mark.parametrize("shape", [(3, 2), (3, 300_000), (300_000, 2)])
@pytest.mark.parametrize("loss", [sco.Logistic(), sco.Distance(1.5)])
def test_ctrl_c_stops_a_fit_that_would_take_hours(learner, shape, loss):
    labels = [np.ones(shape[0])] if loss.sample_type is sco.Labeled else []
    sample = loss.sample_type(np.ones(shape), *labels)
    # Any delay short of hours shows that it listens; the benchmarks time the delay.
    assert seconds_to_interrupt(lambda: learner.fit(sco.Problem(loss), sample), after=0.02) < 30


def test_seeded_fits_on_threads_share_no_state():
    rng = np.random.default_rng(0)
    sample = sco.Labeled(rng.normal(size=(20_000, 5)), rng.normal(size=20_000))

    def fit(seed):
        result = sco.SGD(shuffle=True, epochs=3, average="random", seed=seed).fit(RIDGE, sample)
        return np.r_[result.w, result.last]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit, range(8)))
    assert_array_equal(together, [fit(seed) for seed in range(8)])
    assert len(np.unique(together, axis=0)) == 8
