"""A declared Lipschitz constant is held against each example, over the whole domain."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import sco
from sco.problems.lipschitz import check_lipschitz
from sco.problems.norms import dual_exponent
from tests.learners.solvers.cases import LOSSES
from tests.reference import parts


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
@pytest.mark.parametrize("domain", [sco.Simplex(), sco.Box(0.1, 2)], ids=repr)
@pytest.mark.parametrize("norm", [1, 1.5, 2, math.inf])
@pytest.mark.parametrize("storage", [np.array, sparse.csr_array])
def test_the_steepest_example_decides(loss, domain, norm, storage):
    rng = np.random.default_rng(0)
    X, y = rng.random((9, 3)) + 0.1, rng.choice([-1.0, 1.0], 9)
    corners = [domain.linear_minimizer(cost) for cost in (*X, *-X)]
    gradients = np.array([parts.examples(loss, w, X, y)[1] for w in corners])
    constants = np.linalg.norm(gradients, dual_exponent(norm), axis=2).max(axis=0)
    sample = loss.sample_type(storage(X), *[y] * (loss.sample_type is sco.Labeled))
    problem = sco.Problem(loss, domain, lipschitz=constants.max(), norm=norm)
    check_lipschitz(problem, sample)
    first = np.isclose(constants, constants.max()).argmax()
    with pytest.raises(ValueError, match=f"row {first} contradicts lipschitz"):
        check_lipschitz(replace(problem, lipschitz=constants.max() * 0.99999), sample)


def test_an_intercept_counts_as_a_column_of_ones():
    problem = sco.Problem(sco.Hinge(), sco.Ball(), intercept=True, lipschitz=1.4)
    with pytest.raises(ValueError, match=r"has the constant 1\.414"):
        check_lipschitz(problem, sco.Labeled([[1]], [1]))


def test_an_unbounded_slope_has_no_constant():
    with pytest.raises(ValueError, match="no Lipschitz constant on this domain"):
        check_lipschitz(sco.Problem(sco.Squared(), lipschitz=9), sco.Labeled([[1]], [1]))


def test_a_row_of_weight_zero_contradicts_nothing():
    problem = sco.Problem(sco.Linear(), sco.Ball(), lipschitz=1)
    assert sco.ERM().fit(problem, sco.Points([[1], [9]], weights=[1, 0])).objective == -1
