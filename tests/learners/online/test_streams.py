"""Every way into a stream gives the same run."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import sco

N = 150
PROBLEM = sco.Problem(sco.Logistic(), sco.Ball(2), penalty=sco.L2(0.01), intercept=True)


def examples(dim=6, dtype=np.float64):
    rng = np.random.default_rng(0)
    return rng.normal(size=(N, dim)).astype(dtype), rng.choice([-1.0, 1.0], N)


def assert_same(fit, expected):
    assert_array_equal([fit.w, fit.last], [expected.w, expected.last])
    assert (fit.n_iter, fit.mean_loss) == (expected.n_iter, expected.mean_loss)


@pytest.mark.parametrize("average", ["uniform", "tail", "random", "last"])
@pytest.mark.parametrize("dim", [6, 100, 700])
@pytest.mark.parametrize(
    ("store", "dtype"), [(np.array, np.float64), (np.array, np.float32), (csr_array, np.float64)]
)
def test_steps_and_updates_give_the_bits_of_fit(instruction_set, average, dim, store, dtype):
    (X, y), learner = examples(dim, dtype), sco.SGD(average=average)
    sample = sco.Labeled(store(X), y)
    fit, run = learner.fit(PROBLEM, sample, record=True), learner.start(PROBLEM, dim, N)
    for first in range(0, N, 10):
        for i in range(first, first + 3):
            row = X[i] if store is np.array else sample.X[i : i + 1]
            assert run.step(row, y[i]) == fit.losses[i]
        run.update(sample[first + 3 : first + 10])
    assert_same(run.result(), fit)
    assert_same(learner.fit(PROBLEM, sample), fit)


def test_a_step_takes_any_kind_of_row():
    X, y = examples()
    X = np.rint(4 * X)
    forms = [list, np.int32, np.float32, lambda x: np.repeat(x, 2)[::2]]
    run = sco.SGD().start(PROBLEM, 6)
    for i in range(N):
        run.step(forms[i % 4](X[i]), [int, np.float32, np.int8][i % 3](y[i]))
    assert_same(run.result(), sco.SGD().fit(PROBLEM, sco.Labeled(X, y)))


def test_a_stream_keeps_nothing_of_the_arrays_it_was_given():
    (X, y), run = examples(), sco.SGD().start(PROBLEM, 6)
    buffer = np.empty((5, 6))
    for first in range(0, N, 5):
        buffer[:] = X[first : first + 5]
        run.update(sco.Labeled(buffer[:4], y[first : first + 4]))
        run.step(buffer[4], y[first + 4])
        buffer[:] = run.w[:] = np.nan
    assert_same(run.result(), sco.SGD().fit(PROBLEM, sco.Labeled(X, y)))


def test_bare_gradients_follow_the_same_points():
    (X, y), learner = examples(), sco.SGD(step=0.1)
    sample, bare = sco.Labeled(X, y), sco.Problem(sco.Logistic(), intercept=True)
    run = learner.start(PROBLEM, 6)
    for i in range(N):
        run.step_gradient(bare.subgradient(run.w, sample[i]))
    fit = learner.fit(PROBLEM, sample)
    assert_allclose([run.result().w, run.w], [fit.w, fit.last], 1e-10)


def test_a_new_stream_answers_with_its_first_point():
    run = sco.MirrorDescent(sco.Entropy()).start(sco.Problem(sco.Linear(), sco.Simplex()), 4)
    run.update(sco.Points(np.ones((2, 4)), weights=[0, 0]))
    fit = pickle.loads(pickle.dumps(run)).result()
    assert (fit.w.tolist(), fit.n_iter, fit.mean_loss) == ([0.25] * 4, 0, None)


def test_gradients_and_examples_can_be_mixed():
    run = sco.SGD(step=0.5).start(sco.Problem(sco.Squared()), 1)
    run.step_gradient([-2])
    assert run.step_gradient([1e-30]) == 1e-30
    assert run.step([1], 0) == 0.5


def half_finished_streams():
    """One for each kind of iterate. `saved_streams/format-1.pickle` holds these."""
    rows, runs = [[1.0, 0, -2], [0, 3, 1], [0.5, 0, 0]], []
    for store in (np.array, csr_array):
        for learner, domain, penalty in [
            (sco.SGD(), sco.Ball(1), sco.L2(0.1)),
            (sco.SGD(), None, sco.L1(0.01)),
            (sco.SGD(), sco.Box(-1, 1), None),
            (sco.AdaGrad(), None, None),
            (sco.MirrorDescent(sco.Entropy()), sco.Simplex(), None),
            (sco.MirrorDescent(sco.PNorm(1.5)), None, None),
        ]:
            sample = sco.Labeled(store(rows), [1, -1, 1])
            run = learner.start(sco.Problem(sco.Logistic(), domain, penalty=penalty), 3)
            run.update(sample)
            runs.append((run, sample))
    return runs


def test_kept_streams_go_on(lazy_in_any_dimension):
    kept = pickle.loads((Path(__file__).parent / "saved_streams" / "format-1.pickle").read_bytes())
    for old, (new, sample) in zip(kept, half_finished_streams(), strict=True):
        old.update(sample)
        new.update(sample)
        assert_allclose([old.w, old.result().w], [new.w, new.result().w], 1e-12)


def test_a_stream_from_a_newer_version_is_refused():
    make, arguments, state = sco.SGD().start(PROBLEM, 6).__reduce__()
    with pytest.raises(ValueError, match="newer version"):
        make(*arguments).__setstate__(state | {"format": 2})


def test_a_copy_goes_its_own_way():
    sample, run = sco.Labeled(*examples()), sco.SGD().start(PROBLEM, 6)
    run.update(sample)
    before = run.result()
    for duplicate in (copy.copy(run), copy.deepcopy(run)):
        duplicate.update(sample)
    assert_same(run.result(), before)


@pytest.mark.parametrize("penalty", [sco.L2(0.1), sco.L1(0.01)])
def test_memory_does_not_grow(penalty, lazy_in_any_dimension):
    X, y = examples()
    run = sco.SGD(epochs=50).start(sco.Problem(sco.Hinge(), penalty=penalty), 6)
    sizes = []
    for _ in range(20):
        run.update(sco.Labeled(csr_array(X), y))
        sizes.append(len(pickle.dumps(run)))
    assert max(sizes) < sizes[0] + 32


def test_threads_take_turns():
    run = sco.SGD(step=1).start(sco.Problem(sco.Linear()), 3)
    chunk = np.ones((5000, 3))

    def work(store):
        for _ in range(10):
            run.update(sco.Points(store(chunk)))
            run.step(chunk[0])
            assert np.ptp(run.w) == 0

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [np.array, csr_array] * 2))
    assert run.w.tolist() == [-40 * 5001] * 3


def test_a_stream_cannot_be_entered_from_its_own_oracle():
    run = sco.SGD().start(sco.Problem(sco.CustomLoss(lambda _w, _z: (0, run.w))), 2)
    with pytest.raises(RuntimeError, match="inside"):
        run.step([1, 2])
    assert run.result().n_iter == 0
