"""Online gradient descent, and its conversion to a batch learner."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

import sco
from sco import bounds, instances
from sco._checks import Array
from sco.bounds import harmonic
from sco.experiments.claims.lab import SIZES, Lab, excess_of, regret_of


def ogd_regret(lab: Lab) -> None:
    from scipy.sparse import eye_array

    lab.axes("rounds, n", "regret per round", log="xy")
    zigzag = {n: regret_of(sco.SGD(), *instances.zigzag(n)) for n in SIZES}
    lab.compare("Zigzag", "n", zigzag, lambda n: 1 / (2 * n**0.5))
    problem, _ = instances.zigzag(2)
    worst = {n: regret_of(sco.SGD(), problem, sco.Points(eye_array(n))) for n in SIZES}
    attained = partial(bounds.ogd_regret, lipschitz=1, radius=1)
    lab.compare("a new axis each round: the bound", "n", worst, lambda n: attained(n=n))


def ridge_regret(n: int) -> float:
    return (1 + harmonic(n - 1)) / (2 * n)


def ogd_strong(lab: Lab) -> None:
    lab.axes("rounds, n", "regret per round", log="xy")
    problem, truth = instances.ridge()
    regrets = {n: lab.repeat(truth, n, partial(regret_of, sco.SGD(), problem), 0.5) for n in SIZES}
    lab.compare("Ridge", "n", regrets, ridge_regret)
    worst = {n: values.max() for n, values in regrets.items()}
    theorem = bounds.ogd_strongly_convex_regret
    lab.bounded("bound on every run", worst, theorem, lipschitz=2, strong_convexity=1)


def sgd_rate(lab: Lab) -> None:
    coins = {n: instances.coin(n) for n in SIZES}
    excess = {n: lab.repeat(c.distribution, n, excess_of(sco.SGD(), *c)) for n, c in coins.items()}
    lab.compare("Coin", "n", excess, _coin_walk, slope=True)
    lab.bounded_with_confidence(excess, bounds.sgd, lipschitz=1, radius=1)
    lab.compare("Shift, d = ∞", "n", sgd_on_shift(lab, SIZES, 0.2), shift_excess)


def sgd_on_shift(lab: Lab, sizes: Sequence[int], share: float) -> dict[int, Array]:
    problem, truth = instances.shift()
    return {n: lab.repeat(truth, n, excess_of(sco.SGD(), problem, truth), share) for n in sizes}


def shift_excess(n: int) -> float:
    """SGD's mean excess risk on Shift, where n is a power of 4."""
    return 1 / (8 * math.sqrt(n)) + 1 / (4 * n)


def _coin_walk(n: int) -> float:
    """SGD's mean excess risk on Coin, about 0.68/√n, from the law of its walk between two walls."""
    side = math.isqrt(n)
    up, places = (1 + 1 / side) / 2, np.arange(2 * side + 1)
    targets = np.clip(np.append(places + 1, places - 1), 0, 2 * side)
    law, total = (places == side).astype(float), 0.0
    for _ in range(n):
        total += float(law @ places) / side - 1
        law = np.bincount(targets, np.append(up * law, (1 - up) * law))
    return (1 - total / n) / side


def sgd_strong(lab: Lab) -> None:
    problem, truth = instances.ridge()
    excess = {n: lab.repeat(truth, n, excess_of(sco.SGD(), problem, truth)) for n in SIZES}
    lab.compare(
        "Ridge", "n", excess, lambda n: (2 * n - 2 - harmonic(n - 1)) / (2 * n * n), slope=True
    )
    lab.bounded_with_confidence(excess, bounds.sgd_strongly_convex, lipschitz=2, strong_convexity=1)


def random_iterate(lab: Lab) -> None:
    problem, truth = instances.ridge()
    rng = np.random.default_rng(lab.seed)

    def risk(sample: sco.Points) -> float:
        learner = sco.SGD(average="random", seed=int(rng.integers(2**32)))
        return problem.risk(learner.fit(problem, sample).w, truth)

    # The rare early iterates carry the mean, so large n would need many more trials.
    excess = {n: lab.repeat(truth, n, risk, 3) for n in (4, 16, 64)}
    lab.compare("Ridge", "n", excess, lambda n: harmonic(n - 1) / (2 * n))
    lab.bounded("mean regret", excess, bounds.random_iterate, regret=ridge_regret)
