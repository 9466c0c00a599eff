"""Slow, obvious twins of the masked passes."""

import itertools

import numpy as np

WORD = 2**64
STRIDE, NEXT_DIGIT = 0x9E3779B97F4A7C15, 0xBB67AE8584CAA73B


def splitmix(key, counter):
    z = (key + (counter + 1) * STRIDE) % WORD
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % WORD
    z = (z ^ z >> 27) * 0x94D049BB133111EB % WORD
    return z ^ z >> 31


def observes(seed, i, j, p):
    """The digit of p at which a fair coin first shows heads."""
    key = splitmix(splitmix(seed, 0), i)
    for digit in range(1100):
        if splitmix(key + digit * NEXT_DIGIT, j // 64) >> j % 64 & 1:
            return p == 1 or int(p * 2 ** (digit + 1)) % 2 == 1
    raise AssertionError


def distances(w, x, alpha):
    return np.linalg.norm(alpha.astype(float) * (np.asarray(w, float) - x), axis=1)


def norm_subgradient(w, x, alpha, shares):
    total = np.zeros(len(w))
    for point, confidence, share, r in zip(x, alpha, shares, distances(w, x, alpha), strict=True):
        if r > 0:
            total += share * confidence.astype(float) ** 2 * (w - point) / r
    return total


def risk_by_enumeration(v, p, noise=0.0, power=1):
    choices = [[(0.0, 1 - p), (vj - noise, p / 2), (vj + noise, p / 2)] for vj in v]
    return sum(
        np.prod([chance for _, chance in case]) * np.linalg.norm([r for r, _ in case]) ** power
        for case in itertools.product(*choices)
    )


def risk_by_quadrature(v, p, noise=0.0):
    """The Laplace-transform integral over every coordinate, on a fine and wide grid."""
    scale = np.sqrt(np.sum(v**2 + noise**2))
    total = 0.0
    for u in np.arange(-380, 380) / 5:
        drops = [np.expm1(-np.exp(u) * ((v + sign * noise) / scale) ** 2) for sign in (1, -1)]
        with np.errstate(divide="ignore"):
            total -= np.expm1(np.sum(np.log1p(p * sum(drops) / 2))) * np.exp(-u / 2)
    return scale * total / 5 / (2 * np.sqrt(np.pi))
