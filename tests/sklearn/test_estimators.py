import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn import linear_model
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import sco
from sco.sklearn import Center, Classifier, Regressor

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 4))
REAL = X @ [2, -1, 0, 0.5] + 3 + RNG.normal(size=120)
BINARY = np.where(REAL > 4, "high", "low")
THREE = np.digitize(REAL, [2, 4])
WEIGHTS = RNG.uniform(0.5, 2, 120)
EXACT = {"tol": 1e-12, "max_iter": 100_000}


@pytest.mark.parametrize(
    ("ours", "theirs", "y"),
    [
        (Classifier(C=0.3), linear_model.LogisticRegression(C=0.3, **EXACT), BINARY),
        (
            Classifier(C=1, class_weight="balanced"),
            linear_model.LogisticRegression(class_weight="balanced", **EXACT),
            BINARY,
        ),
        (
            Classifier("squared_hinge", C=0.1, class_weight={"high": 3}, fit_intercept=False),
            LinearSVC(C=0.1, class_weight={"high": 3}, fit_intercept=False, **EXACT),
            BINARY,
        ),
        (
            Regressor(alpha=0.2, l1_ratio=0.7),
            linear_model.ElasticNet(0.2, l1_ratio=0.7, **EXACT),
            REAL,
        ),
        (
            Regressor(alpha=0.1, penalty="l1", positive=True),
            linear_model.Lasso(0.1, positive=True, **EXACT),
            REAL,
        ),
        (Classifier(C=np.inf), linear_model.LogisticRegression(C=1e12, **EXACT), BINARY),
        (Regressor(penalty=None), linear_model.LinearRegression(), REAL),
        (
            Regressor("quantile", quantile=0.8, alpha=0.01, l1_ratio=1),
            linear_model.QuantileRegressor(quantile=0.8, alpha=0.01),
            REAL,
        ),
    ],
    ids=lambda value: repr(value) if hasattr(value, "gap_") or hasattr(value, "domain") else "",
)
def test_parameters_mean_what_they_do_in_scikit_learn(ours, theirs, y):
    ours.fit(X, y, WEIGHTS)
    theirs.fit(X, y, WEIGHTS)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)


def test_one_vs_rest_on_any_number_of_threads():
    ours = Classifier(C=1).fit(X, THREE)
    theirs = OneVsRestClassifier(linear_model.LogisticRegression(**EXACT)).fit(X, THREE)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)
    assert ours.gap_ <= 1e-8
    assert_array_equal(Classifier(C=1, n_jobs=2).fit(X, THREE).coef_, ours.coef_)
    assert_allclose(ours.predict_proba(1e6 * X).sum(axis=1), 1)
    assert not hasattr(Classifier("hinge"), "predict_proba")


@pytest.mark.parametrize("solver", ["auto", "sgd"])
def test_each_target_gets_its_own_model(solver):
    targets = np.column_stack([REAL, 1e-7 * THREE])
    model = Regressor(solver=solver, random_state=0, n_jobs=2).fit(X, targets)
    for k in range(2):
        alone = Regressor(solver=solver, random_state=0).fit(X, targets[:, k])
        assert_allclose(model.predict(X)[:, k], alone.predict(X))
    with pytest.raises(ValueError, match="targets"):
        model.partial_fit(X, targets).partial_fit(X, REAL)


def test_a_domain_holds_the_coefficients_and_not_the_intercept():
    model = Regressor(domain=sco.Ball(0.5)).fit(X, REAL)
    assert np.linalg.norm(model.coef_) == pytest.approx(0.5)
    assert model.intercept_ > 2
    with pytest.raises(ValueError, match="positive=True does not go with"):
        model.set_params(positive=True).fit(X, REAL)


def test_a_warm_start_resumes():
    model = Classifier(warm_start=True).fit(X, BINARY)
    cold = model.n_iter_
    assert model.fit(X, BINARY).n_iter_ < cold
    with pytest.raises(ValueError, match="same classes and features"):
        model.fit(X[:, :2], BINARY)


@pytest.mark.parametrize("solver", ["auto", "sgd"])
@pytest.mark.parametrize("unit", [1, 1e-7])
def test_unscaled_data_needs_no_tuning(solver, unit):
    model = Regressor(solver=solver, random_state=0)
    model.fit([[1000], [2000], [3000]], unit * np.array([1, 2, 3]))
    assert model.predict([[2000]]) == pytest.approx(2 * unit, rel=0.02)


def test_a_fixed_step_is_the_librarys_and_raises_if_it_diverges():
    options = {"solver": "sgd", "step": 0.5, "max_iter": 1, "shuffle": False}
    model = Regressor(alpha=0, fit_intercept=False, average=False, **options)
    assert_array_equal(model.fit([[1, 0], [0, 1], [1, 1]], [1, 2, 3]).coef_, [1.25, 1.75])
    with pytest.raises(ValueError, match="diverge"):
        model.set_params(max_iter=None).fit([[1000], [2000], [3000]], [1, 2, 3])


