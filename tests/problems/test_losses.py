"""Each loss and penalty against its formula, through `Problem`."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_limits

import sco
from sco._core import runtime
from tests.interrupts import seconds_to_interrupt
from tests.learners.solvers.cases import LOSSES, pick
from tests.reference import parts

DISTANCES = [sco.Distance(p) for p in (1, 1.5, 2, 7, math.inf)]
STORAGES = [np.array, np.float32, sparse.csr_array, lambda X: sparse.csr_array(np.float32(X))]


def case(loss, rng, n, dim, storage=np.array, weights=None, intercept=False):
    """(sample, w, X, y), where float32 holds X exactly."""
    X = np.float32(rng.normal(size=(n, dim)) * (rng.random((n, dim)) < 0.6)).astype(float)
    w, y = rng.normal(size=dim + intercept), rng.normal(size=n)
    if loss == sco.NegLog():
        X, w = np.abs(X), np.abs(w)
        X[:, 0] = 1
    if loss in LOSSES[:3]:
        y = np.sign(y)
    labels = [y] * (loss.sample_type is sco.Labeled)
    return loss.sample_type(storage(X), *labels, weights=weights), w, X, y


@pytest.mark.parametrize("loss", LOSSES + DISTANCES, ids=repr)
@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_values_and_subgradients_follow_the_formulas(loss, seed):
    rng = np.random.default_rng(seed)
    n, dim = pick(rng, [1, 2, 7, 300]), pick(rng, [1, 2, 3, 5, 8, 9, 16, 37, 130])
    weights = pick(rng, [None, np.append(rng.integers(3, size=n - 1), 0.5)])
    intercept, (l1, l2) = loss in LOSSES and bool(rng.integers(2)), rng.integers(2, size=2) / 4
    problem = sco.Problem(loss, penalty=sco.ElasticNet(l1, l2), intercept=intercept)
    sample, w, X, y = case(loss, rng, n, dim, pick(rng, STORAGES), weights, intercept)
    values, gradients = parts.examples(loss, w, X, y)
    values = values + l1 * np.abs(w[:dim]).sum() + l2 / 2 * w[:dim] @ w[:dim]
    gradient = np.average(gradients, 0, weights)
    gradient[:dim] += l1 * np.sign(w[:dim]) + l2 * w[:dim]
    np.testing.assert_allclose(problem.losses(w, sample), values, rtol=1e-12, atol=1e-13)
    np.testing.assert_allclose(problem.subgradient(w, sample), gradient, rtol=1e-11, atol=1e-12)
    assert problem.empirical_risk(w, sample) == pytest.approx(np.average(values, 0, weights), 1e-12)


@pytest.mark.parametrize("loss", LOSSES + DISTANCES, ids=repr)
def test_the_subgradient_is_the_risks_derivative(loss):
    rng, problem = np.random.default_rng(0), sco.Problem(loss, penalty=sco.L2(0.3))
    sample, w, *_ = case(loss, rng, 20, 4)
    rises = [
        problem.empirical_risk(w + step, sample) - problem.empirical_risk(w - step, sample)
        for step in 1e-6 * np.eye(4)
    ]
    np.testing.assert_allclose(problem.subgradient(w, sample), np.array(rises) / 2e-6, atol=1e-7)


@pytest.mark.parametrize("storage", STORAGES[::2])
@pytest.mark.parametrize(
    ("problem", "w", "arrays", "expected"),
    [
        (sco.Problem(sco.Hinge()), [1, 0], ([[1, 5]], [1]), [0, 0]),
        (sco.Problem(sco.Absolute()), [1, 0], ([[1, 5]], [1]), [0, 0]),
        (sco.Problem(sco.Quantile(0.9)), [1, 0], ([[1, 5]], [1]), [0, 0]),
        (sco.Problem(sco.Linear(), penalty=sco.L1(2)), [-1, 0], ([[0, 0]],), [-2, 0]),
        (sco.Problem(sco.Distance(2)), [1, 0], ([[1, 0]],), [0, 0]),
        (sco.Problem(sco.Distance(1.5)), [1, 0], ([[1, 0]],), [0, 0]),
        (sco.Problem(sco.Distance(1)), [1, 0], ([[1, 5]],), [0, -1]),
        (sco.Problem(sco.Distance(math.inf)), [2, 0], ([[0, 2]],), [0.5, -0.5]),
    ],
)
def test_at_a_kink_the_subgradient_has_the_least_norm(problem, w, arrays, expected, storage):
    sample = problem.loss.sample_type(storage(arrays[0]), *arrays[1:])
    assert problem.subgradient(w, sample).tolist() == expected


def test_logistic_keeps_its_digits_in_both_tails():
    margins = np.concatenate([np.linspace(-700, 700, 2801), [-1e300, 1e300, 1e-300]])
    problem, ones = sco.Problem(sco.Logistic()), np.ones(margins.size)
    values, slopes = parts.score_loss(sco.Logistic(), margins, ones)
    sample = sco.Labeled(sparse.eye_array(margins.size, format="csr"), ones)
    np.testing.assert_allclose(problem.losses(margins, sample), values, rtol=2e-15)
    np.testing.assert_allclose(problem.subgradient(margins, sample) * ones.size, slopes, rtol=2e-15)


def test_neglog_outside_its_domain():
    problem, Z = sco.Problem(sco.NegLog()), [[1, 1], [0, 1], [-1, 0]]
    assert problem.losses([1, 0], sco.Points(Z)).tolist() == [0, math.inf, math.inf]
    with pytest.raises(ValueError, match=r"row 1: .*not positive"):
        problem.subgradient([1, 0], sco.Points(Z))
    absent = sco.Points(Z, weights=[1, 0, 0])
    assert problem.empirical_risk([1, 0], absent) == 0
    assert problem.subgradient([1, 0], absent).tolist() == [-1, -1]


@pytest.mark.parametrize("loss", DISTANCES, ids=repr)
@pytest.mark.parametrize("storage", STORAGES[::2])
@pytest.mark.parametrize("dim", [3, 21])
@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e160, 1e300])
def test_distances_are_blind_to_units(loss, storage, dim, unit):
    (sample, w, Z, _), problem = case(loss, np.random.default_rng(0), 9, dim), sco.Problem(loss)
    scaled = unit * w, sco.Points(storage(unit * Z))
    np.testing.assert_allclose(problem.losses(*scaled), unit * problem.losses(w, sample), 1e-12)
    np.testing.assert_allclose(problem.subgradient(*scaled), problem.subgradient(w, sample), 1e-9)


@pytest.mark.parametrize("loss", DISTANCES, ids=repr)
def test_a_sparse_row_near_w_keeps_its_digits(loss):
    sample = sco.Points(sparse.csr_array([[1e9, 0, 0]]))
    assert sco.Problem(loss).losses([1e9, 1e-9, 0], sample) == pytest.approx([1e-9], 1e-12, 0)


@pytest.mark.parametrize("loss", [sco.Logistic(), *DISTANCES], ids=repr)
@pytest.mark.parametrize("dim", [3, 37])
def test_threads_and_instruction_sets_give_the_same_bits(loss, dim, instruction_set):
    problem = sco.Problem(loss)
    sample, w, *_ = case(loss, np.random.default_rng(0), 600_000 // (dim + 16), dim)

    def bits(threads):
        with threadpool_limits(threads):
            return problem.losses(w, sample[:]).tobytes(), problem.subgradient(w, sample[:]).data

    threaded = bits(3)
    runtime.use_instruction_set("baseline")
    assert bits(1) == threaded


@pytest.mark.parametrize("loss", [sco.Logistic(), sco.Distance(2)], ids=repr)
@pytest.mark.parametrize("dim", [2, 20])
def test_the_first_bad_row_is_named_on_any_thread(loss, dim):
    sample, w, X, _ = case(loss, np.random.default_rng(0), 40_000, dim, np.asarray)
    X[[19_000, 20_001], 1] = np.inf, np.nan
    with threadpool_limits(3), pytest.raises(ValueError, match="row 19000 holds inf in column 1"):
        sco.Problem(loss).subgradient(w, sample)


@pytest.mark.parametrize(
    ("loss", "label"), [(sco.Hinge(), 0), (sco.Logistic(), 2), (sco.Squared(), math.nan)]
)
def test_a_bad_label_is_named(loss, label):
    with pytest.raises(ValueError, match=f"row 2 has the label {label}"):
        sco.Problem(loss).empirical_risk([1], sco.Labeled(np.ones((4, 1)), [1, -1, label, 1]))


def test_ctrl_c():
    sample = sco.Points(sparse.eye_array(10**6, format="csr"))
    problem = sco.Problem(sco.CustomLoss(lambda w, z: (0.0, w)))
    assert seconds_to_interrupt(lambda: problem.losses(np.zeros(10**6), sample)) < 1


@pytest.mark.parametrize(
    "part", [*LOSSES, *DISTANCES, sco.L1(1), sco.L2(2), sco.ElasticNet(1, 2)], ids=repr
)
def test_parts_are_values(part):
    assert {pickle.loads(pickle.dumps(part))} == {part}
    assert eval(repr(part), vars(sco) | {"inf": math.inf}) == part
    with pytest.raises(AttributeError):
        part.lam = 3


@pytest.mark.parametrize(
    ("kind", "bad"),
    [
        (sco.Huber, [0, -1, math.inf]),
        (sco.Quantile, [0, 1, 1.5]),
        (sco.Distance, [0.5, -math.inf]),
        (sco.L1, [-1, math.inf]),
        (sco.L2, [-1, math.inf, 10**400]),
        (lambda l2: sco.ElasticNet(1, l2), [-1]),
    ],
)
def test_bad_parameters_are_refused(kind, bad):
    for value in [*bad, math.nan, "1", None, True, np.ones(2)]:
        with pytest.raises((ValueError, TypeError), match=r"must|too large"):
            kind(value)
