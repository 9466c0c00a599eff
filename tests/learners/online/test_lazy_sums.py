"""Sparse steps keep running sums in place of w. Long, harsh runs must not wear them out."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import sco

pytestmark = pytest.mark.usefixtures("lazy_in_any_dimension")

LAZY = partial(sco.MirrorDescent, sco.Euclidean(), lazy=True)
ENTROPY, P_NORM = (partial(sco.MirrorDescent, g) for g in (sco.Entropy(), sco.PNorm(1.5)))
HARSH = {
    "ball": (sco.SGD, sco.Ball(0.3), sco.L2(0.5)),
    "ℓ1 ball": (sco.SGD, sco.L1Ball(0.5), sco.ElasticNet(0.01, 0.1)),
    "box": (sco.SGD, sco.Box(-0.05, 0.1), None),
    "entropy": (ENTROPY, sco.Simplex(), None),
    "p-norm": (P_NORM, sco.LpBall(1.5, 0.3), None),
}
OTHERS = {
    "L1": (sco.SGD, None, sco.L1(0.002)),
    "L1 that ends everything": (sco.SGD, None, sco.L1(5)),
    "elastic net on a ball": (sco.SGD, sco.Ball(1), sco.ElasticNet(0.001, 0.02)),
    "wide ℓ1 ball": (sco.SGD, sco.L1Ball(20), None),
    "non-negative": (sco.SGD, sco.Box(0, np.inf), sco.ElasticNet(0.001, 0.02)),
    "L2 that flips w in a box": (sco.SGD, sco.Box(-0.05, 0.1), sco.ElasticNet(0.01, 3)),
    "L2 that clears w": (sco.SGD, None, sco.ElasticNet(0.01, 2)),
    "lazy L1": (LAZY, sco.Ball(2), sco.L1(0.001)),
    "lazy ball": (LAZY, sco.Ball(0.3), None),
    "AdaGrad": (sco.AdaGrad, sco.Box(-0.3, 1), None),
}


def examples(n, dim, draws):
    """Dense and sparse forms of rows whose first columns are the commonest."""
    rng = np.random.default_rng(0)
    X = np.zeros((n, dim))
    columns = (dim ** rng.random((n, draws))).astype(int) - 1
    np.put_along_axis(X, columns, rng.normal(size=(n, draws)), axis=1)
    y = rng.choice([-1.0, 1.0], n)
    return sco.Labeled(X, y), sco.Labeled(csr_array(X), y)


def assert_sums_match(run, problem, learner):
    sums, w = run._iterate.sums, run.w
    p = getattr(learner, "geometry", sco.Euclidean()).norm
    assert sums["squares"] == pytest.approx(np.linalg.norm(w, p) ** 2, 1e-9, 1e-20)
    if problem.strengths[0]:
        assert sums["absolute"] == pytest.approx(np.abs(w).sum(), 1e-9, 1e-20)
    assert problem.domain is None or problem.domain.contains(w, tol=1e-11)


@pytest.mark.parametrize("name", HARSH)
def test_ten_million_steps(name):
    make, domain, penalty = HARSH[name]
    problem = sco.Problem(sco.Logistic(), domain, penalty=penalty)
    learner, (dense, sparse) = make(step=0.5, epochs=100), examples(997, 24, 2)
    run, twin = learner.start(problem, 24), learner.start(problem, 24)
    for _ in range(101):
        run.update(sparse)
        twin.update(dense)
        assert_sums_match(run, problem, learner)
    fit, expected = run.result(), twin.result()
    assert fit.n_iter > 10**7
    assert_allclose([fit.w, fit.last], [expected.w, expected.last], 1e-7, 1e-9)
    assert fit.mean_loss == pytest.approx(expected.mean_loss, 1e-8)


def jumpy(t):
    return 0.5 * 10.0 ** -(t // 300 % 4)


@pytest.mark.parametrize("step", [0.5, jumpy, "free"])
@pytest.mark.parametrize("shape", [(1500, 2000, 4), (1500, 300, 40)])
@pytest.mark.parametrize("name", [*HARSH, *OTHERS])
def test_many_columns(name, shape, step):
    make, domain, penalty = (HARSH | OTHERS)[name]
    problem, (n, dim, _) = sco.Problem(sco.Logistic(), domain, penalty=penalty), shape
    w0 = np.full(dim, 1 / dim) if step == "free" and "p-norm" not in name else None
    w0 = w0 if w0 is None or domain is None else domain.project(w0)
    learner, (dense, sparse) = make(step=step, average="linear", w0=w0), examples(*shape)
    fit, expected = (learner.fit(problem, sample) for sample in (sparse, dense))
    assert_allclose([fit.w, fit.last], [expected.w, expected.last], 1e-7, 1e-9)
    assert fit.mean_loss == pytest.approx(expected.mean_loss, 1e-9)
    assert_array_equal(np.abs(expected.last[fit.last == 0]) < 1e-14, True)

    run = learner.start(problem, dim, n)
    for first in range(0, n, 377):
        run.update(sparse[first : first + 377])
        run = pickle.loads(pickle.dumps(run))
    assert_array_equal([run.result().w, run.w], [fit.w, fit.last])
