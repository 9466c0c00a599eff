"""What holds for every supported combination of loss, domain, penalty and learner."""

import itertools
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import sco
from sco._core import runtime
from tests.reference.online import descend, given_step, mirror_back

N, DIM = 14, 7

pytestmark = pytest.mark.usefixtures("lazy_in_any_dimension")


def decaying(t):
    return 0.4 / np.sqrt(t)


def smooth_distance(w, z):
    r = w - z
    return np.sum(np.sqrt(1 + r**2)), r / np.sqrt(1 + r**2)


LOSSES = [
    sco.Hinge(),
    sco.SquaredHinge(),
    sco.Logistic(),
    sco.Squared(),
    sco.Absolute(),
    sco.Huber(0.5),
    sco.Quantile(0.3),
    sco.Linear(),
    sco.NegLog(),
    sco.Distance(1.5),
    sco.CustomLoss(smooth_distance),
    sco.MaskedNorm(),
    sco.MaskedSquared(),
]
PENALTIES = [None, sco.L2(0.3), sco.L1(0.03), sco.ElasticNet(0.03, 0.3)]
BOX = sco.Box(np.linspace(-0.3, 0.02, DIM), 0.25)
BOX_AROUND_0 = sco.Box(np.linspace(-0.3, 0, DIM), 0.25)
GEOMETRIES = [
    *((sco.Euclidean(), domain) for domain in (None, sco.Ball(0.4), sco.L1Ball(0.7), BOX)),
    (sco.Euclidean(), sco.Simplex()),
    (sco.Euclidean(), BOX_AROUND_0),
    (sco.Entropy(), sco.Simplex()),
    (sco.PNorm(1.4), None),
    (sco.PNorm(1.4), sco.LpBall(1.4, 0.15)),
]
METHODS = [
    *(
        (partial(sco.MirrorDescent, geometry, lazy=lazy), domain)
        for geometry, domain in GEOMETRIES
        for lazy in (False, True)
    ),
    (sco.AdaGrad, None),
    (sco.AdaGrad, BOX),
]


def samples(loss, rng, weighted):
    """The same examples, dense and sparse."""
    X = rng.normal(size=(N, DIM)) * (rng.random((N, DIM)) < 0.5)
    weights = rng.choice([0, 0.5, 1, 1.5], N) if weighted else None
    if isinstance(loss, sco.NegLog):
        X = rng.uniform(2, 4, (N, DIM))
    if loss.sample_type is sco.Masked:
        dense = np.where(X == 0, np.nan, X)
        return sco.Masked(dense, weights=weights), sco.Masked(csr_array(X), weights=weights)
    labels = (rng.choice([-1.0, 1.0], N),) if loss.sample_type is sco.Labeled else ()
    return [loss.sample_type(M, *labels, weights=weights) for M in (X, csr_array(X))]


def cases(make, domain, penalty, seed):
    """Every loss, with the remaining options drawn at random."""
    rng = np.random.default_rng(seed)
    for loss in LOSSES:
        intercept = loss.sample_type is sco.Labeled and bool(rng.random() < 0.4)
        w0 = None
        if isinstance(loss, sco.NegLog) or rng.random() < 0.3:
            w0 = rng.uniform(0.1, 0.2, DIM + intercept)
            w0[:DIM] = w0[:DIM] if domain is None else domain.project(w0[:DIM])
        step = [0.2, decaying][rng.integers(2)]
        if isinstance(loss, sco.NegLog):
            step = 0.002
        average = str(rng.choice(["uniform", "linear", "tail", "last"]))
        problem = sco.Problem(loss, domain, penalty=penalty, intercept=intercept)
        learner = make(step=step, average=average, w0=w0)
        yield learner, problem, *samples(loss, rng, rng.random() < 0.3)


def streamed(learner, problem, pieces, horizon):
    run = learner.start(problem, DIM, horizon)
    for piece in pieces:
        run.update(piece)
        run.result()
        run = pickle.loads(pickle.dumps(run))
    return run.result()


