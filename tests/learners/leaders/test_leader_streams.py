"""A leader's stream gives the same bits however it is fed, and survives what goes wrong."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import sco
from tests.interrupts import seconds_to_interrupt

GRID = sco.Paths([[0, 1], [0, 2], [1, 2], [2, 1], [1, 3], [2, 3], [1, 3]], 0, 3)
RUNS = [
    (sco.FTL(), sco.Problem(sco.Linear(), sco.Ball())),
    (sco.FTL(), sco.Problem(sco.Linear(), GRID)),
    (sco.FTPL(seed=3), sco.Problem(sco.Linear(), GRID)),
    (sco.BTL(), sco.Problem(sco.Linear(), sco.L1Ball(), penalty=sco.L1(0.1))),
    (sco.FTRL(), sco.Problem(sco.Linear(), sco.Simplex(), penalty=sco.L2(0.1))),
    (sco.FTRL(sco.Entropy()), sco.Problem(sco.Linear(), sco.Simplex())),
    (sco.FTRL(sco.PNorm(1.3)), sco.Problem(sco.Linear(), sco.LpBall(1.3))),
    (sco.FTL(), sco.Problem(sco.Squared(), intercept=True)),
    (sco.FTRL(strength=1), sco.Problem(sco.Squared(), penalty=sco.L2(0.01))),
    (sco.FTRL(), sco.Problem(sco.Squared(), sco.Ball())),
    (sco.FTRL(), sco.Problem(sco.Logistic(), sco.Ball())),
]
each_run = pytest.mark.parametrize(("learner", "problem"), RUNS, ids=repr)


def examples(problem, n=16, weights=None, change=lambda X: X):
    """Small whole numbers, so that there are many ties."""
    rng = np.random.default_rng(0)
    X = change(rng.integers(3, size=(n, 7)).astype(float))
    if problem.loss.sample_type is sco.Points:
        return sco.Points(X, weights=weights)
    return sco.Labeled(X, rng.choice([-1.0, 1.0], n), weights=weights)


def bits(fit):
    return fit.w.tolist(), fit.last.tolist(), fit.mean_loss, fit.regret_bound, fit.n_iter


@each_run
@settings(max_examples=3)
@given(cuts=st.sets(st.integers(1, 15), min_size=1), weighted=st.booleans())
def test_chunks_and_pickling_change_nothing(learner, problem, cuts, weighted):
    sample = examples(problem, weights=np.resize([0.3, 0, 0, 2], 16) if weighted else None)
    whole = learner.fit(problem, sample, record="w")
    run = learner.start(problem, 7, horizon=whole.n_iter, record="w")
    for start, stop in zip([0, *sorted(cuts)], [*sorted(cuts), 16], strict=True):
        run.update(sample[start:stop])
        run = pickle.loads(pickle.dumps(run))
    assert bits(run.result()) == bits(whole) == bits(learner.fit(problem, sample))
    assert run.result().points.tolist() == whole.points.tolist()
    assert run.result().trace.gap.tolist() == whole.trace.gap.tolist()


@each_run
def test_steps_suffer_the_recorded_losses(learner, problem):
    sample, run = examples(problem), learner.start(problem, 7, horizon=16)
    assert run.result().mean_loss is None
    rows = zip(sample.Z) if isinstance(sample, sco.Points) else zip(sample.X, sample.y, strict=True)
    fit = learner.fit(problem, sample, record=True)
    assert [run.step(*row) for row in rows] == fit.losses.tolist()
    assert run.w.tolist() == fit.last.tolist()


@each_run
def test_rows_of_weight_zero_are_absent_and_sparse_rows_are_dense_ones(learner, problem):
    weights = np.resize([1.0, 0, 1], 16)
    weighted = examples(problem, weights=weights, change=sparse.csr_array)
    plain = examples(problem)[weights > 0]
    ours, expected = learner.fit(problem, weighted), learner.fit(problem, plain)
    np.testing.assert_allclose(ours.w, expected.w, atol=1e-5)
    assert ours.n_iter == expected.n_iter


@each_run
@pytest.mark.parametrize(("bad", "cause"), [(np.nan, "NaN"), (np.inf, "inf")])
def test_a_bad_row_is_named_and_leaves_the_stream_as_it_was(learner, problem, bad, cause):
    def spoil(X):
        X[11, 2] = bad
        return X

    run, good = learner.start(problem, 7, horizon=16), examples(problem)
    with pytest.raises(ValueError, match=f"row 11 holds {cause} in column 2"):
        run.update(examples(problem, change=spoil))
    run.update(good[11:])
    assert bits(run.result()) == bits(learner.fit(problem, good))


@each_run
@pytest.mark.parametrize("unit", [1e-300, 1e300])
@pytest.mark.filterwarnings("ignore::sco.ConvergenceWarning")
def test_extreme_units_give_feasible_points_or_a_clear_error(learner, problem, unit):
    try:
        fit = learner.fit(problem, examples(problem, change=lambda X: X * unit))
    except ValueError as error:
        assert "rescale the data" in str(error)
    else:
        assert np.isfinite([*fit.w, fit.mean_loss]).all()
        assert problem.domain is None or problem.domain.contains(fit.w)


@pytest.mark.parametrize(("learner", "problem"), [run for run in RUNS if run[0] != sco.BTL()])
def test_only_btl_looks_ahead(learner, problem):
    def change(X):
        X[9] += 5
        return X

    first, second = examples(problem), examples(problem, change=change)
    first, second = (learner.fit(problem, one, record="w").points for one in (first, second))
    assert first[:10].tolist() == second[:10].tolist()


@pytest.mark.parametrize(("learner", "problem"), [RUNS[2], RUNS[5], RUNS[7], RUNS[8]])
def test_closed_forms_take_constant_memory(learner, problem):
    run, sizes = learner.start(problem, 7), []
    for n in (300, 5000):
        run.update(examples(problem, n))
        sizes.append(len(pickle.dumps(run)))
    assert sizes[1] < sizes[0] + 16


def test_threads_take_turns():
    run = sco.FTRL(strength=1).start(sco.Problem(sco.Linear()), 2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run.step_gradient, [[1.0, -2.0]] * 400))
    assert (run.w.tolist(), run.result().n_iter) == ([-400, 800], 400)


def test_bad_steps_are_refused():
    run = sco.FTL().start(sco.Problem(sco.Hinge(), sco.Ball()), 2)
    with pytest.raises(ValueError, match="row 0 has the label 3"):
        run.step([1, 2], 3)
    with pytest.raises(TypeError, match="needs a label"):
        run.step([1, 2])
    with pytest.raises(ValueError, match="3 columns"):
        run.step([1, 2, 3], 1)
    with pytest.raises(ValueError, match="step_gradient does not go with Hinge"):
        run.step_gradient([1, 2])
    assert run.result().n_iter == 0


@pytest.mark.parametrize("loss", [sco.Squared(), sco.Logistic()])
def test_ctrl_c(loss):
    rng = np.random.default_rng(0)
    sample = sco.Labeled(rng.normal(size=(3000, 900)), rng.choice([-1.0, 1.0], 3000))
    run = sco.FTL().start(sco.Problem(loss, penalty=sco.L2(0.1)), 900)
    assert seconds_to_interrupt(lambda: run.update(sample)) < 1
    assert np.isfinite(run.step(sample.X[0], 1))
