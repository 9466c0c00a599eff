"""The theorems, as functions with explicit constants.

Those that take `delta` hold for n i.i.d. examples: in expectation if it is None, and otherwise
with probability 1 − delta. Unless its name says regret, stability or deviation, each bounds the
excess risk F(w) − F(w*). `sample_size` inverts any of them.

Throughout, W is closed and convex and f is convex in w. L is `lipschitz`, B is `radius`, λ is
`strong_convexity`, H_n is the harmonic number and ℓ = ln(1/delta). `spread` is D = sup Ψ − min Ψ
over W, for a Ψ that is 1-strongly convex in L's norm: B²/2 for Ψ = ½‖w‖² on a ball, ln d for
entropy on the simplex. `gap` bounds how far a solver stopped from its objective's minimum.
"""

import math
from collections.abc import Callable
from typing import Any

from sco import _checks

_EULER_GAMMA = 0.5772156649015329
_MOST_EXAMPLES = 10**100

Regret = float | Callable[[int], float]


def sample_size(theorem: Callable[..., float], target: float, **constants: Any) -> int:
    """The inverse of any theorem here: the least n at which its bound is at most `target`.

    >>> sample_size(sgd, 0.01, lipschitz=1, radius=1)
    10000
    """
    if not callable(theorem):
        raise TypeError(f"theorem must be a function such as sco.bounds.sgd, not {theorem!r}")
    _checks.positive("target", target)
    if (floor := theorem(n=_MOST_EXAMPLES, **constants)) > target:
        raise ValueError(
            f"this bound does not come down to {target:g}: "
            f"at n = {_MOST_EXAMPLES:g} it is still {floor:g}"
        )
    too_few, enough = 0, _MOST_EXAMPLES
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if theorem(n=middle, **constants) <= target:
            enough = middle
        else:
            too_few = middle
    return enough


def harmonic(n: int) -> float:
    """H_n = 1 + 1/2 + ... + 1/n."""
    if _checks.integer("n", n, 0) < 200:
        return math.fsum(1 / t for t in range(1, n + 1))
    x = 1 / n
    return math.log(n) + _EULER_GAMMA + x / 2 - x**2 / 12 + x**4 / 120


def ogd_regret(*, n: int, lipschitz: float, radius: float) -> float:
    """BL/√n: the regret per round of projected gradient descent with step B/(L√n) (Theorem 3).

    Needs f L-Lipschitz and W within B of the first point. Holds for every sequence.
    """
    _check(n, lipschitz=lipschitz, radius=radius)
    return radius * lipschitz / math.sqrt(n)


def ogd_strongly_convex_regret(*, n: int, lipschitz: float, strong_convexity: float) -> float:
    """L²H_n/(2λn): the regret per round of gradient descent with step 1/(λt) (Theorem 4).

    Needs f λ-strongly convex and L-Lipschitz on W, penalty included. Holds for every sequence.
    """
    return _fast_rate(n, lipschitz, strong_convexity) * harmonic(n) / 2


def ftl_regret(*, n: int, lipschitz: float, strong_convexity: float) -> float:
    """L²H_n/(λn): the regret per round of follow-the-leader.

    Needs f λ-strongly convex and L-Lipschitz on W, penalty included. Holds for every sequence.
    """
    return _fast_rate(n, lipschitz, strong_convexity) * harmonic(n)


def ftrl_regret(*, n: int, lipschitz: float, spread: float) -> float:
    """L√(2D/n): the regret per round of the regularised leader and of mirror descent.

    Needs f L-Lipschitz, and Ψ's strength (one over the step) to be L√(n/(2D)). Holds for every
    sequence.
    """
    _check(n, lipschitz=lipschitz, spread=spread)
    return lipschitz * math.sqrt(2 * spread / n)


