import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from scipy import stats

import sco
from tests.experiments.studies import hostile_tables

Figure = pytest.importorskip("matplotlib.figure").Figure


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="svg")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def drawn(ax, linestyle):
    return [line.get_ydata() for line in ax.lines if line.get_linestyle() == linestyle]


def results(name="a", scale=1.0):
    n = np.repeat([10, 100], 3)
    excess = scale * np.tile([0.9, 1.0, 1.1], 2) / n
    return pd.DataFrame({"learner": name, "n": n, "excess_risk": excess, "bound": 5 / n})


def test_excess_risk_shows_means_bands_bounds_and_slopes(ax):
    assert sco.plot.excess_risk(results(), ax=ax) is ax
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert np.allclose(drawn(ax, "-") + drawn(ax, ":"), [0.1, 0.01])
    assert np.allclose(drawn(ax, "--"), [[0.5, 0.05]])
    top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
    assert top == pytest.approx(stats.t.interval(0.95, 2, 0.1, 0.01 / 3**0.5)[1])
    assert legend(ax) == ["a (slope −1.00 ± 0.10)", "fitted slope", "bound"]


@pytest.mark.parametrize("name", ["_hidden", r"$\nonsense$", "a-b"])
def test_names_stay_text(ax, name):
    sco.plot.excess_risk(results(name), ax=ax)
    assert legend(ax)[0].startswith(name)


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("bounds", [True, False])
def test_zero_excess_is_shown_and_has_no_slope(ax, bounds):
    sco.plot.excess_risk(results("exact", scale=0.0), ax=ax, bounds=bounds)
    assert ax.get_ylim()[0] < 0 and legend(ax)[0] == "exact"
    sco.plot.excess_risk(results(), ax=ax, bounds=bounds)
    assert ax.get_yscale() == "symlog" and ax.yaxis.get_transform().linthresh <= 0.01


def test_a_growing_bound_does_not_squash_the_figure(ax):
    sco.plot.excess_risk(results().assign(bound=lambda table: table["n"]), ax=ax)
    assert ax.get_ylim()[1] < 1


def test_a_bound_that_some_trials_lack_is_not_drawn(ax):
    table = results()
    table.loc[[0, 3], "bound"] = np.nan
    sco.plot.excess_risk(table, ax=ax)
    assert not drawn(ax, "--")


@settings(max_examples=8)
@given(hostile_tables())
@example(results(scale=np.inf).drop(columns="bound"))
def test_any_table_is_drawn_or_refused(table):
    ax = Figure().add_subplot()
    try:
        sco.plot.excess_risk(table, ax=ax)
    except ValueError as error:
        assert "results" in str(error)
    else:
        ax.figure.savefig(io.BytesIO(), format="svg")
        assert len(drawn(ax, "-")) == table["learner"].nunique()


def test_curves_that_coincide_are_both_marked(ax):
    problem, sample = sco.instances.zigzag(100)
    fit = sco.SGD().fit(problem, sample, record=True)
    sco.plot.regret({"a": fit, "b": fit}, problem, sample, ax=ax)
    first, second = (line for line in ax.lines if line.get_linestyle() == "-")
    assert first.get_markevery() != second.get_markevery()


def test_regret(ax):
    problem, sample = sco.instances.zigzag(100)
    fit = sco.SGD().fit(problem, sample, record=True)
    sco.plot.regret({"SGD": fit}, problem, sample, ax=ax)
    assert drawn(ax, "-")[0][-1] == pytest.approx(5)
    assert drawn(ax, "--")[0][-1] == pytest.approx(10)


def test_stability(ax):
    problem, truth = sco.instances.ridge()
    found = {n: sco.stability(sco.ERM(), problem, truth, n=n, trials=5) for n in (20, 5)}
    sco.plot.stability(found, ax=ax)
    for linestyle, field in ("-", "mean"), (":", "max"), ("--", "bound"):
        assert list(drawn(ax, linestyle)[0]) == [getattr(found[n], field) for n in (5, 20)]


def test_trace(ax):
    rng = np.random.default_rng(0)
    sample = sco.Labeled(rng.normal(size=(40, 3)), rng.choice([-1, 1], 40))
    problem, learner = sco.Problem(sco.Logistic()), sco.RegularizedERM(lam=0.1)
    fit = learner.fit(problem, sample, record=True)
    sco.plot.trace(fit, ax=ax)
    assert list(drawn(ax, "-")[0]) == list(fit.trace["gap"]) and ax.get_yscale() == "log"
    with pytest.raises(ValueError, match="record=True"):
        sco.plot.trace(learner.fit(problem, sample), ax=ax)
