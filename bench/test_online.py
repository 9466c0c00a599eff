"""One pass of SGD against scikit-learn's, and a single step against Vowpal Wabbit's."""

from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier

import sco
from bench import recipes

LAM = 1e-4
LOSSES = {"hinge": sco.Hinge(), "log_loss": sco.Logistic()}

each_one_pass_target = pytest.mark.parametrize(
    ("name", "shuffle", "target"),
    [
        ("dense 200,000 × 100", False, 5),
        ("dense 200,000 × 100", True, 6),
        ("dense 200,000 × 100 float32", False, 5),
        ("dense 200,000 × 100 float32", True, 6),
        ("dense 10,000 × 5,000", False, 5),
        ("dense 10,000 × 5,000", True, 5),
        ("CSR 500,000 × 1,000,000", False, 2),
        ("CSR 500,000 × 1,000,000", True, 4),
        ("dense 1,000 × 20", False, 8),
        ("dense 1,000 × 20", True, 8),
    ],
)


@cache
def data(name):
    if name == "dense 200,000 × 100 float32":
        X, y = data("dense 200,000 × 100")
        return X.astype(np.float32), y
    if name == "CSR 500,000 × 1,000,000":
        return recipes.sparse(500_000, 1_000_000, 86)
    return recipes.dense(*map(int, name.replace(",", "").split()[1::2]))


def repeated(call, times):
    def run():
        for _ in range(times):
            call()

    return run


def one_pass(X, y, loss, averaged, shuffle, domain=None, lipschitz=None):
    problem = sco.Problem(LOSSES[loss], domain, penalty=sco.L2(LAM), lipschitz=lipschitz)
    learner = sco.SGD(average="uniform" if averaged else "last", shuffle=shuffle)
    return learner.fit(problem, sco.Labeled(X, y))


def reading(X):
    """A call that reads each byte of the matrix once."""
    arrays = [X.ravel()] if isinstance(X, np.ndarray) else [X.data, X.indices.view(np.float32)]
    return lambda: [array @ array for array in arrays]


@pytest.mark.parametrize("averaged", [False, True], ids=["last", "averaged"])
@pytest.mark.parametrize("loss", LOSSES)
@each_one_pass_target
def test_one_pass(race, name, shuffle, target, loss, averaged):
    X, y = data(name)

    def peer():
        options = {"max_iter": 1, "tol": None, "fit_intercept": False, "random_state": 0}
        SGDClassifier(loss, alpha=LAM, average=averaged, shuffle=shuffle, **options).fit(X, y)

    times = 20 if len(y) <= 1000 else 1
    race(
        f"{name}, {loss}{', shuffled' * shuffle}{', averaged' * averaged}",
        repeated(lambda: one_pass(X, y, loss, averaged, shuffle), times),
        {"scikit-learn": repeated(peer, times)},
        floor=repeated(reading(X), times),
        target=target,
        rounds=3,
        per=times,
    )


@pytest.mark.parametrize("lipschitz", [1.0, None], ids=["same-step", "step-follows-the-domain"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("name", ["dense 200,000 × 100", "CSR 500,000 × 1,000,000"])
def test_a_ball_is_nearly_free(race, name, loss, lipschitz):
    X, y = data(name)
    ball = sco.Ball(np.linalg.norm(one_pass(X, y, loss, True, False).last) / 2)
    steps = "step 1/(λt)" if lipschitz else '"adaptive" against "free"'
    race(
        f"{name}, {loss}, on a ball that binds, {steps}",
        lambda: one_pass(X, y, loss, True, False, ball, lipschitz),
        {"no ball": lambda: one_pass(X, y, loss, True, False, None, lipschitz)},
        target=1 / 1.3,
    )


@pytest.mark.parametrize(
    ("geometry", "domain"),
    [(sco.Entropy(), sco.Simplex()), (sco.PNorm(1.5), sco.LpBall(1.5, 10))],
    ids=["Entropy", "PNorm"],
)
def test_sparse_steps_hardly_notice_the_dimension(race, geometry, domain):
    def fitting(dim):
        X, y = recipes.sparse(100_000, 10_000, 86)
        # The same rows, with each column split at random into dim / 10,000.
        spread = dim // X.shape[1]
        columns = X.indices * spread + np.random.default_rng(0).integers(spread, size=X.nnz)
        X = type(X)((X.data, columns.astype(np.int32), X.indptr), (len(y), dim))
        problem = sco.Problem(sco.Logistic(), domain)
        return lambda: sco.MirrorDescent(geometry).fit(problem, sco.Labeled(X, y))

    race(
        f"{geometry!r} on 100,000 CSR rows, d = 1,000,000",
        fitting(1_000_000),
        {"d = 10,000": fitting(10_000)},
        target=1 / 3,
        rounds=3,
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_single_step(race, loss):
    workspace = pytest.importorskip("vowpalwabbit").Workspace(
        quiet=True, sgd=True, noconstant=True, loss_function=loss.replace("log_loss", "logistic")
    )
    X, y = recipes.dense(200, 100)
    pairs = list(zip(X, y.tolist(), strict=True))
    examples = [
        workspace.parse(f"{label:g} | " + " ".join(f"{j}:{v}" for j, v in enumerate(x)))
        for x, label in pairs
    ]
    run = sco.SGD().start(sco.Problem(LOSSES[loss], penalty=sco.L2(LAM)), 100)

    def ours():
        for x, label in pairs:
            run.step(x, label)

    def peer():
        for example in examples:
            workspace.learn(example)

    race(
        f"run.step, d = 100, {loss}",
        repeated(ours, 100),
        {"Vowpal Wabbit": repeated(peer, 100)},
        target=2,
        per=100 * len(pairs),
    )