@pytest.mark.parametrize("look", [False, True])
def test_looking_at_a_stream_does_not_disturb_it(look):
    model = Regressor().partial_fit(X[:60], REAL[:60])
    if look:
        model.predict(X)
    model = pickle.loads(pickle.dumps(model)).partial_fit(X[60:], REAL[60:])
    assert_array_equal(model.coef_, Regressor().partial_fit(X, REAL).coef_)


@pytest.mark.parametrize("in_place", [False, True])
def test_partial_fit_goes_on_from_edited_coefficients(in_place):
    model = Regressor(step=1e-9).partial_fit(X, REAL)
    if in_place:
        model.coef_[:] = 7
    else:
        model.coef_ = np.full(4, 7.0)
    assert_allclose(model.partial_fit(X, REAL).coef_, 7, atol=1e-4)


def test_partial_fit_of_a_row_does_not_touch_every_column():
    row = csr_array(([1.0], [5], [0, 1]), (1, 1 << 21))
    model = Classifier().partial_fit(row, [1], [0, 1])
    tracemalloc.start()
    model.partial_fit(row, [0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20
    assert model.coef_.shape == (1, 1 << 21)


@pytest.mark.parametrize(
    "labels",
    [[True, False], [7, -3], [2**62 + 1, 2**62], [2.0, 0.0, -1.0], ["b", "a"], ["b", "c", "a"]],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_any_labels_come_back(labels, container):
    y = labels * 4
    model = Classifier().fit(np.tile(np.eye(len(labels)), (4, 1)), container(y))
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(np.eye(len(labels))).tolist() == labels


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 1, 1, 1], "1 class"),
        ([0.5, 1, 1, 1], "continuous"),
        ([np.nan, 1, 0, 1], "NaN"),
        ([np.inf, 1, 1, 1], "inf"),
        (np.array(["a", 1, "a", 1], object), "label type"),
        (pd.Series(["a", None, "b", "a"]), "NaN|label type"),
    ],
)
def test_other_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        Classifier().fit(X[:4], np.asarray(y))


def test_partial_fit_in_chunks_is_one_unshuffled_epoch():
    model = Classifier()
    for rows in np.array_split(np.argsort(THREE, kind="stable"), 7):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[rows], THREE[rows], [0, 1, 2])))
    rows = np.argsort(THREE, kind="stable")
    whole = Classifier(solver="sgd", shuffle=False, max_iter=1).fit(X[rows], THREE[rows])
    assert_array_equal(model.coef_, whole.coef_)
    assert model.gap_ == np.inf
    with pytest.raises(ValueError, match="not in classes"):
        model.partial_fit(X[:1], [7])


def test_partial_fit_carries_on_from_fit():
    model = Regressor().fit(X, REAL)
    before = model.score(X, REAL)
    assert model.partial_fit(X[:5], REAL[:5]).score(X, REAL) > before - 0.01
    assert model.set_params(alpha=1e-3).partial_fit(X[:5], REAL[:5]).score(X, REAL) > before - 0.01
    for _ in range(20):
        model.partial_fit(X, -REAL)
    assert model.score(X, -REAL) > before - 0.01


def test_center_fills_gaps_and_keeps_names():
    frame = pd.DataFrame({"a": [0.0] * 3 + [10.0] * 5, "b": [2.0] * 3 + [None] * 5, "c": np.nan})
    model = Center().set_output(transform="pandas")
    filled = model.fit_transform(frame)
    assert_allclose(model.center_, [10, 2, 0], atol=1e-6)
    assert_array_equal(model.unseen_, [2])
    pd.testing.assert_frame_equal(filled, frame.assign(b=2.0, c=0.0), atol=1e-6)
    assert frame["b"].isna().sum() == 5


def test_center_of_tiny_values():
    assert_allclose(Center().fit(1e-9 * (X + 5)).center_, 1e-9 * Center().fit(X + 5).center_, 1e-3)


def held_out(model, X, y):
    return cross_val_score(model, X, y, cv=KFold(3, shuffle=True, random_state=0)).mean()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["rcv1_train.svm", "heart_scale", "digits"])
def test_default_classifier_scores_as_scikit_learn_does(shared, name):
    if name == "digits":
        X, y = load_digits(return_X_y=True)
    else:
        sample = sco.read(shared / "data" / name)
        X, y = sample.X, sample.y
    peers = (
        linear_model.LogisticRegression(),
        LinearSVC(),
        linear_model.SGDClassifier(random_state=0),
    )
    with threadpool_limits(1):
        best = max(held_out(peer, X, y) for peer in peers)
    noise = np.sqrt(2 * best * (1 - best) / len(y))  # of a difference of two accuracies
    assert held_out(Classifier(), X, y) >= best - 2 * noise


def test_default_regressor_scores_as_scikit_learn_does(shared):
    sample = sco.read(shared / "data" / "concrete.csv", target="compressive_strength")
    scores = [held_out(model, sample.X, sample.y) for model in (Regressor(), linear_model.Ridge())]
    assert scores[0] >= scores[1] - 1e-3
