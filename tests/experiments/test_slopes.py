import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import stats

import sco
from tests.experiments.studies import hostile_tables


def results(n, excess, learner="a"):
    return pd.DataFrame({"learner": learner, "n": n, "excess_risk": excess})


def test_a_power_law_is_recovered_for_each_learner_in_order():
    n = np.repeat([100.0, 10, 1000], 2)
    lines = sco.rates(pd.concat([results(n, 3 / n, "z"), results(n, n**-0.5, "a")]))
    assert list(lines.index) == ["z", "a"]
    assert lines.to_numpy() == pytest.approx(np.array([[-1, -1, -1, 3, 3], [*[-0.5] * 3, 1, 3]]))


def test_the_interval_covers_as_often_as_it_says():
    rng, n = np.random.default_rng(0), np.repeat([16, 64, 256], 40)
    studies = [results(n, rng.exponential(1 / n), str(k)) for k in range(300)]
    lines = sco.rates(pd.concat(studies), confidence=0.8)
    assert 0.73 < ((lines["low"] < -1) & (lines["high"] > -1)).mean() < 0.87


def test_single_trials_use_the_scatter_about_the_line():
    n, excess = [2, 4, 8, 16], [1.0, 0.4, 0.3, 0.1]
    line, twin = sco.rates(results(n, excess)).loc["a"], stats.linregress(np.log(n), np.log(excess))
    assert line["high"] == pytest.approx(twin.slope + stats.t.ppf(0.975, 2) * twin.stderr)


def test_only_positive_means_count():
    assert sco.rates(results([1, 2, 4], [1, 0.5, 0])).loc["a", "slope"] == pytest.approx(-1)
    assert np.isnan(sco.rates(results([1, 2], [0.0, 0.0])).loc["a", "slope"])


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_the_line_does_not_depend_on_the_unit(scale):
    n, excess = [2, 2, 8, 8], np.array([1.0, 1.2, 0.3, 0.2])
    plain, scaled = (sco.rates(results(n, excess * unit)).loc["a"] for unit in (1, scale))
    assert list(scaled / [1, 1, 1, scale, 1]) == pytest.approx(list(plain))


@given(hostile_tables())
def test_any_table_gets_lines_or_is_refused(table):
    try:
        lines = sco.rates(table)
    except ValueError as error:
        assert "results" in str(error)
    else:
        assert list(lines.index) == list(table["learner"].unique())
        assert list(np.isfinite(lines["slope"])) == list(lines["sizes"] > 1)
        assert not (lines["low"] > lines["high"]).any()


def test_a_table_without_excess_risk_is_refused():
    with pytest.raises(ValueError, match="optimum"):
        sco.rates(results([1, 2], np.nan))
    with pytest.raises(ValueError, match="no column 'n'"):
        sco.rates(results([1], 1.0).drop(columns="n"))