def assert_matches(fit, twin, note):
    for name in ("w", "last", "points", "losses"):
        assert_allclose(getattr(fit, name), getattr(twin, name), 1e-9, 1e-11, err_msg=note)


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
@pytest.mark.parametrize("method", range(len(METHODS)))
def test_online_learners(method, penalty):
    make, domain = METHODS[method]
    for learner, problem, dense, sparse in cases(
        make, domain, penalty, [method, len(repr(penalty))]
    ):
        note = f"{learner!r} on {problem!r}"
        twin = descend(learner, problem, dense, given_step(learner))
        for sample in (dense, sparse):
            fit = learner.fit(problem, sample, record="w")
            assert_matches(fit, twin, note)
            assert fit.mean_loss == pytest.approx(twin.losses.mean(), 1e-9, 1e-11), note
            chunked = streamed(learner, problem, [sample[:1], sample[1:6], sample[6:]], fit.n_iter)
            assert_array_equal(chunked.w, fit.w, note)
            assert_array_equal(chunked.last, fit.last, note)
            assert (chunked.mean_loss, chunked.regret_bound) == (fit.mean_loss, fit.regret_bound)
            if domain is not None:
                points = [*fit.points[::4], fit.w, fit.last]
                assert all(domain.contains(w[:DIM], tol=1e-13) for w in points), note
        mixed = streamed(learner, problem, [sparse[:4], dense[4:9], sparse[9:]], fit.n_iter)
        assert_allclose([mixed.w, mixed.last], [twin.w, twin.last], 1e-9, 1e-11, err_msg=note)


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
@pytest.mark.parametrize("domain", [domain for _, domain in GEOMETRIES[:5]], ids=repr)
def test_gradient_descent(domain, penalty):
    for learner, problem, *both in cases(partial(sco.GradientDescent, 5), domain, penalty, 0):
        twin = descend(learner, problem, both[0], given_step(learner))
        for sample in both:
            fit = learner.fit(problem, sample, record="w")
            assert_matches(fit, twin, f"{learner!r} on {problem!r}")
            assert fit.objective == problem.empirical_risk(fit.w, sample)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("dim", [1, 3, 16, 37, 300])
def test_every_kernel_at_every_length(instruction_set, dim, dtype):
    rng = np.random.default_rng(dim)
    X = (rng.normal(size=(8, dim)) * (rng.random((8, dim)) < 0.9) / dim**0.5).astype(dtype)
    y, wide = rng.normal(size=8), csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for (make, domain), penalty in itertools.product(METHODS[::2], PENALTIES[::3]):
        domain = sco.Box(-0.1, 0.1) if isinstance(domain, sco.Box) else domain
        learner, problem = make(step=0.3), sco.Problem(sco.Squared(), domain, penalty=penalty)
        twin = descend(learner, problem, sco.Labeled(X, y), given_step(learner))
        for matrix in (X, csr_array(X), wide):
            fit = learner.fit(problem, sco.Labeled(matrix, y))
            assert_allclose([fit.w, fit.last], [twin.w, twin.last], 1e-10, 1e-12)


def test_every_instruction_set_gives_the_same_bits(instruction_set):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 45)) * (rng.random((30, 45)) < 0.5), rng.choice([-1.0, 1.0], 30)

    def answers():
        for (make, domain), penalty, matrix in itertools.product(
            METHODS, PENALTIES, (X, np.float32(X), csr_array(X))
        ):
            domain = sco.Box(-0.1, 0.1) if isinstance(domain, sco.Box) else domain
            problem = sco.Problem(sco.Logistic(), domain, penalty=penalty)
            yield make().fit(problem, sco.Labeled(matrix, y)).w

    ours = list(answers())
    runtime.use_instruction_set("baseline")
    assert_array_equal(ours, list(answers()))


@pytest.mark.parametrize("step", [None, 0.1, decaying, "adaptive", "free"])
@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_regret_stays_within_its_bound(step, penalty):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(60, DIM)) + np.sign(np.arange(60) - 15.5)[:, None] * np.arange(DIM) / 3
    sample, finite = sco.Points(Z, weights=rng.uniform(0.5, 1, 60)), 0
    for make, domain in METHODS:
        if domain is None:
            continue
        problem = sco.Problem(sco.Linear(), domain, penalty=penalty)
        fit = make(step=step).fit(problem, sample)
        # The best fixed point is a proximal step from 0, of unbounded length without L2.
        l1, l2 = problem.strengths
        size = 1 / (l2 or 1e-6)
        best = mirror_back(sco.Euclidean(), domain, -size * (sample.shares() @ Z), size * l1)
        least = np.mean(sample.weights * problem.losses(best, sample))
        assert fit.mean_loss - least <= fit.regret_bound, (make, domain)
        finite += fit.regret_bound < np.inf
    assert finite >= 7


@pytest.mark.parametrize("method", range(len(METHODS)))
@pytest.mark.parametrize("step", [None, "free"])
def test_no_learner_looks_ahead(method, step):
    make, domain = METHODS[method]
    rng = np.random.default_rng(method)
    X, y = rng.normal(size=(N, DIM)), rng.normal(size=N)
    changed = X.copy()
    changed[8] *= -50
    problem = sco.Problem(sco.Squared(), domain)
    first, second = (make(step=step).fit(problem, sco.Labeled(M, y), "w") for M in (X, changed))
    assert_array_equal(first.points[:9], second.points[:9])
    assert not np.array_equal(first.points[9], second.points[9])
