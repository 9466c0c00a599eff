"""The examples of Shalev-Shwartz, Shamir, Srebro and Sridharan (2009), and those that attain its
rates."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

import sco
from sco import _checks
from sco._checks import Array
from sco.problems.distributions import Distribution


class Instance(NamedTuple):
    problem: sco.Problem
    distribution: Distribution


def mask(dim: float = math.inf) -> Instance:
    """f = ‖α∗w‖ on the unit ball, each coordinate observed with probability 1/2 (equation 12).

    A coordinate j that no example observes gives F̂(e_j) = 0 and F(e_j) = 1/2. The optimum is 0,
    where every learner starts: compare learners on `shift`.
    """
    return Instance(sco.Problem(sco.MaskedNorm(), sco.Ball(1.0)), sco.MissingData(dim=dim))


def shift(dim: float = math.inf) -> Instance:
    """`mask` about the centre e_0/2. SGD learns it, while an ERM can have excess risk √3/4."""
    truth = sco.MissingData(dim=dim, center=sco.SparseVector({0: 0.5}))
    return Instance(mask(dim).problem, truth)


def center_of_mass(dim: float = math.inf, lam: float = 0.0) -> Instance:
    """f = ‖α∗w‖² + lam·‖w‖² on the unit ball. At lam = 0, F is strongly convex, yet ERM fails."""
    penalty = sco.L2(2 * lam) if _checks.number("lam", lam, 0) else None
    problem = sco.Problem(sco.MaskedSquared(), sco.Ball(1.0), penalty=penalty)
    return Instance(problem, sco.MissingData(dim=dim))


def coin(n: int) -> Instance:
    """Bet w in [−1, 1] on a coin of bias 1/√n, which n tosses can barely detect.

    f = 1 − w·toss, less its constant: an example is z = −toss. Every learner's excess risk on n
    examples is of order 1/√n.
    """
    bias = math.sqrt(1 / _checks.integer("n", n))
    problem = sco.Problem(sco.Linear(), sco.Ball(1.0), lipschitz=1.0)
    truth = sco.CustomDistribution(
        partial(_draw_tosses, bias), risk=partial(_coin_risk, bias), optimum=[1.0], problem=problem
    )
    return Instance(problem, truth)


def _draw_tosses(bias: float, n: int, rng: np.random.Generator) -> sco.Points:
    _checks.require_memory(16 * n, f"{n} tosses")
    return sco.Points(np.copysign(1.0, rng.random((n, 1)) - (1 + bias) / 2))


def _coin_risk(bias: float, w: Array) -> float:
    return -bias * float(w[0])


def ridge(dim: int = 3, lam: float = 1.0) -> Instance:
    """f = ⟨w, z⟩ + lam/2·‖w‖² on the ball of radius 1/lam, for z uniform on the unit sphere.

    It is lam-strongly convex and 2-Lipschitz. The ERM, −mean(z)/lam, has a mean excess risk of
    1/(2·lam·n) in every dimension.
    """
    dim, lam = _checks.integer("dim", dim), _checks.positive("lam", lam)
    _checks.require_memory(16 * dim, f"an optimum of {dim} coordinates")
    problem = sco.Problem(sco.Linear(), sco.Ball(1 / lam), penalty=sco.L2(lam), lipschitz=1.0)
    truth = sco.CustomDistribution(
        partial(_draw_directions, dim),
        risk=problem.penalty_value,
        optimum=np.zeros(dim),
        problem=problem,
    )
    return Instance(problem, truth)


def _draw_directions(dim: int, n: int, rng: np.random.Generator) -> sco.Points:
    _checks.require_memory(8 * n * (dim + 2), f"{n} directions in {dim} coordinates")
    Z = rng.standard_normal((n, dim))
    Z /= np.sqrt(np.einsum("ij,ij->i", Z, Z))[:, None]
    return sco.Points(Z)


def zigzag(n: int) -> tuple[sco.Problem, sco.Points]:
    """f = zw on [−1, 1], and the sequence z = +1, −1, +1, ... of n rounds, which is not i.i.d.

    For even n every fixed point has loss 0, so a learner's mean loss is its regret.
    """
    _checks.require_memory(8 * _checks.integer("n", n), f"{n} rounds")
    return coin(n).problem, sco.Points(np.resize([1.0, -1.0], (n, 1)))
