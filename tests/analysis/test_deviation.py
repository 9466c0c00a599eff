import math

import numpy as np
import pytest

import sco


def witness(problem, sample, truth):
    found = sco.deviation_witness(problem, sample, truth)
    w = list(found.w.values()) if sample.dim == math.inf else found.w[: sample.dim]
    assert problem.domain.contains(w)
    exact = problem.risk(found.w, truth) - problem.empirical_risk(found.w, sample)
    assert found.value == abs(exact)
    return found.value


@pytest.mark.parametrize(("dim", "n"), [(math.inf, 1000), (2**14, 6)])
def test_unseen_coordinates_give_nearly_the_supremum(dim, n):
    problem, truth = sco.instances.mask(dim)
    assert 0.7 < witness(problem, truth.sample(n), truth) < math.sqrt(1 / 2)


@pytest.mark.parametrize("dim", [1, 10, 200])
def test_a_linear_loss_attains_the_norm_of_the_mean(dim):
    problem, truth = sco.instances.ridge(dim)
    sample = truth.sample(51)
    supremum = np.linalg.norm(sample.Z.mean(axis=0))
    assert witness(problem, sample, truth) == pytest.approx(
        supremum, rel=0.02 if dim > 64 else 1e-5
    )


@pytest.mark.parametrize("domain", [sco.Ball(2), sco.L1Ball(2), sco.Simplex(), sco.Box(-1, 2)])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_search_matches_a_grid(domain, intercept):
    rng = np.random.default_rng(1)
    truth = sco.Empirical(sco.Labeled(rng.normal(size=(300, 2)), rng.choice([-1, 1], 300)))
    problem, sample = sco.Problem(sco.Logistic(), domain, intercept=intercept), truth.sample(20)
    axis = np.linspace(-3, 3, 13)
    grid = [[*domain.project([a, b]), *[0.0] * intercept] for a in axis for b in axis]
    best = max(abs(problem.risk(w, truth) - problem.empirical_risk(w, sample)) for w in grid)
    assert witness(problem, sample, truth) >= 0.99 * best


@pytest.mark.parametrize(("dim", "n"), [(30, 100), (300, 100)])
def test_with_nothing_unseen_the_search_beats_every_axis(dim, n):
    problem, truth = sco.instances.mask(dim)
    sample = truth.sample(n)
    on_axes = np.abs(sample.to_arrays()[1].mean(axis=0) - 1 / 2).max()
    assert witness(problem, sample, truth) >= on_axes - 1e-12


def test_refusals():
    problem, truth = sco.instances.ridge()
    with pytest.raises(ValueError, match="bounded domain"):
        sco.deviation_witness(sco.Problem(sco.Linear()), truth.sample(3), truth)
    with pytest.raises(ValueError, match="estimate_risk"):
        sco.deviation_witness(problem, truth.sample(3), sco.CustomDistribution(truth.draw))
