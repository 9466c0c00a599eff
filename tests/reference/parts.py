"""Losses by their formulas, and projections by bisection in exact arithmetic."""

from fractions import Fraction

import numpy as np
from scipy.special import expit

import sco


def score_loss(loss, u, y):
    """The value and the least-norm slope at each score u."""
    match loss:
        case sco.Linear():
            return u, np.ones_like(u)
        case sco.NegLog():
            return -np.log(u), -1 / u
        case sco.Hinge():
            return np.maximum(0, 1 - y * u), -y * (y * u < 1)
        case sco.SquaredHinge():
            return np.maximum(0, 1 - y * u) ** 2, -2 * y * np.maximum(0, 1 - y * u)
        case sco.Logistic():
            return np.logaddexp(0, -y * u), -y * expit(-y * u)
        case sco.Squared():
            return (u - y) ** 2 / 2, u - y
        case sco.Absolute():
            return np.abs(u - y), np.sign(u - y)
        case sco.Huber(c):
            r = np.abs(u - y)
            return np.where(r <= c, r * r / 2, c * (r - c / 2)), np.clip(u - y, -c, c)
    q = loss.q
    return np.maximum(q * (y - u), (q - 1) * (y - u)), (u > y) * (1 - q) - (u < y) * q


def norm(v, p):
    largest = np.abs(v).max()
    return largest and largest * np.linalg.norm(v / largest, p)


def distance(residual, p):
    """‖residual‖_p and its subgradient of least norm."""
    length = norm(residual, p)
    if not length:
        return 0.0, np.zeros_like(residual)
    if p == np.inf:
        tops = np.abs(residual) == length
        return length, np.sign(residual) * tops / tops.sum()
    return length, np.sign(residual) * (np.abs(residual) / length) ** (p - 1)


def examples(loss, w, X, y):
    """Each example's loss and subgradient. A longer w ends in the intercept."""
    if isinstance(loss, sco.Distance):
        return tuple(map(np.array, zip(*(distance(w - z, loss.p) for z in X), strict=True)))
    X = np.column_stack([X, np.ones(len(X))])[:, : w.size]
    values, slopes = score_loss(loss, X @ w, y)
    return values, slopes[:, None] * X


def cut_to_sum(v, total):
    """max(v − θ, 0) with the sum `total`, exactly: θ lies between two neighbours in sorted v."""
    entries, total = [Fraction(x) for x in v.tolist()], Fraction(total)
    falling = sorted(entries, reverse=True)
    low, high = 1, len(falling)
    while low < high:
        count = (low + high + 1) // 2
        fits = sum(falling[:count]) - count * falling[count - 1] < total
        low, high = (count, high) if fits else (low, count - 1)
    level = (sum(falling[:low]) - total) / low
    return np.array([float(max(x - level, 0)) for x in entries])


def projection(domain, v):
    match domain:
        case sco.Box():
            return np.clip(v, domain.low, domain.high)
        case sco.Simplex():
            return cut_to_sum(v, 1)
        case sco.L1Ball(radius) if sum(map(Fraction, np.abs(v).tolist())) > radius:
            return np.sign(v) * cut_to_sum(np.abs(v), radius)
        case sco.Ball(radius) if v.any():
            unit = v / np.abs(v).max()
            return unit * min(np.abs(v).max(), radius / np.linalg.norm(unit))
    return v
