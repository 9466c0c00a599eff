"""`CustomLoss`, in Python and compiled."""

import ctypes
import pickle
import threading

import numba
import numpy as np
import pytest
from numba import types
from scipy import LowLevelCallable, sparse

import sco
from tests.learners.solvers.oracle_cases import absolute

POINTER = types.CPointer(types.double)
SIGNATURE = types.double(POINTER, POINTER, POINTER, types.intp, types.intp, types.voidptr)
Z = np.random.default_rng(0).normal(size=(60, 4))


@pytest.fixture(scope="module")
def compiled():
    """`absolute`, which also spoils its arguments, and gives up on a huge residual."""

    @numba.cfunc(SIGNATURE)
    def oracle(w, z, gradient, dim, columns, data):
        residual = -z[columns - 1]
        for j in range(dim):
            residual += w[j] * z[j]
        for j in range(dim if residual < 1e100 else 0):
            gradient[j] = np.sign(residual) * z[j]
            w[j] = z[j] = 99
        return abs(residual)

    return LowLevelCallable(oracle.ctypes)


@pytest.fixture(params=["python", "compiled"])
def loss(request, compiled):
    return sco.CustomLoss(absolute if request.param == "python" else compiled, dim=3)


@pytest.mark.parametrize("storage", [np.array, np.float32, sparse.csr_array])
def test_an_oracle_acts_as_the_built_in_loss(loss, storage):
    matrix, weights, w = storage(Z), np.arange(60) % 3, np.array([0.5, -1, 2])
    labels = matrix[:, [3]] @ np.ones(1)
    ours = (
        sco.Problem(loss, sco.Ball(0.2), penalty=sco.L1(0.01)),
        sco.Points(matrix, weights=weights),
    )
    theirs = (
        sco.Problem(sco.Absolute(), sco.Ball(0.2), penalty=sco.L1(0.01)),
        sco.Labeled(matrix[:, :3], labels, weights=weights),
    )
    for measure in (
        lambda problem, sample: problem.losses(w, sample),
        lambda problem, sample: problem.subgradient(w, sample),
        lambda problem, sample: sco.SGD(step=0.1).fit(problem, sample).w,
        lambda problem, sample: sco.AdaGrad(step=0.1).fit(sco.Problem(problem.loss), sample).w,
        lambda problem, sample: sco.ERM(tol=1e-11).fit(problem, sample).objective,
    ):
        np.testing.assert_allclose(measure(*ours), measure(*theirs), atol=1e-10)
    assert w.tolist() == [0.5, -1, 2]
    assert (matrix != storage(Z)).sum() == 0


def test_a_compiled_oracle_runs_without_the_gil_and_gets_its_data():
    pause = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint)(("usleep", ctypes.CDLL(None)))

    @numba.cfunc(SIGNATURE)
    def waits_for_an_answer(w, z, gradient, dim, columns, data):
        flags = numba.carray(data, 2, np.int64)
        flags[0], gradient[0] = 1, 0
        for _ in range(5000):
            if flags[1]:
                break
            pause(1000)
        return flags[1]

    def answer():
        while not flags[0]:
            pause(1000)
        flags[1] = 7

    flags = np.zeros(2, np.int64)
    oracle = LowLevelCallable(waits_for_an_answer.ctypes, flags.ctypes.data_as(ctypes.c_void_p))
    threading.Thread(target=answer, daemon=True).start()
    assert sco.Problem(sco.CustomLoss(oracle)).empirical_risk([0], sco.Points([[0]])) == 7


def test_entries_that_a_compiled_oracle_leaves_unwritten_are_refused(compiled):
    problem = sco.Problem(sco.CustomLoss(compiled, dim=1))
    with pytest.raises(ValueError, match="row 1: the oracle's subgradient holds NaN"):
        problem.losses([1], sco.Points([[1, 0], [1e200, 0]]))


def test_a_wrong_signature_is_refused():
    cosine = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(np.cos)
    with pytest.raises(ValueError, match=r"has the signature 'double \(double\)', but needs"):
        sco.CustomLoss(LowLevelCallable(cosine))


def test_a_compiled_function_without_its_wrapper_is_refused():
    bare = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(np.cos)
    for function in (bare, numba.cfunc("double(double)")(lambda x: x)):
        with pytest.raises(TypeError, match="LowLevelCallable"):
            sco.CustomLoss(function)


def test_a_python_oracle_may_keep_and_change_its_arguments():
    kept = []

    def oracle(w, z):
        kept.append(z)
        w -= z
        return w @ w / 2, w

    matrix, w = Z.copy(), np.ones(4)
    gradient = sco.Problem(sco.CustomLoss(oracle)).subgradient(w, sco.Points(matrix))
    np.testing.assert_allclose(gradient, w - Z.mean(axis=0))
    assert np.array_equal(kept, Z)
    assert np.array_equal(matrix, Z)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (1.0, r"must return \(value, subgradient\)"),
        ((1.0, [1, 2, 3]), r"subgradient has shape \(3,\)"),
        ((1.0, [[1, 2]]), r"subgradient has shape \(1, 2\)"),
        (([1, 2], [1, 2]), "must be one number"),
        (("one", [1, 2]), "value must be real"),
        ((1.0, np.array([1j, 2])), "subgradient must be real"),
        ((np.nan, [1, 2]), "the loss is NaN"),
        ((np.inf, [1, 2]), "the loss is inf"),
        ((1.0, [1, np.inf]), "holds inf at position 1"),
    ],
)
def test_a_bad_answer_is_named_with_its_row(answer, reason):
    problem = sco.Problem(sco.CustomLoss(lambda w, z: answer if z[0] else (0, [0, 0])))
    for call in (
        lambda sample: problem.losses([0, 0], sample),
        lambda s: sco.SGD().fit(problem, s),
    ):
        with pytest.raises((ValueError, TypeError), match=f"row 1.*{reason}"):
            call(sco.Points([[0, 0], [1, 0]]))


def test_the_oracles_own_exception_comes_through():
    problem = sco.Problem(sco.CustomLoss(lambda w, z: (1 // int(z[0]), w)))
    with pytest.raises(ZeroDivisionError, match="at row 2"):
        problem.losses([0], sco.Points([[1], [1], [0]]))


@pytest.mark.parametrize("learner", [sco.SGD(), sco.ERM(), sco.FTL()], ids=repr)
def test_a_steeper_subgradient_than_declared_is_refused(learner, loss):
    problem = sco.Problem(loss, sco.Ball(), lipschitz=1)
    with pytest.raises(ValueError, match=r"row 1.* contradicts lipschitz=1"):
        learner.fit(problem, sco.Points([[1, 0, 0, 5], [0, 2, 0, 5]]))


def test_a_python_oracle_pickles_and_a_compiled_one_says_why_not(compiled):
    loss = sco.CustomLoss(absolute, strong_convexity=1, dim=3)
    assert pickle.loads(pickle.dumps(loss)) == loss
    with pytest.raises(TypeError, match="address in this process"):
        pickle.dumps(sco.CustomLoss(compiled))


@pytest.mark.parametrize(
    "options",
    [
        {"oracle": 3},
        {"strong_convexity": -1},
        {"strong_convexity": 1, "convex": False},
        {"convex": "yes"},
        {"dim": 0},
        {"dim": 2.5},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        sco.CustomLoss(**{"oracle": absolute} | options)