def online_to_batch(
    *, n: int, regret: Regret, lipschitz: float, diameter: float, delta: float | None = None
) -> float:
    """The average of the points played: `regret`, plus L·diameter·√(2ℓ/n) for a `delta`.

    `regret` bounds the regret per round, and may be a function of n. In expectation it must be
    fixed before the sample is drawn; with a `delta` it may be computed from the run. Needs one
    pass, a loss that is L-Lipschitz (a penalty does not count), and W's diameter in L's norm.
    """
    _check(n, lipschitz=lipschitz, diameter=diameter)
    return _regret(regret, n) + math.sqrt(2 * _log_inverse(delta) / n) * lipschitz * diameter


def online_to_batch_strongly_convex(
    *, n: int, regret: Regret, lipschitz: float, strong_convexity: float, delta: float | None = None
) -> float:
    """The average of the points played: `regret`, or 2·regret + 4L²ℓ/(λn) for a `delta`.

    As `online_to_batch`, but F is λ-strongly convex and W may be unbounded.
    """
    rate, bound = _fast_rate(n, lipschitz, strong_convexity), _regret(regret, n)
    return bound if delta is None else 2 * bound + 4 * rate * _log_inverse(delta)


def random_iterate(*, n: int, regret: Regret, delta: float | None = None) -> float:
    """One of the points played, chosen uniformly: `regret`, or regret/delta.

    Needs one pass, and a bound on the expected regret per round that is fixed before the sample is
    drawn (it may be a function of n). It needs no convexity, and serves the average too if f is
    convex.
    """
    _check(n)
    return _markov(_regret(regret, n), delta)


def sgd(*, n: int, lipschitz: float, radius: float, delta: float | None = None) -> float:
    """Averaged SGD with step B/(L√n): BL/√n, times 1 + 2√(2ℓ) for a `delta` (equation 7).

    Needs one pass, f L-Lipschitz and W within B of the first point, in any dimension.
    """
    regret = ogd_regret(n=n, lipschitz=lipschitz, radius=radius)
    return online_to_batch(
        n=n, regret=regret, lipschitz=lipschitz, diameter=2 * radius, delta=delta
    )


def sgd_strongly_convex(
    *, n: int, lipschitz: float, strong_convexity: float, delta: float | None = None
) -> float:
    """Averaged SGD with step 1/(λt): L²H_n/(2λn), or L²(H_n + 4ℓ)/(λn) (equation 8).

    Needs one pass, and f λ-strongly convex and L-Lipschitz on W, penalty included.
    """
    regret = ogd_strongly_convex_regret(n=n, lipschitz=lipschitz, strong_convexity=strong_convexity)
    return online_to_batch_strongly_convex(
        n=n, regret=regret, lipschitz=lipschitz, strong_convexity=strong_convexity, delta=delta
    )


def replace_one_stability(*, n: int, lipschitz: float, strong_convexity: float) -> float:
    """β = 2L²/(λn): how far replacing one example can change the ERM's loss (equation 15).

    Needs f L-Lipschitz, and the objective, with any regulariser, λ-strongly convex in L's norm.
    The minimiser itself moves by at most β/L. Holds for every sample.
    """
    return 2 * _fast_rate(n, lipschitz, strong_convexity)


def leave_one_out_stability(*, n: int, lipschitz: float, strong_convexity: float) -> float:
    """L²/(λn): how far adding the n-th example can change the ERM's loss on it.

    Needs f λ-strongly convex and L-Lipschitz, penalty included. Holds for every sample.
    """
    return _fast_rate(n, lipschitz, strong_convexity)


def gradient_descent_stability(
    *, n: int, lipschitz: float, step: float, steps: int, smooth: bool = False
) -> float:
    """How far replacing one example can change the loss of full-batch gradient descent.

    L times the move, which after T steps of size η is at most 2Lη√T + 4LηT/n (Bassily, Feldman,
    Guzmán and Talwar, 2020). With `smooth`, which needs f H-smooth and η ≤ 2/H, it is at most
    2LηT/n (Hardt, Recht and Singer, 2016). Needs f L-Lipschitz. Holds for every sample.
    """
    _check(n, lipschitz=lipschitz, step=step)
    drift = _count("steps", steps) / n
    return 2 * lipschitz * lipschitz * step * (drift if smooth else math.sqrt(steps) + 2 * drift)


