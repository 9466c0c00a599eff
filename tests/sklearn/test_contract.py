"""scikit-learn's own checks, and its tools."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from sco.sklearn import Center, Classifier, Regressor

# scikit-learn excuses its own SGD estimators from these.
ONLINE_EXCUSES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "online, a weight is not a repetition"
    for kind in ("dense", "sparse")
}


@pytest.mark.parametrize("solver", ["auto", "sgd"])
@pytest.mark.parametrize("kind", [Classifier, Regressor, Center])
def test_scikit_learns_checks(kind, solver):
    excuses = ONLINE_EXCUSES if solver == "sgd" else None
    results = check_estimator(
        kind(solver=solver), expected_failed_checks=excuses, on_fail=None, on_skip=None
    )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    check_dataframe_column_names_consistency(kind.__name__, kind(solver=solver))


def test_a_grid_search_over_a_pipeline_in_two_processes():
    X, y = load_iris(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.03] = np.nan
    grid = {"classifier__alpha": [100, 1e-3]}
    search = GridSearchCV(make_pipeline(Center(), Classifier()), grid, cv=3, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"classifier__alpha": 1e-3}
    assert search.best_score_ > 0.85
    search = GridSearchCV(
        make_pipeline(Center(), Regressor()), {"regressor__alpha": [1e-3]}, n_jobs=2
    )
    assert search.fit(X, y).score(X, y) > 0.85
