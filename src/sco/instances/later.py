"""Examples from later work, each a custom loss."""

import itertools
import math
from functools import cache, partial

import numpy as np

import sco
from sco import _checks
from sco._checks import Array
from sco.instances.classic import Instance, mask

_FELDMAN_DIMS = (4, 8, 16, 32)
# One example of `overfitting_descent` has 4n·2^n entries: 0.3 GB at this n.
_LARGEST_OVERFITTING_N = 20
_NUDGE = 1e-9


def feldman(dim: int = 16) -> Instance:
    """Feldman (2016): ERM fails in a dimension that is only polynomial in n.

    An example holds each word u of a code with probability 1/2, and f = max(1/2, max ⟨u, w⟩) over
    those it holds. A word that no example holds is an ERM of risk 3/4, against 1/2 at the optimum;
    `feldman_erm` returns it. The code has 2^11 words at `dim` = 16, and 2^16 at 32.
    """
    if _checks.integer("dim", dim) not in _FELDMAN_DIMS:
        raise ValueError(f"dim must be one of {_FELDMAN_DIMS}, not {dim}")
    problem = sco.Problem(sco.CustomLoss(_feldman_oracle, dim=dim), sco.Ball(1.0), lipschitz=1.0)
    draw = partial(_draw_bits, len(_code(dim)))
    truth = sco.CustomDistribution(draw, risk=_feldman_risk, optimum=np.zeros(dim), problem=problem)
    return Instance(problem, truth)


def feldman_erm(problem: sco.Problem, sample: sco.Points, rng: object = None) -> Array:
    """The worst ERM for `feldman`: a word that no example holds, or 0 if there is none."""
    code = _code(problem.check_sample(sample))
    unseen = np.flatnonzero(sample.Z.sum(axis=0) == 0)
    return np.array(code[unseen[0]]) if unseen.size else np.zeros(code.shape[1])


@cache
def _code(dim: int) -> Array:
    """The second-order Reed–Muller code as unit vectors, whose inner products are at most 1/2."""
    variables = _binary_digits(dim.bit_length() - 1).T
    pairs = [a * b for a, b in itertools.combinations(variables, 2)]
    monomials = np.array([np.ones(dim, int), *variables, *pairs])
    words = _binary_digits(len(monomials)) @ monomials % 2
    return _checks.read_only((1 - 2 * words) / math.sqrt(dim))


def _binary_digits(width: int) -> Array:
    return np.arange(1 << width)[:, None] >> np.arange(width) & 1


def _feldman_oracle(w: Array, z: Array) -> tuple[float, Array]:
    code = _code(len(w))
    scores = code @ w * z
    best = scores.argmax()
    return (scores[best], code[best]) if scores[best] > 0.5 else (0.5, np.zeros(len(w)))


def _feldman_risk(w: Array) -> float:
    """The k-th highest score is the loss when its word is held and the k − 1 above it are not."""
    scores = _code(len(w)) @ w
    surplus = np.sort(scores[scores > 0.5])[::-1] - 0.5
    return 0.5 + float(np.ldexp(surplus, -1 - np.arange(len(surplus))).sum())


def overfitting_descent(n: int) -> Instance:
    """After Amir, Koren and Livni (2021): full-batch descent overfits, and SGD does not.

    f = ‖α∗min(w + θ, 0)‖ + γ⟨2nα − 1, w⟩ + max(0, max w) in 4n·2^n coordinates, with γ and θ tiny.
    Over n steps of 1/√n, the linear term lifts only the unseen coordinates, and the maximum then
    sends one of them to −1/√n at each step, at no empirical cost.
    """
    if _checks.integer("n", n, 2) > _LARGEST_OVERFITTING_N:
        raise ValueError(
            f"n must be at most {_LARGEST_OVERFITTING_N}, not {n}: the dimension is 4n·2^n"
        )
    dim = 4 * n * 2**n
    tilt = 1e-6 / (n * math.sqrt(dim))
    margin = 2 * tilt * n**1.5
    loss = sco.CustomLoss(partial(_overfitting_oracle, n, tilt, margin))
    problem = sco.Problem(loss, sco.Ball(1.0), lipschitz=2 + 2e-6)
    truth = sco.CustomDistribution(
        partial(_draw_bits, dim),
        risk=partial(_overfitting_risk, n, tilt, margin),
        optimum=np.full(dim, -margin),
        problem=problem,
    )
    return Instance(problem, truth)


def _overfitting_oracle(
    n: int, tilt: float, margin: float, w: Array, alpha: Array
) -> tuple[float, Array]:
    value, gradient = _positive_maximum(w)
    slope = (2.0 * n * alpha.astype(float) - 1) * tilt
    below = alpha * np.minimum(w + margin, 0)
    if length := math.sqrt(below @ below):
        gradient += below / length
    return value + length + slope @ w, gradient + slope


def _overfitting_risk(n: int, tilt: float, margin: float, w: Array) -> float:
    problem, truth = mask(len(w))
    masked = problem.risk(np.minimum(w + margin, 0), truth)
    return masked + tilt * (n - 1) * float(w.sum()) + _positive_maximum(w)[0]


def unstable_descent(n: int, dim: int = 64) -> Instance:
    """After Bassily, Feldman, Guzmán and Talwar (2020): descent on a kink is not stable.

    f = max(0, max w), except for one example in n, z = 1, where f = −1e-9·Σw. Without it, descent
    stays at 0. With it, `dim` steps of size η ≤ 1/√dim move η(1 − 1/n)√(dim − 1), however large n.
    """
    share, dim = 1 / _checks.integer("n", n, 2), _checks.integer("dim", dim)
    _checks.require_memory(16 * dim, f"an optimum of {dim} coordinates")
    problem = sco.Problem(sco.CustomLoss(_unstable_oracle, dim=dim), sco.Ball(1.0), lipschitz=1.0)
    truth = sco.CustomDistribution(
        partial(_draw_rare_ones, share),
        risk=partial(_unstable_risk, share),
        optimum=np.zeros(dim),
        problem=problem,
    )
    return Instance(problem, truth)


def _draw_rare_ones(share: float, n: int, rng: np.random.Generator) -> sco.Points:
    _checks.require_memory(17 * n, f"{n} examples")
    return sco.Points((rng.random((n, 1)) < share).astype(float))


def _unstable_oracle(w: Array, z: Array) -> tuple[float, Array]:
    return (-_NUDGE * w.sum(), np.full(len(w), -_NUDGE)) if z[0] else _positive_maximum(w)


def _unstable_risk(share: float, w: Array) -> float:
    return (1 - share) * _positive_maximum(w)[0] - share * _NUDGE * float(w.sum())


def _positive_maximum(w: Array) -> tuple[float, Array]:
    """max(0, max w), and a subgradient that is 0 at 0."""
    top, gradient = w.argmax(), np.zeros(len(w))
    gradient[top] = w[top] > 0
    return max(0.0, float(w[top])), gradient


def _draw_bits(dim: int, n: int, rng: np.random.Generator) -> sco.Points:
    _checks.require_memory(6 * n * dim, f"{n} examples in {dim} coordinates")
    packed = rng.integers(256, size=(n, -(-dim // 8)), dtype=np.uint8)
    return sco.Points(np.unpackbits(packed, axis=1, count=dim).astype(np.float32))