def strongly_convex_erm(
    *,
    n: int,
    lipschitz: float,
    strong_convexity: float,
    gap: float = 0.0,
    penalized: bool = False,
    glm: bool = False,
    delta: float | None = None,
) -> float:
    """ERM: β = 2L²/(λn), or β/delta, plus L√(2·gap/λ) (Theorem 6 and equation 24).

    Needs f λ-strongly convex and L-Lipschitz, in any dimension. With `penalized`, L is the
    constant of the loss alone and f adds any convex penalty; the last term is then doubled, and
    `gap` is added. `glm` says that the conditions of `glm_strongly_convex_erm` hold too; that
    theorem is then used for a `delta` at which it is the better, below about 0.013.
    """
    beta = replace_one_stability(n=n, lipschitz=lipschitz, strong_convexity=strong_convexity)
    _check(n, gap=gap)
    constants: dict[str, Any] = {"lipschitz": lipschitz, "strong_convexity": strong_convexity}
    # The choice of theorem leaves the gap out: it must not depend on the sample.
    if glm and glm_strongly_convex_erm(n=n, delta=delta, **constants) < _markov(beta, delta):
        return glm_strongly_convex_erm(n=n, gap=gap, delta=delta, **constants)
    shortfall = lipschitz * math.sqrt(2 * gap / strong_convexity)
    return _markov(beta, delta) + (2 * shortfall + gap if penalized else shortfall)


def best_lam(*, n: int, lipschitz: float, spread: float, delta: float | None = None) -> float:
    """L√(2/(D·delta·n)), which minimises `regularized_erm`: 2L/(B√(delta·n)) on a ball."""
    _check(n, lipschitz=lipschitz)
    return lipschitz * math.sqrt(_markov(2 / (_checks.positive("spread", spread) * n), delta))


def regularized_erm(
    *,
    n: int,
    lipschitz: float,
    spread: float | None = None,
    radius: float | None = None,
    lam: float | None = None,
    strong_convexity: float = 0.0,
    gap: float = 0.0,
    penalized: bool = False,
    glm: bool = False,
    delta: float | None = None,
) -> float:
    """The minimiser of F̂ + lam·Ψ: lam·D plus `strongly_convex_erm` at lam + λ (Theorem 7).

    Needs f L-Lipschitz, in any dimension. Give Ψ's `spread`, or for Ψ = ½‖w‖² the `radius` of W.
    `lam` defaults to `best_lam`, where the bound is 2L√(2D/(delta·n)): 2LB/√(delta·n) on a ball.
    `glm` needs Ψ = ½‖w‖².
    """
    if spread is None and radius is not None:
        spread = _checks.number("radius", radius, 0) * radius / 2
    elif spread is None or radius is not None:
        raise TypeError("give either radius, for the Euclidean regulariser, or spread")
    if lam is None:
        lam = best_lam(n=n, lipschitz=lipschitz, spread=spread, delta=delta)
    _check(n, spread=spread, lam=lam, strong_convexity=strong_convexity)
    if not lam + strong_convexity:
        raise ValueError("lam must be positive, unless f is strongly convex")
    return lam * spread + strongly_convex_erm(
        n=n,
        lipschitz=lipschitz,
        strong_convexity=lam + strong_convexity,
        gap=gap,
        penalized=penalized,
        glm=glm,
        delta=delta,
    )


def finite_dimension_deviation(
    *, n: int, lipschitz: float, radius: float, dim: int, delta: float | None = None
) -> float:
    """sup |Δ(w) − Δ(c)| ≤ LB(2/n + √(2(d ln(1 + 2n) + ln(2/delta))/n)), Δ = F − F̂ (Theorem 5).

    Needs a loss that is L-Lipschitz (a penalty does not count), and W within B of a point c of W
    in `dim` coordinates. It needs no convexity.
    """
    _check(n, lipschitz=lipschitz, radius=radius)
    entropy = _count("dim", dim) * math.log(1 + 2 * n) + math.log(2) + _log_inverse(delta)
    return lipschitz * radius * (2 / n + math.sqrt(2 * entropy / n))


def finite_dimension_erm(
    *,
    n: int,
    lipschitz: float,
    radius: float,
    dim: int,
    gap: float = 0.0,
    delta: float | None = None,
) -> float:
    """Any ERM: `gap` plus twice `finite_dimension_deviation`, on its conditions (equation 11)."""
    _check(n, gap=gap)
    return gap + 2 * finite_dimension_deviation(
        n=n, lipschitz=lipschitz, radius=radius, dim=dim, delta=delta
    )


def glm_deviation(*, n: int, lipschitz: float, radius: float, delta: float | None = None) -> float:
    """sup |Δ(w) − Δ(0)| ≤ BL(2 + √(2 ln(2/delta)))/√n, or 4BL/√n, for Δ = F − F̂ (Theorem 1).

    Needs f = g(⟨w, x⟩; z) + penalty and ‖w‖₂ ≤ B, in any dimension. L is g's Lipschitz constant
    times the largest ‖x‖₂.
    """
    tail = 2 if delta is None else math.sqrt(2 * (math.log(2) + _log_inverse(delta)))
    return (2 + tail) * ogd_regret(n=n, lipschitz=lipschitz, radius=radius)


def glm_erm(
    *, n: int, lipschitz: float, radius: float, gap: float = 0.0, delta: float | None = None
) -> float:
    """Any ERM: `gap` plus 2BL/√n, or plus twice `glm_deviation` for a `delta` (equation 5).

    Needs the conditions of `glm_deviation`.
    """
    _check(n, gap=gap)
    deviation = glm_deviation(n=n, lipschitz=lipschitz, radius=radius, delta=delta)
    # In expectation one side of the deviation is enough, as F̂(w*) is unbiased.
    return gap + (deviation / 2 if delta is None else 2 * deviation)


def glm_strongly_convex_erm(
    *,
    n: int,
    lipschitz: float,
    strong_convexity: float,
    gap: float = 0.0,
    delta: float | None = None,
) -> float:
    """ERM: 2·gap plus 8L²/(λn), or plus 32L² ln(√2/delta)/(λn) (Theorem 2).

    Needs f = g(⟨w, x⟩; z) + a λ-strongly convex penalty, on any W. L is as in `glm_deviation`.
    """
    _check(n, gap=gap)
    factor = 8 if delta is None else 32 * (math.log(2) / 2 + _log_inverse(delta))
    return 2 * gap + factor * _fast_rate(n, lipschitz, strong_convexity)


def _check(n: int, **constants: float) -> None:
    _count("n", n)
    for name, value in constants.items():
        _checks.number(name, value, 0)


def _count(name: str, value: int) -> float:
    return _checks.number(name, _checks.integer(name, value))


def _fast_rate(n: int, lipschitz: float, strong_convexity: float) -> float:
    _check(n, lipschitz=lipschitz)
    return lipschitz / _checks.positive("strong_convexity", strong_convexity) * lipschitz / n


def _regret(regret: Regret, n: int) -> float:
    return _checks.number("regret", regret(n) if callable(regret) else regret)


def _log_inverse(delta: float | None) -> float:
    return 0.0 if delta is None else -math.log(_checks.fraction("delta", delta))


def _markov(mean: float, delta: float | None) -> float:
    return mean if delta is None else mean / _checks.fraction("delta", delta)
